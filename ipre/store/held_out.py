"""The part of dev on which members can be judged, because none of them was trained on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipre.corpus.corpus import Corpus
from ipre.corpus.records import Bag, Document, Split
from ipre.store.external_folder import AnyFolder
from ipre.store.member_folder import MemberFolder
from ipre.store.seen import Hashes, seen_examples, seen_pairs
from ipre.utils.progress import log


@dataclass(frozen=True, kw_only=True)
class Subset(Split):
    """Some of a split's examples. Its probability tables are cut from those of the whole."""

    whole: Split
    kept: NDArray[np.bool_]

    @classmethod
    def of(cls, whole: Split, kept: NDArray[np.bool_]) -> Split:
        """The kept examples, which is the split itself if all are."""
        if kept.all():
            return whole
        part = whole.part(whole.name, kept.tolist())
        return cls(**{field.name: getattr(part, field.name) for field in fields(Split)}, whole=whole, kept=kept)


class HeldOut(NamedTuple):
    dev: Split
    left_out: dict[str, float]  # the members that cannot be judged on it, with the share of dev that each has seen


def widest_dev(corpus: Corpus, members: Sequence[AnyFolder]) -> Split:
    """Dev or, where that is split off a file which folds let the members be judged on, the whole file."""
    dev = corpus.labelled_split("dev")
    trained = [member for member in members if isinstance(member, MemberFolder)]
    in_folds = any(member.manifest.config.folds for member in trained)
    if not in_folds or len(trained) < len(members) or not corpus.dev_is_split_off:
        return dev
    whole = whole_file(corpus)

    def can_judge(split: Split, member: MemberFolder) -> bool:
        return bool(seen_pairs(member.seen_in(split), split).mean() <= 0.5)

    # A member without folds, or a member's start or teacher, may have learnt all of the file but its dev.
    return whole if all(can_judge(whole, member) or not can_judge(dev, member) for member in trained) else dev


def held_out_dev(corpus: Corpus, seen: Mapping[str, Hashes], dev: Split | None = None) -> HeldOut:
    """Dev, by default the corpus's, without what the members were trained on, given each one's hashes by name.

    A member is left out where less than half of dev would remain.
    """
    dev = dev or corpus.labelled_split("dev")
    size = len(dev.bags) + len(dev.documents)

    def admitted(
        pool: Split, test: Callable[[Hashes, Split], NDArray[np.bool_]]
    ) -> tuple[list[str], NDArray[np.bool_]]:
        masks = {name: test(hashes, pool) for name, hashes in seen.items()}
        names, unseen = [], np.ones(len(pool.bags) + len(pool.documents), dtype=bool)
        for name in sorted(masks, key=lambda name: masks[name].sum()):
            if (unseen & ~masks[name]).sum() >= size / 2:
                names.append(name)
                unseen &= ~masks[name]
        return names, unseen

    names, unseen = admitted(dev, seen_pairs)
    judged = Subset.of(dev, unseen)
    if seen and not names and corpus.dev_is_split_off:
        # Their own dev was another part of the same file, and is what they have not seen of it.
        whole = whole_file(corpus)
        names, unseen = admitted(whole, seen_pairs)
        judged = whole.part("dev", unseen.tolist()) if names else dev
    elif seen and not names:
        names, unseen = admitted(dev, seen_examples)
        judged = Subset.of(dev, unseen)
        if names:
            log.warning("Most of dev's pairs were trained on, in other sentences, so scores on dev flatter.")
    if judged is not dev:
        log.info("Some of dev was trained on, so the %d examples that were not take its place.", unseen.sum())
    return HeldOut(judged, {name: float(seen_pairs(seen[name], dev).mean()) for name in seen if name not in names})


def own_splits(corpus: Corpus, seen: Hashes) -> tuple[Split, Split]:
    """The train and dev that a member with these hashes had, if its dev was split off this corpus's one file."""
    whole = whole_file(corpus)
    trained_on = seen_examples(seen, whole)
    return whole.part("train", trained_on.tolist()), whole.part("dev", (~trained_on).tolist())


def whole_file(corpus: Corpus) -> Split:
    """Train and a split-off dev together, in the order of the file's rows, by which their examples are numbered."""
    whole = corpus.labelled_split("train").followed_by(corpus.labelled_split("dev"))
    bags, documents = sorted(whole.bags, key=_row), sorted(whole.documents, key=_row)
    return replace(whole, name="dev", bags=bags, documents=documents)


def _row(example: Bag | Document) -> int:
    """Examples from several files, or from parts of a text, keep the order that they come in."""
    return int(example.id) if example.id.isdecimal() else 0
