"""A folder of coreference weights: one JSON file, with a number for each named feature."""

import hashlib
import json
from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path

from ...kb_index.errors import UserError
from ..config import PRETRAINED

FORMAT_VERSION = 1
SHIPPED = PRETRAINED / "coreference"
WEIGHTS_FILE = "coreference.json"


@dataclass(frozen=True)
class CorefModel:
    found_mentions: dict[str, float]
    gold_mentions: dict[str, float]  # only to evaluate: all of these corefer with something
    confidence: dict[str, float]

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n"

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS_FILE).write_text(self.to_json(), "utf-8")


def load_weights(folder: str | Path | None = None) -> CorefModel:
    """By default, the shipped ones."""
    path = Path(folder or SHIPPED) / WEIGHTS_FILE
    if not path.is_file():
        raise UserError(
            f"no coreference weights at {folder}; give a folder from `m3link train` on CoNLL-U sets"
        )
    try:
        fields = json.loads(path.read_text("utf-8-sig"))
        version = fields.pop("format_version")
        if version == FORMAT_VERSION:
            if not all(part and all(map(isfinite, part.values())) for part in fields.values()):
                raise ValueError("a weight is missing or infinite")
            return CorefModel(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is damaged; train it again") from error
    raise UserError(f"the weights at {folder} have format {version}; upgrade m3link to read them")


def weights_id(folder: str | Path | None = None) -> str:
    """The folder's name and a digest of its weights, to stamp results with."""
    digest = hashlib.sha256(load_weights(folder).to_json().encode()).hexdigest()
    return f"{Path(folder or SHIPPED).resolve().name}@{digest[:12]}"
