"""Running the package's training loop, so that a stopped build resumes."""

from pathlib import Path

from ipre.corpus.records import Split
from ipre.members.base import Member, TrainingPlan
from ipre.training.checkpoint import Progress
from ipre.training.processes import Processes
from ipre.training.trainer import Trainer


def fit(member: Member, plan: TrainingPlan, dev: Split, folder: Path) -> Progress:
    """Leave the member with the weights of its best epoch. The checkpoint stays in `folder`."""
    return Trainer(member, plan, dev, folder / "checkpoints", Processes()).fit()
