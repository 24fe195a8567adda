"""What the training loop and the prediction path need from any kind of member."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ipre.config import MemberConfig
from ipre.corpus.records import Bag, Schema, Split
from ipre.encoding.tokenizer import Tokenizer
from ipre.members.encoder import Encoder
from ipre.members.folder import ARCHITECTURE, TOKENIZER
from ipre.probabilities import Probabilities, decide, to_answers
from ipre.scoring import Evaluation, score_answers


class TrainingPlan(NamedTuple):
    epochs: int
    # Each epoch's examples, by index, in the order that they are trained on.
    sample_epoch: Callable[[np.random.Generator], Sequence[int]]
    # The batches, each small enough for one forward pass, that hold these examples.
    batches: Callable[[Sequence[int], np.random.Generator], list[Any]]


class Member(nn.Module, ABC):
    def __init__(self, config: MemberConfig, schema: Schema, pretrained: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config = config
        self.schema = schema
        self.tokenizer = tokenizer
        self.encoder = Encoder(pretrained, config)

    @abstractmethod
    def plan_training(self, train: Split) -> TrainingPlan: ...

    @abstractmethod
    def forward(self, batch: Any) -> Tensor:
        """The loss, summed over the batch's examples."""

    @abstractmethod
    def predict(self, bags: Sequence[Bag]) -> Probabilities:
        """[bags, relations]; zeros for a bag in which no sentence names both people."""

    @property
    def reads_sentences_alone(self) -> bool:
        """Whether a bag's probability is the maximum of its sentences' own."""
        return True

    def evaluate(self, split: Split) -> Evaluation:
        values = self.predict(split.bags)
        answers = to_answers(decide(values, self.schema), self.schema.relations)
        gold = split.gold()
        return score_answers(gold, dict(zip(gold, answers, strict=True)), self.schema)

    def rate_and_decay(self, name: str) -> tuple[float, float]:
        """The peak learning rate and the weight decay of the parameter with this name."""
        config = self.config
        usual = 5e-5 if self.encoder.model.config.model_type == "ernie" else 3e-5
        rate = (config.learning_rate or usual) if name.startswith("encoder.") else config.head_learning_rate
        return rate, config.weight_decay

    def text_files(self) -> dict[str, str]:
        """What the network is rebuilt from, beside its weights, by file name."""
        return {TOKENIZER: self.tokenizer.serialized, ARCHITECTURE: self.encoder.model.config.to_json_string()}

    def encoder_fingerprint(self) -> int:
        """Tells one pretrained encoder from another under the same name."""
        samples = [weight.detach().flatten()[:64].tolist() for weight in self.encoder.parameters()]
        return zlib.crc32(f"{self.tokenizer.serialized}{samples}".encode())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def uses_bf16(self) -> bool:
        if self.config.precision != "auto":
            return self.config.precision == "bf16"
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def encoder_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bf16)

    def freeze_for_prediction(self) -> None:
        """Round the encoder's matrices once, as autocast would on every batch. The answers stay the same."""
        self.eval().requires_grad_(False)
        if self.uses_bf16:
            for module in self.encoder.modules():
                if isinstance(module, nn.Linear):
                    module.to(torch.bfloat16)
