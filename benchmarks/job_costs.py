"""What the annotation job costs around the linker: `job_costs.py DATA KB [CHECK...]`.

overhead: processor time of the whole command against a script that calls `Linker` on the same
texts. The two run side by side, so that a busy machine slows both alike.
rerun: the same command on a finished job of 10,000 units, as one file and as 10,000.
memory: the peak after 100,000 rows and after 1,000,000, in one run over short distinct texts.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

OVERHEAD_ROWS, UNITS, MEMORY_ROWS = 10_000, 10_000, 1_000_000
BARE_LINKER = """
import sys
from m3link.model import Linker

linker, texts = Linker(sys.argv[1]), open(sys.argv[2], encoding="utf-8").read().split("\\n")
for start in range(0, len(texts), 10_000):
    linker.link(texts[start : start + 10_000])
"""


def annotate(source: Path, kb: str, *options: str) -> subprocess.Popen[bytes]:
    arguments = ["annotate", source, "--kb", kb, "--output", f"{source}.out", "--quiet", *options]
    command = [sys.executable, "-m", "m3link.pipelines", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def usage_of(process: subprocess.Popen[bytes]) -> resource.struct_rusage:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {process.args}")
    return usage


def processor_seconds(process: subprocess.Popen[bytes]) -> float:
    usage = usage_of(process)
    return usage.ru_utime + usage.ru_stime


def corpus(data: str, *names: str) -> pd.Series:
    texts = pd.concat(pd.read_parquet(Path(data, "corpus", f"{n}.parquet"))["text"] for n in names)
    return texts.drop_duplicates().sample(frac=1, random_state=0)


def overhead(data: str, kb: str, scratch: Path) -> None:
    texts = corpus(data, "headlines", "queries")[:OVERHEAD_ROWS]
    (lines := scratch / "mixed.txt").write_text("\n".join(texts), encoding="utf-8")
    texts.reset_index().to_csv(table := scratch / "mixed.csv.gz", index=False)
    os.environ["OMP_NUM_THREADS"] = "1"  # as a worker runs
    both = subprocess.Popen([sys.executable, "-c", BARE_LINKER, kb, lines]), annotate(table, kb)
    bare, job = map(processor_seconds, both)
    print(
        f"{len(texts):,} rows: Linker {bare:.1f} s, annotate {job:.1f} s ({job / bare - 1:+.1%}), "
        f"{len(texts) / job:,.0f} rows a second on a core"
    )
    print(json.loads(Path(f"{table}.out/_run.json").read_text("utf-8"))["seconds_by_stage"])


def rerun(_: str, kb: str, scratch: Path) -> None:
    (one := scratch / "one.txt").write_text("flights to lisbon\n" * UNITS)
    (many := scratch / "many").mkdir()
    for number in range(UNITS):
        (many / f"{number}.txt").write_text("flights to lisbon\n")
    for source, label in ((one, "one file"), (many, f"{UNITS:,} files")):
        first = processor_seconds(annotate(source, kb, "--unit-rows=1"))
        started = time.perf_counter()
        again = processor_seconds(annotate(source, kb, "--unit-rows=1"))
        print(
            f"{UNITS:,} units in {label}: rerun in {time.perf_counter() - started:.1f} s "
            f"({again:.1f} s of processor time; the first run took {first:.0f} s)"
        )


def memory(data: str, kb: str, scratch: Path) -> None:
    words = corpus(data, "queries").loc[lambda texts: ~texts.str.contains(" ")].tolist()
    texts = [f"{words[n % len(words)]} {n // len(words)}" for n in range(MEMORY_ROWS)]
    pd.DataFrame({"text": texts}).to_parquet(source := scratch / "short.parquet")
    job, reported = annotate(source, kb, "--effort=fast"), 0
    status = Path(f"/proc/{job.pid}/status")
    while len(peak := status.read_text().split("VmHWM:")) > 1:  # until it ends
        rows = 10_000 * len(list(Path(f"{source}.out").glob("*.parquet"))) // 100_000 * 100_000
        if reported < rows < MEMORY_ROWS:
            print(f"{rows:,} rows: {int(peak[1].split()[0]) * 1024 / 1e9:.3f} GB", flush=True)
            reported = rows
        time.sleep(1)
    print(f"{MEMORY_ROWS:,} rows, and the report: {usage_of(job).ru_maxrss * 1024 / 1e9:.3f} GB")


def main(data: str, kb: str, *names: str) -> None:
    checks = {check.__name__: check for check in (overhead, rerun, memory)}
    for check in [checks[name] for name in names or checks]:
        with TemporaryDirectory() as scratch:
            check(data, kb, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
