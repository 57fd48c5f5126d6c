"""Finds linked entities again."""

from collections.abc import Collection

from .aliases import TITLE
from .dictionary import Dictionary
from .readings import name_key
from .records import MAX_CANDIDATES, Entity


def linked_entities(
    dictionary: Dictionary, links: Collection[tuple[str, str]]
) -> dict[int, Entity]:
    """By number, for pairs of an id and its title.

    The title's key is mostly cached, while an id would cost a server a search.
    """
    postings, _ = dictionary.joined_postings([name_key(t) for _, t in links], MAX_CANDIDATES)
    numbers = postings["entity"][postings["match"] & TITLE != 0].tolist()
    ids = {entity_id for entity_id, _ in links}
    entities = zip(numbers, dictionary.entities(numbers), strict=True)
    return {number: entity for number, entity in entities if entity.id in ids}
