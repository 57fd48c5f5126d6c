"""Disambiguation, for linking and for training: shortlist, local reader, then global turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .batch import NIL, MentionBatch
from .calibration import blend
from .config import STAGES
from .network import Network
from .questions import Questions
from .ragged import MASKED, beside
from .turns import clarity, rear_fusion, rounds


class Thresholds(NamedTuple):
    """Those of an `Effort`; training sets them for each mention."""

    read_below: float | np.ndarray
    option_floor: float | np.ndarray
    turn_below: float | np.ndarray


@dataclass(frozen=True)
class Reading:
    """One stage's answer for some mentions. `columns` point into their rows of options."""

    stage: str
    mentions: np.ndarray
    columns: np.ndarray  # -1 where nothing is offered
    logits: Tensor
    probabilities: np.ndarray


class Cascade:
    """Decides a batch, and keeps what each stage said."""

    def __init__(
        self, network: Network, batch: MentionBatch, hidden: Tensor, entities: Tensor, prior: Tensor
    ) -> None:
        self._network, self.batch, self._entities, self.prior = network, batch, entities, prior
        self.mention_vectors = network.mention_vectors(hidden, batch)
        self.linkable = network.verifier(self.mention_vectors)
        # Every stage adds its own evidence to this.
        self._base = prior.detach().clone()
        self._parts = parts = batch.config.parts
        if parts.nil_verifier:
            self._base[:, NIL] += network.verifier.nil_evidence(self.linkable)
        elif not parts.offers_nil:
            self._base[beside(prior, self._has_candidate), NIL] = MASKED
        self._shortlist = self._base
        if parts.shortlist:
            self._shortlist = network.shortlist(self.mention_vectors, entities, self._base, batch)

        self.readings: list[Reading] = []
        count, width = batch.option_cards.shape
        self.final = np.zeros((count, width), np.float32)  # the probability of each option
        self.exit = np.zeros(count, int)  # the last of STAGES that read each mention
        self.turn = np.zeros(count, int)  # orders the mentions of a text
        self._clarity = np.zeros(count)
        columns = np.where(batch.option_cards >= 0, np.arange(width), -1)
        self._record("shortlist", np.arange(count), columns, self._shortlist)

    @property
    def choice(self) -> np.ndarray:
        return self.final.argmax(1)

    @property
    def sureness(self) -> np.ndarray:
        """The best option's share of the best two: a long tail of others is no reason to read."""
        second, best = np.sort(self.final, 1)[:, -2:].T
        return best / (best + second)

    @property
    def _has_candidate(self) -> np.ndarray:
        return self.batch.option_cards[:, NIL + 1] >= 0

    def by_stage(self, values: Callable[[Reading], np.ndarray], width: int) -> np.ndarray:
        """A value for each mention, option and stage; NaN where the stage did not see it."""
        table = np.full((len(self.final), width, len(STAGES)), np.nan)
        for reading in self.readings:
            rows, places = np.nonzero(reading.columns >= 0)
            cells = reading.mentions[rows], reading.columns[rows, places]
            table[*cells, STAGES.index(reading.stage)] = values(reading)[rows, places]
        return table

    def read(self, thresholds: Thresholds) -> None:
        """Takes the doubtful mentions through M3."""
        doubtful = (
            self._has_candidate & (self.sureness < thresholds.read_below) & self._parts.reader
        )
        mentions = np.flatnonzero(doubtful)
        if len(mentions):
            self._columns = self._top_options(thresholds.option_floor)
            self._questions = Questions(self.batch)
            vectors = self._read_locally(mentions)
            doubtful &= self.sureness < thresholds.turn_below
            if self._parts.turns and doubtful.any():
                self._take_turns(doubtful, self._chosen_vectors(mentions, vectors))
                return
        self._number_turns(self._rounds(np.ones_like(doubtful)))

    def _rounds(self, among: np.ndarray) -> list[np.ndarray]:
        return rounds(np.flatnonzero(among), self.batch.text, self._clarity * self._parts.reranking)

    def _top_options(self, floor: float | np.ndarray) -> np.ndarray:
        candidates = np.where(self.batch.option_cards >= 0, self.final, -1)[:, NIL + 1 :]
        best = np.argsort(-candidates, 1, kind="stable")[:, : self.batch.config.options]
        probabilities = np.take_along_axis(candidates, best, 1)
        offered = probabilities >= np.minimum(
            np.reshape(floor, (-1, 1)), probabilities[:, :1].clip(0)
        )
        nil = np.full(len(best), NIL if self._parts.offers_nil else -1)
        return np.column_stack([nil, np.where(offered, best + 1, -1)])

    def _read_locally(self, mentions: np.ndarray) -> Tensor:
        vectors = self._encode(mentions)
        self._score("local", mentions, self._network.local_head(vectors))
        return vectors

    def _chosen_vectors(self, read: np.ndarray, option_vectors: Tensor) -> Tensor:
        """For each mention, its choice as the last stage to see it encoded it."""
        cards = self._chosen_cards(np.arange(len(self.final)))
        vectors = self._network.entity_to_history(
            16 * self._entities[beside(self._entities, cards)]
        )
        return vectors.index_copy(0, beside(vectors, read), self._of_choice(read, option_vectors))

    def _take_turns(self, doubtful: np.ndarray, chosen: Tensor) -> None:
        text, gate = self.batch.text, self._network.gate
        history = chosen.new_zeros(text.max() + 1, chosen.shape[1])
        started = np.zeros(len(history), bool)

        def remember(mentions: np.ndarray, vectors: Tensor) -> None:
            nonlocal history
            linked = np.flatnonzero(self._chosen_cards(mentions) != NIL)
            mentions, vectors = mentions[linked], vectors[beside(vectors, linked)]
            history = history.index_copy(0, beside(history, text[mentions]), vectors)
            started[text[mentions]] = True
            if self._parts.query_update:
                self._questions.link(mentions, self._chosen_cards(mentions))

        # Clear cases count as turns too, and go first.
        clear = self._rounds(~doubtful)
        waiting = np.isin(text, text[doubtful])
        for turn in clear:
            mentions = turn[waiting[turn]]
            vectors = chosen[beside(chosen, mentions)]
            gated = gate(vectors, history[beside(history, text[mentions])])
            flowing = started[text[mentions], None] & self._parts.history_flow
            remember(mentions, torch.where(beside(gated, flowing), gated, vectors))
        unclear = self._rounds(doubtful)
        for turn in unclear:
            opening, mentions = turn[~started[text[turn]]], turn[started[text[turn]]]
            remember(opening, chosen[beside(chosen, opening)])
            if len(mentions):
                options = self._encode(mentions)
                gated = gate(options, history[beside(history, text[mentions]), None])
                self._score("global", mentions, self._network.global_head(gated))
                kept = gated if self._parts.history_flow else options
                remember(mentions, self._of_choice(mentions, kept))
        self._number_turns(clear + unclear)

    def _encode(self, mentions: np.ndarray) -> Tensor:
        columns = self._columns[mentions]
        cards = np.where(columns >= 0, self.batch.option_cards[mentions[:, None], columns], -1)
        if self._parts.binary:  # NIL is no option, but what is left when every answer is no
            cards[:, NIL] = -1
        return self._network.option_vectors(self._questions.write(mentions, cards), cards.shape)

    def _score(self, stage: str, mentions: np.ndarray, evidence: Tensor) -> None:
        columns = self._columns[mentions]
        self._record(
            stage, mentions, columns, evidence[..., 0] + _pick(self._base, mentions, columns)
        )

    def _record(
        self, stage: str, mentions: np.ndarray, columns: np.ndarray, logits: Tensor
    ) -> None:
        config, offered = self.batch.config, columns >= 0
        logits = logits.masked_fill(beside(logits, ~offered), MASKED)
        own, shortlist = torch.stack([logits, _pick(self._shortlist, mentions, columns)]).numpy(
            force=True
        )
        probabilities = blend(own, shortlist, offered, config.calibration[stage])
        self.readings.append(Reading(stage, mentions, columns, logits, probabilities))
        if stage == "global":
            local = self.final[mentions[:, None], columns] * offered
            probabilities = rear_fusion(local, probabilities, config.local_share)
        self.final[mentions] = 0
        self.final[mentions[offered.nonzero()[0]], columns[offered]] = probabilities[offered]
        self.exit[mentions] = STAGES.index(stage)
        self._clarity[mentions] = clarity(probabilities, offered)

    def _chosen_cards(self, mentions: np.ndarray) -> np.ndarray:
        return self.batch.option_cards[mentions, self.final[mentions].argmax(1)]

    def _of_choice(self, mentions: np.ndarray, option_vectors: Tensor) -> Tensor:
        places = (self._columns[mentions] == self.final[mentions].argmax(1)[:, None]).argmax(1)
        return _pick(option_vectors, np.arange(len(mentions)), places[:, None])[:, 0]

    def _number_turns(self, turns: list[np.ndarray]) -> None:
        for number, mentions in enumerate(turns):
            self.turn[mentions] = number


def _pick(table: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    return table[beside(table, rows[:, None]), beside(table, columns.clip(0))]
