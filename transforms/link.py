"""Linking as Beam transforms."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa

from ..kb_index.errors import UserError
from ..model.config import DEFAULT_MODEL
from .candidates import MatchSurfaces
from .chunks import Chunk
from .disambiguate import Disambiguate
from .layout import ENTITIES_COLUMN, Layout, with_entities
from .worker import LinkSettings

GATHERED_ROWS = 2000


class LinkChunks(beam.PTransform):
    def __init__(self, settings: LinkSettings) -> None:
        super().__init__()
        self._settings = settings

    def expand(self, input_or_inputs: Any) -> Any:
        return (
            input_or_inputs
            | "Candidates" >> beam.ParDo(MatchSurfaces(self._settings))
            | "Disambiguate" >> beam.ParDo(Disambiguate(self._settings))
        )


class LinkEntities(beam.PTransform):
    """Adds `entities` to each element: an Arrow table or batch, a dict, or a text.

    A text comes out as a dict. The options are `text_column`, and `Linker`'s `effort`, `concepts`,
    `min_score`, `coref`, `coref_model`, `device` and `backbone`. A row that can't be linked is an
    error.
    """

    def __init__(self, kb: str | Path, model: str | Path = DEFAULT_MODEL, **options: Any) -> None:
        super().__init__()
        self._settings = LinkSettings(kb, model, **options)

    def expand(self, input_or_inputs: Any) -> Any:
        return (
            input_or_inputs
            | beam.BatchElements(GATHERED_ROWS, GATHERED_ROWS, element_size_fn=_row_count)
            | beam.FlatMap(_to_chunks, self._settings.text_column)
            | LinkChunks(self._settings)
            | beam.FlatMap(_to_elements)
        )


def _row_count(element: Any) -> int:
    return max(1, len(element)) if isinstance(element, pa.Table | pa.RecordBatch) else 1


def _to_chunks(elements: list[Any], text_column: str) -> Iterator[Chunk]:
    rows = []
    for element in elements:
        if isinstance(element, pa.Table | pa.RecordBatch):
            Layout().check_columns(element.schema.names)
            yield Chunk(element)
        elif isinstance(element, Mapping):
            Layout().check_columns(element)
            rows.append(element)
        elif element is None or isinstance(element, str):
            rows.append({text_column: element})
        else:
            kind = type(element).__name__
            raise UserError(f"LinkEntities takes Arrow tables, dicts or strings, not {kind}")
    if rows:
        yield Chunk(rows)


def _to_elements(chunk: Chunk) -> Iterator[Any]:
    for reason, content in chunk.rejected.values():
        raise UserError(f"can't link {content[:80]!r}: {reason}")
    if not isinstance(chunk.rows, list):
        yield with_entities(chunk.rows, chunk.entities)
        return
    for row, found in zip(chunk.rows, chunk.entities, strict=True):
        yield {**row, ENTITIES_COLUMN: [annotation._asdict() for annotation in found]}
