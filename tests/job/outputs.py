"""Texts with known links, and ways to look at an output folder."""

import json

import pyarrow.parquet as pq

TEXTS = ["flights from boston to lisbon", "Tavrin Okoloma named finance minister", "who won", None]
IDS = [["Boston", "Lisbon"], [None], [], []]


def ids_in(folder):
    return [[e["entity_id"] for e in row] for row in pq.read_table(folder)["entities"].to_pylist()]


def column(folder, name):
    return pq.read_table(folder)[name].to_pylist()


def parts_of(folder):
    """Each part, and when it was written."""
    return {part: part.stat().st_mtime_ns for part in sorted(folder.rglob("*.parquet"))}


def lines_of(*files):
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


def rejected_in(folder):
    return lines_of(*sorted(folder.glob("_rejected/*")))


def report_of(folder):
    return json.loads((folder / "_run.json").read_text("utf-8"))


def csv_of(*ids):
    return "id,text\n" + "".join(f"{each},hotels in oslo\n" for each in ids)
