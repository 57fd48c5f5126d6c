"""Copies of folders in object storage, fetched once a machine."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from .errors import UserError
from .locations import Location, Version

CACHE_VARIABLE = "M3LINK_CACHE"
_BLOCK_BYTES = 16 << 20


def local_folder(location: Location) -> Path:
    """The folder itself, or this machine's copy of it as it is now."""
    if not location.scheme:
        return Path(location.path)
    if not (files := location.files()):
        raise UserError(f"no folder at {location}")
    copy = cache_of(location) / _digest(files) / location.name
    fetch(location, files, copy)
    return copy


def cache_of(location: Location) -> Path:
    cache = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("m3link"))
    return cache / "fetched" / _digest(str(location))


def fetch(source: Location, files: Mapping[str, Version], target: Path) -> None:
    """Copies what is new or changed. Of several processes, one does and the rest wait."""
    target.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f"{target.name}.unfinished")
    with FileLock(target.with_name(f"{target.name}.lock")):
        for name, version in files.items():
            if not (path := target / name).resolve().is_relative_to(target.resolve()):
                raise UserError(f"{source} holds a file whose name leads out of it")
            if Location.of(path).version() == version:
                continue
            with (source / name).open() as stream, unfinished.open("wb") as file:
                shutil.copyfileobj(stream, file, _BLOCK_BYTES)
                file.flush()
                os.fsync(file.fileno())
            os.utime(unfinished, ns=(version.modified_ns, version.modified_ns))
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.replace(path)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
