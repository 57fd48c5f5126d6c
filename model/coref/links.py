"""The linker's mentions, with what the KB says of each entity's kind."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ...kb_index.dictionary import Dictionary
from ...kb_index.records import Entity
from ...kb_index.titles import linked_entities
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


@lru_cache(maxsize=1 << 14)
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


def with_kinds(
    dictionary: Dictionary, annotations: Sequence[Sequence[Annotation]]
) -> list[list[Link]]:
    links = {
        (a.entity_id, a.title) for some in annotations for a in some if a.entity_id and a.title
    }
    kinds = {each.id: kinds_of(each) for each in linked_entities(dictionary, links).values()}
    return [[Link(a, kinds.get(a.entity_id or "", ())) for a in some] for some in annotations]
