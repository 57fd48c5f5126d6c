"""Starts each measurement in a process of its own, one at a time."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow.parquet as pq

from m3link.model.effort import DEFAULT_EFFORT

from .figures import Figure, record
from .processes import measure
from .workloads import (
    CORPORA,
    RECIPE,
    RECIPE_TEXTS,
    SCALING_ROWS,
    SPACIES,
    SPACY,
    SPACY_PRIORS,
    Task,
    distinct_texts,
)

M3LINK = "m3link.pipelines"


@dataclass(frozen=True)
class Runs:
    data: Path
    kb: Path
    work: Path
    chinese_kb: Path
    parts: list[str]
    systems: list[str]
    scale: float
    annotate_options: list[str]

    def prepare(self) -> None:
        """Builds what is missing, and reads it all, so that no system waits for the disk."""
        spacy, fifth = self.work / "spacy", self.work / "kb-fifth"
        needed = [self.kb]
        if {*SPACIES} & {*self.systems} and {*self.parts} - {"chinese", "scaling"}:
            needed.append(spacy)
            _build(spacy / "weights", "comparison.spacy_training", self.data, spacy)
        if "scaling" in self.parts:
            needed.append(fifth)
            _build(fifth / "kb.json", "comparison.small_kb", self.data / "en" / "kb", fifth)
        if "chinese" in self.parts:
            needed.append(kb := self.chinese_kb)
            source = self.data / "zh" / "kb" / "entities.parquet"
            _build(kb / "kb.json", M3LINK, "kb", "build", "--entities", source, "--output", kb)
        for file in (each for folder in needed for each in folder.rglob("*") if each.is_file()):
            with file.open("rb") as source, Path("/dev/null").open("wb") as nowhere:
                shutil.copyfileobj(source, nowhere)

    def in_memory(self) -> None:
        for system in self.systems:
            if tasks := self._tasks(system):
                arguments = [self.data, self.work, system, json.dumps(tasks)]
                figure = measure("comparison.in_memory", *arguments, one_thread=system in SPACIES)
                record(self.work, "process", "in memory", system, figure)

    def commands(self) -> None:
        for name in (part for part in self.parts if part in CORPORA):
            texts, rows = distinct_texts(self.data, name), CORPORA[name].command_rows
            for system in (each for each in self.systems if each in rows):
                figure = self._annotate(system, self._kb(name), texts[: self._scaled(rows[system])])
                record(self.work, "command", name, system, figure)
        if "headlines" in self.parts:
            one = distinct_texts(self.data, "headlines")[:1]
            for system in (each for each in self.systems if each in (DEFAULT_EFFORT, SPACY)):
                figure = self._annotate(system, self.kb, one)
                record(self.work, "process", "start-up", system, figure)

    def scaling(self) -> None:
        if "scaling" not in self.parts:
            return
        texts, few = distinct_texts(self.data, "headlines", "queries"), self._scaled(SCALING_ROWS)
        for name, kb, sizes in (
            ("whole", self.kb, [few, 10 * few]),
            ("a fifth", self.work / "kb-fifth", [few]),
        ):
            start_up = min(self._annotate(DEFAULT_EFFORT, kb, texts[:1])["seconds"] for _ in "12")
            for size in sizes:
                figure = self._annotate(DEFAULT_EFFORT, kb, texts[:size]) | {"start_up": start_up}
                record(self.work, "scaling", name, "N" if size == few else "10 N", figure)

    def _tasks(self, system: str) -> list[Task]:
        labelled = "labelled" in self.parts and system != SPACY_PRIORS
        tasks, sets = [], list(RECIPE_TEXTS) if labelled else []
        whole = None if self.scale >= 1 else self._scaled(2_000)
        for name in (part for part in self.parts if part in CORPORA):
            corpus, kb = CORPORA[name], str(self._kb(name))
            if system in corpus.memory_rows:
                tasks.append(Task("raw", name, kb, self._scaled(corpus.memory_rows[system])))
                table = "spans" if name == "chinese" else "f1"  # it doesn't mark every name
                tasks.append(Task(table, corpus.labelled, kb, whole))
            elif system == RECIPE and corpus.labelled in RECIPE_TEXTS.keys() - sets:
                sets.append(corpus.labelled)  # it finds no mentions, so this stands for the corpus
        for name in sets:
            size = self._scaled(RECIPE_TEXTS[name]) if system == RECIPE else whole
            tasks.append(Task("spans", name, str(self.kb), size))
        return tasks

    def _annotate(self, system: str, kb: Path, texts: pd.DataFrame) -> Figure:
        with TemporaryDirectory(dir=self.work) as scratch:
            source, output = Path(scratch, "texts.parquet"), Path(scratch, "linked")
            texts.to_parquet(source, index=False)
            if system in SPACIES:
                mode = "context" if system == SPACY else "priors"
                arguments = [self.work / "spacy", source, output, mode]
                figure = measure("comparison.spacy_linker", *arguments, one_thread=True)
            else:
                options = ["--effort", system, "--device=cpu", "--quiet", *self.annotate_options]
                arguments = [source, "--kb", kb, "--output", output, *options]
                figure = measure(M3LINK, "annotate", *arguments)
            if (written := len(pq.read_table(output, columns=["id"]))) != len(texts):
                sys.exit(f"{system} wrote {written:,} of {len(texts):,} rows")
        return {"texts": len(texts), **figure}

    def _kb(self, corpus: str) -> Path:
        return self.chinese_kb if corpus == "chinese" else self.kb

    def _scaled(self, size: int) -> int:
        return max(2, round(size * self.scale))


def _build(last_file: Path, module: str, *arguments: object) -> None:
    if not last_file.exists():
        print(f"Building {last_file.parent}, once", file=sys.stderr)
        measure(module, *arguments)
