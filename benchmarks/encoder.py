"""How well the int8 encoder uses a core, and the time outside it: `encoder.py DATA KB`.

Everything runs on one thread, with the default effort. The encoder's rate counts only the
multiplications and additions of its linear layers on real tokens: no padding, and no attention.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
import torch
from tabulate import tabulate
from torch import nn

from m3link.model import Linker
from m3link.model.encoder import Table
from m3link.model.int8 import Int8Linear, Int8Transformer
from m3link.model.labelled import read_labelled
from m3link.model.storage import load_model
from m3link.pipelines.evaluation.scoring import gold_spans

RAW_TEXTS = 5000
SHAPES = {"large": (2048, 2048, 2048), "cache-sized": (256, 1536, 384)}


def matrix_rate(rows: int, inputs: int, outputs: int) -> float:
    """Operations a second, the median of several runs."""
    linear, values, seconds = nn.Linear(inputs, outputs), torch.randn(rows, inputs), []
    product = Int8Linear(linear, {linear: torch.ones(inputs)})
    for _ in range(20):
        started = time.process_time()
        product(values)
        seconds.append(time.process_time() - started)
    return 2 * rows * inputs * outputs / np.median(seconds)


def measured(kb: str, *inputs: list) -> list[float]:
    """The encoder's operations a second, and the share of the time that is spent outside it."""
    model, seen = load_model("english"), Counter()
    for encoder in filter(None, (model.network.encoder, model.network.skimmer)):
        weights = sum(w.numel() for w in encoder.transformer.layers.parameters() if w.dim() == 2)
        encoder.register_forward_pre_hook(
            lambda _, given, each=2 * weights: seen.update(operations=each * len(given[0].ids))
        )
    linker, run = Linker(kb, model, device="cpu"), Int8Transformer.__call__

    def timed(transformer: Int8Transformer, tables: Iterable[Table]) -> list[torch.Tensor]:
        tables, started = list(tables), time.process_time()
        vectors = run(transformer, tables)
        seen["seconds"] += time.process_time() - started
        return vectors

    with patch.object(Int8Transformer, "__call__", timed):
        started = time.process_time()
        linker.link(*inputs)
        seconds = time.process_time() - started
    return [seen["operations"] / seen["seconds"], 1 - seen["seconds"] / seconds]


def main(data: str, kb: str) -> None:
    torch.set_num_threads(1)
    machine = {name: matrix_rate(*shape) for name, shape in SHAPES.items()}
    print(
        *(f"{name} int8 product: {rate / 1e9:.0f} GOP/s" for name, rate in machine.items()),
        sep="\n",
    )
    inputs = {}
    for name in ("headlines", "queries"):
        texts = pq.read_table(Path(data, "corpus", f"{name}.parquet"))["text"].unique()
        inputs[f"raw {name}"] = [texts.to_pylist()[:: len(texts) // RAW_TEXTS]]
    for name in ("news", "wikipedia"):
        examples = read_labelled(Path(data, "en", "dev", f"{name}.parquet"))
        inputs[name] = [[example.text for example in examples], gold_spans(examples)]
    rows = []
    for name, given in inputs.items():
        rate, outside = measured(kb, *given)
        shares = [*(rate / each for each in machine.values()), outside]
        rows.append([name, round(rate / 1e9), *(f"{share:.0%}" for share in shares)])
    headers = ["", "GOP/s", *(f"Of the {name} product" for name in SHAPES), "Time outside"]
    print(tabulate(rows, headers, "github"))


if __name__ == "__main__":
    main(*sys.argv[1:])
