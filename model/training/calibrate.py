"""Fits each exit of the cascade on dev sets: its blend of logits, its NIL bias and its score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from ...kb_index.dictionary import Dictionary
from ...kb_index.progress import progress_bar
from ...kb_index.records import MAX_CANDIDATES
from ..batch import NIL
from ..calibration import blend, clues, log_odds
from ..config import SKIMMED, STAGES, ModelConfig, StageCalibration
from ..effort import ALWAYS, EFFORTS, Effort
from ..engine import Engine
from ..labelled import Labelled
from ..precision import noting_peaks
from ..requests import Request, in_batches, scan_requests
from ..storage import Model
from ..turns import rear_fusion

MIN_MENTIONS = 30  # with fewer, a stage keeps its earlier calibration
PEAK_TEXTS = 400
_NIL_BIASES = np.linspace(-3, 2, 51)
_ALL_BUT_THE_CLEAREST = replace(EFFORTS["balanced"], read_below=0.93, turn_below=ALWAYS)


class _Observed(NamedTuple):
    """A row for each dev mention, and a column for each of its options."""

    logits: np.ndarray  # with a last axis for STAGES; NaN where a stage did not see the option
    right: np.ndarray  # no option is, when the gold entity is no candidate
    clues: np.ndarray
    weight: np.ndarray

    def where(self, rows: np.ndarray) -> "_Observed":
        return _Observed(*(table[rows] for table in self))

    def probabilities(self, stage: str, calibration: StageCalibration) -> np.ndarray:
        own = self.logits[..., STAGES.index(stage)]
        return blend(own, self.logits[..., 0], ~np.isnan(own), calibration)

    def is_right(self, probabilities: np.ndarray) -> np.ndarray:
        return self.right[np.arange(len(self.right)), probabilities.argmax(1)]


def calibrate(
    model: Model,
    dictionary: Dictionary,
    sets: Sequence[Sequence[Labelled]],
    earlier: ModelConfig,
    progress: bool,
) -> ModelConfig:
    observed = _observe(model, _ALL_BUT_THE_CLEAREST, dictionary, sets, progress)
    fitted = dict(earlier.calibration)
    exits = [(stage, stage, observed) for stage in STAGES]
    if model.config.skim_layers:
        skimmed = _observe(model, EFFORTS["fast"], dictionary, sets, progress)
        exits.append((SKIMMED, "shortlist", skimmed))
    for name, stage, seen in exits:
        seen = seen.where(np.isfinite(seen.logits[..., STAGES.index(stage)]).sum(1) > 1)
        if len(seen.right) >= MIN_MENTIONS:
            blended = _fit_blend(seen, stage)
            final = seen.probabilities(stage, blended)
            if stage == "global":
                local = seen.probabilities("local", fitted["local"])
                final = rear_fusion(local, final, model.config.local_share)
            fitted[name] = _fit_scores(seen, final, blended)
    unmatched_is_nil = observed.right[np.isnan(observed.logits[:, NIL + 1, 0]), NIL]
    score = (unmatched_is_nil.sum() + 2 * earlier.no_candidate_score) / (len(unmatched_is_nil) + 2)
    return replace(model.config, calibration=fitted, no_candidate_score=round(float(score), 4))


def note_peaks(model: Model, dictionary: Dictionary, sets: Sequence[Sequence[Labelled]]) -> None:
    """Runs every stage on an even sample of each set, with its spans and without them."""
    examples = [e for each in sets for e in each[:: 1 + len(each) * len(sets) // PEAK_TEXTS]]
    given, raw = _with_spans(examples), [Request(e.text, None) for e in examples]
    with noting_peaks(model.network.eval()):
        for effort, requests in ((_ALL_BUT_THE_CLEAREST, given), (EFFORTS["fast"], raw)):
            engine = Engine(model, dictionary, effort, concepts=False)
            for batch in in_batches(requests):
                engine.decide(batch, scan_requests(dictionary, batch))


def _with_spans(examples: Sequence[Labelled]) -> list[Request]:
    return [Request(e.text, tuple(m[:2] for m in e.mentions)) for e in examples]


def _observe(
    model: Model,
    effort: Effort,
    dictionary: Dictionary,
    sets: Sequence[Sequence[Labelled]],
    progress: bool,
) -> _Observed:
    engine = Engine(model, dictionary, effort, concepts=False)
    parts = []
    for examples in sets:
        gold_of = {(e.text, m.start, m.end): m.entity_id for e in examples for m in e.mentions}
        batches = list(in_batches(_with_spans(examples)))
        for batch in progress_bar(batches, "Calibrating", progress):
            if (decisions := engine.decide(batch, {})) is None:
                continue
            cascade, cards = decisions.cascade, decisions.cascade.batch.option_cards
            texts = [batch[text].text for text in cascade.batch.text]
            gold = [gold_of[t, *m[:2]] for t, m in zip(texts, decisions.mentions, strict=True)]
            ids = np.array([entity and entity.id for entity in decisions.entities], object)
            right = np.zeros((len(cards), 1 + MAX_CANDIDATES), bool)
            right[:, : cards.shape[1]] = (np.array(gold, object) == ids[cards].T).T & (cards >= 0)
            logits = cascade.by_stage(
                lambda reading: reading.logits.numpy(force=True), right.shape[1]
            )
            # Each set counts alike: they stand for kinds of text, whatever their size.
            weight = np.full(len(cards), 1 / len(gold_of))
            parts.append(_Observed(logits, right, clues(cascade.batch), weight))
    return _Observed(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_blend(seen: _Observed, stage: str) -> StageCalibration:
    """The weights by likelihood; then the NIL bias by accuracy."""
    offered = ~np.isnan(seen.logits[..., STAGES.index(stage)])
    target = np.arange(len(offered)), (seen.right & offered).argmax(1)

    def surprise(weights: np.ndarray) -> float:
        chances = seen.probabilities(stage, StageCalibration(*weights))[target]
        return -float(np.average(np.log(chances + 1e-9), weights=seen.weight))

    def accuracy(bias: float) -> float:
        probabilities = seen.probabilities(stage, StageCalibration(own, shortlist, bias))
        return float(np.average(seen.is_right(probabilities), weights=seen.weight))

    own, shortlist, _ = minimize(surprise, [0.5, 0.5, 0], bounds=[(0, 2), (0, 2), (-3, 2)]).x
    # Smoothed, so that a few mentions don't set it.
    smooth = np.convolve([accuracy(bias) for bias in _NIL_BIASES], np.hanning(11), "valid")
    bias = _NIL_BIASES[5 + smooth.argmax()]
    own, shortlist, bias = np.round([own, shortlist, bias], 4).tolist()
    return StageCalibration(own, shortlist, bias)


def _fit_scores(seen: _Observed, final: np.ndarray, stage: StageCalibration) -> StageCalibration:
    right, odds, nil = seen.is_right(final), log_odds(final.max(1)), final.argmax(1) == NIL
    for answer, rows in (("link", ~nil), ("nil", nil)):
        if rows.sum() >= MIN_MENTIONS and 0 < right[rows].mean() < 1:
            weights = np.sqrt(seen.weight[rows])  # five numbers need more than a small set has
            inputs = np.column_stack([odds, seen.clues])[rows]
            line = LogisticRegression().fit(inputs, right[rows], weights / weights.mean())
            slope, *rest, intercept = np.append(line.coef_, line.intercept_).round(4).tolist()
            fitted = {"slope": slope, "clues": rest, "intercept": intercept}
            stage = replace(stage, **{f"{answer}_{name}": value for name, value in fitted.items()})
    return stage
