"""A model folder's settings, and where to find the folder. Needs no torch."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..kb_index.errors import UserError
from .variants import DEFAULT_VARIANT, VARIANTS, Variant

if TYPE_CHECKING:
    from ..kb_index.records import KBInfo

FORMAT_VERSION = 2
CONFIG_FILE = "m3link.json"
WEIGHTS_FILE = "weights.safetensors"
BACKBONE_FOLDER = "backbone"  # in an exported model, which needs no hub
SENSES_FILE = "senses.json"  # optional: from `m3link senses train`
PRETRAINED = Path(__file__).parent / "pretrained"
DEFAULT_MODEL = "auto"
DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_BACKBONE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PINNED_REVISIONS = {
    DEFAULT_BACKBONE: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_BACKBONE: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
LAYOUTS = ("packed", "paper")
STAGES = ("shortlist", "local", "global")
SKIMMED = "skimmed"  # the shortlist over the small encoder, which has its own calibration


@dataclass(frozen=True)
class StageCalibration:
    """Fitted on dev sets. The defaults leave a stage's logits as they are."""

    own_weight: float = 1.0
    shortlist_weight: float = 0.0
    nil_bias: float = 0.0
    # Platt scaling, from the log-odds of the answer to those of its being right.
    link_slope: float = 1.0
    link_intercept: float = 0.0
    nil_slope: float = 1.0
    nil_intercept: float = 0.0
    # And a weight for each of `calibration.clues`.
    link_clues: Sequence[float] = (0.0, 0.0, 0.0)
    nil_clues: Sequence[float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class ModelConfig:
    backbone: str = DEFAULT_BACKBONE
    backbone_revision: str | None = None
    layers: int | None = None  # how many of the backbone's are kept; by default all
    skim_layers: int = 0  # of the small encoder for `fast`; at 0 there is none
    adapter_rank: int = 0  # at 0 the whole backbone is trained
    reads_chinese: bool = False  # it was trained on some
    variant: str = DEFAULT_VARIANT
    layout: str = "packed"  # or "paper": a sequence for each option, and a [MASK] query
    options: int = 5  # K
    local_share: float = 0.5  # β of rear fusion
    title_tokens: int = 12
    description_tokens: int = 18
    context_tokens: int = 24  # on each side of the mention
    name_threshold: float = 0.45
    concept_threshold: float = 0.5
    no_candidate_score: float = 0.5  # how often NIL is right when nothing matches
    calibration: dict[str, StageCalibration] = field(
        default_factory=lambda: dict.fromkeys([*STAGES, SKIMMED], StageCalibration())
    )

    @property
    def parts(self) -> Variant:
        return VARIANTS[self.variant]

    def skimming(self) -> "ModelConfig":
        """As it holds when the small encoder reads the texts."""
        stage = self.calibration[SKIMMED if self.skim_layers else "shortlist"]
        return replace(self, calibration=self.calibration | {"shortlist": stage})

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=2) + "\n"


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in PRETRAINED.glob(f"*/{CONFIG_FILE}"))


def model_for(model: str | Path, kb: "KBInfo") -> str | Path:
    """The model as named; by default, the shipped one for the KB's language."""
    if model != DEFAULT_MODEL:
        return model
    return "english" if kb.language == "en" else "multilingual"


def model_folder(model: str | Path) -> Path:
    """The folder of a shipped model's name, or of a path."""
    shipped = shipped_models()
    folder = PRETRAINED / model if model in shipped else Path(model)
    if not all((folder / name).is_file() for name in (CONFIG_FILE, WEIGHTS_FILE)):
        raise UserError(
            f"no model at {model}; give a folder from `m3link train`, or {' or '.join(shipped)}"
        )
    return folder


def model_id(model: str | Path) -> str:
    """The model's name and a digest of its files, to stamp results with."""
    folder = model_folder(model)
    digest = hashlib.sha256(read_config(folder).to_json().encode())
    for path in filter(Path.is_file, (folder / WEIGHTS_FILE, folder / SENSES_FILE)):
        digest.update(path.read_bytes())
    return f"{folder.resolve().name}@{digest.hexdigest()[:12]}"


def read_config(folder: Path) -> ModelConfig:
    try:
        fields: dict[str, Any] = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
        version = fields.pop("format_version")
        if version == FORMAT_VERSION:
            stages = fields.pop("calibration")
            calibration = {stage: StageCalibration(**stages[stage]) for stage in [*STAGES, SKIMMED]}
            config = ModelConfig(**fields, calibration=calibration)
            _ = config.parts  # an unknown variant is damage too
            return config
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder / CONFIG_FILE} is damaged") from error
    fix = "train it again" if version == 1 else "upgrade m3link to read it"
    raise UserError(f"the model at {folder} has format {version}; {fix}")
