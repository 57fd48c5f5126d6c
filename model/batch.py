"""A batch of mentions with their candidates, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .config import ModelConfig
from .ragged import ranges
from .tokens import NO_TOKEN, Passages

NIL = 0  # the first column of every table of options, and the first card
MAX_MENTION_TOKENS = 32
OVERLAP_FEATURES = 8
NEIGHBOURS = 4  # mentions on each side
_COMMON_LOG_RANK = 7


@dataclass(frozen=True)
class MentionBatch:
    """Mentions are in text order; each has a row of options: NIL, then its candidates."""

    config: ModelConfig
    special_ids: np.ndarray
    passages: Passages
    text: np.ndarray  # of each mention
    spans: np.ndarray
    cards: np.ndarray  # NIL's, then one for each distinct entity
    # Of each candidate:
    mention: np.ndarray
    column: np.ndarray
    card: np.ndarray
    features: np.ndarray

    @cached_property
    def tokens(self) -> tuple[np.ndarray, np.ndarray]:
        return self.passages.token_ranges(self.text, self.spans)

    @cached_property
    def context(self) -> tuple[np.ndarray, np.ndarray]:
        """The tokens around each mention that make its query."""
        (first, last), bounds = self.tokens, self.passages.token_bounds
        start = np.maximum(bounds[self.text], first - self.config.context_tokens)
        return start, np.minimum(bounds[self.text + 1], last + self.config.context_tokens)

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """The run of mentions around each one, within its text."""
        own = np.arange(len(self.text))
        first, last = (np.searchsorted(self.text, self.text, side) for side in ("left", "right"))
        return np.maximum(first, own - NEIGHBOURS), np.minimum(last, own + NEIGHBOURS + 1)

    @cached_property
    def option_cards(self) -> np.ndarray:
        """The card of each option; -1 past a mention's last."""
        columns = 1 + max(self.column.max(initial=0), self.config.options)
        table = np.full((len(self.text), columns), -1)
        table[:, NIL] = NIL
        table[self.mention, self.column] = self.card
        return table

    @cached_property
    def overlap(self) -> np.ndarray:
        """How much of each candidate's title and description stands in and around the mention."""
        (first, last), (start, end) = self.tokens, self.context
        cards, title_size = self.cards[self.card], self.config.title_tokens
        inside = self._among(cards, first, np.minimum(last, first + MAX_MENTION_TOKENS))
        around = (self._among(cards, start, first) | self._among(cards, last, end)) & ~inside
        title_length = (cards[:, :title_size] != NO_TOKEN).sum(1).clip(min=1)
        own, near = inside[:, :title_size].sum(1), around[:, :title_size].sum(1)
        # Vocabularies list their tokens from common to rare.
        rarity = (np.log1p(cards.clip(0)) - _COMMON_LOG_RANK).clip(0) * ~inside
        shared = (rarity * around).sum(1)
        length = (last - first)[self.mention].clip(min=1)
        columns = [
            own / title_length,
            near / (title_length - own).clip(min=1),
            np.log1p(near),
            np.log1p(around[:, title_size:].sum(1)),
            np.sqrt(shared) / 2,
            4 * shared / (rarity.sum(1) + 10),
            np.minimum(own / length, 1),
            (own == length) & (own == title_length),
        ]
        return np.column_stack(columns).astype(np.float32)

    def _among(self, cards: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Which tokens of each candidate's card occur in a range of its mention's text."""
        lengths = end - start
        owner = np.arange(len(start)).repeat(lengths)
        present = np.append(np.sort(owner << 32 | self.passages.ids[ranges(start, lengths)]), -2)
        wanted = self.mention[:, None] << 32 | cards
        return present[np.searchsorted(present[:-1], wanted)] == wanted
