"""spaCy's NER and EntityLinker, set up for speed: `spacy_linker FOLDER INPUT OUTPUT [priors]`."""

# ruff: noqa: E402

import gc
import os
import re
import sys
from collections.abc import Iterable, Sequence
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

# spaCy would import torch, which it does not use here, only because m3link installed it.
sys.modules.setdefault("torch", None)  # pyright: ignore[reportArgumentType]

import spacy
from spacy.kb import Candidate, InMemoryLookupKB
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

VECTOR_LENGTH = 32
BATCH_TEXTS = 256
UNUSED = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
NUMBERS = {"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}
_IGNORED = re.compile(r"^the |['’]s$|\W")

Spans = Sequence[tuple[int, int]]


class Link(NamedTuple):
    start: int
    end: int
    surface: str
    entity_id: str | None


def alias_key(name: str) -> str:
    return _IGNORED.sub("", name.lower())


def candidates(kb: InMemoryLookupKB, span: Span) -> Iterable[Candidate]:
    return kb.get_alias_candidates(alias_key(span.text))


def untrained_pipeline() -> Language:
    nlp = spacy.load("en_core_web_sm", exclude=UNUSED)
    nlp.add_pipe("sentencizer")
    config = {"entity_vector_length": VECTOR_LENGTH, "use_gold_ents": False}
    nlp.add_pipe("entity_linker", config=config).get_candidates = candidates
    return nlp


def trained_pipeline(folder: Path, context: bool) -> Language:
    """`spacy.load` would read the KB's strings three times."""
    nlp = untrained_pipeline()
    linker = nlp.get_pipe("entity_linker")
    linker.kb.from_disk(folder / "kb")
    linker.model.from_disk(folder / "weights")
    linker.incl_context = context
    return nlp


def marked(nlp: Language, text: str, spans: Spans) -> tuple[Doc, list[Span | None]]:
    """The text with these spans as its entities, each widened to whole tokens."""
    doc = nlp.get_pipe("sentencizer")(nlp.make_doc(text))
    widened = [doc.char_span(*span, "GIVEN", alignment_mode="expand") for span in spans]
    doc.ents = filter_spans(filter(None, widened))
    return doc, widened


class SpacyLinker:
    """Loads once, then forks a process for each core, which sends back only the links."""

    nlp: Language  # on the class, where the forked processes find it

    def __init__(self, folder: Path, context: bool) -> None:
        SpacyLinker.nlp = trained_pipeline(folder, context)
        gc.freeze()
        self._cores = len(os.sched_getaffinity(0))
        self._pool = get_context("fork").Pool(self._cores)

    def link(self, texts: Sequence[str], spans: Sequence[Spans] | None = None) -> list[list[Link]]:
        rows = texts if spans is None else list(zip(texts, spans, strict=True))
        size = min(BATCH_TEXTS, len(rows) // self._cores + 1)
        batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        done = self._pool.imap(self._find if spans is None else self._link_given, batches)
        return [links for batch in done for links in batch]

    def close(self) -> None:
        self._pool.terminate()

    @classmethod
    def _find(cls, texts: Sequence[str]) -> list[list[Link]]:
        docs = list(cls.nlp.pipe(texts, batch_size=BATCH_TEXTS, disable=["entity_linker"]))
        for doc in docs:  # `labels_discard` would still encode the sentence for each number
            doc.ents = [_trimmed(span) for span in doc.ents if span.label_ not in NUMBERS]
        linked = cls.nlp.get_pipe("entity_linker").pipe(docs)
        return [[_link(span) for span in doc.ents] for doc in linked]

    @classmethod
    def _link_given(cls, rows: Sequence[tuple[str, Spans]]) -> list[list[Link]]:
        docs, spans = zip(*(marked(cls.nlp, *row) for row in rows), strict=True)
        list(cls.nlp.get_pipe("entity_linker").pipe(docs))
        return [[_link(span) for span in each] for each in spans]


def _trimmed(span: Span) -> Span:
    """Its NER takes "the" and "'s" into a name, and the labelled sets don't."""
    start = span.start + (span[0].text == "the")
    end = span.end - (span[-1].text in ("'s", "’s", "'"))
    return Span(span.doc, start, end, span.label) if start < end else span


def _link(span: Span) -> Link:
    entity_id = span[0].ent_kb_id_
    return Link(
        span.start_char, span.end_char, span.text, None if entity_id == "NIL" else entity_id
    )


def annotate(folder: str, source: str, output: str, mode: str = "context") -> None:
    linker, table = SpacyLinker(Path(folder), mode != "priors"), pq.read_table(source)
    found = [[link._asdict() for link in each] for each in linker.link(table["text"].to_pylist())]
    Path(output).mkdir()
    pq.write_table(table.append_column("entities", pa.array(found)), Path(output, "all.parquet"))
    linker.close()


if __name__ == "__main__":
    annotate(*sys.argv[1:])
    os._exit(0)  # a normal exit would spend time freeing the KB
