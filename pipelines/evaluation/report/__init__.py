"""Writes a report: its page, its figures, and its table of mentions."""

import json
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ....kb_index.dictionary import Dictionary
from ..baseline import MENTIONS_SCHEMA, mention_rows
from ..evaluate import Result
from ..figures import Figures
from ..folder import MENTIONS_FILE, METRICS_FILE, PAGE_FILE, write_files
from .listing import listing
from .page import render_page


def write_report(
    folder: Path, metrics: Figures, results: Sequence[Result], dictionary: Dictionary | None
) -> Path:
    """Gives the page's path."""
    rows = [row for result in results for row in mention_rows(result.labelled, result.outcomes)]
    mentions = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, MENTIONS_SCHEMA), mentions)
    contents = {
        MENTIONS_FILE: mentions.getvalue().to_pybytes(),
        PAGE_FILE: render_page(metrics, listing(results, dictionary)).encode(),
        METRICS_FILE: (json.dumps(metrics, indent=2, allow_nan=False) + "\n").encode(),
    }
    write_files(folder, contents)
    return folder / PAGE_FILE
