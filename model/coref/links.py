"""The linker's mentions, with what the KB says of each entity's kind."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...kb_index.dictionary import Dictionary
from ...kb_index.normalise import folded_words
from ...kb_index.records import Entity, Match
from ..annotations import Annotation

_COPULA = re.compile(r"\b(?:is|was|are|were) (?:an?|the|one of the) ")
_PHRASE_END = re.compile(
    r"[;:(]|\.(?: |$)|\b(?:of|in|on|at|by|for|from|to|with|that|which|who|whose|where|is|was|are"
    r"|were|has|best|known|born|based|located|written|made|built|held|spanning|serving|and the)\b"
)
_DESCRIPTION_CHARACTERS = 500


class Link(NamedTuple):
    annotation: Annotation
    kinds: tuple[str, ...] = ()  # "singer", "actress"


def kinds_of(entity: Entity) -> tuple[str, ...]:
    """The head nouns of "X is an American singer and actress who", or of "1985 film by"."""
    description = (entity.description or "")[:_DESCRIPTION_CHARACTERS]
    phrase = _PHRASE_END.split(_COPULA.split(description, maxsplit=1)[-1], maxsplit=1)[0]
    qualifiers = re.findall(r"\(([^()]*)\)$", entity.title)
    kinds = []
    # The hyphen is that of "singer-songwriter".
    for part in [*re.split(r",| and | or |(?<=er)-", phrase), *qualifiers]:
        # A participle or an adverb after the noun begins a clause: "company founded".
        words = [w for w in re.findall(r"\w+", part) if not re.fullmatch(r"\w{3,}(ed|[^i]ly)", w)]
        if words and words[-1].islower():
            kinds.append(words[-1])
    return tuple(dict.fromkeys(kinds))


class Kinds:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary

    def links(self, annotations: Sequence[Sequence[Annotation]]) -> list[list[Link]]:
        titles = {a.title for each in annotations for a in each if a.title}
        postings = self._dictionary.postings(["".join(folded_words(title)) for title in titles])
        titled = [
            each["entity"][each["match"] & Match.TITLE.value != 0] for each in postings.values()
        ]
        entities = self._dictionary.entities([int(number) for each in titled for number in each])
        kinds = {entity.id: kinds_of(entity) for entity in entities}
        return [[Link(a, kinds.get(a.entity_id or "", ())) for a in each] for each in annotations]
