"""Making a whole member of a saved network: with its int8 ranges, its dev table and its thresholds."""

from pathlib import Path

import numpy as np

from ipre.config.recipe import Method
from ipre.corpus.records import Split
from ipre.corpus.splits import pair_key
from ipre.decision.decider import Decider
from ipre.decision.thresholds import tune_for_running_text
from ipre.ensembling.greedy import choose
from ipre.store.cache import member_table
from ipre.store.held_out import Subset
from ipre.store.member_folder import MANIFEST, SEEN, Manifest
from ipre.store.model_folder import ModelFolder
from ipre.store.seen import Hashes, seen_pairs
from ipre.utils.files import replacing, write_json
from ipre.utils.progress import log


def finish_member(scratch: Path, manifest: Manifest, seen: Hashes, learned: Split, dev: Split) -> None:
    """Complete the member whose network lies in `scratch`. `seen` are the hashes of all that it has learnt."""
    from ipre.training.quantization import convert_member

    with replacing(scratch / SEEN) as file:
        np.save(file, seen)
    write_json(scratch / MANIFEST, manifest.model_dump(mode="json"))
    model = ModelFolder.open(scratch)
    (folder,) = model.networks()
    log.info("%s predicts in %s.", folder.name, convert_member([folder], learned))
    if dev.bags:
        unseen, schema = Subset.of(dev, ~seen_pairs(folder.seen_in(dev), dev)), model.schema
        tables, threshold = [member_table(folder, unseen, schema)], manifest.threshold
        if manifest.config.folds and unseen.bags and not schema.single_label:
            keys = (pair_key(bag.head, bag.tail) for bag in unseen.bags)
            threshold = choose(tables, list(unseen.gold().values()), keys, schema, Method()).threshold
        decider = Decider.of(model).at(threshold)
        for_extract = manifest.extract_threshold or tune_for_running_text(decider, unseen, tables)
        tuned = {"threshold": threshold, "extract_threshold": for_extract}
        write_json(scratch / MANIFEST, manifest.model_dump(mode="json") | tuned)
