"""Trains the paper's models and ablations, and prints its Tables 2 and 3 for our data.

    paper.py DATA KB FOLDER [options of m3link train for a new model, such as --layers=6]

Run it again to resume. Every variant sees the same batches: first in one of three local
checkpoints, then in its own run from there. So a global model is not simply trained for longer.
"""

import json
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from m3link.model import Linker
from m3link.model.effort import ALWAYS, EFFORTS
from m3link.model.labelled import Labelled, read_labelled
from m3link.model.storage import load_model
from m3link.model.training.trainer import is_trained
from m3link.model.variants import VARIANTS
from m3link.pipelines.cli import main
from m3link.pipelines.evaluation.scoring import gold_spans, hits, text_numbers
from m3link.pipelines.evaluation.statistics import interval, paired_test, shares

TRAIN_TEXTS, CALIBRATION_TEXTS, SCORED_TEXTS = 4000, 150, 900  # of each of TRAIN
SWITCHED_TEXTS = 600
TRAIN = ["news", "wikipedia"]
DEV = [*TRAIN, "questions", "queries", "headlines", "web-queries"]
FIRST_EPOCHS, SECOND_EPOCHS = 1.0, 0.375
SMALL = ["--layers=2", "--title-tokens=8", "--description-tokens=12", "--context-tokens=16"]
OPTIONS = ["--batch-size=16", "--learning-rate=2e-4", "--head-learning-rate=1e-3", "--quiet"]
# Mentions that the prior puts beyond doubt are not read: they count as turns all the same.
EFFORT = replace(EFFORTS["balanced"], read_below=0.97, option_floor=0.002, turn_below=ALWAYS)
TABLE_2 = ["prior", "binary", "base", "local", "full"]
TABLE_3 = [name for name, parts in VARIANTS.items() if parts.turns and not parts.shortlist]


def train(output: Path, options: list[str]) -> None:
    if not is_trained(output) and (failure := main(["train", f"--output={output}", *options])):
        sys.exit(failure)


def train_variant(name: str, folder: Path, shared: list[str], new: list[str]) -> Path:
    parts = VARIANTS[name]
    first = name if not parts.turns else "local" if parts.nil_verifier else "base"
    start = folder / f"{first}-checkpoint"
    if not parts.reader:
        shared = [*shared, "--learning-rate=0"]  # it does not use the encoder
    local = [f"--local-epochs={FIRST_EPOCHS}", "--global-epochs=0"]
    train(start, [*shared, f"--variant={first}", *SMALL, *local, *new])
    further = ["--local-epochs=0", f"--global-epochs={SECOND_EPOCHS}", "--seed=1"]
    train(folder / name, [*shared, f"--variant={name}", f"--from={start}", *further])
    return folder / name


def counted(linker: Linker, examples: list[Labelled]) -> np.ndarray:
    """The right and all mentions of each text."""
    right = hits(examples, linker.link([e.text for e in examples], gold_spans(examples)))
    return shares(right, text_numbers(examples))


def scored(model: Path, kb: str, sets: dict[str, list[Labelled]]) -> dict[str, np.ndarray]:
    if not (saved := model / "_counts.json").exists():
        linker = Linker(kb, model, effort=EFFORT)
        saved.write_text(json.dumps({n: counted(linker, e).tolist() for n, e in sets.items()}))
    return {name: np.array(table) for name, table in json.loads(saved.read_text()).items()}


def accuracy(counts: np.ndarray) -> str:
    value, low, high = interval(counts)
    return f"{100 * value:.1f} ± {50 * (high - low):.1f}"


def difference(ours: np.ndarray, other: np.ndarray) -> str:
    value, low, high, p = paired_test(ours, other)
    return f"{100 * value:+.2f} ({100 * low:+.2f} to {100 * high:+.2f}), p = {p:.2g}"


def print_tables(counts: dict[str, dict[str, np.ndarray]]) -> None:
    pooled = {name: np.vstack(list(each.values())) for name, each in counts.items()}
    rows = [[name, *map(accuracy, [*counts[name].values(), pooled[name]])] for name in TABLE_2]
    for above, row in pairwise(rows):
        row.append(difference(pooled[row[0]], pooled[above[0]]))
    rows[0].append("")
    print(tabulate(rows, ["Table 2", *DEV, "Pooled", "Against the row above"], "github"), "\n")
    rows = [[n, accuracy(pooled[n]), difference(pooled[n], pooled["full"])] for n in TABLE_3[1:]]
    print(tabulate(rows, ["Table 3", "Pooled", "Against full"], "github"))


def print_switches(kb: str, examples: list[Labelled]) -> None:
    """The ablations that need no new weights, on a reader that was trained for far longer."""
    counts = {}
    for name in ("full", "local", "no-reranking", "no-query-update", "last-history"):
        model = load_model("english")
        model.config = replace(model.config, variant=name)
        counts[name] = counted(Linker(kb, model, effort=EFFORT), examples)
    rows = [[n, accuracy(each), difference(each, counts["full"])] for n, each in counts.items()]
    print("\n" + tabulate(rows, ["Shipped model", "news", "Against full"], "github"))


def print_headroom(kb: str, examples: list[Labelled]) -> None:
    """How much is left for the global model to mend, with the shipped model."""
    linker = Linker(kb, "english", effort=replace(EFFORT, turn_below=0))
    explained = linker.explain([e.text for e in examples], gold_spans(examples))
    rows = []
    for example, mentions in zip(examples, explained, strict=True):
        for gold, (answer, _, options) in zip(example.mentions, mentions, strict=True):
            wrong = answer.entity_id != gold.entity_id
            offered = [o.entity_id for o in options if o.entity_id and o.local is not None]
            mendable = wrong and gold.entity_id in offered
            unsure = sum(
                (m.options[0].final or 0) < 0.8 for m in mentions if m.options[0] is not options[0]
            )
            renamed = answer.title is not None and answer.title.lower() != answer.surface.lower()
            rows.append([wrong, mendable, mendable and unsure > 0, renamed])
    names = [
        "wrong after the local reader",
        "wrong, with the right entity among the reader's options",
        "and with another unsure mention in the text, so that order can matter",
        "linked to a title that is not the mention itself",
    ]
    table = zip(names, 100 * np.mean(rows, 0), strict=True)
    print("\n" + tabulate(table, ["Mentions", "%"], "github", floatfmt=".1f"))


def reproduce(data: Path, kb: str, folder: Path, options: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sets = {name: read_labelled(data / "en" / "dev" / f"{name}.parquet") for name in DEV}
    shared = [f"--kb={kb}", *OPTIONS]
    for name in TRAIN:
        texts = pd.read_parquet(data / "en" / "train" / f"{name}.parquet")
        texts.sample(TRAIN_TEXTS, random_state=0).to_parquet(folder / f"train-{name}.parquet")
        # The texts that calibrate are not scored.
        texts = pd.read_parquet(data / "en" / "dev" / f"{name}.parquet")
        texts[:CALIBRATION_TEXTS].to_parquet(folder / f"dev-{name}.parquet")
        sets[name] = sets[name][CALIBRATION_TEXTS:][:SCORED_TEXTS]
        shared += [f"--{split}={folder}/{split}-{name}.parquet" for split in ("train", "dev")]
    names = dict.fromkeys(TABLE_2 + TABLE_3)
    print_tables({n: scored(train_variant(n, folder, shared, options), kb, sets) for n in names})
    print_switches(kb, sets["news"][:SWITCHED_TEXTS])
    print_headroom(kb, sets["news"][:SWITCHED_TEXTS])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    reproduce(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), sys.argv[4:])
