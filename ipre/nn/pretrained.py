"""Getting a pretrained encoder from the hub, its cache or a folder."""

import json
import os
import sys
from pathlib import Path

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ipre.config.member import ENCODER_ALIASES, MemberConfig
from ipre.encoding.tokenizer import Tokenizer
from ipre.errors import IpreError, first_few
from ipre.nn.bert import Bert, from_transformers, is_bert
from ipre.nn.encoder import Backbone
from ipre.utils.progress import log


def load_pretrained(config: MemberConfig) -> tuple[Backbone, Tokenizer]:
    # Its reports list the layers and heads that are left out on purpose.
    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    # Else a checkpoint without safetensors makes transformers ask the hub's bot to convert it.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    source = str(Path(config.encoder).expanduser()) if config.encoder.startswith("~") else config.encoder_id
    if (source.startswith((".", "/")) or source.count("/") > 1) and not Path(source).is_dir():
        raise IpreError(f"Cannot get the encoder '{source}': there is no such folder. Check the path.")
    if source != config.encoder and Path(config.encoder).is_dir():
        log.warning("'%s' is the alias of %s. For the folder, write ./%s.", config.encoder, source, config.encoder)
    try:
        architecture = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.layers is not None:
            if config.layers > architecture.num_hidden_layers:
                raise IpreError(
                    f"layers is {config.layers}, but the encoder {source} has {architecture.num_hidden_layers}. "
                    "Lower it."
                )
            architecture.num_hidden_layers = config.layers
        model, loading = AutoModel.from_pretrained(
            source, config=architecture, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
        backend = AutoTokenizer.from_pretrained(source, trust_remote_code=False).backend_tokenizer
    except IpreError:
        raise
    except Exception as error:  # the hub, its HTTP client and each file format raise kinds of their own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise IpreError(
            f"Cannot get the encoder '{source}': {cause}\nName a hub id, a local folder or one of "
            f"{', '.join(ENCODER_ALIASES)}. Where huggingface.co is out of reach, set HF_ENDPOINT to a mirror."
        ) from error

    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise IpreError(f"The encoder '{source}' has no weights for {first_few(missing)}. Download it again.")
    if backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise IpreError(f"The encoder '{source}' has no vocabulary. Add its vocab.txt or tokenizer.json.")
    if len(backend.encode("").ids) < 2:
        raise IpreError(f"'{source}' is not a BERT-like encoder: it has no start and end tokens. Choose another.")
    return backbone_of(model, config.dropout), Tokenizer.mended(backend)


def backbone_of(model: transformers.PreTrainedModel, dropout: float) -> Backbone:
    architecture = json.loads(model.config.to_json_string(use_diff=False))
    architecture.pop("_name_or_path", None)
    if not is_bert(architecture):
        return Backbone(model, architecture)
    bert = Bert(architecture, dropout)
    weights = {name: weight.clone() for name, weight in model.state_dict().items() if not name.startswith("pooler.")}
    bert.load_state_dict(from_transformers(weights), assign=True)
    return Backbone(bert, architecture)
