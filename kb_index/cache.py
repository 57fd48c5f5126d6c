"""A bounded cache that fills its misses in one batch."""

from collections.abc import Callable, Hashable, Sequence
from threading import Lock
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class BatchCache(Generic[K, V]):
    """Keeps what was used lately, in two plain dicts: a strict LRU costs more than most fetches.

    When the recent half is full it becomes the older one, and the older one goes.
    """

    def __init__(self, capacity: int, size_of: Callable[[V], int] | None = None) -> None:
        self._half, self._size_of = capacity / 2, size_of
        self._recent: dict[K, V] = {}
        self._older: dict[K, V] = {}
        self._recent_size = 0
        self._lock = Lock()

    def get(self, keys: Sequence[K], fetch: Callable[[list[K]], Sequence[V]]) -> list[V]:
        """A value for each key. `fetch` is called at most once, with the distinct misses."""
        recent, older = self._recent, self._older
        if not (others := [key for key in keys if key not in recent]):
            return [recent[key] for key in keys]
        found = {key: older[key] for key in others if key in older}
        if missing := [key for key in dict.fromkeys(others) if key not in found]:
            found.update(zip(missing, fetch(missing), strict=True))
        self._keep(found)
        return [found[key] if key in found else recent[key] for key in keys]

    def _keep(self, values: dict[K, V]) -> None:
        """Never removes from a dict, which another thread may be reading."""
        with self._lock:
            for key, value in values.items():
                if self._recent_size >= self._half:
                    self._older, self._recent, self._recent_size = self._recent, {}, 0
                self._recent[key] = value
                self._recent_size += self._size_of(value) if self._size_of else 1
