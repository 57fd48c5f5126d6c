"""Checks, without importing them, what coreference needs."""

from importlib.util import find_spec
from pathlib import Path

from ...kb_index.errors import UserError
from ...kb_index.records import KBInfo
from .weights import weights_id

SPACY_MODEL = "en_core_web_sm"


def check_ready(kb: KBInfo, model: str | Path | None) -> str:
    """For a job's launch. Gives the id of the weights."""
    if kb.language != "en":
        raise UserError("coreference is for English only, and this KB isn't; leave out --coref")
    check_installed()
    return weights_id(model)


def check_installed(*others: str) -> None:
    download = f"`python -m spacy download {SPACY_MODEL}`"
    for package in ("spacy", *others):
        if not find_spec(package):
            raise UserError(
                f"coreference needs {package}; install m3link's `coref` extra, then {download}"
            )
    if not find_spec(SPACY_MODEL):
        raise UserError(f"coreference needs spaCy's English model; run {download}")
