"""Finding mentions: every short span is scored, from the text's encoding and the dictionary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..kb_index.dictionary import KEY_SUMMARY, MAX_MENTION_WORDS, SpanScan
from ..kb_index.records import WHOLE_NAME
from .features import SPAN_FEATURES, span_features
from .ragged import beside, range_means, ranges, row_starts
from .tokens import Passages

NAME, CONCEPT = 0, 1
_WIDTH = 128
_CACHE_SIZED_BLOCK = 2048  # spans
_DOTTED = re.compile(r"(?:^|\W)[^\W\d_]\.[^\W\d_]$")
_TRAILING_MARKS = re.compile(r"(\w+)([!?.']+)(?: \(.*\))?$")


class Mention(NamedTuple):
    start: int
    end: int
    kind: str
    probability: float


@dataclass(frozen=True)
class Spans:
    """The runs of up to MAX_MENTION_WORDS words, in a batch of texts, that may be names."""

    word_tokens: tuple[np.ndarray, np.ndarray]
    first: np.ndarray  # words, counted through the batch
    last: np.ndarray
    text: np.ndarray
    offsets: np.ndarray  # (start, end) in the span's own text
    in_dictionary: np.ndarray
    features: np.ndarray

    @staticmethod
    def of(passages: Passages, scans: dict[int, SpanScan], kb_size: np.ndarray) -> "Spans":
        """`scans` and `kb_size` go by the text's place in `passages`."""
        counts = [len(scan.words) for scan in scans.values()]
        words = np.concatenate([scan.words for scan in scans.values()])
        packed = b"".join(scan.summaries.tobytes() for scan in scans.values())
        summaries = np.frombuffer(packed, KEY_SUMMARY).reshape(-1, MAX_MENTION_WORDS)
        text = np.repeat(list(scans), counts)
        words_left = np.cumsum(counts).repeat(counts) - np.arange(len(words))
        first, extra = np.nonzero(np.arange(MAX_MENTION_WORDS) < words_left[:, None])
        # Only the KB can show that a name starts or ends with a word such as "of".
        loose = np.concatenate([scan.is_function_word for scan in scans.values()])
        possible = (summaries["match"][first, extra] != 0) | ~(loose[first] | loose[first + extra])
        first, extra = first[possible], extra[possible]
        last = first + extra
        placed_words = words + passages.text_starts[text, None]
        return Spans(
            passages.token_ranges(text, words),
            first,
            last,
            text[first],
            np.column_stack([words[first, 0], words[last, 1]]),
            summaries["match"][first, extra] & WHOLE_NAME.value != 0,
            span_features(summaries, first, last, placed_words, passages, kb_size[text[first]]),
        )


class MentionTagger(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.words = nn.Linear(width, 3 * _WIDTH)
        self.features = nn.Linear(SPAN_FEATURES, _WIDTH)
        self.scores = nn.Sequential(nn.GELU(), nn.Linear(_WIDTH, 64), nn.GELU(), nn.Linear(64, 2))

    def forward(self, hidden: Tensor, spans: Spans) -> Tensor:
        """Each span's logits of being a NAME and a CONCEPT."""
        words = self.words(range_means(hidden, *spans.word_tokens))
        parts = words.view(-1, _WIDTH)  # for each word: as a span's first, its last, and inside it
        count = len(spans.first)
        blocks = 1 if self.training or hidden.is_cuda else 1 + count // _CACHE_SIZED_BLOCK
        logits = []
        for block in np.array_split(np.arange(count), blocks):
            summed = _span_sums(parts, spans.first[block], spans.last[block])
            logits.append(self.scores(summed + self.features(beside(parts, spans.features[block]))))
        return torch.cat(logits)


def _span_sums(parts: Tensor, first: np.ndarray, last: np.ndarray) -> Tensor:
    """The opening of the first word, the closing of the last, and the mean inside of them all."""
    lengths = last - first + 1
    starts = row_starts(lengths + 2)
    members = 3 * ranges(first - 2, lengths + 2) + 2
    members[starts], members[starts + 1] = 3 * first, 3 * last + 1
    weights = (1 / lengths).astype(np.float32).repeat(lengths + 2)
    weights[starts] = weights[starts + 1] = 1
    members, starts, weights = (beside(parts, each) for each in (members, starts, weights))
    return functional.embedding_bag(members, parts, starts, mode="sum", per_sample_weights=weights)


def choose_mentions(
    texts: Sequence[str], spans: Spans, logits: Tensor, thresholds: dict[str, float]
) -> list[list[Mention]]:
    """The likeliest spans that don't overlap, in text order. Names go before concepts."""
    probabilities = torch.sigmoid(logits).cpu().numpy()
    probabilities[~spans.in_dictionary, CONCEPT] = 0
    taken = np.zeros(len(spans.word_tokens[0]), bool)
    chosen: list[list[Mention]] = [[] for _ in texts]
    for kind, threshold in thresholds.items():
        scores = probabilities[:, NAME if kind == "name" else CONCEPT]
        likely = np.flatnonzero(scores >= threshold)
        for span in likely[np.argsort(-scores[likely], kind="stable")].tolist():
            words = taken[spans.first[span] : spans.last[span] + 1]
            if not words.any():
                words[:] = True
                text, (start, end) = int(spans.text[span]), spans.offsets[span].tolist()
                end = _closed(texts[text], start, end)
                chosen[text].append(Mention(start, end, kind, float(scores[span])))
    return [sorted(mentions) for mentions in chosen]


def end_with_title_marks(text: str, mention: Mention, title: str) -> int:
    """Takes in punctuation that belongs to the linked entity's name, as in "Yahoo!"."""
    if mention.kind == "name" and (ending := _TRAILING_MARKS.search(title[-100:])):
        word, marks = ending.groups()
        surface = text[mention.start : mention.end]
        if surface.lower().endswith(word.lower()) and text.startswith(marks, mention.end):
            return mention.end + len(marks)
    return mention.end


def _closed(text: str, start: int, end: int) -> int:
    """Takes in the last dot of "U.S." and the last bracket of "401(k)"."""
    surface = text[start:end]
    if text.startswith(".", end) and _DOTTED.search(surface):
        return end + 1
    return end + (text.startswith(")", end) and surface.count("(") > surface.count(")"))
