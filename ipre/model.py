"""A trained member or ensemble, as users hold it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from ipre.corpus.instances import read_instances
from ipre.corpus.readers.columns import Columns
from ipre.corpus.readers.in_memory import Records, is_data_frame
from ipre.corpus.records import Document, Split
from ipre.errors import IpreError, Option, OptionError
from ipre.evaluation.scoring import evaluate_classifier, evaluate_extractor
from ipre.export.annotation_tools import write_for_tool
from ipre.export.destinations import write_extractions, write_pairs
from ipre.export.preannotations import PERSON, entity_documents, people_documents
from ipre.export.rows import Rows, entity_rows, pair_rows, row_order, with_predictions
from ipre.extraction.entities import Extraction, to_extraction
from ipre.extraction.people import PersonMention, mentions_in, name_documents
from ipre.extraction.pipeline import ExtractedPairs, extract_relations
from ipre.extraction.sentences import read_sentences
from ipre.inference.classifier import Classifier
from ipre.inference.joint import JointExtractor
from ipre.inference.records import Order, Prediction, Predictor
from ipre.metrics.f1 import Evaluation
from ipre.store.model_folder import ModelFolder

if TYPE_CHECKING:
    import pandas

    from ipre.extraction.name_lists import Names

FilePath = str | os.PathLike[str]


class ModelOptions(NamedTuple):
    """How a stored model is run. See `ipre.load`."""

    keywords: FilePath = "auto"
    exact: bool = False
    threshold: float | None = None
    device: str | None = None


class Model(ABC):
    """What `ipre.load` returns: a `PairModel` or a `JointModel`."""

    def __init__(self, folder: ModelFolder, options: ModelOptions) -> None:
        if options.threshold is not None and not 0 <= options.threshold <= 1:
            raise IpreError(f"The threshold must be between 0 and 1, such as 0.8; got {options.threshold}.")
        self.folder, self.options = folder, options
        self.path, self.schema, self.members, self.ensemble = (
            folder.path,
            folder.schema,
            folder.members,
            folder.ensemble,
        )

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r}, members={len(self.members)}, relations={len(self.schema.relations)})"

    @property
    def input_files(self) -> list[Path]:
        """The files that it reads, which no output may replace."""
        keywords = self.options.keywords
        return self.folder.files + ([] if keywords in ("auto", "none") else [Path(keywords)])

    @abstractmethod
    def as_classifier(self) -> Classifier:
        """What answers given pairs. A joint model has no such part, and refuses."""

    @overload
    def predict(self, data: str, head: str, tail: str) -> Prediction: ...
    @overload
    def predict(
        self, data: "pandas.DataFrame", *, columns: Columns | None = None, order: Order = "input"
    ) -> "pandas.DataFrame": ...
    @overload
    def predict(
        self,
        data: Records | os.PathLike[str],
        *,
        columns: Columns | None = None,
        sheet: str | None = None,
        order: Order = "input",
    ) -> list[Prediction]: ...
    def predict(
        self,
        data: Any,
        head: str | None = None,
        tail: str | None = None,
        *,
        columns: Columns | None = None,
        sheet: str | None = None,
        order: Order = "input",
    ) -> Any:
        """The relations of given pairs.

        A sentence with `head` and `tail` gives one prediction. Records, or the `Path` of a file, give one for
        each ordered pair. A DataFrame gives a copy with the answers in new columns. With `order="review"`, what is
        most worth checking comes first.
        """
        if isinstance(data, str) != (head is not None) or (head is None) != (tail is None):
            raise IpreError("Call predict(sentence, head, tail), or pass records, a DataFrame or a pathlib.Path.")
        source = [{"head": head, "tail": tail, "sentence": data}] if isinstance(data, str) else data
        table = read_instances(source, columns, sheet, labelled=False)
        predictions = Predictor.for_pairs(self.as_classifier()).predict(table, order)
        if not is_data_frame(data):
            return predictions[0] if isinstance(data, str) else predictions
        header, rows = with_predictions(table, predictions, self.schema, taken=list(map(str, data.columns)))
        answered = data.assign(**{name: [row[place] for row in rows] for place, name in enumerate(header)})
        return answered.take(list(row_order(table, predictions, order)))

    @overload
    def extract(self, text: "pandas.DataFrame", names: "Names | None" = None) -> "pandas.DataFrame": ...
    @overload
    def extract(
        self, text: str | os.PathLike[str] | Iterable[str | Mapping[str, Any]], names: "Names | None" = None
    ) -> list[Any]: ...
    def extract(self, text: Any, names: "Names | None" = None) -> Any:
        """The related pairs of people in plain text: a string, a `Path`, several strings, records or a DataFrame.

        `names` lists the people, or maps each to their other names; without it they are found.
        The result is a list of `Prediction`, or from a joint model one `Extraction` for each sentence.
        """
        found = self._extract(text, names)
        if not is_data_frame(text):
            return found
        import pandas

        header, rows = self._rows(found)
        return pandas.DataFrame(rows, columns=header)

    def find_people(
        self,
        text: "str | os.PathLike[str] | Iterable[str | Mapping[str, Any]] | pandas.DataFrame",
        names: "Names | None" = None,
    ) -> list[PersonMention]:
        """Every mention of a person in plain text, in order. Both arguments are as for `extract`."""
        sentences = read_sentences(text)
        finder = self.as_classifier().name_finder if names is None else None
        return list(mentions_in(name_documents(sentences, names, finder)))

    @abstractmethod
    def write_extracted(self, found: Sequence[Any], out: Path | None, title: str) -> None:
        """Write the list that `extract` gave, in the format that the suffix of `out` names."""

    @abstractmethod
    def write_preannotations(self, found: Any, out: Path, tool: str) -> None:
        """Write the list that `extract` gave for the `tool`, "doccano" or "label-studio", to import."""

    @abstractmethod
    def score(self, split: Split, track: str = "bag", na_share: float | None = None) -> Evaluation:
        """The score of its answers on a labelled split."""

    @abstractmethod
    def report_page(self, split: Split) -> str:
        """The report on its answers on a labelled split, in HTML."""

    @abstractmethod
    def _extract(self, text: Any, names: "Names | None") -> list[Any]: ...

    @abstractmethod
    def _rows(self, found: Sequence[Any]) -> Rows: ...


class PairModel(Model):
    """Classifies pairs of people, which are given to it or found for it."""

    def __init__(self, folder: ModelFolder, options: ModelOptions) -> None:
        super().__init__(folder, options)
        self.classifier = Classifier(folder, *options)

    def as_classifier(self) -> Classifier:
        return self.classifier

    def write_extracted(self, found: Sequence[Prediction], out: Path | None, title: str) -> None:
        write_pairs(out, found, self.schema, title, found.people if isinstance(found, ExtractedPairs) else None)

    def write_preannotations(self, found: Any, out: Path, tool: str) -> None:
        write_for_tool(tool, out, people_documents(found, self.classifier), [PERSON], self.schema.relations)

    def score(self, split: Split, track: str = "bag", na_share: float | None = None) -> Evaluation:
        return evaluate_classifier(self.classifier, split, track, na_share)

    def report_page(self, split: Split) -> str:
        from ipre.export.report_page import classifier_page

        return classifier_page(self.classifier, split)

    def _extract(self, text: Any, names: "Names | None") -> list[Prediction]:
        return extract_relations(self.classifier, read_sentences(text), names)

    def _rows(self, found: Sequence[Prediction]) -> Rows:
        return pair_rows(found)


class JointModel(Model):
    """Finds typed entities itself, and the relations between them."""

    def __init__(self, folder: ModelFolder, options: ModelOptions) -> None:
        super().__init__(folder, options)
        if options.keywords not in ("auto", "none"):
            raise OptionError(
                f"{self.path} is a joint model, and applies no keyword rules.", "Leave out {}.", Option("keywords")
            )
        self.extractor = JointExtractor(folder, options.exact, options.threshold, options.device)

    def as_classifier(self) -> Classifier:
        raise IpreError(
            f"{self.path} finds the entities itself, and answers no given pairs or bags. "
            "Give it plain text with `ipre extract`, or name a model of bags."
        )

    def write_extracted(self, found: Sequence[Extraction], out: Path | None, title: str) -> None:
        write_extractions(out, found, title)

    def write_preannotations(self, found: Any, out: Path, tool: str) -> None:
        write_for_tool(tool, out, entity_documents(found), self.schema.entities, self.schema.relations)

    def score(self, split: Split, track: str = "bag", na_share: float | None = None) -> Evaluation:
        if na_share is not None:
            raise OptionError("Joint extraction has no NA bags to weight.", "Leave out {}.", Option("na_share"))
        return evaluate_extractor(self.extractor, split)

    def report_page(self, split: Split) -> str:
        from ipre.export.report_page import extractor_page

        return extractor_page(self.extractor, split)

    def _extract(self, text: Any, names: "Names | None") -> list[Extraction]:
        if names is not None:
            raise IpreError(f"{self.path} finds the entities itself. Leave out the names.")
        sentences = read_sentences(text)
        found = self.extractor.extract([Document(str(sentence.row), sentence.text) for sentence in sentences])
        return list(map(to_extraction, sentences, found))

    def _rows(self, found: Sequence[Extraction]) -> Rows:
        return entity_rows(found)


def model_of(folder: ModelFolder, options: ModelOptions) -> Model:
    """A stored model as the type that its task calls for."""
    return (JointModel if folder.schema.entities else PairModel)(folder, options)
