"""What the training loop and the prediction path need from any kind of member."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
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
from ipre.nn.devices import computing_in, prediction_precision, tokens_that_fit, training_precision
from ipre.nn.encoder import Backbone, Encoder
from ipre.nn.packing import to_device
from ipre.nn.trunk import Trunk
from ipre.utils.trunk_cache import MemoryCache

_GPU_PREDICTION_TOKENS = 16384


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
    # Set for prediction, and where a device turns out to need less.
    fixed_precision: torch.dtype | None = None
    most_prediction_tokens = _GPU_PREDICTION_TOKENS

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
        """In one forward pass: on a CPU few enough to stay in its cache, on a GPU enough to fill it."""
        usual = min(self.config.batch_tokens, 1024) if self.device.type == "cpu" else _GPU_PREDICTION_TOKENS
        return min(usual, self.most_prediction_tokens)

    def training_tokens(self, device: torch.device) -> int:
        """In one pass of training: the config's `batch_tokens` or, unless that is stated, what a GPU has room for."""
        if "batch_tokens" in self.config.model_fields_set:
            return self.config.batch_tokens
        return max(self.config.batch_tokens, tokens_that_fit(device, self.encoder.width * self.encoder.learning_layers))

    @property
    def precision(self) -> torch.dtype:
        """That of the encoder's matrix products."""
        return self.fixed_precision or training_precision(self.config.precision, self.device)

    @property
    def uses_bf16(self) -> bool:
        return self.precision == torch.bfloat16

    def encoder_precision(self) -> AbstractContextManager[None]:
        """The block in which to run the encoder."""
        return computing_in(self.precision, self.device)

    def on_device(self, array: NDArray[Any]) -> Tensor:
        """The array as a tensor on the member's device."""
        return to_device(array, self.device)

    def to_host(self, output: Tensor) -> Tensor:
        """A prediction's output on the CPU, which waits for the device. An overflow of fp16 is not let through."""
        output = output.cpu()
        if self.precision == torch.float16 and not output.isfinite().all():
            raise FloatingPointError
        return output

    def freeze_for_prediction(self, ranges: int8.Ranges | None = None) -> None:
        """Round the encoder's matrices once: to int8 given their inputs' ranges, else as autocast would."""
        self.eval().requires_grad_(False).encoder.merge_adapters()
        self.fixed_precision = prediction_precision(self.config.precision, self.device)
        if ranges:
            int8.quantize(self.encoder, ranges, self.uses_bf16)
        elif self.precision != torch.float32:
            for module in self.encoder.modules():
                if isinstance(module, nn.Linear):
                    module.to(self.precision)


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
