"""Turns entity and alias tables into ranked postings, out of core, for any store to load."""

import json
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, compress, groupby, islice
from operator import add, itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from . import ranking_sql as sql
from .aliases import Name, alias_name, title_names
from .errors import UserError
from .normalise import key_hash
from .progress import progress_bar
from .readings import reference_names
from .records import MAX_CANDIDATES, POSTING, Alias, KBInfo, Record, spacing_bit
from .sources import (
    REPEATED_IDS,
    SHOWN_FAULTS,
    Columns,
    Table,
    read_aliases,
    read_entities,
    refuse_rows,
)
from .staging import staging_database, stream_batches, stream_rows
from .tables import BATCH_ROWS, batched

REVISION_LENGTH = 16


class RankedKB:
    """A KB staged in a scratch folder. An entity's number is its row in the entity table.

    A store reads all of `records`, then all of `postings`, then asks for `info`.
    """

    def __init__(
        self,
        entities: Table,
        aliases: Table | None,
        scratch: Path,
        progress: bool = False,
        views_fit: Sequence[float] | None = None,
    ) -> None:
        aliases = aliases or ()
        alias_batches = read_aliases(aliases)
        # A wrong alias file is refused before the long work on the entities.
        alias_batches = chain(list(islice(alias_batches, 1)), alias_batches)
        self._progress = progress
        self._digest, self._key_count = sha256(), 0
        self._db = staging_database(scratch / "ranking.duckdb")
        try:
            self._db.execute(sql.TABLES)
            with self._bar("Reading", " rows") as bar:
                self._entity_count = self._load_entities(entities, bar)
                self._alias_count = self._load_aliases(aliases, alias_batches, bar)
            self._db.execute(sql.LINK_TOTALS)
            self._views_fit = views_fit or self._db.execute(sql.VIEWS_FIT).fetchall()[0]
            self._db.execute(sql.POPULARITY, self._views_fit)
            [(self._language,)] = self._db.execute(sql.LANGUAGE).fetchall()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def info(self, build: str | None = None) -> KBInfo:
        """The revision follows from the contents alone, so it is the same in every store."""
        revision = self._digest.hexdigest()[:REVISION_LENGTH]
        entities, keys = self._entity_count, self._key_count
        return KBInfo(
            revision,
            entities,
            self._alias_count,
            keys,
            build=build or revision,
            built_keys=keys,
            highest_number=entities,
            views_fit=self._views_fit,
            language=self._language,
        )

    def records(self) -> Iterator[Record]:
        """In the order of their numbers."""
        with self._bar("Storing", " entities", self._entity_count) as bar:
            for records in batched(self._records(), BATCH_ROWS):
                self._digest.update(json.dumps(records).encode())
                yield from records
                bar.update(len(records))

    def postings(self) -> Iterator[tuple[int, bytes]]:
        """Each key with its best postings, in key order."""
        with self._bar("Indexing", " keys") as bar:
            for keys, lists in self._posting_batches():
                key_bytes = keys.astype(">i8").view("V8").tolist()
                self._digest.update(b"".join(map(add, key_bytes, lists)))
                self._key_count += len(lists)
                yield from zip(keys.tolist(), lists, strict=True)
                bar.update(len(lists))

    def _bar(self, label: str, unit: str, total: int | None = None) -> tqdm:
        return progress_bar(None, label, self._progress, unit=unit, unit_scale=True, total=total)

    def _records(self) -> Iterator[Record]:
        for _, group in groupby(stream_rows(self._db, sql.RECORDS), itemgetter(0)):
            entity, *aliases = group
            yield Record._make((*entity[1:-3], [Alias._make(row[-3:]) for row in aliases]))

    def _posting_batches(self) -> Iterator[tuple[np.ndarray, list[bytes]]]:
        self._db.execute(sql.RANK)
        keys, postings = np.empty(0, np.int64), np.empty(0, POSTING)
        for batch in stream_batches(self._db, sql.POSTINGS):
            fresh = np.empty(len(batch), POSTING)
            for field in POSTING.names or ():
                fresh[field] = batch[field].to_numpy()
            keys = np.concatenate([keys, batch["key"].to_numpy()])
            postings = np.concatenate([postings, fresh])
            last = np.searchsorted(keys, keys[-1])  # the last key may go on in the next batch
            yield _grouped(keys[:last], postings[:last])
            keys, postings = keys[last:][:MAX_CANDIDATES], postings[last:][:MAX_CANDIDATES]
        yield _grouped(keys, postings)

    def _load_entities(self, table: Table, bar: tqdm) -> int:
        count = 0
        for columns in read_entities(table):
            self._insert("entities", columns.values())
            names = map(_own_names, columns["title"], columns["description"])
            self._insert("titles", _keyed(columns["row"], names))
            count += len(columns["row"])
            bar.update(len(columns["row"]))
        if not count:
            raise UserError(f"{table}: it holds no entities")
        self._refuse(table, REPEATED_IDS, sql.REPEATED_IDS)
        return count

    def _load_aliases(self, table: Table, batches: Iterable[Columns], bar: tqdm) -> int:
        count = 0
        for columns in batches:
            rows, texts, ids, links, flags = (
                list(compress(column, columns["alias"])) for column in columns.values()
            )
            if rows:
                links = [each or 0 for each in links]
                _, *names = _keyed(rows, ([name] for name in map(alias_name, texts, links, flags)))
                self._insert("given_aliases", [rows, ids, texts, links, flags, *names])
            count += len(rows)
            bar.update(len(columns["row"]))
        self._refuse(table, "entity_ids that are not in the entity table", sql.UNKNOWN_IDS)
        self._db.execute(sql.NUMBER_ALIASES)
        return count

    def _insert(self, table: str, columns: Iterable[Iterable[Any]]) -> None:
        batch = pa.table({str(index): pa.array(column) for index, column in enumerate(columns)})
        self._db.from_arrow(batch).insert_into(table)

    def _refuse(self, table: Table, problem: str, faulty_rows: str) -> None:
        found = self._db.execute(sql.first_faults(faulty_rows, SHOWN_FAULTS)).fetchall()
        refuse_rows(table, problem, [fault[:2] for fault in found], found[0][2] if found else 0)


def record_keys(record: Record) -> set[int]:
    """Every key that an entity is indexed under."""
    names = _own_names(record.title, record.description)
    names += [alias_name(*alias) for alias in record.aliases]
    return set(_keyed([0], [names])[1].tolist())


def _own_names(title: str, description: str | None) -> list[Name]:
    return [*title_names(title, description), *reference_names(title)]


def _keyed(rows: Iterable[int], names: Iterable[list[Name]]) -> np.ndarray:
    """Four columns, with an entry for each name of each row: row, key, `Match` bits and spacing."""
    cells: list[int] = []
    for row, own in zip(rows, names, strict=True):
        for words, match in own:
            cells += row, key_hash("".join(words)), match, spacing_bit(len(words))
    return np.fromiter(cells, np.int64).reshape(-1, 4).T


def _grouped(keys: np.ndarray, postings: np.ndarray) -> tuple[np.ndarray, list[bytes]]:
    distinct, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    bounds = np.array([firsts, firsts + counts.clip(max=MAX_CANDIDATES)]) * POSTING.itemsize
    data = postings.tobytes()
    return distinct, [data[start:end] for start, end in zip(*bounds.tolist(), strict=True)]
