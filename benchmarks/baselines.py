"""The two usual ways of running a relation classifier with transformers.

Padded is OpenNRE's: float32, every sentence padded to 128 tokens. Tuned is the device's half precision, with
batches sorted by length and fused AdamW.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
import transformers
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ipre.nn.devices import computing_in, current_device, fastest_precision

Row = Mapping[str, str]
BATCH, _PADDED_LENGTH, _RELATIONS = 32, 128, 34


class Baseline:
    def __init__(self, encoder: str, tuned: bool, batch: int = BATCH) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.tuned, self.batch, self.device = tuned, batch, current_device()
        self.precision = fastest_precision(self.device) if tuned else torch.float32
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=self.precision == torch.float16)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(encoder)
        self.model: Any = AutoModelForSequenceClassification.from_pretrained(
            encoder, num_labels=_RELATIONS, use_kernels=False
        )
        self.model.to(self.device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 3e-5, fused=tuned or None)

    @torch.inference_mode()
    def predict(self, rows: Sequence[Row]) -> list[int]:
        self.model.eval().to(self.precision)
        with computing_in(torch.float32, self.device):  # no autocast, but the members' attention kernels
            return torch.cat([self.model(**batch).logits.argmax(1) for batch in self._batches(rows)]).tolist()

    def train(self, rows: Sequence[Row]) -> None:
        self.model.train()
        for batch in self._batches(rows):
            with computing_in(self.precision, self.device):
                loss = self.model(**batch, labels=batch["input_ids"][:, 1] % _RELATIONS).loss
            self.scaler.scale(loss).backward()
            self.scaler.step(self.optimizer)
            self.scaler.update()
            self.optimizer.zero_grad()

    def _batches(self, rows: Sequence[Row]) -> Iterator[Any]:
        texts = [marked(row) for row in rows]
        if self.tuned:
            texts.sort(key=len)
        padding = {"padding": True} if self.tuned else {"padding": "max_length", "max_length": _PADDED_LENGTH}
        for start in range(0, len(texts), self.batch):
            batch = self.tokenizer(texts[start : start + self.batch], truncation=True, return_tensors="pt", **padding)
            yield batch.to(self.device)


def marked(row: Row) -> str:
    """OpenNRE too tells its encoder the pair by four markers."""
    if "head" not in row:
        return row["sentence"]
    head, tail = row["head"], row["tail"]
    return row["sentence"].replace(head, f"@{head}@", 1).replace(tail, f"#{tail}#", 1)
