"""An encoder's tokenizer, normalised for the characters of real Chinese text."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np
import tokenizers
from numpy.typing import NDArray
from tokenizers import Encoding, Regex, normalizers

from ipre.utils.simplified import to_simplified

_PLAIN_FORMS = {"“": '"', "”": '"', "‘": "'", "’": "'", "—": "-", "–": "-", "…": "..."}
# ERNIE 1.0 has no @, so another sign stands in for it.
_MARKERS, _SPARE_MARKERS = "@#", "$&*%+=~^|<>《》"
_TEXTS_AT_ONCE = 4096
TokenMemory = dict[str, dict[str, Encoding]]  # by tokenizer, then by text


class Tokenizer:
    """A member's tokenizer, from its JSON form, with the ids of its start and end tokens and its markers."""

    def __init__(self, serialized: str) -> None:
        self.serialized = serialized
        self._simplifies = False
        self._known: dict[str, Encoding] | None = None
        self._backend = tokenizers.Tokenizer.from_str(serialized)
        # A literal "[SEP]" in a user's sentence is text.
        self._backend.encode_special_tokens = True
        self.first, *_, self.last = self._backend.encode("").ids
        self.head_marker, self.tail_marker = (
            self._backend.encode(marker, add_special_tokens=False).ids[-1] for marker in _MARKERS
        )

    @classmethod
    def normalised(cls, backend: tokenizers.Tokenizer) -> "Tokenizer":
        """Map what the vocabulary lacks to what it has. Offsets still point into the original text."""
        # BERT's clean-up deletes private-use characters, which stand for rare ones in names.
        steps = [normalizers.Replace(Regex(r"[\p{Co}\p{Cn}\x{FFFD}]"), " ¤ ")]
        steps += [
            normalizers.Replace(typeset, plain)
            for typeset, plain in _PLAIN_FORMS.items()
            if backend.token_to_id(typeset) is None
        ]
        spare = [mark for mark in _SPARE_MARKERS if backend.token_to_id(mark) is not None]
        if len(lacking := [mark for mark in _MARKERS if backend.token_to_id(mark) is None]) > len(spare):
            raise ValueError(f"its vocabulary has no {' or '.join(lacking)} to mark a name with")
        steps += map(normalizers.Replace, lacking, spare)
        original = [] if backend.normalizer is None else [backend.normalizer]
        lower_case = [normalizers.Lowercase()] if backend.token_to_id("A") is None else []
        backend.normalizer = normalizers.Sequence([*steps, *original, *lower_case])
        backend.no_padding()
        backend.no_truncation()
        return cls(backend.to_str())

    @cached_property
    def ordinary_ids(self) -> NDArray[np.int64]:
        special = list(self._backend.get_added_tokens_decoder())
        return np.setdiff1d(np.arange(self._backend.get_vocab_size()), special)

    def simplifying(self) -> "Tokenizer":
        """A copy that reads traditional characters as simplified ones, so that either script gives the same answers."""
        twin = copy(self)
        twin._simplifies = True
        return twin

    def as_read(self, text: str) -> str:
        """The text as it is encoded, of the same length."""
        return to_simplified(text) if self._simplifies else text

    def sharing(self, memory: TokenMemory | None) -> "Tokenizer":
        """A copy that, with every equal tokenizer given this memory, encodes each text once."""
        twin = copy(self)
        twin._known = None if memory is None else memory.setdefault(self.serialized, {})
        return twin

    def encode(self, texts: Sequence[str]) -> Iterator[Encoding]:
        """Each text's token ids and their character offsets, without start and end tokens."""
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = list(map(self.as_read, texts[start : start + _TEXTS_AT_ONCE]))
            known = {} if self._known is None else self._known
            new = [text for text in dict.fromkeys(part) if text not in known]
            known.update(zip(new, self._backend.encode_batch(new, add_special_tokens=False), strict=True))
            yield from (known[text] for text in part)
