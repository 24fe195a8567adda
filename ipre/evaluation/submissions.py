"""Writing a model's answers on a split as result files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ipre.corpus.corpus import Corpus
from ipre.errors import Option, OptionError
from ipre.evaluation.result_files import legend_path, write_result
from ipre.evaluation.scoring import check_track, other_relations
from ipre.inference.classifier import Classifier
from ipre.utils.outputs import check_not_among
from ipre.utils.progress import log

_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".xlsm", ".html", ".htm", ".graphml", ".zip")


def submit(
    classifier: Classifier, corpus: Corpus, split: str, outs: Mapping[str, Path], inputs: Iterable[Path] = ()
) -> None:
    """Write a result file for each track in `outs`. None may replace the data's files or the other `inputs`."""
    if not set(classifier.schema.relations) <= set(corpus.schema.relations) or corpus.schema.entities:
        raise other_relations(classifier.folder, corpus)
    others = list(inputs)
    for track, out in outs.items():
        check_track(track)
        if out.suffix.lower() in _OTHER_FORMATS:
            raise OptionError(f"{out}: a result file is tab-separated text.", "Let {} end in .txt.", Option("out"))
        for written in (out, legend_path(out)):
            check_not_among(written, corpus.files, "one of the data's own files")
            check_not_among(written, others, "a file that the model reads")
    # If one track fails, the earlier files of both stay.
    answers = {track: classifier.on_track(corpus.split(split), track) for track in outs}
    for track, out in outs.items():
        write_result(out, answers[track], corpus.schema)
        log.info("Wrote %s, for the %s split.", out, split)
