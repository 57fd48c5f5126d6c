"""Builds spaCy's KB and trains its EntityLinker: `spacy_training DATA FOLDER`."""

import json
import random
import sys
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch
from tqdm import tqdm

from m3link.model.labelled import Gold, Labelled, read_labelled

from .spacy_linker import VECTOR_LENGTH, alias_key, marked, untrained_pipeline

# What the English model is trained on: sets of DATA, and model-made labels for its corpus.
TRAIN_SETS = ["wikipedia", "news", "claims"]
CORPUS_SETS = ["headlines", "queries"]
CORPUS_LABELS = Path(__file__).parents[2] / "examples" / "default-model"
VIEWS_A_LINK = 100_000  # the best power of ten on dev headlines
MOST_CANDIDATES = 10
LSA_TEXTS = 100_000


def entity_vectors(entities: pd.DataFrame) -> np.ndarray:
    """Latent semantic analysis of titles and descriptions."""
    texts = entities["title"] + " " + entities["description"].fillna("")
    sample = texts.sample(min(LSA_TEXTS, len(texts)), random_state=0)
    words = TfidfVectorizer(min_df=5, stop_words="english", dtype=np.float32)
    svd = TruncatedSVD(VECTOR_LENGTH, random_state=0).fit(words.fit_transform(sample))
    return svd.transform(words.transform(texts)) + 1e-6  # a zero vector has no cosine


def priors(entities: pd.DataFrame, aliases: pd.DataFrame) -> pd.DataFrame:
    """For each key of an alias or a title, its likeliest entities by link counts and views."""
    titles = entities.rename(columns={"title": "alias", "id": "entity_id"})[["alias", "entity_id"]]
    unqualified = titles.assign(alias=titles["alias"].str.replace(r" \(.*\)$|, .*", "", regex=True))
    names = pd.concat([aliases, pd.concat([titles, unqualified]).drop_duplicates()])
    names["key"] = names["alias"].map(alias_key)
    pairs = (
        names[names["key"] != ""].groupby(["key", "entity_id"])["link_count"].sum().reset_index()
    )

    links = aliases.groupby("entity_id")["link_count"].sum().reindex(entities["id"], fill_value=0)
    views = entities.set_index("id")["page_views"]
    views = views.fillna(views.median() * np.sqrt(1 + links))  # unknown is not unpopular
    pairs["weight"] = pairs["link_count"] + (1 + pairs["entity_id"].map(views)) / VIEWS_A_LINK
    pairs = pairs.sort_values(["key", "weight"]).groupby("key").tail(MOST_CANDIDATES)
    return pairs.assign(prior=pairs["weight"] / pairs.groupby("key")["weight"].transform("sum"))


def write_kb(tables: Path, folder: Path) -> None:
    entities, aliases = (pd.read_parquet(tables / f"{n}.parquet") for n in ("entities", "aliases"))
    ids, kb = entities["id"].tolist(), untrained_pipeline().get_pipe("entity_linker").kb
    kb.set_entities(ids, [0] * len(ids), entity_vectors(entities))
    rows = priors(entities, aliases)[["key", "entity_id", "prior"]].to_numpy()
    for key, group in groupby(rows, itemgetter(0)):
        kb.add_alias(key, *list(zip(*group, strict=True))[1:])
    kb.to_disk(folder)
    # Aliases are found by their hashes, so loading their strings would only slow start-up.
    (folder / "strings.json").write_text(json.dumps(ids))


def labelled_texts(data: Path) -> Iterator[Labelled]:
    for name in TRAIN_SETS:
        yield from read_labelled(data / "en" / "train" / f"{name}.parquet")
    for name in CORPUS_SETS:
        texts = pd.read_parquet(data / "corpus" / f"{name}.parquet").set_index("id")["text"]
        labels = pd.read_csv(CORPUS_LABELS / f"{name}-labels.csv").dropna()
        for text_id, group in groupby(labels.itertuples(), lambda label: label.id):
            mentions = [Gold(int(each.start), int(each.end), each.entity_id) for each in group]
            yield Labelled(texts[text_id], mentions)


def with_rivals(kb: InMemoryLookupKB, labelled: Labelled) -> Labelled:
    """Keeps the mentions whose entity is one of several candidates: only there can context help."""

    def has_rivals(gold: Gold) -> bool:
        found = kb.get_alias_candidates(alias_key(labelled.text[gold.start : gold.end]))
        return len(found) > 1 and any(each.entity_ == gold.entity_id for each in found)

    return labelled._replace(mentions=list(filter(has_rivals, labelled.mentions)))


def example(nlp: Language, labelled: Labelled) -> Example:
    doc, spans = marked(nlp, labelled.text, [gold[:2] for gold in labelled.mentions])
    ids = {span.start: gold.entity_id for span, gold in zip(spans, labelled.mentions, strict=True)}
    reference = doc.copy()
    reference.ents = [
        Span(reference, e.start, e.end, e.label, kb_id=ids[e.start]) for e in doc.ents
    ]
    return Example(doc, reference)


def train(data: Path, folder: Path) -> None:
    """One pass over the texts, with spaCy's default model and optimiser."""
    fix_random_seed(0)
    nlp = untrained_pipeline()
    linker, optimizer = nlp.get_pipe("entity_linker"), nlp.create_optimizer()
    linker.kb.from_disk(folder / "kb")
    texts = [with_rivals(linker.kb, each) for each in labelled_texts(data)]
    texts = [each for each in texts if each.mentions]
    random.shuffle(texts)
    linker.initialize(lambda: (example(nlp, each) for each in texts))
    for batch in minibatch(tqdm(texts, "Training spaCy", mininterval=10), 64):
        linker.update([example(nlp, each) for each in batch], drop=0.1, sgd=optimizer)
    linker.model.to_disk(folder / "weights")


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    write_kb(data / "en" / "kb", folder / "kb")
    train(data, folder)
