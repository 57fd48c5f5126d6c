"""Mentions as multiple-choice questions (eq. 1 and 9), in the paper's layout or a packed one."""

import numpy as np

from .batch import MAX_MENTION_TOKENS, NIL, MentionBatch
from .sequences import SequenceBuilder, Sequences
from .tokens import MARKED, NO_TOKEN, Role

Run = tuple[int, int, int]  # start in the pool, length, and mark
MAX_QUERY_GROWTH = 60  # tokens that linked entities may add
GLOSS_TOKENS = 12


class Questions:
    """Writes a batch's questions. After `link`, a mention reads as its entity's title."""

    def __init__(self, batch: MentionBatch) -> None:
        passages, title_size = batch.passages, batch.config.title_tokens
        self._packed = batch.config.layout == "packed"
        self._apart = batch.config.parts.binary
        self._title_size, self._card_size = title_size, batch.cards.shape[1]
        self._cls, self._sep, self._mask, self._cards = range(
            len(passages.ids), len(passages.ids) + 4
        )
        card_roles = np.where(np.arange(self._card_size) < title_size, Role.TITLE, Role.DESCRIPTION)
        self._pool = (
            np.concatenate([passages.ids, batch.special_ids, batch.cards.ravel()]),
            np.concatenate(
                [passages.roles, 0 * batch.special_ids, np.tile(card_roles, len(batch.cards))]
            ),
        )
        present = batch.cards != NO_TOKEN
        self._title_lengths = present[:, :title_size].sum(1).tolist()
        self._description_lengths = present[:, title_size:].sum(1).tolist()
        self._bounds = np.column_stack([*batch.tokens, *batch.context]).tolist()
        self._linked: dict[int, tuple[int, int]] = {}  # first token: end token and card

    def link(self, mentions: np.ndarray, cards: np.ndarray) -> None:
        for mention, card in zip(mentions.tolist(), cards.tolist(), strict=True):
            first, last, _, _ = self._bounds[mention]
            if first < last:
                self._linked[first] = last, card

    def write(self, mentions: np.ndarray, option_cards: np.ndarray) -> Sequences:
        """Each token's `output` is its option's place in the flattened `option_cards`."""
        builder = SequenceBuilder(*self._pool)
        lay_out = self._one_sequence if self._packed else self._sequence_for_each_option
        for row, (mention, cards) in enumerate(
            zip(mentions.tolist(), option_cards.tolist(), strict=True)
        ):
            options = {row * len(cards) + i: card for i, card in enumerate(cards) if card >= 0}
            query = self._query(mention)
            for together in (
                [dict([each]) for each in options.items()] if self._apart else [options]
            ):
                lay_out(builder, query, together)
        return builder.build()

    def _one_sequence(
        self, builder: SequenceBuilder, query: list[Run], options: dict[int, int]
    ) -> None:
        """Options share the query, and are masked from each other."""
        builder.begin()
        for run in [(self._cls, 1, 0), *query, (self._sep, 1, 0)]:
            builder.add(*run)
        query_end = builder.position
        for group, (output, card) in enumerate(options.items(), 1):
            builder.position = query_end  # so that the options' order means nothing
            builder.add(*self._title(card), group, output)
            if card != NIL:
                builder.add(*self._description(card), group, output)

    def _sequence_for_each_option(
        self, builder: SequenceBuilder, query: list[Run], options: dict[int, int]
    ) -> None:
        separator = (self._sep, 1, 0)
        for output, card in options.items():
            builder.begin()
            builder.add(self._cls, 1, output=output)
            description, title = self._description(card), self._title(card)
            for run in [description, separator, *query, separator, title, separator]:
                builder.add(*run)

    def _query(self, mention: int) -> list[Run]:
        first, last, start, end = self._bounds[mention]
        asked = (first, min(last - first, MAX_MENTION_TOKENS), MARKED)
        if not self._packed or first == last:
            asked = (self._mask, 1, MARKED)
        return [*self._updated(start, first), asked, *self._updated(last, end)]

    def _updated(self, start: int, end: int) -> list[Run]:
        """A stretch of the text, with entities in place of the mentions linked so far."""
        runs: list[Run] = []
        room = MAX_QUERY_GROWTH // 2
        for token in filter(self._linked.__contains__, range(start, end)):
            last, card = self._linked[token]
            growth = self._title_lengths[card] - (last - token)
            if start <= token and last <= end and growth <= room:
                # A title mostly repeats its mention: what is new is in the description.
                gloss, length, _ = self._description(card)
                length = min(length, GLOSS_TOKENS, room - growth) if self._packed else 0
                runs += [
                    (start, token - start, 0),
                    self._title(card, MARKED),
                    (gloss, length, MARKED),
                ]
                start, room = last, room - growth - length
        return [*runs, (start, end - start, 0)]

    def _title(self, card: int, mark: int = 0) -> Run:
        return self._cards + card * self._card_size, self._title_lengths[card], mark

    def _description(self, card: int) -> Run:
        start = self._cards + card * self._card_size + self._title_size
        return start, self._description_lengths[card], 0
