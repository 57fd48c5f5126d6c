"""The model's stage alone, for a GPU machine that has only torch, transformers and pyarrow.

`model_stage.py cut SET KB SLICE` saves a labelled set's candidates and their entities.
`model_stage.py run SLICE [DEVICE] [MODEL]` times each effort on them against the paper's recipe, on
the same device and in the same precision, and checks the links against the CPU's in fp32.
"""

import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from comparison.recipe import EVERY_MENTION, PAPER

from m3link.kb_index.candidates import Candidates, find_candidates
from m3link.kb_index.dictionary import Dictionary
from m3link.kb_index.records import POSTING, Entity
from m3link.model.backbone import TOKENIZER
from m3link.model.effort import EFFORTS, Effort
from m3link.model.engine import Engine, locate
from m3link.model.precision import choose_device, prepare_to_link
from m3link.model.requests import GPU_BATCH_CHARACTERS, Request
from m3link.model.storage import Model, load_model, untrained_model
from m3link.model.threads import in_overlapping_batches

TEXTS, ENTITIES = "texts.parquet", "entities.parquet"
# Of the texts, the recipe links one in so many, and so does the CPU to compare.
RECIPE_STEP, COMPARED_STEP = {"cuda": 2, "cpu": 100}, 10


def cut(labelled: str, kb: str, folder: str) -> None:
    from m3link.kb_index.store import open_kb
    from m3link.model.labelled import read_labelled

    dictionary, rows, numbers = Dictionary(open_kb(kb)), [], set()
    for text, mentions in read_labelled(labelled):
        if spans := sorted({mention[:2] for mention in mentions}):
            [surfaces] = locate([text], [spans])[2]
            found = find_candidates(dictionary, [surfaces])
            numbers.update(found.postings["entity"].tolist())
            row = {"text": text, "spans": spans, "surfaces": surfaces}
            rows.append(row | {"mention": found.mention, "postings": found.postings.tobytes()})
    entities = zip(sorted(numbers), dictionary.entities(sorted(numbers)), strict=True)
    table = pa.Table.from_pylist([{"number": n, **entity._asdict()} for n, entity in entities])
    Path(folder).mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), Path(folder, TEXTS))
    size = {"kb_size": str(dictionary.kb.info.entities)}
    pq.write_table(table.replace_schema_metadata(size), Path(folder, ENTITIES))


class Slice:
    """Stands in for the dictionary."""

    def __init__(self, folder: str) -> None:
        rows = pq.read_table(Path(folder, TEXTS)).to_pylist()
        self.requests = [Request(r["text"], tuple(map(tuple, r["spans"]))) for r in rows]
        self._rows = {tuple(row["surfaces"]): row for row in rows}
        table = pq.read_table(Path(folder, ENTITIES))
        self._entities = {row.pop("number"): Entity(**row) for row in table.to_pylist()}
        size = int(table.schema.metadata[b"kb_size"])
        self.kb = SimpleNamespace(info=SimpleNamespace(entities=size))

    def entities(self, numbers: Sequence[int]) -> list[Entity]:
        return [self._entities[number] for number in numbers]

    def candidates(self, surfaces: Sequence[Sequence[str]]) -> Candidates:
        rows = [self._rows[tuple(each)] for each in surfaces]
        starts = np.cumsum([0, *map(len, surfaces)])
        owners = [at + n for at, row in zip(starts, rows, strict=False) for n in row["mention"]]
        postings = np.frombuffer(bytearray().join(row["postings"] for row in rows), POSTING)
        return Candidates(starts[-1], np.array(owners, int), postings)


def timed_links(
    model: Model, kb: Slice, effort: Effort, requests: list[Request]
) -> tuple[list[list[str | None]], float, float]:
    """Each text's links; then mentions a second, with no entity encoded yet and with all."""
    engine = Engine(model, kb, effort, concepts=False)
    engine.candidates = kb.candidates

    def link(batch: Sequence[Request]) -> list[list[str | None]]:
        decisions = engine.decide(batch, {})
        cascade, links = decisions.cascade, [[] for _ in batch]
        cards = cascade.batch.option_cards[np.arange(len(cascade.choice)), cascade.choice]
        for text, card in zip(cascade.batch.text, cards, strict=True):
            links[text].append(decisions.entities[card] and decisions.entities[card].id)
        return links

    rates, threads = [], 2 if model.network.word_vectors.is_cuda else 1
    for _ in range(2):
        started = time.perf_counter()
        links = in_overlapping_batches(link, requests, threads, GPU_BATCH_CHARACTERS)
        rates.append(sum(map(len, links)) / (time.perf_counter() - started))
    return links, *rates


def random_recipe(tokenizer_folder: Path) -> Model:
    """BERT-base's shape, with no download. The English backbone has the same vocabulary."""
    from transformers import BertConfig, BertModel

    with TemporaryDirectory() as folder:
        BertModel(BertConfig()).save_pretrained(folder)
        shutil.copy(tokenizer_folder / TOKENIZER, folder)
        return untrained_model(replace(PAPER, backbone=folder))


def run(folder: str, device_name: str = "cuda", name: str = "english") -> None:
    kb, device = Slice(folder), choose_device(device_name)
    model, on_cpu = load_model(name), load_model(name)
    recipe = random_recipe(model.backbone_folder)
    for each, place in ((model, device), (recipe, device), (on_cpu, torch.device("cpu"))):
        prepare_to_link(each.network, place, int8=False)
    timed_links(model, kb, EFFORTS["full"], kb.requests[:20])  # the device's own start-up
    *_, slow = timed_links(recipe, kb, EVERY_MENTION, kb.requests[:: RECIPE_STEP[device.type]])
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU, fp32")
    print(f"paper's recipe: {slow:,.1f} mentions a second")
    compared = np.arange(len(kb.requests)) % COMPARED_STEP == 0
    for effort_name, effort in EFFORTS.items():
        links, cold, warm = timed_links(model, kb, effort, kb.requests)
        expected, *_ = timed_links(on_cpu, kb, effort, list(compress(kb.requests, compared)))
        same = sum(a == b for a, b in zip(compress(links, compared), expected, strict=True))
        print(
            f"{effort_name}: {cold:,.0f} cold, {warm:,.0f} warm ({warm / slow:.0f}× the recipe); "
            f"{same} of {len(expected)} texts as on the CPU"
        )


if __name__ == "__main__":
    if not (command := {"cut": cut, "run": run}.get(*sys.argv[1:2] or [""])):
        sys.exit(__doc__)
    command(*sys.argv[2:])
