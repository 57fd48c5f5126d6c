"""What was found in some units. Each unit leaves one, as not every runner has Beam's metrics."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

from .chunks import Chunk

COUNTS = ("rows_in", "rows_out", "rejected", "mentions", "links", "nil")
SCORE_STEPS = 100
RANKED = 20_000  # the entries that a ranking keeps, each time that it has grown to twice as many
_EXAMPLE_MARGIN = 120  # characters on each side of a name

Ranking = dict[str, list[Any]]  # key: [count, what to show of it...]


def counts_of(chunk: Chunk) -> dict[str, int]:
    mentions = sum(map(len, chunk.entities))
    nil = sum(each.entity_id is None for found in chunk.entities for each in found)
    rows, rejected = len(chunk.rows), len(chunk.rejected)
    counts = rows, rows - rejected, rejected, mentions, mentions - nil, nil
    return dict(zip(COUNTS, counts, strict=True))


@dataclass
class Tally:
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    seconds: dict[str, float] = field(default_factory=dict)
    link_scores: list[int] = field(default_factory=lambda: [0] * SCORE_STEPS)
    nil_scores: list[int] = field(default_factory=lambda: [0] * SCORE_STEPS)
    entities: Ranking = field(default_factory=dict)  # with the title
    nil_names: Ranking = field(default_factory=dict)  # with a spelling and an example
    reasons: Ranking = field(default_factory=dict)  # with an example

    @classmethod
    def of(cls, chunk: Chunk) -> "Tally":
        tally = cls(counts_of(chunk), dict(chunk.seconds))
        for (text, _), found in zip(chunk.requests, chunk.entities, strict=True):
            for each in found:
                scores = tally.nil_scores if each.entity_id is None else tally.link_scores
                scores[min(int(each.score * SCORE_STEPS), SCORE_STEPS - 1)] += 1
                if each.entity_id is not None:
                    _count(tally.entities, each.entity_id, [1, each.title])
                elif each.kind in ("name", "given") and (name := " ".join(each.surface.split())):
                    name = name[: 2 * _EXAMPLE_MARGIN]
                    start = max(0, each.start - _EXAMPLE_MARGIN)
                    example = text[start : each.start + len(name) + _EXAMPLE_MARGIN]
                    _count(tally.nil_names, name.casefold(), [1, name, example])
        for _, (reason, _) in sorted(chunk.rejected.items()):
            _count(tally.reasons, re.sub(r"\d[\d,]*", "#", reason), [1, reason])
        return tally

    def add(self, other: "Tally") -> None:
        self.counts = {name: self.counts[name] + other.counts[name] for name in COUNTS}
        self.seconds = dict(Counter(self.seconds) + Counter(other.seconds))
        for own, more in (
            (self.link_scores, other.link_scores),
            (self.nil_scores, other.nil_scores),
        ):
            own[:] = map(sum, zip(own, more, strict=True))
        for name in ("entities", "nil_names", "reasons"):
            ranking = getattr(self, name)
            for key, entry in getattr(other, name).items():
                _count(ranking, key, list(entry))
            if len(ranking) > 2 * RANKED:
                setattr(self, name, dict(commonest(ranking, RANKED)))

    def encode(self) -> bytes:
        return json.dumps({each.name: getattr(self, each.name) for each in fields(self)}).encode()

    @classmethod
    def decode(cls, data: bytes) -> "Tally":
        return cls(**json.loads(data))


def commonest(ranking: Ranking, most: int) -> list[tuple[str, list[Any]]]:
    return sorted(ranking.items(), key=lambda item: (-item[1][0], item[0]))[:most]


def _count(ranking: Ranking, key: str, entry: list[Any]) -> None:
    if (known := ranking.setdefault(key, entry)) is not entry:
        known[0] += entry[0]
