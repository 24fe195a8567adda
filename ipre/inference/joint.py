"""A joint model: one network that finds typed entities and the relations between them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ipre.corpus.records import Document
from ipre.store.model_folder import ModelFolder
from ipre.utils.runtime import Runtime, running


class JointExtractor:
    """An `exact` one works in floating point. A `threshold` replaces the config's `relation_threshold`."""

    def __init__(
        self, folder: ModelFolder, exact: bool = False, threshold: float | None = None, device: str | None = None
    ) -> None:
        self.folder, self.schema, self.exact, self.threshold = folder, folder.schema, exact, threshold
        self._runtime = Runtime(device)

    def extract(self, documents: Sequence[Document]) -> list[Document]:
        """The documents with the entities and relations that are found, in place of any that they have."""
        return self._network.extract(documents)

    @cached_property
    def _network(self) -> Any:
        from ipre.store.networks import load_member

        with running(self._runtime):
            network: Any = load_member(self.folder.networks()[0], self.exact)
        if self.threshold is not None:
            network.config = network.config.model_copy(update={"relation_threshold": self.threshold})
        return network
