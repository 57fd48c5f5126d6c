"""What each system is given. The sizes keep a whole run near ten minutes on two cores."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from m3link.model.effort import EFFORTS

RECIPE, SPACY = "recipe", "spaCy"
SPACY_PRIORS = "spaCy-priors"  # its EntityLinker without the trained context model
SPACIES = (SPACY, SPACY_PRIORS)
SYSTEMS = [*EFFORTS, *SPACIES, RECIPE]


class Corpus(NamedTuple):
    file: str
    labelled: str  # the dev set of the same kind of text
    command_rows: dict[str, int]
    memory_rows: dict[str, int]


CORPORA = {
    "headlines": Corpus(
        "headlines",
        "headlines",
        {"fast": 32_000, "balanced": 32_000, "full": 2_000, SPACY: 32_000, SPACY_PRIORS: 32_000},
        {"fast": 4_000, "balanced": 4_000, "full": 400, SPACY: 4_000, SPACY_PRIORS: 4_000},
    ),
    "queries": Corpus(
        "queries",
        "web-queries",
        {"fast": 10_000, "balanced": 10_000, "full": 1_000, SPACY: 10_000},
        {"fast": 4_000, "balanced": 4_000, "full": 400, SPACY: 4_000},
    ),
    "chinese": Corpus(
        "headlines-zh",
        "chinese",
        {"fast": 2_000, "balanced": 2_000, "full": 300},
        {"fast": 600, "balanced": 600, "full": 150},
    ),
}
# The recipe is too slow for a whole dev set, so it links this many texts of each.
RECIPE_TEXTS = {
    "news": 10,
    "wikipedia": 16,
    "questions": 15,
    "queries": 20,
    "headlines": 40,
    "web-queries": 50,
}
SCALING_ROWS = 4_000


class Task(NamedTuple):
    """One measurement on texts in memory."""

    table: str  # "raw" for a corpus, "spans" or "f1" for a dev set
    name: str
    kb: str
    size: int | None  # texts; None for all


def distinct_texts(data: Path, *names: str) -> pd.DataFrame:
    """Shuffled, so that the first rows are a fair sample."""
    tables = (pd.read_parquet(data / "corpus" / f"{CORPORA[name].file}.parquet") for name in names)
    return pd.concat(tables).drop_duplicates("text").sample(frac=1, random_state=0)


def dev_file(data: Path, name: str) -> Path:
    return data / ("zh/dev.parquet" if name == "chinese" else f"en/dev/{name}.parquet")
