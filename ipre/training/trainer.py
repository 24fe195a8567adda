"""The training loop, for every kind of member, on one process or several."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from torch.optim import AdamW

from ipre.corpus.records import Split
from ipre.errors import IpreError
from ipre.members.base import Member, TrainingPlan
from ipre.metrics.f1 import Evaluation
from ipre.store.member_folder import EpochLog
from ipre.store.networks import save_tensors
from ipre.training.checkpoint import Progress, read_tensors, restore_checkpoint, save_checkpoint, trainable_weights
from ipre.utils.progress import log, progress_bar

CHECKPOINT = "checkpoint.safetensors"
_EPOCH_STREAM, _STEP_STREAM = 0, 1
# Reading a loss makes the host wait for the GPU, so it is done only now and then.
_STEPS_UNREAD = 10
_LOGGED_AN_EPOCH = 20


def rate_factor(step: int, total: int, warmup: float) -> float:
    """Rises linearly to 1 over the warm-up, then falls linearly towards 0."""
    rising = math.ceil(total * warmup)
    return (step + 1) / rising if step < rising else (total - step) / (total - rising)


def make_optimizer(member: Member) -> AdamW:
    """AdamW with a group for each peak rate and weight decay. Vectors do not decay."""
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, weight in trainable_weights(member).items():
        rate, decay = member.rate_and_decay(name)
        groups.setdefault((rate, decay if weight.ndim > 1 else 0.0), []).append(weight)
    return AdamW(
        [{"params": weights, "peak_lr": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()],
        fused=True,
    )


class Trainer:
    """Trains a member, keeping in `scratch` what it needs to resume.

    `evaluate` scores the member in place of `dev`. It gets the epoch's number, while the member has the weights that
    would be kept for that epoch.
    """

    def __init__(
        self,
        member: Member,
        plan: TrainingPlan,
        dev: Split,
        scratch: Path,
        accelerator: Accelerator,
        name: str | None = None,
        evaluate: Callable[[int], Evaluation] | None = None,
    ) -> None:
        self.member = member.to(accelerator.device)
        if member.trunk is not None:
            member.trunk.use_training_cache(member.uses_bf16)
        self.config = member.config
        self.evaluate = evaluate or (lambda epoch: member.evaluate(dev))
        self.scratch = scratch
        self.name = name or scratch.parent.name
        self.accelerator = accelerator
        self.plan = plan
        self.optimizer = make_optimizer(member)
        self.progress = Progress()
        self._unread: list[torch.Tensor] = []  # the latest steps' losses
        if (scratch / CHECKPOINT).exists():
            self.progress = restore_checkpoint(scratch / CHECKPOINT, member, self.optimizer)
            log.info("%s: resuming after step %d.", self.name, self.progress.step)
        self.model = accelerator.prepare_model(member)
        self._saved_at = time.monotonic()

    def fit(self) -> Progress:
        """Train to the end, and leave the member with the weights of its best epoch."""
        config, progress = self.config, self.progress
        size = config.batch_size * config.accumulation
        epochs = []
        for epoch in range(self.plan.epochs):
            examples = self.plan.sample_epoch(np.random.default_rng([config.seed, _EPOCH_STREAM, epoch]))
            if not examples:
                raise IpreError("No training sentence names both of its people. See `ipre inspect`.")
            epochs.append([examples[start : start + size] for start in range(0, len(examples), size)])
        steps = [(epoch, examples) for epoch, batches in enumerate(epochs) for examples in batches]

        silent = not self.accelerator.is_main_process
        with progress_bar(len(steps), self.name, "step", initial=progress.step, disable=silent) as bar:
            for epoch, examples in steps[progress.step :]:
                loss = self.step(examples, rate_factor(progress.step, len(steps), config.warmup))
                progress.step += 1
                self._unread.append(loss)
                if len(self._unread) == _STEPS_UNREAD:
                    bar.set_postfix(epoch=epoch + 1, loss=f"{self._read_losses():.3f}", refresh=False)
                bar.update()
                if progress.step == len(steps) or steps[progress.step][0] != epoch:
                    self._close_epoch(epoch + 1)
                elif time.monotonic() - self._saved_at >= config.checkpoint_seconds:
                    self._save()
        if self.accelerator.is_main_process:
            self.member.load_state_dict(read_tensors(self._weights_of(progress.best_epoch))[0], strict=False)
        return progress

    def step(self, examples: Sequence[int], factor: float) -> torch.Tensor:
        """One optimizer step at this share of the peak rates. Returns the mean loss."""
        accelerator = self.accelerator
        rng = np.random.default_rng([self.config.seed, _STEP_STREAM, self.progress.step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**63)))
        share = examples[accelerator.process_index :: accelerator.num_processes]
        # A process with no share still has to join in when the gradients are averaged.
        batches = self.plan.batches(share or examples[:1], rng)
        weight = accelerator.num_processes / len(examples) if share else 0.0

        self.model.train()
        total = torch.zeros((), device=accelerator.device)
        for batch in batches:
            with nullcontext() if batch is batches[-1] else accelerator.no_sync(self.model):
                loss = self.model(batch) * weight
                accelerator.backward(loss)
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(self.member.parameters(), self.config.max_grad_norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        mean_loss: torch.Tensor = accelerator.reduce(total, "mean")
        return mean_loss

    def _read_losses(self) -> float:
        """Add the latest steps' losses to the epoch's, and return their mean."""
        unread, self._unread = [float(loss) for loss in self._unread], []
        for loss in unread:
            if not math.isfinite(loss):
                raise IpreError(f"{self.name}: the loss is {loss} by step {self.progress.step}. Lower learning_rate.")
            self.progress.step_losses.append(loss)
        return sum(unread) / max(1, len(unread))

    def _close_epoch(self, epoch: int) -> None:
        progress = self.progress
        self._read_losses()
        losses, progress.step_losses = progress.step_losses, []
        if self.accelerator.is_main_process:
            evaluation = self.evaluate(epoch)
            scores = {key: value for key, value in evaluation.as_dict().items() if not isinstance(value, dict)}
            seconds = progress.seconds + time.monotonic() - self._saved_at
            stretches = np.array_split(losses, min(len(losses), _LOGGED_AN_EPOCH))
            loss, curve = float(np.mean(losses)), [round(float(part.mean()), 5) for part in stretches]
            progress.log.append(EpochLog(epoch=epoch, loss=loss, dev=scores, seconds=seconds, losses=curve))
            log.info("%s: epoch %d, loss %.4f, dev F1 %.4f", self.name, epoch, loss, evaluation.f1)
            # Of equals, the one trained longest. A dev split that was trained on cannot choose.
            if self.config.train_on_dev or evaluation.f1 >= max(entry.dev["f1"] for entry in progress.log):
                progress.best_epoch = epoch
            # Named by epoch, so that the last checkpoint's best weights outlive a kill between the two writes.
            best = self._weights_of(progress.best_epoch)
            if progress.best_epoch == epoch:
                save_tensors(trainable_weights(self.member), best)
            self._save()
            for path in set(self.scratch.glob("epoch-*")) - {best}:
                path.unlink()
        self.accelerator.wait_for_everyone()

    def _save(self) -> None:
        self._read_losses()
        self.progress.seconds += time.monotonic() - self._saved_at
        self._saved_at = time.monotonic()
        if self.accelerator.is_main_process:
            save_checkpoint(self.scratch / CHECKPOINT, self.member, self.optimizer, self.progress)

    def _weights_of(self, epoch: int) -> Path:
        return self.scratch / f"epoch-{epoch}.safetensors"
