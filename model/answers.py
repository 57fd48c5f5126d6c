"""A batch's decisions as annotations, and as explanations."""

from collections.abc import Sequence
from math import inf

import numpy as np

from .annotations import Annotation, Explanation, OptionScores
from .batch import NIL
from .calibration import chance_of_being_right, clues
from .config import STAGES
from .engine import Decisions
from .mentions import end_with_title_marks
from .requests import Request
from .senses.resolver import SenseResolver


def annotations(
    requests: Sequence[Request], decisions: Decisions | None, senses: SenseResolver
) -> list[list[Annotation]]:
    if decisions is None:
        return [[] for _ in requests]
    answers: list[list[Annotation]] = [[] for _ in requests]
    texts = decisions.cascade.batch.text.tolist()
    for text, answer in zip(texts, _annotate(requests, decisions), strict=True):
        answers[text].append(answer)
    return list(map(_reported, requests, senses.resolve(requests, answers)))


def explanations(
    requests: Sequence[Request], decisions: Decisions | None, senses: SenseResolver
) -> list[list[Explanation]]:
    if decisions is None:
        return [[] for _ in requests]
    cascade, options = decisions.cascade, _option_scores(decisions)
    places = zip(cascade.batch.text.tolist(), _annotate(requests, decisions), strict=True)
    rows = {(text, *answer[:2]): row for row, (text, answer) in enumerate(places)}
    explained = []
    for text, answers in enumerate(annotations(requests, decisions, senses)):
        row_of = {answer: rows.get((text, *answer[:2])) for answer in answers}
        # A general word that was found only after the cascade comes last.
        order = sorted(row_of, key=lambda a: inf if row_of[a] is None else cascade.turn[row_of[a]])
        explanation = {
            answer: Explanation(answer, turn, _led_by(answer, [] if row is None else options[row]))
            for turn, answer in enumerate(order, 1)
            for row in [row_of[answer]]
        }
        explained.append([explanation[answer] for answer in answers])
    return explained


def _reported(request: Request, answers: list[Annotation]) -> list[Annotation]:
    """Given spans as given, found ones in text order."""
    if request.spans:
        by_span = {answer[:2]: answer for answer in answers}
        return [by_span[span] for span in request.spans]
    return [a for a in answers if a.entity_id or a.sense_id or a.kind != "concept"]


def _led_by(answer: Annotation, options: list[OptionScores]) -> list[OptionScores]:
    """The answer comes first, also where the senses step overruled the cascade or widened it."""
    chosen = next((option for option in options if option.entity_id == answer.entity_id), None)
    if options and chosen is options[0]:
        return options
    first = chosen or OptionScores(answer.entity_id, answer.title, 0.0, 0.0, None, None, None)
    return [first._replace(final=answer.score), *(each for each in options if each is not chosen)]


def _annotate(requests: Sequence[Request], decisions: Decisions) -> list[Annotation]:
    cascade, batch = decisions.cascade, decisions.cascade.batch
    mention_clues = clues(batch)
    by_stage = [
        chance_of_being_right(cascade.final, mention_clues, batch.config.calibration[stage])
        for stage in STAGES
    ]
    scores = np.choose(cascade.exit, by_stage)
    scores[batch.option_cards[:, NIL + 1] < 0] = batch.config.no_candidate_score
    cards = batch.option_cards[np.arange(len(scores)), cascade.choice]
    answers = []
    for mention, place, card, score in zip(
        decisions.mentions, batch.text.tolist(), cards.tolist(), scores.tolist(), strict=True
    ):
        text, entity = requests[place].text, decisions.entities[card]
        end = end_with_title_marks(text, mention, entity.title) if entity else mention.end
        link = (entity.id, entity.title, entity.qid) if entity else (None, None, None)
        score = round(score * mention.probability, 4)
        answers.append(
            Annotation(mention.start, end, text[mention.start : end], *link, score, mention.kind)
        )
    return answers


def _option_scores(decisions: Decisions) -> list[list[OptionScores]]:
    cascade = decisions.cascade
    cards = cascade.batch.option_cards
    stages = cascade.by_stage(lambda reading: reading.probabilities, cards.shape[1])
    unseen = np.isnan(stages[np.arange(len(cards)), :, cascade.exit]) & (cascade.final == 0)
    final = np.where(unseen, np.nan, cascade.final)
    scores = np.dstack([cascade.prior.softmax(1).numpy(force=True), stages, final])
    options: list[list[OptionScores]] = [[] for _ in cards]
    for row, column in np.argwhere(cards >= 0).tolist():
        entity = decisions.entities[cards[row, column]]
        prior, shortlist, *later = scores[row, column].tolist()
        seen = [None if np.isnan(value) else value for value in later]
        kind = decisions.rival_kinds[cards[row, column]]
        name = (entity.id, entity.title) if entity else (None, kind and f"NIL (as: {kind})")
        options[row].append(OptionScores(*name, prior, shortlist, *seen))
    return [sorted(row, key=lambda o: (-(o.final or 0), -o.shortlist)) for row in options]
