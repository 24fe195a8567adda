"""What the training loop and the prediction path need from any kind of member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ipre.config.member import MemberConfig
from ipre.corpus.records import Answer, Bag, Schema, Split
from ipre.encoding.tokenizer import Tokenizer, TokenMemory
from ipre.metrics.f1 import Evaluation, score_answers
from ipre.metrics.probabilities import Probabilities, decide, to_answers
from ipre.nn import int8
from ipre.nn.encoder import Backbone, Encoder
from ipre.nn.packing import to_device
from ipre.nn.private_ops import cpu_has
from ipre.nn.trunk import Trunk
from ipre.utils.trunk_cache import MemoryCache


class TrainingPlan(NamedTuple):
    epochs: int
    # Each epoch's examples, by index, in the order that they are trained on.
    sample_epoch: Callable[[np.random.Generator], Sequence[int]]
    # The batches, each small enough for one forward pass, that hold these examples.
    batches: Callable[[Sequence[int], np.random.Generator], list[Any]]


class SharedWork:
    """What members that read the same sentences, one after another, work out only once."""

    def __init__(self) -> None:
        self.tokens: TokenMemory = {}
        self.trunk_states = MemoryCache()


class Member(nn.Module, ABC):
    """A network on a pretrained encoder, with its config, its relations and its tokenizer."""

    trunk: Trunk | None = None  # where it reads plain sentences, whose lower states can be shared

    def __init__(self, config: MemberConfig, schema: Schema, backbone: Backbone, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config = config
        self.schema = schema
        self.tokenizer = tokenizer
        self.encoder = Encoder(backbone, config)

    @abstractmethod
    def plan_training(self, train: Split) -> TrainingPlan:
        """How examples are drawn from the split, and made into the batches that `forward` takes."""

    @abstractmethod
    def forward(self, batch: Any) -> Tensor:
        """The loss, summed over the batch's examples."""

    @abstractmethod
    def evaluate(self, split: Split) -> Evaluation:
        """The member's score on a labelled split."""

    @abstractmethod
    def answers(self, split: Split) -> list[Answer]:
        """What the member alone says of each example."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.trunk is not None:
            self.trunk.switch_off_dropout()
        return self

    def tokenizer_for(self, shared: SharedWork | None) -> Tokenizer:
        """Its tokenizer, which reuses what other members have encoded if work is shared."""
        return self.tokenizer if shared is None else self.tokenizer.sharing(shared.tokens)

    def rate_and_decay(self, name: str) -> tuple[float, float]:
        """The peak learning rate and the weight decay of the parameter with this name."""
        config = self.config
        rate = (config.learning_rate or self.usual_rate()) if name.startswith("encoder.") else config.head_learning_rate
        return rate, config.weight_decay

    def usual_rate(self) -> float:
        """The encoder's peak learning rate where the config states none."""
        return 5e-5 if self.encoder.architecture["model_type"] == "ernie" else 3e-5

    def text_files(self) -> dict[str, str]:
        """What else the network is rebuilt from, beside its encoder, tokenizer and weights, by file name."""
        return {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def prediction_tokens(self) -> int:
        """In one forward pass: on a CPU few enough to stay in its cache, on a GPU what training's memory allows."""
        return min(self.config.batch_tokens, 1024) if self.device.type == "cpu" else 8 * self.config.batch_tokens

    @property
    def uses_bf16(self) -> bool:
        if self.config.precision != "auto":
            return self.config.precision == "bf16"
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return self.device.type == "cpu" and cpu_has("avx512_bf16")

    def encoder_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bf16)

    def on_device(self, array: NDArray[Any]) -> Tensor:
        """The array as a tensor on the member's device."""
        return to_device(array, self.device)

    def freeze_for_prediction(self, ranges: int8.Ranges | None = None) -> None:
        """Round the encoder's matrices once: to int8 given their inputs' ranges, else as autocast would."""
        self.eval().requires_grad_(False).encoder.merge_adapters()
        if ranges:
            int8.quantize(self.encoder, ranges, self.uses_bf16)
        elif self.uses_bf16:
            for module in self.encoder.modules():
                if isinstance(module, nn.Linear):
                    module.to(torch.bfloat16)


class BagClassifier(Member):
    """A member that is given each pair, and so can join an ensemble."""

    @abstractmethod
    def predict(self, bags: Sequence[Bag], memory: SharedWork | None = None) -> Probabilities:
        """[bags, relations]; zeros for a bag in which no sentence names both people."""

    def evaluate(self, split: Split) -> Evaluation:
        gold = split.gold()
        return score_answers(gold, dict(zip(gold, self.answers(split), strict=True)), self.schema)

    def answers(self, split: Split) -> list[Answer]:
        return to_answers(decide(self.predict(split.bags), self.schema), self.schema.relations)
