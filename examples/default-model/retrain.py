"""Retrains the default English model: `retrain.py DATA KB MODEL [more options of m3link train]`.

DATA holds the sets that docs/model-card.md lists. The two label files here hold only ids, offsets
and entities; this joins them to the corpus's texts.
"""

import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from m3link.model.training.trainer import is_trained
from m3link.pipelines.cli import main

HERE = Path(__file__).parent
OPTION_OF_SET = {
    "headlines": "--train-complete",
    "queries": "--train-complete",
    "namesakes": "--train-balanced",
    "headlines-zh": "--train-complete",
    "namesakes-zh": "--train-complete",
}
TRAIN = ["wikipedia", "news", "claims"]
DEV = ["news", "wikipedia", "headlines", "web-queries", "questions", "queries"]
FIRST_STAGE = ["--local-epochs=2.2", "--global-epochs=1.4", "--batch-size=512"]
SECOND_STAGE = ["--local-epochs=0", "--global-epochs=2", "--batch-size=64", "--learning-rate=6e-5"]
SECOND_STAGE += ["--head-learning-rate=3e-4"]
# The second stage is mostly namesakes, with enough of each other set to keep what it taught.
REPLAYED_TEXTS = {"wikipedia": 2500, "news": 500, "headlines": 1500, "queries": 2000}
# The third trains only the prior, the shortlist and the tagger, over the frozen encoder.
THIRD_STAGE = ["--shortlist-epochs=1", "--global-epochs=0", "--batch-size=128"]
THIRD_STAGE += ["--learning-rate=0", "--head-learning-rate=5e-4"]
THIRD_TEXTS = {"wikipedia": 40_000, "news": 15_000, "headlines": 8000, "queries": 10_000}
THIRD_TEXTS |= {"namesakes": 8000}
# The last adds the skimmer, and gives the reader only the mentions that the shortlist finds hard.
LAST_STAGE = ["--skim-layers=2", "--local-epochs=0.8", "--global-epochs=0.3", "--batch-size=96"]
LAST_STAGE += ["--learning-rate=7e-5", "--head-learning-rate=5e-4", "--warmup=0.03", "--seed=3"]
LAST_STAGE += ["--read-below=0.88", "--read-anyway=0.04"]


def model_labelled(data: Path, name: str) -> pd.DataFrame:
    labels = pd.read_csv(HERE / f"{name}-labels.csv", dtype=str, na_filter=False)
    mentions: dict[str, list[dict]] = {text_id: [] for text_id in labels["id"]}
    for label in (
        labels[labels["start"] != ""].astype({"start": int, "end": int}).to_dict("records")
    ):
        mentions[label.pop("id")].append(label)
    texts = pd.read_parquet(data / "corpus" / f"{name}.parquet")
    texts = texts[texts["id"].isin(mentions)]
    return texts.assign(mentions=texts["id"].map(mentions.get))


def namesakes() -> pd.DataFrame:
    """Each text has its one mention in [brackets]."""
    rows = []
    for marked, entity_id, kind in pd.read_csv(HERE / "namesakes.csv").itertuples(index=False):
        span = {"start": marked.index("["), "end": marked.index("]") - 1}
        text = marked.replace("[", "").replace("]", "")
        rows.append({"text": text, "mentions": [span | {"entity_id": entity_id, "kind": kind}]})
    return pd.DataFrame(rows)


def english_sets(data: Path) -> dict[str, pd.DataFrame]:
    sets = {name: pd.read_parquet(data / "en" / "train" / f"{name}.parquet") for name in TRAIN}
    return sets | {name: model_labelled(data, name) for name in ("headlines", "queries")}


def train(
    sets: dict[str, pd.DataFrame], sizes: dict[str, int], output: Path, options: list[str]
) -> None:
    """On so many texts of each set, repeated if it has fewer. A finished model is left alone."""
    if is_trained(output):
        return
    with TemporaryDirectory() as scratch:
        for name, size in sizes.items():
            repeated = pd.concat([sets[name]] * math.ceil(size / len(sets[name])))
            repeated.sample(size, random_state=size).to_parquet(
                file := f"{scratch}/{name}.parquet", index=False
            )
            options = [*options, f"{OPTION_OF_SET.get(name, '--train')}={file}"]
        if failure := main(["train", f"--output={output}", *options]):
            sys.exit(failure)


def retrain(data: Path, kb: str, output: str, options: list[str]) -> None:
    sets = english_sets(data)
    whole = {name: len(texts) for name, texts in sets.items()}
    sets["namesakes"] = namesakes()
    options = [f"--kb={kb}", *(f"--dev={data}/en/dev/{name}.parquet" for name in DEV), *options]
    first, second, third = (Path(f"{output}-stage-{number}") for number in (1, 2, 3))
    train(sets, whole, first, FIRST_STAGE + options)
    sizes = REPLAYED_TEXTS | {"namesakes": len(sets["namesakes"])}
    train(sets, sizes, second, [f"--from={first}", *SECOND_STAGE, *options])
    train(sets, THIRD_TEXTS, third, [f"--from={second}", *THIRD_STAGE, *options])
    sizes = {name: len(texts) for name, texts in sets.items()}
    train(sets, sizes, Path(output), [f"--from={third}", *LAST_STAGE, *options])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    retrain(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4:])
