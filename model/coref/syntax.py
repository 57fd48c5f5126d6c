"""A parsed text. Relations are those of Universal Dependencies, whichever parser made them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

ROOT = -1


class Word(NamedTuple):
    text: str
    start: int  # in code points
    end: int
    pos: str
    plural: bool
    head: int  # a place in the whole text, or ROOT
    relation: str  # without its subtype, but for possessors: "poss"
    sentence: int
    speaker: str = ""
    addressee: str = ""


@dataclass
class Parse:
    words: list[Word]
    lower: list[str] = field(init=False)
    _children: list[list[int]] = field(init=False)

    def __post_init__(self) -> None:
        self.lower = [word.text.lower().replace("’", "'") for word in self.words]
        self._children = [[] for _ in self.words]
        for place, word in enumerate(self.words):
            if word.head != ROOT:
                self._children[word.head].append(place)

    def children(self, place: int, *relations: str) -> list[int]:
        """In text order; with `relations`, only those."""
        every = self._children[place]
        return [c for c in every if self.words[c].relation in relations] if relations else every

    def ancestors(self, place: int) -> Iterator[int]:
        while (place := self.words[place].head) != ROOT:
            yield place

    def subtree(self, place: int) -> list[int]:
        found = [place]
        for each in found:
            found += self._children[each]
        return found

    def head_of(self, start: int, end: int) -> int:
        """The word of a span that is nearest the root; a noun, and the last, among equals."""

        def rank(place: int) -> tuple[bool, int, int]:
            is_noun = self.words[place].pos in ("NOUN", "PROPN", "PRON")
            return not is_noun, sum(1 for _ in self.ancestors(place)), -place

        return min(
            (p for p in range(start, end) if not start <= self.words[p].head < end), key=rank
        )
