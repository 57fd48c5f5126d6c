"""The files of a report."""

from pathlib import Path

FORMAT_VERSION = 1
METRICS_FILE = "metrics.json"
PAGE_FILE = "report.html"
MENTIONS_FILE = "mentions.parquet"


def write_files(folder: Path, contents: dict[str, bytes]) -> None:
    """An earlier report there stays whole until all of the new one is on disk."""
    for name, content in contents.items():
        (folder / f".{name}.tmp").write_bytes(content)
    for name in contents:
        (folder / f".{name}.tmp").replace(folder / name)
