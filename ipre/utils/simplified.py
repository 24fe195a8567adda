"""Traditional Chinese characters as simplified ones, one for one."""

from functools import cache
from itertools import chain

_IDEOGRAPHS = (range(0x3400, 0xA000), range(0xF900, 0xFB00), range(0x20000, 0x2A6E0))
# Alone it would become 干, but in both scripts it is far more often part of a name, as in 乾隆.
_KEPT = "乾"


def to_simplified(text: str) -> str:
    """The text in simplified characters. Each character gives exactly one, so offsets stay valid."""
    return text if text.isascii() else text.translate(_table())


@cache
def _table() -> dict[int, str]:
    """OpenCC's choice for each character on its own. Its phrases are left out, since they may change the length."""
    from opencc import OpenCC

    characters = [character for character in map(chr, chain(*_IDEOGRAPHS)) if character not in _KEPT]
    converted = OpenCC("t2s").convert("\n".join(characters)).split("\n")
    return {ord(old): new for old, new in zip(characters, converted, strict=True) if new != old and len(new) == 1}
