"""Linking with coreference: `coreference_speed.py DATA KB [HEADLINES]`. Loading is not timed."""

import re
import sys
import time
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from m3link.model import Linker
from m3link.model.coref.corpus import read_documents

DOCUMENT_WORDS = (1000, 2000, 4000, 8000)


def seconds(kb: str, texts: list[str], coref: bool) -> float:
    """With empty caches."""
    linker = Linker(kb, coref=coref, device="cpu")
    linker.link(["Nokia cuts jobs as its sales fall"])
    started = time.perf_counter()
    linker.link(texts)
    return time.perf_counter() - started


def main(data: str, kb: str, headlines: str = "5000") -> None:
    corpus = pd.read_parquet(Path(data, "corpus", "headlines.parquet"))
    titles = list(corpus["text"].sample(int(headlines), random_state=0))
    rows = [["Headlines a second", *(len(titles) / seconds(kb, titles, c) for c in (False, True))]]
    documents = read_documents(Path(data, "coref", "ontogum-dev.conllu.gz"))
    words = re.findall(r"\S+\s*", "\n\n".join(document.text for document in documents))
    for size in DOCUMENT_WORDS:
        text = ["".join(words[:size])]
        rows.append([f"Seconds for {size:,} words", *(seconds(kb, text, c) for c in (False, True))])
    print(tabulate(rows, ["", "Linking", "With coreference"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
