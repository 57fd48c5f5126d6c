"""A model with its backbone in one folder, which needs no hub."""

import shutil
from pathlib import Path

from .backbone import FILES
from .config import BACKBONE_FOLDER, model_folder
from .storage import load_model


def export_model(model: str | Path, target: Path, backbone_folder: Path | None = None) -> None:
    """The model's own files are copied as they are, so that its digest stays the same."""
    folder = model_folder(model)
    # Loading checks that the two belong together.
    source = load_model(folder, backbone_folder).backbone_folder
    (target / BACKBONE_FOLDER).mkdir(parents=True, exist_ok=True)
    for name in FILES:
        shutil.copyfile(source / name, target / BACKBONE_FOLDER / name)
    for pattern in ("*.json", "*.safetensors"):
        for file in folder.glob(pattern):
            shutil.copyfile(file, target / file.name)
