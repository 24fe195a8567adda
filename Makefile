PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo bench gpu-check picture test lint install parsers encoder

demo: install
	$(BIN)/ipre extract docs/family.txt --model people --out graph.html

test: parsers lint encoder
	$(BIN)/pytest -q

# DATA is a corpus to take the sentences from; the default is the demo's sample. TEXT is running text.
bench: parsers
	$(BIN)/python benchmarks/speed.py $(DATA)
	$(BIN)/python benchmarks/running_text.py $(TEXT)

# Installs nothing, so that it runs without a network, and on the torch that a notebook came with.
DEVICE ?= cuda
CHECKING := PYTHONPATH="$(CURDIR)" HF_HUB_OFFLINE=1 $(if $(wildcard $(BIN)/python),$(BIN)/python,$(PYTHON))
gpu-check:
	IPRE_TEST_DEVICE=$(DEVICE) $(CHECKING) -m pytest -q -rs --maxfail=5 tests/on_device.py
	$(CHECKING) benchmarks/gpu_check.py --device $(DEVICE)

# The README's picture, from the page PAGE that `ipre extract` wrote: everyone, or those around PERSON.
picture: $(VENV)/.dev
	$(BIN)/python docs/picture.py $(PAGE) $(PERSON)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

install: $(VENV)/.installed

# The tests of the shipped model need the real encoder, which its first use fetches. Without it they skip, except in CI.
encoder: install
	-$(BIN)/python -c "import ipre; ipre.load('people').find_people('王明')"

$(VENV)/.installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install -q -c constraints.txt -e ".[ksbert,dev]"
	touch $@

# spaCy's models are not on PyPI. conda-forge has the same files as spaCy's own downloads.
parsers: $(VENV)/.parsers
$(VENV)/.parsers: $(VENV)/.dev
ifeq ($(shell command -v micromamba),)
	-$(BIN)/python -m spacy download zh_core_web_sm-3.8.0 --direct
	-$(BIN)/python -m spacy download en_core_web_sm-3.8.0 --direct
else
	rm -rf $(VENV)/parsers
	micromamba create -q -y --no-deps -p $(abspath $(VENV))/parsers -c conda-forge \
		spacy-model-zh_core_web_sm=3.8.0 spacy-model-en_core_web_sm=3.8.0
	cp -R $(VENV)/parsers/*_core_web_sm* "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')"
endif
	touch $@
