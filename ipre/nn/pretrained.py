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
from ipre.nn.bert import Bert, is_bert
from ipre.nn.encoder import Backbone, empty_backbone
from ipre.nn.hub_names import from_transformers
from ipre.utils.hub import download_advice
from ipre.utils.progress import log

# Left to itself, transformers fetches native kernels from the hub for a GPU.
_NO_FETCHED_CODE = {"trust_remote_code": False, "use_kernels": False}


def load_pretrained(config: MemberConfig) -> tuple[Backbone, Tokenizer]:
    """The config's encoder, cut to its `layers`, and its tokenizer. One that a member could not use is refused."""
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
            for key, value in architecture.to_dict().items():
                # Such as ModernBERT's `layer_types`.
                if isinstance(value, list) and len(value) == architecture.num_hidden_layers and key != "architectures":
                    setattr(architecture, key, value[: config.layers])
            architecture.num_hidden_layers = config.layers
        model, loading = AutoModel.from_pretrained(
            source, config=architecture, dtype=torch.float32, output_loading_info=True, **_NO_FETCHED_CODE
        )
        backend = AutoTokenizer.from_pretrained(source, trust_remote_code=False).backend_tokenizer
    except IpreError:
        raise
    except Exception as error:  # the hub, its HTTP client and each file format raise kinds of their own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise IpreError(
            f"Cannot get the encoder '{source}': {cause}\nName a hub id, a local folder or one of "
            f"{', '.join(ENCODER_ALIASES)}. {download_advice()}"
        ) from error

    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise IpreError(f"The encoder '{source}' has no weights for {first_few(missing)}. Download it again.")
    if backend.get_vocab_size() <= len(backend.get_added_tokens_decoder()):
        raise IpreError(f"The encoder '{source}' has no vocabulary. Add its vocab.txt or tokenizer.json.")
    if len(backend.encode("").ids) < 2:
        raise IpreError(f"'{source}' is not a BERT-like encoder: it has no start and end tokens. Choose another.")
    try:
        backbone, tokenizer = backbone_of(model, config.dropout), Tokenizer.normalised(backend)
        if not isinstance(backbone.model, Bert):
            _rehearse(backbone, tokenizer)
    except Exception as error:  # each architecture fails in a way of its own
        raise IpreError(
            f"The encoder '{source}' cannot be used, because it cannot be stored and read back as a member "
            f"({type(error).__name__}: {str(error).strip()[:200]}). Choose another."
        ) from error
    return backbone, tokenizer


def _rehearse(backbone: Backbone, tokenizer: Tokenizer) -> None:
    """Rebuild the encoder as loading a member would, and read one text, so that a failure comes before training."""
    model = empty_backbone(backbone.architecture, 0.0).model
    model.load_state_dict(backbone.model.state_dict(), assign=True)
    ids = torch.tensor([[tokenizer.first, tokenizer.head_marker, tokenizer.last]])
    with torch.no_grad():
        model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state[0, 2]


def backbone_of(model: transformers.PreTrainedModel, dropout: float) -> Backbone:
    """A transformers model as the project's own BERT where that fits, else as it is."""
    # Converted checkpoints hold transposed matrices, whose order in memory the optimizer's state would take on.
    for weight in model.parameters():
        weight.data = weight.data.contiguous()
    architecture = json.loads(model.config.to_json_string(use_diff=False))
    architecture.pop("_name_or_path", None)
    if not is_bert(architecture):
        return Backbone(model, architecture)
    bert = Bert(architecture, dropout)
    weights = {name: weight.clone() for name, weight in model.state_dict().items() if not name.startswith("pooler.")}
    bert.load_state_dict(from_transformers(weights), assign=True)
    return Backbone(bert, architecture)
