"""The training loop, for every kind of member, on one process or several."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel
from torch.optim import AdamW

from ipre.corpus.records import Split
from ipre.errors import IpreError, TimeLimitReached
from ipre.members.base import Member, TrainingPlan
from ipre.metrics.f1 import Evaluation
from ipre.nn.adversarial import Adversary
from ipre.nn.devices import is_out_of_memory, move_to
from ipre.store.member_folder import EpochLog
from ipre.store.networks import save_tensors
from ipre.training.averaging import MovingAverage
from ipre.training.checkpoint import Progress, read_tensors, restore_checkpoint, save_checkpoint, trainable_weights
from ipre.training.processes import Processes
from ipre.training.tracking import Log, tracking
from ipre.utils.progress import log, progress_bar
from ipre.utils.runtime import current_runtime

CHECKPOINT = "checkpoint.safetensors"
_EPOCH_STREAM, _STEP_STREAM = 0, 1
# Reading a loss makes the host wait for the GPU, so it is done only now and then.
_STEPS_UNREAD = 20
# Lower than torch's own, which costs a short run its first steps.
_FIRST_LOSS_SCALE = 2.0**12
_LOGGED_AN_EPOCH = 20
# On IPRE-lite, half as many steps of twice the size were less accurate.
_STEPS_AN_EPOCH, _AUTO_BATCH_SIZES = 700, (8, 128)


def rate_factor(step: int, total: int, warmup: float) -> float:
    """Rises linearly to 1 over the warm-up, then falls linearly towards 0."""
    rising = math.ceil(total * warmup)
    return (step + 1) / rising if step < rising else (total - step) / (total - rising)


def batch_size_for(stated: int | Literal["auto"], examples: int) -> int:
    """`auto` is as large, to fill a GPU, as leaves an epoch of so many examples enough steps to learn in."""
    return int(np.clip(examples // _STEPS_AN_EPOCH, *_AUTO_BATCH_SIZES)) if stated == "auto" else stated


def make_optimizer(member: Member) -> AdamW:
    """AdamW with a group for each peak rate and weight decay. Vectors do not decay."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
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
        processes: Processes,
        name: str | None = None,
        evaluate: Callable[[int], Evaluation] | None = None,
    ) -> None:
        move_to(member, processes.device)
        self.member = member
        in_fp16 = member.precision == torch.float16
        if member.trunk is not None and not in_fp16:
            member.trunk.use_training_cache(member.uses_bf16)
        self.config = member.config
        self.evaluate = evaluate or (lambda epoch: member.evaluate(dev))
        self.scratch = scratch
        self.name = name or scratch.parent.name
        self.processes = processes
        self.plan = plan
        self.optimizer = make_optimizer(member)
        self.scaler = torch.amp.GradScaler(processes.device.type, _FIRST_LOSS_SCALE, enabled=in_fp16)
        self.average = MovingAverage(trainable_weights(member), self.config.ema_decay)
        self.progress = Progress()
        self._unread: list[tuple[Tensor, float]] = []  # the latest steps' losses, and their shares of the peak rates
        self._track: Log = lambda values, step: None
        if (scratch / CHECKPOINT).exists():
            self.progress = restore_checkpoint(scratch / CHECKPOINT, member, self.optimizer, self.average.averages)
            if self.progress.loss_scaling:
                self.scaler.load_state_dict(self.progress.loss_scaling)
            log.info("%s: resuming after step %d.", self.name, self.progress.step)
        self.model = DistributedDataParallel(member) if processes.num_processes > 1 else member
        self._saved_at = time.monotonic()

    def fit(self) -> Progress:
        """Train to the end, and leave the member with the weights of its best epoch.

        Once the running call's time is up, it saves its state and raises `TimeLimitReached`.
        """
        config, progress = self.config, self.progress
        epochs = []
        for epoch in range(self.plan.epochs):
            examples = self.plan.sample_epoch(np.random.default_rng([config.seed, _EPOCH_STREAM, epoch]))
            if not examples:
                raise IpreError("No training sentence names both of its people. See `ipre inspect`.")
            size = config.accumulation * batch_size_for(config.batch_size, len(examples))
            epochs.append([examples[start : start + size] for start in range(0, len(examples), size)])
        steps = [(epoch, examples) for epoch, batches in enumerate(epochs) for examples in batches]

        is_main = self.processes.is_main_process
        try:
            with tracking(self.name, progress.step, is_main) as self._track:
                self._take(steps)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise self._out_of_memory() from error
            raise
        if is_main:
            self.member.load_state_dict(read_tensors(self._weights_of(progress.best_epoch))[0], strict=False)
        return progress

    def _take(self, steps: Sequence[tuple[int, Sequence[int]]]) -> None:
        """Take those of the steps, each an epoch and its examples, that are still to come."""
        config, progress, silent = self.config, self.progress, not self.processes.is_main_process
        with progress_bar(len(steps), self.name, "step", initial=progress.step, disable=silent) as bar:
            for epoch, examples in steps[progress.step :]:
                factor = rate_factor(progress.step, len(steps), config.warmup)
                self._unread.append((self.step(examples, factor), factor))
                progress.step += 1
                self.average.update(progress.step)
                if len(self._unread) == _STEPS_UNREAD:
                    bar.set_postfix(epoch=epoch + 1, loss=f"{self._read_losses():.3f}", refresh=False)
                bar.update()
                stops = progress.step < len(steps) and self._is_out_of_time()
                if progress.step == len(steps) or steps[progress.step][0] != epoch:
                    self._close_epoch(epoch + 1)
                elif stops or time.monotonic() - self._saved_at >= config.checkpoint_seconds:
                    self._save()
                if stops:
                    self.processes.wait_for_everyone()
                    raise TimeLimitReached(
                        f"{self.name} has reached the time limit after step {progress.step} of {len(steps)}, and its "
                        "state is saved. Repeat the command to resume."
                    )

    def step(self, examples: Sequence[int], factor: float) -> Tensor:
        """One optimizer step at this share of the peak rates. Returns the mean loss, and never waits for the device."""
        processes, epsilon = self.processes, self.config.adversarial
        rng = np.random.default_rng([self.config.seed, _STEP_STREAM, self.progress.step, processes.process_index])
        torch.manual_seed(int(rng.integers(2**63)))
        share = examples[processes.process_index :: processes.num_processes]
        # A process with no share still has to join in when the gradients are averaged.
        batches = self.plan.batches(share or examples[:1], rng)
        weight = processes.num_processes / len(examples) if share else 0.0

        self.model.train()
        total = torch.zeros((), device=processes.device)
        for batch in batches:
            if epsilon:
                adversary = Adversary(epsilon)
                with adversary.probing():
                    total += 2 * self._accumulate(batch, weight / 2, is_last=False)
                with adversary.attacking():
                    self._accumulate(batch, weight / 2, is_last=batch is batches[-1])
            else:
                total += self._accumulate(batch, weight, is_last=batch is batches[-1])
        self.scaler.unscale_(self.optimizer)
        torch.nn.utils.clip_grad_norm_(self.member.parameters(), self.config.max_grad_norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * factor
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        return processes.mean(total)

    def _accumulate(self, batch: Any, weight: float, is_last: bool) -> Tensor:
        """Add the gradients of the batch's weighted loss, and return that loss. The last pass joins all processes'."""
        apart: AbstractContextManager[None] = nullcontext()
        if isinstance(self.model, DistributedDataParallel) and not is_last:
            apart = self.model.no_sync()
        with apart:
            loss: Tensor = self.model(batch) * weight
            self.scaler.scale(loss).backward()
        return loss.detach()

    def _is_out_of_time(self) -> bool:
        runtime = current_runtime()
        if runtime.deadline is None or self.processes.num_processes == 1:
            return runtime.is_out_of_time
        # All must stop at the same step, and asking them waits for the device.
        return self.progress.step % _STEPS_UNREAD == 0 and bool(self.processes.mean(runtime.is_out_of_time) > 0)

    def _out_of_memory(self) -> IpreError:
        tokens = self.config.batch_tokens
        return IpreError(
            f"{self.name}: the memory of {self.processes.device} has run out. Lower the key batch_tokens from {tokens} "
            f"to {max(1, tokens // 2)}; the run then resumes. If that is not enough, lower max_tokens or layers."
        )

    def _read_losses(self) -> float:
        """Add the latest steps' losses to the epoch's, and return their mean."""
        unread, self._unread = self._unread, []
        losses = torch.stack([loss for loss, _ in unread]).tolist() if unread else []
        peak = self.member.rate_and_decay("encoder.")[0]
        for step, (loss, (_, factor)) in enumerate(
            zip(losses, unread, strict=True), self.progress.step - len(unread) + 1
        ):
            if not math.isfinite(loss):
                mend = "Lower learning_rate" + (", or set precision to fp32" if self.scaler.is_enabled() else "")
                raise IpreError(f"{self.name}: the loss is {loss} at step {step}. {mend}.")
            self.progress.step_losses.append(loss)
            self._track({"train/loss": loss, "train/learning_rate": peak * factor}, step)
        return sum(losses) / max(1, len(losses))

    def _close_epoch(self, epoch: int) -> None:
        progress = self.progress
        self._read_losses()
        losses, progress.step_losses = progress.step_losses, []
        if self.processes.is_main_process:
            with self.average.applied():
                evaluation = self.evaluate(epoch)
            scores = evaluation.totals()
            seconds = progress.seconds + time.monotonic() - self._saved_at
            stretches = np.array_split(losses, min(len(losses), _LOGGED_AN_EPOCH))
            loss, curve = float(np.mean(losses)), [round(float(part.mean()), 5) for part in stretches]
            progress.log.append(EpochLog(epoch=epoch, loss=loss, dev=scores, seconds=seconds, losses=curve))
            log.info("%s: epoch %d, loss %.4f, dev F1 %.4f", self.name, epoch, loss, evaluation.f1)
            self._track({f"dev/{key}": float(scores[key]) for key in ("precision", "recall", "f1")}, progress.step)
            # Of equals, the one trained longest. A dev split that was trained on cannot choose.
            if self.config.train_on_dev or evaluation.f1 >= max(entry.dev["f1"] for entry in progress.log):
                progress.best_epoch = epoch
            # Named by epoch, so that the last checkpoint's best weights outlive a kill between the two writes.
            best = self._weights_of(progress.best_epoch)
            if progress.best_epoch == epoch:
                save_tensors(self.average.averages or trainable_weights(self.member), best)
            self._save()
            for path in set(self.scratch.glob("epoch-*")) - {best}:
                path.unlink()
        self.processes.wait_for_everyone()

    def _save(self) -> None:
        self._read_losses()
        self.progress.seconds += time.monotonic() - self._saved_at
        self._saved_at = time.monotonic()
        if self.processes.is_main_process:
            self.progress.loss_scaling = self.scaler.state_dict()
            save_checkpoint(
                self.scratch / CHECKPOINT, self.member, self.optimizer, self.average.averages, self.progress
            )

    def _weights_of(self, epoch: int) -> Path:
        return self.scratch / f"epoch-{epoch}.safetensors"
