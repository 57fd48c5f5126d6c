"""The linker's mentions, with what the KB says of each entity's kind."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...kb_index.cache import BatchCache
from ...kb_index.dictionary import CACHED_ENTITIES, Dictionary
from ...kb_index.records import Entity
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
        self._known: BatchCache[str, tuple[str, ...]] = BatchCache(CACHED_ENTITIES)

    def links(self, annotations: Sequence[Sequence[Annotation]]) -> list[list[Link]]:
        ids = [a.entity_id for each in annotations for a in each if a.entity_id is not None]
        kinds = dict(zip(ids, self._known.get(ids, self._fetch), strict=True))
        return [[Link(a, kinds.get(a.entity_id or "", ())) for a in each] for each in annotations]

    def _fetch(self, ids: list[str]) -> list[tuple[str, ...]]:
        numbers = self._dictionary.kb.numbers(ids)
        return [kinds_of(each) for each in self._dictionary.entities([numbers[i] for i in ids])]
