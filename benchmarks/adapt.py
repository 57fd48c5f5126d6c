"""What `train --from english` gains on a set's own labels: `adapt.py DATA KB FOLDER`.

A fifth of each train set calibrates, so that the dev set is seen only to score. `news` is scored
too, to show what the model forgets.
"""

import sys
from pathlib import Path

import pandas as pd
from paper import accuracy, counted, difference, train
from tabulate import tabulate

from m3link.model import Linker
from m3link.model.labelled import read_labelled

OTHER_SET, OTHER_TEXTS = "news", 400


def adapt(data: Path, kb: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shipped, rows = Linker(kb, "english"), []
    for name in ("questions", "queries"):
        texts = pd.read_parquet(data / "en/train" / f"{name}.parquet").sample(
            frac=1, random_state=0
        )
        texts[len(texts) // 5 :].to_parquet(folder / "train.parquet")
        texts[: len(texts) // 5].to_parquet(folder / "dev.parquet")
        sets = [f"--{split}={folder}/{split}.parquet" for split in ("train", "dev")]
        train(folder / name, ["--from=english", f"--kb={kb}", *sets, "--quiet"])
        adapted = Linker(kb, folder / name)
        for scored, size in ((name, None), (OTHER_SET, OTHER_TEXTS)):
            examples = read_labelled(data / "en/dev" / f"{scored}.parquet")[:size]
            before, after = (counted(linker, examples) for linker in (shipped, adapted))
            rows.append(
                [name, scored, accuracy(before), accuracy(after), difference(after, before)]
            )
    print(tabulate(rows, ["Trained on", "Dev set", "Shipped", "Adapted", "Gain"], "github"))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    adapt(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
