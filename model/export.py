"""A model with its backbone in one folder, which needs no hub."""

import shutil
from pathlib import Path

from .config import BACKBONE_FOLDER, model_folder
from .storage import _load_backbone, load_model, own_backbone


def export_model(model: str | Path, target: Path, backbone_folder: Path | None = None) -> None:
    """The model's own files are copied as they are, so that its digest stays the same."""
    folder = model_folder(model)
    config = load_model(folder, backbone_folder).config  # which checks that the two belong together
    source = backbone_folder or own_backbone(folder) or config.backbone
    for part in _load_backbone(str(source), config.backbone_revision, config.layers):
        part.save_pretrained(target / BACKBONE_FOLDER)
    for pattern in ("*.json", "*.safetensors"):
        for file in folder.glob(pattern):
            shutil.copyfile(file, target / file.name)
