"""Files and folders, on this machine or in object storage, behind one set of calls."""

import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import pyarrow as pa
from pyarrow import fs

from .errors import JobError, UserError

ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
UNFINISHED_FILE = re.compile(r"\.m3link-[0-9a-f]{32}\.tmp")
_REMOTE = re.compile(r"(s3|gs):/+(.*)", re.IGNORECASE | re.DOTALL)  # `Path` halves the slashes
_PARALLEL_REQUESTS = 16

T = TypeVar("T")
U = TypeVar("U")


class Version(NamedTuple):
    """What tells that a file has changed."""

    size: int
    modified_ns: int


def is_remote(name: object) -> bool:
    return bool(_REMOTE.match(str(name)))


@dataclass(frozen=True)
class Location:
    scheme: str  # empty for this machine
    path: str  # absolute, or starting with the bucket
    # It travels with the location, so that a worker never takes a private store's path to AWS.
    endpoint: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, name: "str | Path | Location") -> "Location":
        if isinstance(name, Location):
            return name
        if remote := _REMOTE.match(str(name)):
            scheme, path = remote[1].lower(), remote[2].rstrip("/")
            if not re.fullmatch(r"[\w.-]+", path.partition("/")[0]):
                # Nothing is echoed: it may hold a key.
                raise UserError(f"write {scheme}://bucket/path, and give keys in the environment")
            return cls(scheme, path, _own_endpoint() if scheme == "s3" else None)
        if "://" in str(name):
            raise UserError("a location must be a local path, or start with s3:// or gs://")
        path = Path(name)
        # A link to a file keeps its own name, which tells the format.
        return cls("", str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name))

    def __str__(self) -> str:
        return f"{self.scheme}://{self.path}" if self.scheme else self.path

    def __truediv__(self, name: str) -> "Location":
        return replace(self, path=f"{self.path.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def _files(self) -> fs.FileSystem:
        bucket = self.path.partition("/")[0]
        endpoint = (_own_endpoint() or self.endpoint) if self.scheme == "s3" else None
        return _file_system(self.scheme, bucket, endpoint)

    def version(self) -> Version | None:
        """None if no file is here."""
        info = self._files.get_file_info(self.path)
        return self._version(info) if info.is_file else None

    def exists(self) -> bool:
        return self.version() is not None

    def files(self) -> dict[str, Version]:
        """The files in and below this folder, by their relative paths, in order."""
        found = self._files.get_file_info(fs.FileSelector(self.path, True, recursive=True))
        start = len(self.path.rstrip("/")) + 1
        return dict(sorted((i.path[start:], self._version(i)) for i in found if i.is_file))

    def open(self) -> pa.NativeFile:
        return self._files.open_input_file(self.path)

    def read(self) -> bytes:
        with self.open() as file:
            return file.read()

    def write(self, data: bytes | pa.Buffer) -> None:
        """Whole or not at all."""
        try:
            if self.scheme:  # an object appears when its upload ends
                with self._files.open_output_stream(self.path, compression=None) as stream:
                    stream.write(data)
            else:
                _write_durably(Path(self.path), data)
        except OSError as error:
            raise JobError(f"can't write {self}: {error.strerror or error}") from error

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_file(self.path)

    def delete_folder(self) -> None:
        with suppress(FileNotFoundError):
            self._files.delete_dir(self.path)

    def _version(self, info: fs.FileInfo) -> Version:
        modified = info.mtime_ns or 0
        # An object store may give fractions of a second in a listing, and none elsewhere.
        return Version(info.size, modified - modified % 10**9 if self.scheme else modified)


def in_parallel(call: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, for calls that wait on storage. Few results are held at a time."""
    waiting = iter(items)
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        while batch := list(islice(waiting, 4 * _PARALLEL_REQUESTS)):
            yield from pool.map(call, batch)


def _own_endpoint() -> str | None:
    return next(filter(None, map(os.environ.get, ENDPOINT_VARIABLES)), None)


@cache
def _file_system(scheme: str, bucket: str, endpoint: str | None) -> fs.FileSystem:
    if endpoint:
        return fs.S3FileSystem(endpoint_override=endpoint)
    return fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0] if scheme else fs.LocalFileSystem()


def _write_durably(path: Path, data: bytes | pa.Buffer) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".m3link-{uuid.uuid4().hex}.tmp")
    try:
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the name
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
