"""What the senses step changes on the dev sets, and what it costs: `senses.py DATA KB [MODEL]`."""

import sys
import time
from pathlib import Path

from tabulate import tabulate

from m3link.model import Linker
from m3link.model.config import DEFAULT_MODEL
from m3link.model.labelled import read_labelled
from m3link.pipelines.evaluation.formats import p_value
from m3link.pipelines.evaluation.scoring import end_to_end, gold_spans, hits, text_numbers
from m3link.pipelines.evaluation.statistics import paired_test, shares

GOLD_SPANS = ["news", "wikipedia", "queries"]
RAW = ["headlines", "web-queries"]


def link(linker: Linker, texts: list[str], spans: list | None) -> tuple[list, list, float]:
    """The answers before the step and after it, and the CPU time that it adds, as a share."""
    resolve, before, spent = linker._senses.resolve, {}, 0.0

    def watched(requests: list, answers: list) -> list:
        nonlocal spent
        before.update(zip(requests, answers, strict=True))
        started = time.process_time()
        resolved = resolve(requests, answers)
        spent += time.process_time() - started
        return resolved

    linker._senses.resolve = watched
    started = time.process_time()
    after = linker.link(texts, spans)
    added = spent / (time.process_time() - started - spent)
    if spans is None:
        return [before.get((text, None), []) for text in texts], after, added
    by_span = {(r.text, r.spans, a[:2]): a for r, answers in before.items() for a in answers}
    old = [[by_span[t, tuple(s), span] for span in s] for t, s in zip(texts, spans, strict=True)]
    return old, after, added


def main(data: Path, kb: str, model: str = DEFAULT_MODEL) -> None:
    rows = []
    for name in GOLD_SPANS + RAW:
        examples = read_labelled(data / "en" / "dev" / f"{name}.parquet")
        spans = gold_spans(examples) if name in GOLD_SPANS else None
        *answers, added = link(Linker(kb, model), [each.text for each in examples], spans)
        if spans:
            old, new = (shares(hits(examples, each), text_numbers(examples)) for each in answers)
            figures = [counts[:, 0].sum() / counts[:, 1].sum() for counts in (old, new)]
            p = p_value(paired_test(new, old).p)
        else:
            figures, p = [end_to_end(examples, each).f1 for each in answers], ""
        rows.append([name, "accuracy" if spans else "F1", *figures, p, added])
    headers = ["Set", "Figure", "Without", "With", "p", "Added time"]
    print(tabulate(rows, headers, floatfmt=".2%"))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:4])
