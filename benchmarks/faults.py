"""Breaks annotation jobs, and compares each result with an unbroken run's.

    faults.py [kills] [worker] [server] [--seed N] [--opensearch PREFIX]

kills: SIGKILLs the command 20 times at random moments, and runs it again after each.
worker: SIGKILLs one of two worker processes.
server: SIGKILLs the OpenSearch that holds the KB, and starts it again. PREFIX is the conda
environment that `.ci/with-opensearch` uses or makes.

It makes its own data, and ends only processes that it started.
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import pandas as pd
import psutil
import pyarrow.parquet as pq

ROWS_A_FILE, UNIT_ROWS, KILLS = 1000, 50, 20
ROOT = Path(__file__).parent.parent
M3LINK = [sys.executable, "-m", "m3link.pipelines"]


def make_data(folder: Path, chance: random.Random) -> None:
    """Each row names an entity of its own, so that a job needs its KB to the end."""
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ("".join(chance.choices(syllables, k=3)).title() for _ in range(6 * ROWS_A_FILE))
    names = [f"{first} {last}" for first, last in zip(words, words, strict=True)]
    entities = pd.read_csv(ROOT / "examples/entities.csv", dtype=str)
    made_up = pd.DataFrame({"id": map(str, range(len(names))), "title": names})
    pd.concat([entities, made_up]).to_csv(folder / "entities.csv", index=False)
    places = chance.choices(entities["title"].tolist(), k=len(names))
    texts = [f"{name} visits {place}" for name, place in zip(names, places, strict=True)]
    rows = pd.DataFrame({"id": [f"{n:05d}" for n in range(len(texts))], "text": texts})
    for day in range(3):
        (folder / f"in/day={day}").mkdir(parents=True)
    first, second, third = (rows[n * ROWS_A_FILE : (n + 1) * ROWS_A_FILE] for n in range(3))
    first.to_parquet(folder / "in/day=0/a.parquet", index=False)
    dirty_csv = second.to_csv(index=False) + "too,many,cells\n"
    (folder / "in/day=1/b.csv.gz").write_bytes(gzip.compress(dirty_csv.encode()))
    dirty_json = "not JSON\n" + third.to_json(orient="records", lines=True)
    (folder / "in/day=2/c.jsonl").write_text(dirty_json, encoding="utf-8")


class Trial:
    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        make_data(folder, chance)
        self.build(folder / "kb")
        job, started = self.start("unbroken"), time.monotonic()
        wait_until(lambda: self.parts("unbroken"), job)
        self.start_up = time.monotonic() - started
        finish(job)
        self.units = len(self.parts("unbroken"))
        self.unit_seconds = (time.monotonic() - started - self.start_up) / self.units

    def build(self, kb: str | Path) -> None:
        command = ["kb", "build", "--entities", self.folder / "entities.csv", "--output", kb]
        finish(psutil.Popen([*M3LINK, *command, "--quiet"], stdout=subprocess.DEVNULL))

    def start(self, output: str, *options: str) -> psutil.Popen:
        command = ["annotate", "in", "--kb", "kb", "--output", output, f"--unit-rows={UNIT_ROWS}"]
        command = [*M3LINK, *command, "--quiet", *options]
        return psutil.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)

    def parts(self, output: str) -> dict[Path, int]:
        return {p: p.stat().st_mtime_ns for p in (self.folder / output).glob("day=*/*.parquet")}

    def result(self, output: str) -> tuple[list[dict[str, Any]], list[str], dict[str, int]]:
        folder = self.folder / output
        require((folder / "_SUCCESS").exists(), "no _SUCCESS")
        rejected = [file.read_text("utf-8") for file in sorted(folder.glob("_rejected/*"))]
        counts = json.loads((folder / "_run.json").read_text("utf-8"))["output"]
        return pq.read_table(folder).to_pylist(), rejected, counts

    def compare(self, label: str, output: str) -> None:
        (rows, *rest), (expected, *expected_rest) = self.result(output), self.result("unbroken")
        ids = [row["id"] for row in rows]
        lost, doubled = len({row["id"] for row in expected} - set(ids)), len(ids) - len(set(ids))
        same = (rows, rest) == (expected, expected_rest)
        print(f"| {label} | {len(rows):,} | {lost} | {doubled} | {'yes' if same else 'NO'} |")
        require(same, f"{label}: the output differs from the unbroken run's")


def kills(trial: Trial, _: argparse.Namespace) -> None:
    """Moments are drawn within each phase: by the clock alone, most would fall in start-up."""
    chance, folder = trial.chance, trial.folder / "killed"

    def claims() -> set[Path]:
        return set(folder.glob("_m3link/claims/*"))

    phases = ["planning"] * 3 + chance.choices(["linking", "starting"], [4, 1], k=KILLS - 4)
    for phase in [*phases, "closing"]:
        before, old_claims, job = trial.parts("killed"), claims(), trial.start("killed")
        if phase == "starting":
            time.sleep(chance.uniform(0, trial.start_up))
        elif phase == "planning":
            wait_until(lambda old=old_claims: claims() - old, job)
            time.sleep(chance.uniform(0, 0.1))
        else:
            wanted = trial.units if phase == "closing" else len(before) + 1
            wait_until(lambda wanted=wanted: len(trial.parts("killed")) >= wanted, job)
            time.sleep(chance.uniform(0, 0.01 if phase == "closing" else trial.unit_seconds))
        require(job.poll() is None, "the job ended before its kill; try another --seed")
        job.kill()
        job.wait()
        after = trial.parts("killed")
        require(before.items() <= after.items(), "a finished unit was done again")
        require(all(len(pq.read_table(part)) <= UNIT_ROWS for part in after), "a bad part")
        print(f"killed while {phase}, at {len(after)} of {trial.units} units", file=sys.stderr)
    finish(trial.start("killed"))
    trial.compare(f"{KILLS} kills of the command", "killed")


def worker(trial: Trial, _: argparse.Namespace) -> None:
    job = trial.start("worker", "--workers", "2")
    wait_until(lambda: len(trial.parts("worker")) >= trial.units // 3, job)
    max(job.children(), key=lambda child: child.cpu_times().user).kill()
    finish(job)
    trial.compare("a worker killed", "worker")


def server(trial: Trial, arguments: argparse.Namespace) -> None:
    with opensearch(arguments.opensearch) as (url, restart):
        trial.build(f"{url}/kb")
        job = trial.start("server", "--kb", f"{url}/kb")
        wait_until(lambda: len(trial.parts("server")) >= trial.units // 3, job)
        restart()
        time.sleep(10 * trial.unit_seconds)
        require(len(trial.parts("server")) < trial.units, "the job did not need its server")
        finish(job)
    trial.compare("the search server killed and restarted", "server")


@contextmanager
def opensearch(prefix: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    """Its URL, and a function that kills it and starts the same command on the same data."""
    command = [
        ROOT / ".ci/with-opensearch",
        prefix,
        "sh",
        "-c",
        "echo $M3LINK_TEST_OPENSEARCH; cat",
    ]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    successors: list[psutil.Popen] = []

    def restart() -> None:
        [java] = [child for child in holder.children() if child.name() == "java"]
        again = java.as_dict(["cmdline", "cwd", "environ", "uids", "gids"])
        java.kill()
        java.wait()
        options = {"cwd": again["cwd"], "env": again["environ"], "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:
            options |= {"user": again["uids"].real, "group": again["gids"].real}
        successors.append(psutil.Popen(again["cmdline"], stderr=subprocess.STDOUT, **options))

    with psutil.Popen(command, stderr=subprocess.DEVNULL, **pipes) as holder:
        try:
            url = holder.stdout.readline().strip()
            require(url, "OpenSearch did not start; try .ci/with-opensearch by itself")
            yield url, restart
        finally:
            for each in successors:
                each.kill()
                each.wait()


def wait_until(condition: Callable[[], object], job: psutil.Popen) -> None:
    while not condition():
        require(job.poll() is None, "the job ended too soon")
        time.sleep(0.01)


def finish(job: psutil.Popen) -> None:
    require(job.wait() == 0, f"failed: {job.args}")


def require(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(otherwise)


def main() -> None:
    faults = {fault.__name__: fault for fault in (kills, worker, server)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("faults", nargs="*", default=list(faults))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--opensearch", type=Path, default=Path(gettempdir(), "m3link-opensearch"))
    arguments = parser.parse_args()
    chosen = [faults[name] for name in arguments.faults]
    with TemporaryDirectory() as folder:
        trial = Trial(Path(folder), random.Random(arguments.seed))
        print("| Fault | Rows | Lost | Doubled | Same as unbroken |\n|---|---|---|---|---|")
        for fault in chosen:
            fault(trial, arguments)


if __name__ == "__main__":
    main()
