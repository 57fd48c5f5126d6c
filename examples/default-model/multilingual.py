"""Retrains the multilingual model: `multilingual.py DATA KB MODEL [more options of m3link train]`.

KB is the English one. Training takes one KB, so a copy of it gets the Chinese entities too.
"""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd
from retrain import DEV, HERE, english_sets, model_labelled, namesakes, train

from m3link.kb_index import edits
from m3link.kb_index.normalise import is_chinese
from m3link.model.config import MULTILINGUAL_BACKBONE

SHAPE = [f"--backbone={MULTILINGUAL_BACKBONE}", "--layers=6", "--adapter-rank=32"]
SHAPE += ["--description-tokens=28"]
SHORTLIST = ["--shortlist-epochs=1", "--local-epochs=0", "--global-epochs=0", "--batch-size=48"]
READER = ["--local-epochs=0.75", "--global-epochs=0.25", "--batch-size=16"]
STAGES = [
    [*SHAPE, *SHORTLIST, "--learning-rate=1e-3", "--head-learning-rate=2e-3"],
    [*SHORTLIST, "--learning-rate=8e-4", "--head-learning-rate=1.2e-3", "--seed=1"],
    [*READER, "--learning-rate=4e-4", "--head-learning-rate=2e-4"],
]
# The texts of each set in each stage. Reading a text costs six times what shortlisting it does.
TEXTS = {
    "wikipedia": (6000, 12_000, 500),
    "news": (15_000, 15_500, 900),
    "headlines": (5000, 16_000, 500),
    "queries": (5000, 20_000, 600),
    "namesakes": (2000, 4000, 300),
    "zh": (2800, 1400, 900),
    "headlines-zh": (9600, 3200, 500),
    "namesakes-zh": (6000, 3000, 900),
}
OTHER_ENTITIES = 20_000  # of the Chinese KB, beside those that the sets mention
_MARKED = re.compile(r"[\[{](.+?)[\]}]")
_QUALIFIER = r"\s*[(（].*"


def written_namesakes() -> tuple[pd.DataFrame, list[dict], list[dict]]:
    """Texts, entities and aliases. A text has its mention in [brackets], other names in {these}."""
    texts, entities, aliases = [], [], []
    rows = pd.read_csv(HERE / "namesakes-zh.csv", na_filter=False).itertuples(index=False)
    for title, kind, description, names, marked_texts in rows:
        own = {"entity_id": f"written:{title}"}
        entities.append({"id": own["entity_id"], "title": title, "description": description})
        aliases += [own | {"alias": name} for name in names.split(";") if name]
        for marked in marked_texts.split("|"):
            mentions = [
                {"start": name.start() - 2 * before, "end": name.end() - 2 * before - 2}
                | (
                    own | {"kind": kind}
                    if name[0][0] == "["
                    else {"entity_id": "?", "kind": "name"}
                )
                for before, name in enumerate(_MARKED.finditer(marked))
            ]
            texts.append({"text": _MARKED.sub(r"\1", marked), "mentions": mentions})
    return pd.DataFrame(texts), entities, aliases


def surfaces(texts: pd.DataFrame) -> set[str]:
    return {row.text[m["start"] : m["end"]] for row in texts.itertuples() for m in row.mentions}


def with_ids(texts: pd.DataFrame) -> pd.DataFrame:
    """Ids get a prefix, as a few are also those of English entities."""

    def prefixed(mentions: list[dict]) -> list[dict]:
        return [m | {"entity_id": m["entity_id"] and f"zh:{m['entity_id']}"} for m in mentions]

    return texts.assign(mentions=texts["mentions"].map(prefixed))


def chinese_entities(data: Path, mentioned: set[str], in_titles: set[str]) -> list[dict]:
    entities = pd.read_parquet(data / "zh/kb/entities.parquet").drop(columns="page_views")
    names = entities["title"].str.replace(_QUALIFIER, "", regex=True)
    # Short names are often plain words in a text, which the tagger must learn to pass over.
    others = names[names.map(is_chinese)].str.len().nsmallest(OTHER_ENTITIES).index
    kept = entities[names.isin(mentioned) | names.index.isin(others)]
    # A real KB knows most names in the news; this one knows few.
    known = sorted(filter(is_chinese, in_titles))[::2]
    return kept.assign(id="zh:" + kept["id"]).to_dict("records") + [
        {"id": f"name:{name}", "title": name, "description": None} for name in known
    ]


def retrain(data: Path, english_kb: Path, output: str, options: list[str]) -> None:
    work = Path(f"{output}-work")
    work.mkdir(parents=True, exist_ok=True)
    zh, zh_dev = (pd.read_parquet(data / "zh" / f"{split}.parquet") for split in ("train", "dev"))
    written, entities, aliases = written_namesakes()
    sets = english_sets(data) | {"namesakes": namesakes(), "zh": with_ids(zh)}
    sets |= {"headlines-zh": model_labelled(data, "headlines-zh"), "namesakes-zh": written}
    if not (kb := work / "kb").exists():
        mentioned = surfaces(zh) | surfaces(zh_dev)
        in_titles = surfaces(sets["headlines-zh"]) - surfaces(written) - mentioned
        entities += chinese_entities(data, mentioned, in_titles)
        edits.add(shutil.copytree(english_kb, work / "part", dirs_exist_ok=True), entities, aliases)
        (work / "part").rename(kb)
    with_ids(zh_dev).to_parquet(work / "zh-dev.parquet")
    dev = [f"--dev={work}/zh-dev.parquet", *(f"--dev={data}/en/dev/{name}.parquet" for name in DEV)]
    models = [work / "first-stage", work / "second-stage", Path(output)]
    for stage, (own, model) in enumerate(zip(STAGES, models, strict=True)):
        start = [f"--from={models[stage - 1]}"] if stage else []
        calibration = dev if model == models[-1] else dev[:1]  # only the last one's matters
        sizes = {name: texts[stage] for name, texts in TEXTS.items()}
        train(sets, sizes, model, [f"--kb={kb}", *start, *own, *calibration, *options])


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    retrain(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
