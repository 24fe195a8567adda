"""Sentences that a model cannot read as they stand."""

from ipre.corpus.mentions import find_name, locate
from ipre.corpus.records import Split
from ipre.errors import first_few
from ipre.utils.progress import log


def unreadable(split: Split) -> list[str]:
    """Where and why each sentence does not hold its names."""
    located = ((sentence, locate(bag, sentence)) for bag in split.bags for sentence in bag.sentences)
    return [f"{split.origin} {sentence.id}: {mentions.fault}" for sentence, mentions in located if mentions.fault] + [
        f"{split.origin} {document.id}: '{entity.text}' is not in the sentence"
        + (" a second time, though it is related to itself" if find_name(entity.text, document.text) else "")
        for document in split.documents
        for entity in document.entities
        if entity.start < 0
    ]


def warn_of_unreadable(split: Split, max_tokens: int) -> None:
    """Log the sentences that are passed over, in doubt, or too long for a model that reads `max_tokens`."""
    if faults := unreadable(split):
        log.warning("Passed over in %s (%d): %s.", split.name, len(faults), first_few(faults, 3, "; "))
    if doubts := [f"{split.origin} {s.id}: {s.doubt}" for bag in split.bags for s in bag.sentences if s.doubt]:
        log.warning("%s.", first_few(doubts, 3, "; "))
    sentences = (s for bag in split.bags for s in bag.sentences)
    if long := [s.id for s in sentences if len(s.raw) > max_tokens and len(s.text) > max_tokens]:
        log.warning(
            "Of a sentence over %d tokens, the parts nearest to the two names are read: see %s %s.",
            max_tokens,
            split.origin,
            first_few(long),
        )
