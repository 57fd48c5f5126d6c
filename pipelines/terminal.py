"""Answers for one text, laid out for a terminal."""

from collections.abc import Sequence

from tabulate import tabulate

from ..model.annotations import Annotation, Explanation

SHOWN_OPTIONS = 6
NOTHING_FOUND = "No mentions found."


def links_table(annotations: Sequence[Annotation]) -> str:
    rows = [
        [f"{a.start}-{a.end}", a.surface, a.entity_id or "NIL", a.title or "", f"{a.score:.2f}"]
        for a in annotations
    ]
    headers = ["Span", "Mention", "Entity", "Title", "Score"]
    if any(a.sense_id for a in annotations):
        rows = [[*row, a.sense_id or ""] for row, a in zip(rows, annotations, strict=True)]
        headers.append("Sense")
    return plain_table(rows, headers)


def explanation_table(explanations: Sequence[Explanation]) -> str:
    """Mentions in the order that they were decided; each one's answer comes first."""
    rows = []
    for annotation, turn, options in sorted(explanations, key=lambda each: each.turn):
        for place, (_, title, *scores) in enumerate(options[:SHOWN_OPTIONS]):
            heading = [str(turn), annotation.surface] if place == 0 else ["", ""]
            cells = ["-" if score is None else f"{score:.2f}" for score in scores]
            rows.append([*heading, title or "NIL", *cells, "*" if place == 0 else ""])
    stages = ["Prior", "Shortlist", "Local", "Global", "Final"]
    return plain_table(rows, ["Turn", "Mention", "Candidate", *stages, ""])


def plain_table(rows: list[list[str]], headers: list[str]) -> str:
    plain = [list(map(printable, row)) for row in rows]
    return tabulate(plain, headers, disable_numparse=True) if rows else NOTHING_FOUND


def printable(text: str) -> str:
    """Control characters in a text or a title must not reach the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
