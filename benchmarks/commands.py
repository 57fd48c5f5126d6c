"""Each command and interface on a small and a large input: `commands.py DATA [NAME...]`.

Whole processes are timed by the clock. It builds its own KB, and so needs 2 GB of disk.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow.parquet as pq
from comparison.processes import measure
from comparison.runs import M3LINK
from comparison.workloads import dev_file, distinct_texts

ROWS = (100, 10_000)
TRAINING_TEXTS = (50, 500)
NEW_ENTITIES = (1, 10_000)
SMALL_KB = 10_000

Run = tuple[str, int, list[object]]  # its name, its size, and the module with its arguments


def kb_runs(data: Path, kb: Path, scratch: Path) -> Iterator[Run]:
    entities, aliases = (data / "en" / "kb" / f"{name}.parquet" for name in ("entities", "aliases"))
    table = pq.ParquetFile(entities)  # not read whole: a child's peak starts at our own size
    next(table.iter_batches(SMALL_KB)).to_pandas().to_parquet(few := scratch / "few.parquet")
    build = [M3LINK, "kb", "build", "--quiet", "--entities"]
    yield "kb build", SMALL_KB, [*build, few, "--output", scratch / "small-kb"]
    yield (
        "kb build",
        table.metadata.num_rows,
        [*build, entities, "--aliases", aliases, "--output", kb],
    )


def edit_runs(kb: Path, scratch: Path) -> Iterator[Run]:
    for size in NEW_ENTITIES:
        names = [f"Zorblax Works {size + number}" for number in range(size)]
        pd.DataFrame({"id": names, "title": names}).to_parquet(file := scratch / "new.parquet")
        yield "kb add", size, [M3LINK, "kb", "add", "--kb", kb, "--entities", file, "--quiet"]


def linking_runs(data: Path, kb: Path, scratch: Path) -> Iterator[Run]:
    yield "--help", 0, [M3LINK, "--help"]
    yield "link", 1, [M3LINK, "link", "Li Na beat Cibulkova in Australian Open", "--kb", kb]
    texts = distinct_texts(data, "headlines", "queries")
    for size in ROWS:
        texts[:size].to_parquet(file := scratch / "texts.parquet", index=False)
        for interface in ("Linker", "LinkEntities"):
            yield interface, size, ["comparison.interfaces", interface, kb, file]
        for options in ([], ["--coref"], ["--workers=2"]):
            output = scratch / f"linked{size}{''.join(options)}"
            command = [M3LINK, "annotate", file, "--kb", kb, "--output", output, "--quiet"]
            yield " ".join(["annotate", *options]), size, command + options


def labelled_runs(data: Path, kb: Path, scratch: Path) -> Iterator[Run]:
    for name in ("queries", "wikipedia"):
        file, output = dev_file(data, name), ["--kb", kb, "--output", scratch / name, "--quiet"]
        yield "evaluate", len(pd.read_parquet(file)), [M3LINK, "evaluate", file, *output]
    questions = pd.read_parquet(data / "en" / "train" / "questions.parquet")
    questions[-100:].to_parquet(dev := scratch / "dev.parquet")
    for size in TRAINING_TEXTS:
        questions[:size].to_parquet(file := scratch / "train.parquet")
        command = [M3LINK, "train", "--from=english", "--kb", kb, "--train", file, "--dev", dev]
        yield "train --from", size, [*command, "--output", scratch / f"model{size}", "--quiet"]


def main(folder: str, *names: str) -> None:
    print("| | Rows | Seconds | Peak GB |\n|---|---|---|---|")
    with TemporaryDirectory() as name:
        data, scratch, kb = Path(folder).resolve(), Path(name), Path(name, "kb")
        for runs in (
            kb_runs(data, kb, scratch),
            linking_runs(data, kb, scratch),
            labelled_runs(data, kb, scratch),
            edit_runs(kb, scratch),
        ):
            for label, size, command in runs:
                if names and label not in (*names, "kb build"):
                    continue
                figures = [
                    measure(*command) for _ in range(5 if label in ("--help", "link") else 1)
                ]
                seconds, peak = (median(f[key] for f in figures) for key in ("seconds", "peak_gb"))
                print(f"| `{label}` | {size:,} | {seconds:.2f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
