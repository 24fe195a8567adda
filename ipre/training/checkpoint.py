"""An unfinished run's state, in one safetensors file that is replaced whole."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.optim import Optimizer

from ipre.errors import IpreError
from ipre.nn.tensor_files import load_tensors
from ipre.store.member_folder import EpochLog
from ipre.store.networks import save_tensors


class Progress(BaseModel):
    """Every random draw follows from the seed and the step, so no generator's state is kept."""

    step: int = 0  # steps done, over all epochs
    step_losses: list[float] = []  # of this epoch
    seconds: float = 0.0
    log: list[EpochLog] = []
    best_epoch: int = 0
    loss_scaling: dict[str, int | float] = {}  # in fp16, the state of torch's GradScaler


def trainable_weights(member: nn.Module) -> dict[str, Tensor]:
    """By name, the weights that a run changes."""
    return {name: weight for name, weight in member.named_parameters() if weight.requires_grad}


def save_checkpoint(
    path: Path, member: nn.Module, optimizer: Optimizer, averages: Mapping[str, Tensor], progress: Progress
) -> None:
    """Write the trainable weights, their moving averages, the optimizer's state and the progress."""
    tensors = trainable_weights(member) | {f"average/{name}": one for name, one in averages.items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors.update({f"optimizer/{index}/{key}": value for key, value in state.items()})
    save_tensors(tensors, path, {"progress": progress.model_dump_json()})


def restore_checkpoint(path: Path, member: nn.Module, optimizer: Optimizer, averages: Mapping[str, Tensor]) -> Progress:
    """Give the member, the optimizer and the averages their saved state, and return the progress."""
    tensors, metadata = read_tensors(path)
    for name, average in averages.items():
        average.copy_(tensors.pop(f"average/{name}"))
    state: dict[int, dict[str, Tensor]] = {}
    for name in [name for name in tensors if name.startswith("optimizer/")]:
        _, index, key = name.split("/")
        state.setdefault(int(index), {})[key] = tensors.pop(name).clone()
    member.load_state_dict(tensors, strict=False)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return Progress.model_validate_json(metadata["progress"])


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors and the metadata in one of a run's files."""
    try:
        return load_tensors(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise IpreError(f"{path} is damaged ({error}). Delete {path.parent} to train from the start.") from error
