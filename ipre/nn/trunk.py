"""The trunk: an encoder's frozen lower layers, whose states no pair, epoch or member changes."""

import zlib
from collections.abc import Sequence
from weakref import WeakValueDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ipre.nn.adversarial import perturbed
from ipre.nn.bert import Bert
from ipre.nn.packing import Packed
from ipre.utils.trunk_cache import TrunkCache, training_cache

_LOADED: "WeakValueDictionary[bytes, Trunk]" = WeakValueDictionary()


class Trunk:
    """The embeddings and the first `depth` layers of `bert`."""

    def __init__(self, bert: Bert, depth: int) -> None:
        self._bert, self.depth = bert, depth
        self._own_cache: TrunkCache | None = None
        self._key = b""  # the same for trunks that give the same states; empty while that is unknown

    @property
    def is_frozen(self) -> bool:
        return not any(weight.requires_grad for module in self._modules for weight in module.parameters())

    @property
    def _modules(self) -> list[nn.Module]:
        embeddings = [module for name, module in self._bert.named_children() if name != "layers"]
        return [*embeddings, *self._bert.layers[: self.depth]]

    def switch_off_dropout(self) -> None:
        """Frozen states must be the same in training, or they could not be cached."""
        if self.is_frozen:
            for module in self._modules:
                module.eval()

    def use_training_cache(self, bf16: bool) -> None:
        """Keep states in the running command's cache. A GPU computes them faster than it could fetch them."""
        if self.is_frozen and self.depth and self._bert.words.weight.device.type == "cpu":
            crc = 0
            for weight in (weight for module in self._modules for weight in module.parameters()):
                crc = zlib.crc32(weight.numpy().data, crc)
            self._key, self._own_cache = f"{crc:08x}-{self.depth}-{bf16}:".encode(), training_cache()

    def share(self, source: str) -> None:
        """Use the very modules of any loaded trunk from the same `source`, so that they are held and converted once."""
        self._key = f"{source}-{self.depth}:".encode()
        other = _LOADED.setdefault(self._key, self)._bert
        for name, module in other.named_children():
            if name != "layers":
                self._bert.register_module(name, module)
        for number in range(self.depth):
            self._bert.layers[number] = other.layers[number]

    def is_shared_with(self, other: "Trunk | None") -> bool:
        """Whether both use the very same modules."""
        return other is not None and other._bert.words is self._bert.words

    def states(self, sequences: Sequence[NDArray[np.int32]], cache: TrunkCache | None = None) -> Tensor:
        """[the tokens of all sequences, width], in the precision that autocast is set to."""
        return perturbed(self._fetched(sequences, cache), [len(ids) for ids in sequences])

    def _fetched(self, sequences: Sequence[NDArray[np.int32]], cache: TrunkCache | None) -> Tensor:
        device = self._bert.words.weight.device
        dtype = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32
        cache = (cache or self._own_cache) if self._key and device.type == "cpu" else None
        if cache is None:
            return self._computed(sequences, device).to(dtype)
        keys = [self._key + ids.tobytes() for ids in sequences]
        known = cache.fetch(keys)
        if missing := sorted((ids for ids, key in zip(sequences, keys, strict=True) if key not in known), key=len):
            parts = self._computed(missing, device).to(dtype).view(torch.uint8).split([len(ids) for ids in missing])
            new = {self._key + ids.tobytes(): part.numpy().tobytes() for ids, part in zip(missing, parts, strict=True)}
            cache.keep(new)
            known |= new
        joined = bytearray().join(known[key] for key in keys)
        return torch.frombuffer(joined, dtype=dtype).view(sum(map(len, sequences)), -1)

    def _computed(self, sequences: Sequence[NDArray[np.int32]], device: torch.device) -> Tensor:
        return self._bert.lower_states(Packed.of(sequences, device), self.depth)[: sum(map(len, sequences))]
