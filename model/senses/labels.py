"""A user's table that says which links to a general sense are generic, and which specific."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...kb_index.errors import UserError
from ...kb_index.sources import _read, _required_text, _text
from .comparison import Truth
from .levels import GENERAL
from .links import Kind, Link


def read_truths(path: Path, links: Sequence[Link], ids: Sequence[str | None]) -> dict[int, Truth]:
    """By place in `links`. `ids` are those of the texts. Labels of other links are left out."""
    places = {
        (ids[link.row], link.use.start): place
        for place, link in enumerate(links)
        if link.kind is Kind.GENERAL
    }
    required = {"id": _required_text, "start": _offset, "label": _is_specific}
    truths = {
        places[text_id, start]: Truth(specific, (specific and entity_id) or GENERAL)
        for columns in _read(path, required, {"entity_id": _text})
        for _, text_id, start, specific, entity_id in zip(*columns.values(), strict=True)
        if (text_id, start) in places
    }
    if not truths:
        raise UserError(f"{path}: no row has the id and start of a link to a general sense")
    return truths


def _offset(cell: Any) -> int:
    if not (offset := float(_required_text(cell))).is_integer():
        raise ValueError("it must be a whole number")
    return int(offset)


def _is_specific(cell: Any) -> bool:
    if (label := _required_text(cell).casefold()) not in ("generic", "specific"):
        raise ValueError("it must be generic or specific")
    return label == "specific"
