"""The two usual ways of running a relation classifier with transformers.

Padded is OpenNRE's: float32, every sentence padded to 128 tokens. Tuned is bf16, with batches sorted by length and
fused AdamW.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ipre.nn.private_ops import cpu_has

Row = Mapping[str, str]
BATCH, _PADDED_LENGTH, _RELATIONS = 32, 128, 34


def has_bf16() -> bool:
    return torch.cuda.is_bf16_supported() if torch.cuda.is_available() else cpu_has("avx512_bf16")


class Baseline:
    def __init__(self, encoder: str, tuned: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.tuned, self.bf16 = tuned, tuned and has_bf16()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.tokenizer: Any = AutoTokenizer.from_pretrained(encoder)
        self.model: Any = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=_RELATIONS)
        self.model.to(self.device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 3e-5, fused=tuned or None)

    @torch.inference_mode()
    def predict(self, rows: Sequence[Row]) -> list[int]:
        self.model.eval().to(torch.bfloat16 if self.bf16 else torch.float32)
        answers: list[int] = torch.cat([self.model(**batch).logits.argmax(1) for batch in self._batches(rows)]).tolist()
        return answers

    def train(self, rows: Sequence[Row]) -> None:
        self.model.train()
        for batch in self._batches(rows):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16):
                loss = self.model(**batch, labels=batch["input_ids"][:, 1] % _RELATIONS).loss
            loss.backward()
            self.optimizer.step()
            self.optimizer.zero_grad()

    def _batches(self, rows: Sequence[Row]) -> Iterator[Any]:
        texts = [marked(row) for row in rows]
        if self.tuned:
            texts.sort(key=len)
        padding = {"padding": True} if self.tuned else {"padding": "max_length", "max_length": _PADDED_LENGTH}
        for start in range(0, len(texts), BATCH):
            batch = self.tokenizer(texts[start : start + BATCH], truncation=True, return_tensors="pt", **padding)
            yield batch.to(self.device)


def marked(row: Row) -> str:
    """OpenNRE too tells its encoder the pair by four markers."""
    if "head" not in row:
        return row["sentence"]
    head, tail = row["head"], row["tail"]
    return row["sentence"].replace(head, f"@{head}@", 1).replace(tail, f"#{tail}#", 1)
