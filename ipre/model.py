"""A trained member or ensemble, as users hold it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from ipre.config.recipe import Method
from ipre.corpus.instances import read_instances
from ipre.corpus.readers.columns import Columns
from ipre.corpus.readers.in_memory import Records, is_data_frame
from ipre.corpus.records import Answer, Document, Schema, Split
from ipre.decision.keywords import load_rules
from ipre.ensembling.build import members_in, sentence_scores
from ipre.ensembling.voting import Combined, combine
from ipre.errors import IpreError, first_few
from ipre.evaluation.result_files import track_answers
from ipre.export.rows import pair_rows, with_predictions
from ipre.extraction.entities import Extraction, entity_rows, to_extraction
from ipre.extraction.sentences import TextSentence, read_sentences
from ipre.inference.committee import Committee
from ipre.inference.records import Prediction, Predictor
from ipre.metrics.f1 import Evaluation
from ipre.store.cache import member_table
from ipre.store.ensemble_folder import ENSEMBLE_MANIFEST, EnsembleManifest, member_copies
from ipre.store.manifest import damaged, read_manifest
from ipre.store.member_folder import MANIFEST, UNFINISHED, WEIGHTS, MemberFolder

if TYPE_CHECKING:
    import pandas

    from ipre.extraction.name_lists import Names

FilePath = str | os.PathLike[str]


class Model:
    """`keywords` is a keyword file, "none", or "auto" for the model's own rules.

    An `exact` model reads new text in floating point, with every member on every bag.
    """

    def __init__(
        self, path: FilePath, keywords: FilePath = "auto", schema_if_unknown: Schema | None = None, exact: bool = False
    ) -> None:
        self.path = Path(path)
        self.ensemble: EnsembleManifest | None = None
        self.exact = exact
        member = MemberFolder(self.path)
        self.copies = [[member]]
        if (self.path / ENSEMBLE_MANIFEST).is_file():
            self.ensemble = read_manifest(EnsembleManifest, self.path / ENSEMBLE_MANIFEST)
            self.copies, self.schema = member_copies(self.path, self.ensemble), self.ensemble.relations
        elif member.finished:
            self.schema = member.manifest.relations
        elif member.foreign and schema_if_unknown is not None:
            self.schema = schema_if_unknown
        else:
            raise _no_model(member)
        self.members = [copies[0] for copies in self.copies]
        self.weights = [1.0] if self.ensemble is None else self.ensemble.weights
        self.taught = member.manifest.taught if self.ensemble is None and member.finished else None
        alone = Method(bag_rules=self.taught is None or self.taught.bag_rules)
        self.method = alone if self.ensemble is None else self.ensemble.method
        keeper = self.ensemble or self.taught
        stored = keeper.rules if keeper is not None and keywords == "auto" else None
        self.rules = stored or load_rules(os.fspath(keywords), self.schema)
        # The conversion was fitted to the stored keywords, and goes with them.
        self.conversion = self.ensemble.conversion if self.ensemble is not None and stored else None

    def __repr__(self) -> str:
        return f"Model({str(self.path)!r}, members={len(self.members)}, relations={len(self.schema.relations)})"

    @overload
    def predict(self, data: str, head: str, tail: str) -> Prediction: ...
    @overload
    def predict(self, data: "pandas.DataFrame", *, columns: Columns | None = None) -> "pandas.DataFrame": ...
    @overload
    def predict(
        self, data: Records | os.PathLike[str], *, columns: Columns | None = None, sheet: str | None = None
    ) -> list[Prediction]: ...
    def predict(
        self,
        data: Any,
        head: str | None = None,
        tail: str | None = None,
        *,
        columns: Columns | None = None,
        sheet: str | None = None,
    ) -> Any:
        """The relations of given pairs.

        A sentence with `head` and `tail` gives one prediction. Records, or the `Path` of a file, give one for
        each ordered pair. A DataFrame gives a copy with the answers in new columns.
        """
        if isinstance(data, str) != (head is not None) or (head is None) != (tail is None):
            raise IpreError("Call predict(sentence, head, tail), or pass records, a DataFrame or a pathlib.Path.")
        source = [{"head": head, "tail": tail, "sentence": data}] if isinstance(data, str) else data
        table = read_instances(source, columns, sheet, labelled=False)
        predictions = self.predictor.predict(table)
        if not is_data_frame(data):
            return predictions[0] if isinstance(data, str) else predictions
        header, rows = with_predictions(table, predictions, self.schema, taken=list(map(str, data.columns)))
        return data.assign(**{name: [row[place] for row in rows] for place, name in enumerate(header)})

    @overload
    def extract(self, text: "pandas.DataFrame", names: "Names | None" = None) -> "pandas.DataFrame": ...
    @overload
    def extract(
        self, text: str | os.PathLike[str] | Iterable[str | Mapping[str, Any]], names: "Names | None" = None
    ) -> list[Any]: ...
    def extract(self, text: Any, names: "Names | None" = None) -> Any:
        """The related pairs of people in plain text: a string, a `Path`, several strings, records or a DataFrame.

        `names` lists the people, or maps each to their other names; without it a tagger finds them.
        The result is a list of `Prediction`, or from a joint model one `Extraction` for each sentence.
        """
        found: Any
        if not self.schema.entities:
            from ipre.extraction.pairs import extract_relations

            sentences = read_sentences(text)
            found = extract_relations(self.predictor, sentences, names)
        elif names is None:
            found = self._extract_entities(read_sentences(text))
        else:
            raise IpreError(f"{self.path} finds the entities itself. Leave out the names.")
        if not is_data_frame(text):
            return found
        import pandas

        header, rows = entity_rows(found) if self.schema.entities else pair_rows(found)
        return pandas.DataFrame(rows, columns=header)

    def has_seen(self, split: Split) -> NDArray[np.bool_]:
        """Which of the split's examples any member was trained on."""
        return np.any([folder.has_seen(split) for folder in self.members], axis=0)

    def on_split(self, split: Split) -> Combined:
        """Probabilities and answers before the keyword rules, from cached tables where they are fresh."""
        tables = (member_table(folder, split, self.schema) for folder in self.members)
        return combine(tables, self.schema, self.method, self.weights)

    def on_track(self, split: Split, track: str) -> dict[str, Answer]:
        """The final answer for each bag or each sentence, in the order of the split's files."""
        answers = self.on_split(split).answers
        if track == "sent" and self.conversion is not None:
            scores = sentence_scores(self.members, self.weights, split, self.schema)
            if scores is not None:
                if self.method.bag_rules:
                    answers = list(map(self.rules.corrected, answers, split.bags))
                carried = self.conversion.sentence_answers(split.bags, answers, scores, self.schema, self.rules)
                by_id = dict(zip(split.sentence_ids, carried, strict=True))
                return {sentence_id: by_id[sentence_id] for sentence_id in split.sentence_order}
        return track_answers(split, answers, track, self.rules, self.method.bag_rules)

    @cached_property
    def predictor(self) -> Predictor:
        if self.schema.entities:
            raise IpreError(f"{self.path} finds the entities itself. Give it plain text with `ipre extract`.")
        screen = None
        if self.ensemble is not None and self.ensemble.screen is not None and not self.exact:
            screen = list(self.ensemble.members).index(self.ensemble.screen.member), self.ensemble.screen
        return Predictor(self.committee, self.rules, screen)

    def evaluate_entities(self, split: Split) -> Evaluation:
        return self.committee.network(0).evaluate(split)

    def _extract_entities(self, sentences: Sequence[TextSentence]) -> list[Extraction]:
        network: Any = self.committee.network(0)
        found = network.extract([Document(str(sentence.row), sentence.text) for sentence in sentences])
        return list(map(to_extraction, sentences, found))

    @cached_property
    def committee(self) -> Committee:
        if foreign := [folder.path.name for folder in self.members if folder.foreign]:
            raise IpreError(
                f"{self.path} cannot read new text, because {first_few(foreign)} has tables but no network. "
                "Ensemble the others alone, naming each with --member."
            )
        return Committee(self.members, self.weights, self.schema, self.method, self.exact)


def _no_model(folder: MemberFolder) -> IpreError:
    path = folder.path
    if (path / UNFINISHED).exists():
        return IpreError(f"{path} has not finished training. Repeat the command that began it, and it resumes.")
    if (path / WEIGHTS).exists():
        return damaged(path, f"{MANIFEST} is missing")
    if folder.foreign:
        return IpreError(f"{path} has tables but no network, so it cannot read new text. Name another --model.")
    if trained := [str(member.path) for member in members_in(path) + members_in(path.parent) if member.finished]:
        return IpreError(
            f"There is no model at {path}. Combine the trained members with `ipre ensemble`, or name one with "
            f"--model: {first_few(trained)}."
        )
    return IpreError(
        f"There is no model at {path}. Make one with `ipre train-member --data YOUR_DATA` and then "
        "`ipre ensemble --data YOUR_DATA`. To try things out, run `ipre demo` and pass --model ipre-demo/runs/ensemble."
    )
