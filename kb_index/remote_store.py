"""A KB folder that was copied to object storage. It is read through a copy on this machine."""

import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from .embedded import EmbeddedBuild
from .embedded_store import MANIFEST, parse_manifest
from .errors import UserError
from .fetching import cache_of, fetch
from .locations import Location
from .records import KBInfo, dropped, missing

if TYPE_CHECKING:
    from .ranking import RankedKB


class RemoteStore:
    def __init__(self, folder: Location) -> None:
        self.location, self._folder = str(folder), folder

    def current(self) -> KBInfo:
        if not (self._folder / MANIFEST).exists():
            raise missing(self.location)
        return parse_manifest((self._folder / MANIFEST).read(), self.location)

    def open(self, info: KBInfo) -> EmbeddedBuild:
        """A build's files never change, so a new edit costs only its patch."""
        build, cache = self._folder / info.build, cache_of(self._folder)
        if not (files := build.files()):
            raise dropped(self.location, info)
        if not (cache / info.build).exists():
            for old in filter(Path.is_dir, cache.glob("*")):
                if not (self._folder / old.name).files():
                    shutil.rmtree(old, ignore_errors=True)  # another worker may be at it too
        fetch(build, files, cache / info.build)
        return EmbeddedBuild(cache, info)

    def building(self, work_dir: Path | None) -> AbstractContextManager[Path]:
        raise self._read_only()

    def replace(self, ranked: "RankedKB") -> KBInfo:
        raise self._read_only()

    def amend(self, old: KBInfo, new: KBInfo, patch: bytes) -> None:
        raise self._read_only()

    def _read_only(self) -> UserError:
        return UserError(
            f"{self.location} can only be read; build or edit a KB in a local folder, "
            f"then copy it there, {MANIFEST} last"
        )
