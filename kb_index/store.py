"""Finds a KB by its location: a folder here or in object storage, or a name on a search server."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from .locations import Location, is_remote
from .records import KBInfo
from .revision import Build, Revision
from .server.address import ServerAddress, is_url

if TYPE_CHECKING:
    from .ranking import RankedKB


class Store(Protocol):
    """Where a KB's builds lie. Each write takes effect at once, or not at all."""

    location: str  # without credentials

    def current(self) -> KBInfo: ...

    def open(self, info: KBInfo) -> Build: ...

    def building(self, work_dir: Path | None) -> AbstractContextManager[Path]:
        """Checks, before the long work, that a KB may be written here. Gives a scratch folder."""
        ...

    def replace(self, ranked: "RankedKB") -> KBInfo:
        """Publishes a new build, inside `building`. The one before it stays, for running jobs."""
        ...

    def amend(self, old: KBInfo, new: KBInfo, patch: bytes) -> None:
        """Publishes an edit, unless the current revision is no longer `old`."""
        ...


def open_store(location: str | Path | Location, patient: bool = False) -> Store:
    """`patient` waits for a server that is down: right within a job, wrong for a mistyped URL."""
    if is_remote(location):
        from .remote_store import RemoteStore

        return RemoteStore(Location.of(location))
    if is_url(location := str(location)):
        from .server.store import ServerStore

        return ServerStore(ServerAddress(location), patient)
    from .embedded_store import EmbeddedStore

    return EmbeddedStore(Path(location))


def open_revision(store: Store, revision: KBInfo | None = None) -> Revision:
    info = revision or store.current()
    return Revision(store.open(info), info, store.location)


def open_kb(location: str | Path | Location, revision: KBInfo | None = None) -> Revision:
    """The current revision, or the one whose `info` a job noted when it began."""
    return open_revision(open_store(location, patient=revision is not None), revision)


def portable_location(location: str | Path) -> str | Location:
    """A location that is safe to show and to pickle, and means the same on every worker.

    This process remembers the password of a URL.
    """
    if is_url(location) and not is_remote(location):
        return ServerAddress(str(location)).url
    return Location.of(location)
