"""Find how people are related in Chinese text."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipre.errors import IpreError, TimeLimitReached

if TYPE_CHECKING:
    from ipre.api import (
        Data,
        compare,
        convert,
        distill,
        ensemble,
        evaluate,
        inspect,
        load,
        make_submission,
        report,
        run,
        train,
    )
    from ipre.extraction.entities import Extraction
    from ipre.inference.records import Prediction
    from ipre.metrics.f1 import Evaluation
    from ipre.model import Model

__version__ = "0.3.0"
__all__ = [
    "Data",
    "Evaluation",
    "Extraction",
    "IpreError",
    "Model",
    "Prediction",
    "TimeLimitReached",
    "compare",
    "convert",
    "distill",
    "ensemble",
    "evaluate",
    "inspect",
    "load",
    "make_submission",
    "report",
    "run",
    "train",
]
_HOMES = {"Extraction": "ipre.extraction.entities", "Prediction": "ipre.inference.records"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `ipre --help` answers at once.
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "ipre.api")), name)
    raise AttributeError(f"module 'ipre' has no attribute '{name}'")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
