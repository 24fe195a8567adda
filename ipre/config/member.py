"""A member's settings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ipre.config.settings import Settings

ENCODER_ALIASES = {
    "bert": "google-bert/bert-base-chinese",
    "bert-wwm": "hfl/chinese-bert-wwm",
    "bert-wwm-ext": "hfl/chinese-bert-wwm-ext",
    "roberta-wwm-ext": "hfl/chinese-roberta-wwm-ext",
    "roberta-wwm-ext-large": "hfl/chinese-roberta-wwm-ext-large",
    "macbert": "hfl/chinese-macbert-base",
    "ernie": "nghuyong/ernie-1.0-base-zh",
    "ernie-3": "nghuyong/ernie-3.0-base-zh",
    "mbert": "google-bert/bert-base-multilingual-cased",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}

Count = Annotated[int, Field(ge=1, strict=True)]
CountOrAll = Annotated[Count | None, BeforeValidator(lambda value: None if value == "all" else value)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]
Location = Annotated[
    str, Field(min_length=1), BeforeValidator(lambda value: str(value) if isinstance(value, os.PathLike) else value)
]
Locations = Annotated[
    tuple[Location, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | os.PathLike) else value)
]
# These suit a run to its machine. They may change while it goes on, and tell no two members apart.
MACHINE_KEYS = {"checkpoint_seconds", "batch_tokens"}


class MemberConfig(Settings):
    """What every kind of member shares: the encoder, the training loop, and the sampling of bags."""

    start_from: Location | None = None
    encoder: str = Field(default="bert", min_length=1)
    layers: CountOrAll = None
    freeze_embeddings: bool = False
    frozen_share: float = Field(default=0.0, ge=0, lt=1)
    adapter_rank: int = Field(default=0, ge=0, le=1024, strict=True)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    max_tokens: int = Field(default=510, ge=16)

    seed: int = Field(default=1, ge=0, lt=2**63, strict=True)
    epochs: Count | None = None
    train_on_dev: bool = False
    folds: int = Field(default=0, ge=0, le=20, strict=True)
    fold_epochs: Count = 1
    fold_rate: float = Field(default=0.5, gt=0, le=1)
    pseudo_from: Location | None = None
    pseudo_files: Locations = ()
    pseudo_confidence: float = Field(default=0.8, ge=0.5, le=1)
    batch_size: Count | Literal["auto"] = 16
    accumulation: Count = 1
    batch_tokens: Count = 2048
    learning_rate: Rate | None = None
    head_learning_rate: Rate = 1e-3
    weight_decay: Fraction = 0.01
    warmup: Fraction = 0.1
    max_grad_norm: float = Field(default=1.0, gt=0)
    adversarial: float = Field(default=0.0, ge=0, le=10)
    ema_decay: float = Field(default=0.0, ge=0, lt=1)
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    checkpoint_seconds: float = Field(default=120, ge=0)

    oversample_to: int = Field(default=200, ge=0, strict=True)
    na_drop: Fraction | Literal["auto"] = 0.9
    max_sentences: Count = 14

    @field_validator("folds")
    @classmethod
    def _can_be_dealt(cls, folds: int, known: ValidationInfo) -> int:
        if folds == 1:
            raise ValueError("give at least 2, or 0 for none")
        if folds and known.data.get("train_on_dev"):
            raise ValueError("they train on dev already, so leave out train_on_dev")
        return folds

    @field_validator("pseudo_files")
    @classmethod
    def _have_a_teacher(cls, files: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        if files and not known.data.get("pseudo_from"):
            raise ValueError("name the model that labels them, with pseudo_from")
        return files

    @classmethod
    def defaults_taken(cls, defaults: Mapping[str, Any], stated: Mapping[str, Any], has_file: bool) -> dict[str, Any]:
        """Which of the defaults that suit the data apply to this kind of member: at least those on sampling."""
        return {key: defaults[key] for key in ("na_drop", "oversample_to") if key in defaults}

    @property
    def encoder_id(self) -> str:
        return ENCODER_ALIASES.get(self.encoder.lower(), self.encoder)

    @property
    def input_files(self) -> list[Path]:
        """The user's files, beside the data, that decide the weights."""
        return []

    @property
    def reads_sentences_alone(self) -> bool:
        """Whether a bag's probability is the maximum of its sentences' own."""
        return True

    @property
    def reads_all_pairs(self) -> bool:
        """Whether one encoding of a sentence answers all its pairs."""
        return False

    @property
    def default_name(self) -> str:
        stem = re.sub(r"[^\w.-]+", "-", Path(self.start_from or self.encoder).name).strip(".-")
        return f"{'from-' if self.start_from else ''}{stem or 'member'}-seed{self.seed}"


# The member of the winning CCKS 2019 system.
PAPER_DEFAULTS = {
    "pooling": "max",
    "dense": False,
    "both_ways": False,
    "surname_cue": False,
    "scout": False,
    "context": None,
    "freeze_embeddings": False,
    "frozen_share": 0.0,
    "epochs": 3,
    "oversample_to": 200,
    "max_sentences": 14,
    "random_mention": True,
    "token_noise": 0.005,
}
_ONE_PASS_DEFAULTS = {"adapter_rank": 16, "batch_size": "auto", "oversample_to": 60}
_LAYOUT_DEFAULTS: dict[str, Mapping[str, Any]] = {"joined": PAPER_DEFAULTS, "one-pass": _ONE_PASS_DEFAULTS}


class BagConfig(MemberConfig):
    """The defaults measured best on IPRE-lite. Each other layout brings some of its own in their place."""

    kind: Literal["bag"] = "bag"
    layout: Literal["marked", "one-pass", "joined"] = "marked"
    features: Literal["v1", "v2", "v3"] = "v3"
    pooling: Literal["max", "attention"] = "attention"
    dense: bool = True
    both_ways: bool = True
    surname_cue: bool = True

    freeze_embeddings: bool = True
    frozen_share: float = Field(default=0.5, ge=0, lt=1)
    epochs: int = Field(default=2, ge=0, strict=True)
    oversample_to: int = Field(default=0, ge=0, strict=True)
    max_sentences: Count = 2
    scout: bool = True
    context: CountOrAll = 12
    shuffle_sentences: bool = True
    random_mention: bool = False
    token_noise: float = Field(default=0.0, ge=0, le=0.5)

    @model_validator(mode="before")
    @classmethod
    def _layout_defaults(cls, values: Any) -> Any:
        return {**_LAYOUT_DEFAULTS.get(str(values.get("layout")), {}), **values} if isinstance(values, dict) else values

    @classmethod
    def defaults_taken(cls, defaults: Mapping[str, Any], stated: Mapping[str, Any], has_file: bool) -> dict[str, Any]:
        """All, but a file that describes one of the paper's members describes it whole."""
        return {} if has_file and stated.get("layout") == "joined" else dict(defaults)

    @property
    def reads_sentences_alone(self) -> bool:
        return self.layout != "joined"

    @property
    def reads_all_pairs(self) -> bool:
        return self.layout == "one-pass"


class KsbertConfig(MemberConfig):
    """The defaults are the KSBERT paper's Table 1, but for the epochs, the batch size and the longest span."""

    kind: Literal["ksbert"] = "ksbert"
    batch_size: Count | Literal["auto"] = 4
    learning_rate: Rate | None = 5e-5
    head_learning_rate: Rate = 5e-5

    max_span: Count | None = None
    width_size: Count = 25
    negative_entities: int = Field(default=100, ge=0)
    negative_relations: int = Field(default=100, ge=0)
    relation_threshold: Fraction = 0.4

    use_dictionary: bool = True
    dictionary: str | None = None
    random_negatives: Fraction = 0.8

    graph: bool = True
    parser: str = "auto"
    word_vectors: Literal["average", "sum"] = "average"
    joint_loss: Literal["linear", "add", "multiply"] = "linear"
    gamma: float = Field(default=0.5, ge=0)
    graph_layers: Count = 2
    graph_size: Count = 128
    graph_dropout: float = Field(default=0.5, ge=0, lt=1)
    graph_learning_rate: Rate = 1e-3
    graph_weight_decay: Fraction = 5e-4

    @property
    def input_files(self) -> list[Path]:
        return [Path(name) for name in (self.dictionary, self.parser) if name and Path(name).is_file()]

    @property
    def default_name(self) -> str:
        return f"ksbert-{super().default_name}"


AnyConfig = BagConfig | KsbertConfig
