"""Reading safetensors files so that they can be replaced afterwards."""

import sys
from pathlib import Path

from safetensors import safe_open
from torch import Tensor

# Tensors are views of the mapped file, which Windows refuses to replace or delete for as long as one is alive.
MAPPING_LOCKS_FILES = sys.platform == "win32"


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The file's tensors by name, and its metadata."""
    with safe_open(path, framework="pt") as file:
        tensors, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    return {name: one.clone() if MAPPING_LOCKS_FILES else one for name, one in tensors.items()}, metadata or {}
