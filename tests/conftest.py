"""Tiny encoders in a hub cache of their own, so that no test needs the network."""

import json
import os
import shutil
import tempfile
from pathlib import Path

USERS_HOME = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")
USERS_HUB = Path(os.environ.get("HF_HUB_CACHE") or Path(USERS_HOME, "hub"))
# Read when huggingface_hub is first imported, here and in every subprocess.
HOME = Path(tempfile.mkdtemp(prefix="ipre-tests-"))
os.environ.update(HF_HOME=str(HOME / "hub"), HF_HUB_OFFLINE="1", XDG_CACHE_HOME=str(HOME / "cache"))
os.environ.pop("HF_HUB_CACHE", None)
os.environ.update(OMP_NUM_THREADS="1", IPRE_DEVICE="cpu")

import pytest  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
from helpers import QUICK, family_rows, write_csv  # noqa: E402
from hypothesis import settings  # noqa: E402

import ipre  # noqa: E402
from ipre.config.settings import PACKAGE  # noqa: E402
from ipre.corpus.sample import write_sample  # noqa: E402

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


def vocabulary():
    """Like bert-base-chinese's: no capitals and no curly quotes."""
    text = (PACKAGE / "data" / "sample.yaml").read_text(encoding="utf-8").lower()
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    characters = sorted(set(text + letters + '@#$"·.-=<>/华李四刘备关羽配备研发坦克战机部队').difference(" \n“”"))
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters, *(f"##{letter}" for letter in letters)]


def publish(hub_id, model_class, weights, **architecture):
    """Lay a checkpoint out as its publisher does, inside the hub's cache."""
    repository = HOME / "hub" / "hub" / f"models--{hub_id.replace('/', '--')}"
    folder = repository / "snapshots" / ("0" * 40)
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("0" * 40)
    words = [word for word in vocabulary() if "ernie-1.0" not in hub_id or word not in "@·-/"]
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(len(hub_id))
    model = model_class(model_class.config_class(vocab_size=len(words), **sizes, **architecture))
    if weights == "safetensors":
        model.save_pretrained(folder)
    else:
        model.config.save_pretrained(folder)
        # Converted from another framework, each matrix is the transposed view of another.
        weights = {name: w.T.contiguous().T if w.ndim == 2 else w for name, w in model.state_dict().items()}
        torch.save(weights, folder / "pytorch_model.bin")
    (folder / "vocab.txt").write_text("\n".join(words) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": hub_id.startswith(("hfl", "nghuyong"))}))
    if "modernbert" in hub_id:
        transformers.BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session", autouse=True)
def encoders():
    ernie = {"hidden_act": "relu", "max_position_embeddings": 513}
    modern = {"pad_token_id": 0, "bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
    return {
        "bert": publish("google-bert/bert-base-chinese", transformers.BertForMaskedLM, "safetensors"),
        "bert-wwm": publish("hfl/chinese-bert-wwm", transformers.BertForPreTraining, "bin"),
        "ernie": publish("nghuyong/ernie-1.0-base-zh", transformers.ErnieForMaskedLM, "bin", **ernie),
        "ernie-3": publish("nghuyong/ernie-3.0-base-zh", transformers.ErnieForMaskedLM, "bin", use_task_id=True),
        "electra": publish("tiny/electra", transformers.ElectraModel, "safetensors", embedding_size=16),
        "modernbert": publish("tiny/modernbert", transformers.ModernBertModel, "safetensors", **modern),
        "roformer": publish("tiny/roformer", transformers.RoFormerModel, "safetensors"),
    }


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The demo's data, in the official layout."""
    return write_sample(tmp_path_factory.mktemp("sample") / "data")


@pytest.fixture(scope="session")
def runs(tmp_path_factory, sample, encoders):
    """Two members trained on the sample, and their ensemble. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("trained") / "runs"
    for name, settings_ in {
        "joined": {"layout": "joined", "pooling": "attention"},
        "marked": {"layout": "marked", "seed": 2},
    }.items():
        ipre.train(sample, name=name, runs=folder, **QUICK, **settings_)
    ipre.ensemble(data=sample, runs=folder, min_f1_ratio=0, max_similarity=1.1)
    return folder


@pytest.fixture(scope="session")
def family(tmp_path_factory, encoders):
    """A model that has learnt 父亲 and 老师 from a CSV file."""
    folder = tmp_path_factory.mktemp("family")
    data = write_csv(folder / "people.csv", family_rows(600))
    return ipre.train(data, runs=folder / "runs", name="family", **QUICK | {"epochs": 8, "na_drop": "auto"})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    """The public corpora, which are not part of the project."""
    folder = Path(os.environ.get("IPRE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The public corpora are absent; set IPRE_TEST_DATA to their folder.")
    return folder
