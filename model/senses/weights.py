"""The word-independent classifiers that the linker uses, as plain JSON."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from ...kb_index.errors import UserError
from ..config import PRETRAINED, SENSES_FILE
from .uses import Features, Owner, Use, context_features, link_features

FORMAT_VERSION = 1
SHIPPED = PRETRAINED / "senses" / SENSES_FILE
BIAS = "bias"


def probability(weights: Features, features: Features) -> float:
    logit = sum(weights.get(name, 0.0) * value for name, value in features.items())
    return 0.5 + 0.5 * math.tanh((logit + weights.get(BIAS, 0.0)) / 2)


class Chances(NamedTuple):
    """That a use of a word is specific."""

    by_context: float
    overall: float  # with what the KB's links say of the word


class SenseWeights(NamedTuple):
    specific: Features  # level 2, from the context alone
    specific_with_links: Features  # level 2, for a word whose links the KB has counted
    reference: Features  # level 3

    def chance_of_specific(self, use: Use, owner: Owner | None) -> Chances:
        features = context_features(use, owner)
        alone = probability(self.specific, features)
        if not use.counted:
            return Chances(alone, alone)
        return Chances(alone, probability(self.specific_with_links, features | link_features(use)))

    def save(self, path: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, **self._asdict()}
        path.write_text(json.dumps(fields, indent=1, sort_keys=True) + "\n", "utf-8")

    @classmethod
    def load(cls, model: Path | None = None) -> "SenseWeights":
        """A model folder's own, or else the shipped ones."""
        path = model / SENSES_FILE if model and (model / SENSES_FILE).is_file() else SHIPPED
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields["format_version"]) == FORMAT_VERSION:
                return cls(*(_numbers(fields[name]) for name in cls._fields))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{path} is not a file from `m3link senses train`") from error
        raise UserError(f"{path} has format {version}; upgrade m3link to read it")


def _numbers(weights: dict[str, float]) -> Features:
    if not all(map(math.isfinite, weights.values())):
        raise ValueError("a weight is not finite")
    return weights
