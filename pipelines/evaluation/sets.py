"""The labelled sets of an evaluation, and their names."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...kb_index.errors import UserError
from ...model.labelled import Labelled, read_with_ids


class LabelledSet(NamedTuple):
    name: str
    examples: list[Labelled]
    ids: list[str | None]
    complete: bool | None = None  # whether it labels every mention; None if nobody said


def read_sets(
    paths: Sequence[Path], complete: Sequence[str] = (), partial: Sequence[str] = ()
) -> list[LabelledSet]:
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("a set is given twice")
    if folder := next(filter(Path.is_dir, paths), None):
        raise UserError(f"{folder} is a folder; give its files, as in {folder / '*.parquet'}")
    names = set_names(paths)
    check_names([*complete, *partial], names)
    if both := set(complete) & set(partial):
        raise UserError(f"'{min(both)}' is given as both --complete and --partial")
    declared = dict.fromkeys(complete, True) | dict.fromkeys(partial, False)
    return [
        LabelledSet(name, *read_with_ids(path), declared.get(name))
        for name, path in zip(names, paths, strict=True)
    ]


def set_names(paths: Sequence[Path]) -> list[str]:
    """A file's stem; where two clash, with its folder, or else its whole path."""
    choices = [
        (path.stem, f"{path.resolve().parent.name}/{path.stem}", str(path)) for path in paths
    ]
    return [
        next(
            (name for i, name in enumerate(own) if [c[i] for c in choices].count(name) == 1),
            own[-1],
        )
        for own in choices
    ]


def check_names(given: Iterable[str], names: Sequence[str]) -> None:
    for name in given:
        if name not in names:
            raise UserError(f"no set is called '{name}'; choose from {', '.join(names)}")
