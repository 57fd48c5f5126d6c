"""Where a mention lies, from cells that people filled in. What is in doubt is refused."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from ..kb_index.errors import UserError
from ..kb_index.normalise import WORD
from ..kb_index.records import Span

_WHOLE_NUMBER = re.compile(r"([0-9]{1,9})(?:[.,]0+)?")
_RULE = "count characters from 0, and end after the last one"


def _counted_in(encoding: str, width: int) -> Callable[[str, int, int], Span]:
    def to_code_points(text: str, start: int, end: int) -> Span:
        sizes = (len(character.encode(encoding)) // width for character in text)
        places = {unit: place for place, unit in enumerate(accumulate(sizes, initial=0))}
        return places.get(start, -1), places.get(end, -1)

    return lambda text, *span: span if text.isascii() else to_code_points(text, *span)


_OTHER_CONVENTIONS: dict[str, Callable[[str, int, int], Span]] = {
    "end at the last character": lambda _, start, end: (start, end + 1),
    "count from 1": lambda _, start, end: (start - 1, end - 1),
    "count from 1 and end at the last character": lambda _, start, end: (start - 1, end),
    "count UTF-16 units": _counted_in("utf-16-le", 2),
    "count bytes": _counted_in("utf-8", 1),
}


def locate(text: str, start: str, end: str, surface: str) -> Span | None:
    """Any cell may be empty; None if all are."""
    if not (start or end or surface):
        return None
    if not text:
        raise UserError("the text is empty; repeat it on the row of each of its mentions")
    if not start and surface:
        return _only_place(text, surface)
    first = _offset("start", start)
    last = first + len(surface) if surface and not end else _offset("end", end)
    if surface and text[first:last].strip() != surface:
        raise UserError(f"{first}-{last} is {text[first:last]!r}, not {surface!r}; {_RULE}")
    if not first < last <= len(text):
        raise UserError(f"{first}-{last} is no span in a text of {len(text)} characters; {_RULE}")
    if surface:  # a selection made with the mouse often takes in a space
        first = text.index(surface, first)
        last = first + len(surface)
    return first, last


def check_convention(rows: Sequence[tuple[int, str, Span]]) -> None:
    """Refuses offsets that fit the words better when they are read in another way."""
    edges = {text: _word_edges(text) for _, text, _ in rows}

    def fits(text: str, span: Span) -> bool:
        return span[0] in edges[text][0] and span[1] in edges[text][1]

    if not (misfits := [row for row in rows if not fits(*row[1:])]):
        return
    fitting = {
        name: sum(fits(text, read(text, *span)) for _, text, span in rows)
        for name, read in _OTHER_CONVENTIONS.items()
    }
    best = max(fitting, key=fitting.__getitem__)
    if fitting[best] > len(rows) - len(misfits):
        number, text, (start, end) = misfits[0]
        raise UserError(
            f"row {number}: {start}-{end} is {text[start:end]!r}, and the offsets seem to {best}; "
            f"{_RULE}, or confirm them in a column 'mention'"
        )


def _word_edges(text: str) -> tuple[set[int], set[int]]:
    """Where a mention may start and end: not at a space, and not inside a word."""
    inside = {
        place for word in WORD.finditer(text) for place in range(word.start() + 1, word.end())
    }
    visible = {place for place, character in enumerate(text) if not character.isspace()}
    return visible - inside, {place + 1 for place in visible} - inside


def _offset(name: str, cell: str) -> int:
    if not (number := _WHOLE_NUMBER.fullmatch(cell)):
        raise UserError(f"the {name} is {cell!r}; it must be a whole number, from 0")
    return int(number[1])


def _only_place(text: str, surface: str) -> Span:
    places = [found.span(1) for found in re.finditer(f"(?=({re.escape(surface)}))", text)]
    if not places:
        raise UserError(f"{surface!r} is not in the text; write it exactly as it stands there")
    if len(places) > 1:
        starts, ends = _word_edges(text)
        places = [span for span in places if span[0] in starts and span[1] in ends] or places
    if len(places) > 1:
        options = " or ".join(str(start) for start, _ in places[:5])
        raise UserError(f"{surface!r} is in the text more than once; give its 'start': {options}")
    return places[0]
