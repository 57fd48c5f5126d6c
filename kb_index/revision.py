"""A revision of a KB: one build, which never changes, under the patches that edits have made."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from .records import POSTING, Entity, KBInfo, Record, damaged

KEY_TYPE = np.dtype("<i8")


class Build(Protocol):
    """What a store holds of one build. It is only asked for keys and numbers that it has."""

    @property
    def keys(self) -> np.ndarray:
        """Sorted."""
        ...

    def postings(self, keys: Sequence[int]) -> list[bytes]: ...

    def entities(self, numbers: Sequence[int]) -> list[Entity]: ...

    def records(self, numbers: Sequence[int]) -> list[Record]: ...

    def numbers(self, ids: Sequence[str]) -> dict[str, int]:
        """Of those ids that exist."""
        ...

    def patches(self, revisions: Sequence[str]) -> list[bytes]: ...


@dataclass
class Patch:
    """Values that replace a build's own. An empty one marks what was removed."""

    postings: dict[int, bytes] = field(default_factory=dict)
    records: dict[int, Record | None] = field(default_factory=dict)
    numbers: dict[str, int | None] = field(default_factory=dict)

    def encode(self) -> bytes:
        postings = {key: b64encode(data).decode() for key, data in self.postings.items()}
        return json.dumps([postings, self.records, self.numbers], sort_keys=True).encode()

    def apply(self, encoded: bytes) -> None:
        postings, records, numbers = json.loads(encoded)
        self.postings |= {int(key): b64decode(data) for key, data in postings.items()}
        self.records |= {int(n): r and Record.from_json(r) for n, r in records.items()}
        self.numbers |= numbers


class Revision:
    """The `KnowledgeBase` over any store's `Build`."""

    def __init__(self, build: Build, info: KBInfo, location: object) -> None:
        self.info, self._build = info, build
        self._patch = patch = Patch()
        try:
            for packed in build.patches(info.edits):
                patch.apply(zlib.decompress(packed))
        except zlib.error as error:
            raise damaged(location, "an edit is unreadable") from error
        self._entities = {n: record.entity for n, record in patch.records.items() if record}
        self._patched_keys = np.array(sorted(patch.postings), KEY_TYPE)
        self._added_keys = np.array(sorted(k for k, v in patch.postings.items() if v), KEY_TYPE)

    @property
    def edited_ids(self) -> set[str]:
        return set(self._patch.numbers)

    def has_keys(self, keys: np.ndarray) -> np.ndarray:
        found = _among(self._build.keys, keys)
        if self._patch.postings:
            found = found & ~_among(self._patched_keys, keys) | _among(self._added_keys, keys)
        return found

    def postings(self, keys: Sequence[int]) -> list[np.ndarray]:
        lists = _patched(keys, self._patch.postings, self._build.postings)
        return [np.frombuffer(data, POSTING) for data in lists]

    def entities(self, numbers: Sequence[int]) -> list[Entity]:
        return _patched(numbers, self._entities, self._build.entities)

    def records(self, numbers: Sequence[int]) -> list[Record]:
        """Without those that were removed."""
        return list(filter(None, _patched(numbers, self._patch.records, self._build.records)))

    def numbers(self, ids: Sequence[str]) -> dict[str, int]:
        patched = self._patch.numbers
        found = self._build.numbers([each for each in dict.fromkeys(ids) if each not in patched])
        return found | {each: number for each in ids if (number := patched.get(each))}

    def known_ids(self, ids: Sequence[str]) -> set[str]:
        return set(self.numbers(ids))


def _among(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    if not len(known):
        return np.zeros(len(keys), bool)
    order = keys.argsort()  # in order, the searches stay in the processor's cache
    places = np.empty_like(order)
    places[order] = np.searchsorted(known, keys[order]).clip(max=len(known) - 1)
    return np.asarray(known[places] == keys)


def _patched(
    wanted: Sequence[int], patch: Mapping[int, Any], fetch: Callable[[Sequence[int]], list[Any]]
) -> list[Any]:
    if not patch:
        return fetch(list(wanted))
    built = iter(fetch([each for each in wanted if each not in patch]))
    return [patch[each] if each in patch else next(built) for each in wanted]
