"""Builds a KB of the most viewed fifth of the entities: `small_kb TABLES KB`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from m3link.pipelines.cli import main as m3link


def main(tables: str, kb: str) -> None:
    entities = pd.read_parquet(Path(tables, "entities.parquet"))
    entities = entities.nlargest(len(entities) // 5, "page_views").sort_index()
    aliases = pd.read_parquet(Path(tables, "aliases.parquet"))
    kept = {"entities": entities, "aliases": aliases[aliases["entity_id"].isin(entities["id"])]}
    with TemporaryDirectory() as scratch:
        for name, table in kept.items():
            table.to_parquet(Path(scratch, f"{name}.parquet"), index=False)
        sources = [f"--{name}={scratch}/{name}.parquet" for name in kept]
        sys.exit(m3link(["kb", "build", *sources, "--output", kb, "--quiet"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
