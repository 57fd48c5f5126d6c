"""Hiding gold entities from a KB, which makes exact examples of NIL out of any labelled set."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ...kb_index.dictionary import Dictionary
from ...kb_index.normalise import key_hash
from ...kb_index.records import KnowledgeBase
from ...kb_index.revision import Revision
from ...model.labelled import Labelled

MAX_TEXTS = 500


def hide_gold_entities(
    examples: Sequence[Labelled], dictionary: Dictionary
) -> tuple[list[Labelled], Dictionary, int]:
    """A sample of the texts, relabelled; the KB without half of their entities; and how many.

    Hashes choose both, so that every evaluation of a set hides the same entities.
    """
    kb = cast(Revision, dictionary.kb)
    sample = sorted((e for e in examples if e.mentions), key=lambda e: key_hash(e.text))[:MAX_TEXTS]
    ids = sorted({m.entity_id for e in sample for m in e.mentions if m.entity_id})
    numbers = kb.numbers(ids)
    hidden = {id_: number for id_, number in numbers.items() if key_hash(id_) % 2}
    kept = numbers.keys() - hidden.keys()
    relabelled = [
        Labelled(text, [m if m.entity_id in kept else m._replace(entity_id=None) for m in mentions])
        for text, mentions in sample
    ]
    return relabelled, Dictionary(cast(KnowledgeBase, _Without(kb, hidden))), len(hidden)


class _Without:
    def __init__(self, kb: KnowledgeBase, hidden: dict[str, int]) -> None:
        self._kb, self._hidden = kb, hidden
        self._visible = np.ones(kb.info.highest_number + 1, bool)
        self._visible[list(hidden.values())] = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kb, name)

    def has_keys(self, keys: np.ndarray) -> np.ndarray:
        found = self._kb.has_keys(keys).copy()
        found[found] = [len(postings) > 0 for postings in self.postings(keys[found].tolist())]
        return found

    def postings(self, keys: Sequence[int]) -> list[np.ndarray]:
        return [each[self._visible[each["entity"]]] for each in self._kb.postings(keys)]

    def known_ids(self, ids: Sequence[str]) -> set[str]:
        return self._kb.known_ids(ids) - self._hidden.keys()
