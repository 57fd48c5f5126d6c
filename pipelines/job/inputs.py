"""The files that a job's inputs stand for: paths, folders and globs, on any storage."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from ...kb_index.errors import UserError
from ...kb_index.locations import Location, Version
from ...kb_index.tables import format_of

_WILDCARD = re.compile(r"[*?[]")
_PARTITION = re.compile(r"[^/=_.][^/=]*=[^/]*")


@dataclass(frozen=True)
class InputFile:
    location: Location
    version: Version
    partition: str  # such as `day=2020-01-02/`


@dataclass(frozen=True)
class _Input:
    root: Location  # a file, or the folder above the first wildcard
    pattern: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str | Path) -> "_Input":
        whole = Location.of(name)
        parts = str(name if whole.scheme else Path(name).absolute()).rstrip("/").split("/")
        first = next((i for i, part in enumerate(parts) if _WILDCARD.search(part)), None)
        if first is None or whole.exists() or whole.files() or Path(name).exists():
            return cls(whole)
        while not whole.scheme and Path("/".join(parts[: first + 1])).exists():
            first += 1  # brackets in a real folder's name
        return cls(Location.of("/".join(parts[:first]) or "/"), tuple(parts[first:]))

    def covers(self, url: str) -> bool:
        below = url.removeprefix(str(self.root / ""))
        return below != url and _matches(below.split("/"), self.pattern)

    def files(self) -> Iterator[tuple[Location, Version]]:
        starts = [self.root]
        if self.pattern and not self.root.scheme:  # spares a walk through all of a large folder
            matches = glob.glob("/".join(self.pattern), root_dir=self.root.path, recursive=True)  # noqa: PTH207
            starts = [self.root / match for match in sorted(matches)]
        for start in starts:
            if version := start.version():
                inside = [(start, version)]
            else:
                inside = [(start / name, version) for name, version in start.files().items()]
            yield from (f for f in inside if f[0] == self.root or self.covers(str(f[0])))


class Inputs:
    def __init__(self, names: Sequence[str | Path], output: Location) -> None:
        self._inputs = [_Input.of(name) for name in names]
        found: dict[str, InputFile] = {}
        for name, each in zip(names, self._inputs, strict=True):
            if not (files := list(each.files())):
                is_folder = not each.root.scheme and Path(name).is_dir()
                raise UserError(f"{name}: {'the folder is empty' if is_folder else 'no such file'}")
            for file, version in files:
                is_marker = not version.size and not format_of(file.name)  # such as `DONE`
                if not is_marker and not str(file).startswith(str(output / "")):
                    partition = _partition(file, each.root, output)
                    identity = str(file) if file.scheme else os.path.realpath(file.path)
                    found.setdefault(identity, InputFile(file, version, partition))
        if not found:
            raise UserError(f"{names[0]} has no file to read outside the output folder")
        self.files = list(found.values())

    def covers(self, url: str) -> bool:
        """Whether a file at `url` would have been listed."""
        return any(each.covers(url) for each in self._inputs)


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """What matches brings all that is below it. Hidden names match only if they are spelled out."""
    if not parts:
        return not set(pattern) - {"**"}
    wanted, hidden = pattern[0] if pattern else "**", parts[0].startswith(("_", "."))
    if wanted == "**":
        if len(pattern) > 1 and _matches(parts, pattern[1:]):
            return True
        return not hidden and _matches(parts[1:], pattern)
    shown = not hidden or wanted[0] == parts[0][0]
    return shown and fnmatchcase(parts[0], wanted) and _matches(parts[1:], pattern[1:])


def _partition(file: Location, root: Location, output: Location) -> str:
    """The `key=value` folders below the input and at its end, but for those that end the output."""
    folders = file.path.split("/")[:-1]
    depth = len(root.path.rstrip("/").split("/"))
    own = _last_partitions(folders[:depth]) + list(filter(_PARTITION.fullmatch, folders[depth:]))
    given = _last_partitions(output.path.split("/"))
    return "".join(f"{folder}/" for folder in own if folder not in given)


def _last_partitions(folders: list[str]) -> list[str]:
    return list(takewhile(_PARTITION.fullmatch, reversed(folders)))[::-1]
