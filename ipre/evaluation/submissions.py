"""Writing a model's answers on a split as result files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ipre.corpus.corpus import Corpus
from ipre.errors import Option, OptionError
from ipre.evaluation.result_files import legend_path, write_result
from ipre.evaluation.scoring import check_track, other_relations
from ipre.inference.classifier import Classifier
from ipre.utils.files import together
from ipre.utils.outputs import check_not_among, check_writable
from ipre.utils.progress import log

_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".ndjson", ".xls", ".xlsx", ".xlsm", ".html", ".htm", ".graphml", ".zip")


def check_result_places(outs: Iterable[Path], corpus: Corpus, option: str = "out") -> None:
    """Refuse result files that, with their legends, cannot be written or would replace the data's files."""
    for written in _with_legends(outs):
        check_not_among(written, corpus.files, "one of the data's own files", option)
        check_writable(written, option)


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
    check_result_places(outs.values(), corpus)
    for written in _with_legends(outs.values()):
        check_not_among(written, others, "a file that the model reads")
    answers = {track: classifier.on_track(corpus.split(split), track) for track in outs}
    with together(*_with_legends(outs.values())):
        for track, out in outs.items():
            write_result(out, answers[track], corpus.schema)
    for out in outs.values():
        log.info("Wrote %s, for the %s split.", out, split)


def _with_legends(outs: Iterable[Path]) -> list[Path]:
    return [written for out in outs for written in (out, legend_path(out))]
