"""One system on texts in memory, loading untimed: `in_memory DATA WORK SYSTEM TASKS_AS_JSON`."""

import gc
import json
import random
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from m3link.model.labelled import Labelled, read_labelled
from m3link.pipelines.evaluation.scoring import end_to_end, gold_spans, hits

from .figures import Figure, record
from .recipe import EVERY_MENTION, PAPER
from .workloads import RECIPE, SPACIES, SPACY, Task, dev_file, distinct_texts


def linker_maker(system: str, work: Path) -> Callable[[str], Any]:
    """Gives, for a KB, a linker with empty caches."""
    if system in SPACIES:
        from .spacy_linker import SpacyLinker

        only = SpacyLinker(work / "spacy", system == SPACY)  # it keeps no answers or vectors
        return lambda _: only

    from m3link.model import Linker
    from m3link.model.storage import untrained_model

    if system == RECIPE:
        model = untrained_model(PAPER)
        return lambda kb: Linker(kb, model, effort=EVERY_MENTION, device="cpu", int8=False)
    return lambda kb: Linker(kb, effort=system, device="cpu")


def examples_of(data: Path, task: Task) -> list[Labelled]:
    if task.table == "raw":
        return [Labelled(text, []) for text in distinct_texts(data, task.name)["text"][: task.size]]
    examples = list({e.text: e for e in read_labelled(dev_file(data, task.name))}.values())
    size = min(task.size or len(examples), len(examples))
    sample = [examples[number * len(examples) // size] for number in range(size)]
    random.Random(0).shuffle(sample)  # so that its halves are alike
    return sample


def timed(linker: Any, examples: Sequence[Labelled], given: bool) -> tuple[list, Figure]:
    texts, spans = [each.text for each in examples], gold_spans(examples) if given else None
    started = time.perf_counter()
    answers = linker.link(texts, spans)
    seconds = time.perf_counter() - started
    return answers, {"texts": len(texts), "mentions": sum(map(len, answers)), "seconds": seconds}


def run(linker: Any, system: str, table: str, examples: list[Labelled]) -> Figure:
    """Cold figures are of all the texts, and warm ones of the second half."""
    given, half = table == "spans", len(examples) // 2
    if table == "f1":
        answers, _ = timed(linker, examples, given)
        return {"texts": len(examples), "f1": 100 * end_to_end(examples, answers).f1}
    linker.link(["warm up"], [[(0, 4)]])
    gc.collect()
    if system == RECIPE:
        return timed(linker, examples, given)[1]
    early, first = timed(linker, examples[:half], given)
    late, second = timed(linker, examples[half:], given)
    figure = {key: first[key] + second[key] for key in first}
    figure |= {f"warm_{key}": value for key, value in second.items()}
    return figure | ({"accuracy": 100 * fmean(hits(examples, early + late))} if given else {})


def main(data: str, work: str, system: str, tasks: str) -> None:
    new_linker = linker_maker(system, Path(work))
    for task in map(Task._make, json.loads(tasks)):
        figure = run(new_linker(task.kb), system, task.table, examples_of(Path(data), task))
        record(Path(work), task.table, task.name, system, figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
