"""A KB folder: a subfolder for each build, and a manifest that names the current revision."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from .embedded import DATABASE, EmbeddedBuild, patch_name, write_build
from .errors import UserError
from .records import KBInfo, changed_meanwhile, damaged, missing

if TYPE_CHECKING:
    from .ranking import RankedKB

MANIFEST = "kb.json"
_LOCK = "_lock"
_SCRATCH_PREFIX = "_building-"
_BUILD_NAME = re.compile("[0-9a-f]{16}")


class EmbeddedStore:
    def __init__(self, folder: Path) -> None:
        self.location, self._folder = str(folder), folder

    def current(self) -> KBInfo:
        if not (self._folder / MANIFEST).is_file():
            raise missing(self.location)
        return parse_manifest((self._folder / MANIFEST).read_bytes(), self.location)

    def open(self, info: KBInfo) -> EmbeddedBuild:
        return EmbeddedBuild(self._folder, info)

    @contextmanager
    def building(self, work_dir: Path | None) -> Iterator[Path]:
        if self._folder.is_file():
            raise UserError(f"{self.location} is a file; a KB is a folder")
        if not self._builds() and any(
            path.name != _LOCK and not path.name.startswith((_SCRATCH_PREFIX, "."))
            for path in self._folder.glob("*")
        ):
            raise UserError(
                f"{self.location} holds files that are not a KB; choose an empty folder"
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._locked():
            for leftover in self._folder.glob(f"{_SCRATCH_PREFIX}*"):  # of a killed build
                shutil.rmtree(leftover)
            with self._scratch(work_dir) as scratch:
                yield scratch

    def replace(self, ranked: "RankedKB") -> KBInfo:
        previous = None
        with suppress(UserError):  # a damaged KB is mended by building it again
            previous = self.current().build
        with self._scratch() as staged:
            write_build(staged, ranked.records(), ranked.postings())
            info = ranked.info()
            (self._folder / info.build).mkdir(exist_ok=True)
            for file in sorted(staged.iterdir()):
                _move_durably(file, self._folder / info.build / file.name)
        self._publish(info)
        if previous != info.build:
            for build in self._builds() - {info.build, previous}:
                shutil.rmtree(self._folder / build)
        return info

    def amend(self, old: KBInfo, new: KBInfo, patch: bytes) -> None:
        with self._locked():
            if self.current() != old:
                raise changed_meanwhile(self.location)
            self._write(self._folder / new.build / patch_name(new.revision), patch)
            self._publish(new)

    def _builds(self) -> set[str]:
        names = (database.parent.name for database in self._folder.glob(f"*/{DATABASE}"))
        return set(filter(_BUILD_NAME.fullmatch, names))

    def _publish(self, info: KBInfo) -> None:
        self._write(self._folder / MANIFEST, json.dumps(info.to_json(), indent=2).encode() + b"\n")

    def _write(self, path: Path, data: bytes) -> None:
        with self._scratch() as scratch:
            (scratch / path.name).write_bytes(data)
            _move_durably(scratch / path.name, path)

    @contextmanager
    def _scratch(self, parent: Path | None = None) -> Iterator[Path]:
        with TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=parent or self._folder) as name:
            yield Path(name).resolve()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            held = FileLock(self._folder / _LOCK).acquire(blocking=False)
        except Timeout:
            raise UserError(f"another command is changing the KB at {self.location}") from None
        with held:
            yield


def parse_manifest(data: bytes, location: str) -> KBInfo:
    try:
        fields = json.loads(data)
    except ValueError as error:
        raise damaged(location, f"{MANIFEST} is not JSON") from error
    info = KBInfo.from_json(fields, location)
    if not all(_BUILD_NAME.fullmatch(str(name)) for name in (info.build, *info.edits)):
        raise damaged(location, f"{MANIFEST} names files that are not the KB's")
    return info


def _move_durably(source: Path, target: Path) -> None:
    """After a power cut, a manifest must not name a file that never reached the disk."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)
