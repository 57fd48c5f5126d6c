"""Labelled sets: texts with their gold mentions."""

from pathlib import Path
from typing import Any, NamedTuple

from ..kb_index.errors import UserError
from .marked import MarkedFile


class Gold(NamedTuple):
    start: int
    end: int
    entity_id: str | None
    concept: bool = False  # marked as a common noun


class Labelled(NamedTuple):
    text: str
    mentions: list[Gold]  # in text order


def read_labelled(path: str | Path) -> list[Labelled]:
    return read_with_ids(path)[0]


def read_with_ids(path: str | Path) -> tuple[list[Labelled], list[str | None]]:
    """The texts, and the `id` of each where the file has that column."""
    rows = MarkedFile(Path(path)).read()
    if not any(row.mentions for row in rows):
        raise UserError(f"{path}: it has no labelled mentions")
    examples = [Labelled(row.text, list(map(_gold, row.mentions))) for row in rows]
    return examples, [row.id for row in rows]


def _gold(mention: dict[str, Any]) -> Gold:
    concept = mention.get("kind") == "concept"
    return Gold(mention["start"], mention["end"], mention["entity_id"], concept)
