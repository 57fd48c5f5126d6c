"""Makes a command start sooner. Only commands call these, which change the process."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from types import SimpleNamespace
from typing import Any

# What Beam loads for its own readers and writers, if it can. Our jobs read through Arrow.
_BEAM_CONNECTORS = ("boto3", "bson", "pymongo", "apache_beam.io.gcp.bigquery")


def import_arrow() -> None:
    """Without pandas, which it would load to make its first array, and no command uses."""
    with _seeming_absent("pandas"):
        import_module("pyarrow").array([0])


def import_beam(beam_arguments: Sequence[str]) -> None:
    """A runner that the user chose may stage files, and so keeps the connectors."""
    import_arrow()
    with _seeming_absent("pandas", *(() if beam_arguments else _BEAM_CONNECTORS)):
        import_module("apache_beam")


@contextmanager
def _seeming_absent(*modules: str) -> Iterator[None]:
    """They can still be imported afterwards."""

    def find_spec(name: str, *_: object) -> None:
        if name in modules:
            raise ModuleNotFoundError(name=name)

    finder: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
