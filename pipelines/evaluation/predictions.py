"""Answers that were made earlier, by `annotate` or by another system, matched to labelled texts."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan, nan
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from ...kb_index.dictionary import Dictionary
from ...kb_index.errors import UserError
from ...kb_index.tables import TableFile
from ...model.annotations import Annotation, Explanation, checked_min_score
from ...model.labelled import Labelled
from ...model.marked import Marked, MarkedFile
from .scoring import Answers, links
from .sets import LabelledSet
from .system import Run

_STAMP = "m3link."
_FOUND_KINDS = {"name", "concept"}

Rows = list[tuple[str | None, tuple[Annotation, ...]]]


class Predictions:
    def __init__(
        self,
        paths: Sequence[Path],
        sets: Sequence[LabelledSet],
        dictionary: Dictionary | None,
        min_score: float = 0.0,
    ) -> None:
        self.dictionary, self._min_score = dictionary, checked_min_score(min_score)
        self._texts = {example.text for each in sets for example in each.examples}
        ids = {id_ for each in sets for id_ in each.ids if id_}
        self._by_text: dict[str, Rows] = defaultdict(list)
        self._other_texts: dict[str | None, str] = {}  # under the id of a labelled text
        self._lists_every_text = True
        stamps = []
        for path in (file for each in paths for file in _files(each)):
            stamps.append(stamp := _stamp(path))
            file = MarkedFile(path, answers=True, text_column=stamp.get("text_column", "text"))
            self._lists_every_text &= not file.flat
            for row in file.read(lambda id_, text: text in self._texts or id_ in ids):
                if row.text in self._texts:
                    self._by_text[row.text].append((row.id, _annotations(row)))
                else:
                    self._other_texts[row.id] = row.text
        self.about: dict[str, Any] = {
            "predictions": [path.resolve().name for path in paths],
            **{
                key: ", ".join(sorted({stamp[key] for stamp in stamps if key in stamp})) or None
                for key in ("model", "kb_revision", "effort")
            },
            "min_score": min_score,
        }

    def run(self, labelled: LabelledSet) -> Run:
        pairs = list(zip(labelled.examples, labelled.ids, strict=True))
        matched = [self._match(labelled.name, *pair) for pair in pairs]
        notes = []
        if missing := [e.text for (e, _), row in zip(pairs, matched, strict=True) if row is None]:
            lack = f"the predictions lack {len(missing):,} of the {len(pairs):,} texts"
            if self._lists_every_text or len(missing) == len(pairs):
                raise UserError(
                    f"{lack} of {labelled.name}, such as {missing[0][:60]!r}; "
                    "each needs a row with exactly its text, even if it has no mentions"
                )
            notes.append(f"{lack.capitalize()}; these count as having no mention found.")
        answers = self._with_usable_scores([row or () for row in matched], notes)
        notes += _doubts(labelled, answers)
        if _were_found(labelled, answers):
            return Run(None, answers, notes=notes)
        return Run(answers, None, notes=notes)

    def run_hidden(self, labelled: LabelledSet) -> None:
        return None

    def explain(self, examples: Sequence[Labelled], given: bool) -> list[list[Explanation]]:
        return [[] for _ in examples]

    def _match(self, name: str, example: Labelled, id_: str | None) -> Sequence[Annotation] | None:
        """By the text; rows that share one are told apart by their id, then by their spans."""
        rows = self._by_text.get(example.text, [])
        if not rows and id_ and id_ in self._other_texts:
            raise UserError(
                f"id {id_!r} is {example.text[:60]!r} in {name}, but "
                f"{self._other_texts[id_][:60]!r} in the predictions; keep the text unchanged"
            )
        answers = {found for own, found in rows if id_ and own == id_} or {f for _, f in rows}
        if len(answers) > 1:
            spans = _spans(example.mentions)
            answers = {found for found in answers if _spans(found) == spans and _given(found)}
            if len(answers) != 1:
                raise UserError(
                    f"the predictions have different answers for {example.text[:60]!r}; "
                    f"keep one, or give them and {name} a column 'id' that tells them apart"
                )
        return next(iter(answers), None)

    def _with_usable_scores(self, answers: Answers, notes: list[str]) -> Answers:
        scores = [each.score for found in answers for each in found if each.entity_id]
        if all(0 <= score <= 1 for score in scores):
            return [[each.at_least(self._min_score) for each in found] for found in answers]
        if self._min_score:
            raise UserError("--min-score needs a score from 0 to 1 on every predicted link")
        if not all(map(isnan, scores)):
            notes.append("Not every link has a score from 0 to 1, so scores are left out.")
        return [[each._replace(score=nan) for each in found] for found in answers]


def _doubts(labelled: LabelledSet, answers: Answers) -> list[str]:
    gold, found = [links(e.mentions) for e in labelled.examples], list(map(links, answers))
    if gold == found and not any(answer.kind for text in answers for answer in text):
        return ["The predictions equal the labels: check that they are the system's answers."]
    gold_ids, found_ids = ({id_ for text in each for *_, id_ in text} for each in (gold, found))
    if found_ids and found_ids.isdisjoint(gold_ids):
        return ["No predicted id is a labelled one: the two may be of different KBs."]
    return []


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder on this machine")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
    ]
    if not files:
        raise UserError(f"{path} holds no predictions")
    if _stamp(files[0]) and any(path.glob("_*")) and not (path / "_SUCCESS").exists():
        raise UserError(f"the job that wrote {path} has not finished; run it again first")
    return files


def _stamp(path: Path) -> dict[str, str]:
    """The settings that `annotate` left in a file."""
    table = TableFile(path, ())
    with table.blamed():
        metadata = pq.read_schema(path).metadata if table.format == "parquet" else None
    return {
        key.decode().removeprefix(_STAMP): value.decode()
        for key, value in (metadata or {}).items()
        if key.startswith(_STAMP.encode())
    }


def _annotations(row: Marked) -> tuple[Annotation, ...]:
    by_span: dict[tuple[int, int], Annotation] = {}
    for mention in row.mentions:
        span, entity_id = (mention["start"], mention["end"]), mention["entity_id"]
        title, kind = (str(mention.get(name) or "") for name in ("title", "kind"))
        surface, score = row.text[slice(*span)], _score(mention.get("score"))
        answer = Annotation(*span, surface, entity_id, title or None, None, score, kind)
        if by_span.setdefault(span, answer).entity_id != entity_id:
            raise UserError(
                f"the predictions give {surface!r} in {row.text[:60]!r} more than one entity_id; "
                "keep only the best"
            )
    return tuple(by_span.values())


def _score(cell: Any) -> float:
    try:
        score = float(str(cell).replace(",", "."))
    except ValueError:
        return nan
    return nan if isnan(score) else round(score, 6)  # float32 holds 0.9 as 0.89999998


def _spans(mentions: Sequence[Any]) -> set[tuple[int, int]]:
    return {mention[:2] for mention in mentions if getattr(mention, "kind", "") != "anaphor"}


def _given(found: Sequence[Annotation]) -> bool:
    return all(answer.kind in ("given", "anaphor") for answer in found)


def _were_found(labelled: LabelledSet, answers: Answers) -> bool:
    """Whether the system had to find the spans. Ours says so; another shows it by a wrong one."""
    kinds = {answer.kind for found in answers for answer in found}
    if "given" in kinds:
        return False
    pairs = zip(labelled.examples, answers, strict=True)
    return bool(kinds & _FOUND_KINDS or labelled.complete) or any(
        _spans(found) - _spans(example.mentions) for example, found in pairs
    )
