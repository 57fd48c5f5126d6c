"""One batch from texts to decisions: encode, find mentions, fetch candidates, run the cascade."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ..kb_index.cache import BatchCache
from ..kb_index.candidates import Candidates, find_candidates
from ..kb_index.dictionary import Dictionary
from ..kb_index.records import Entity
from ..kb_index.tables import batched
from .batch import MentionBatch
from .cascade import Cascade, Thresholds
from .effort import Effort
from .features import candidate_features
from .mentions import Mention, Spans, choose_mentions
from .ragged import beside
from .requests import Request, Scans
from .rivals import handicaps, imagine_rivals, reading_thresholds
from .sequences import windows
from .shortlist import option_table
from .spelling import prefer_exact_spelling
from .storage import Model
from .tokens import NIL_TEXT, EntityText, Passages

CACHED_ENTITY_VECTORS = 50_000
ENTITIES_AT_ONCE = 384  # so that they stay in the processor's cache


@dataclass(frozen=True)
class Decisions:
    """`mentions` are those of all the texts in turn; the cascade's rows follow them."""

    mentions: list[Mention]
    entities: list[Entity | None]  # of each card; None for NIL and for imagined rivals
    rival_kinds: list[str | None]  # of each card
    cascade: Cascade


class Engine:
    def __init__(
        self, model: Model, dictionary: Dictionary, effort: Effort, concepts: bool
    ) -> None:
        self._model, self._dictionary, self._effort = model, dictionary, effort
        self._config = model.config.skimming() if effort.skim else model.config
        self._thresholds = {"name": model.config.name_threshold}
        if concepts:
            self._thresholds["concept"] = model.config.concept_threshold
        # Keyed by what the entity says, and owned by one model: a KB is tied to no model.
        self._encoded: BatchCache[EntityText, tuple[bytes, bytes]] = BatchCache(
            CACHED_ENTITY_VECTORS
        )

    @torch.inference_mode()
    def decide(self, requests: Sequence[Request], scans: Scans) -> Decisions | None:
        """None if the texts hold no mention."""
        network, tokens = self._model.network, self._model.tokens
        passages = tokens.passages([request.text for request in requests])
        hidden = network.token_vectors(windows(passages, tokens.special_ids), self._effort.skim)
        mentions = self._mentions(requests, scans, passages, hidden)
        return self._disambiguate(requests, mentions, passages, hidden) if any(mentions) else None

    def candidates(self, surfaces: Sequence[Sequence[str]]) -> Candidates:
        return find_candidates(self._dictionary, surfaces)

    def _disambiguate(
        self,
        requests: Sequence[Request],
        by_text: list[list[Mention]],
        passages: Passages,
        hidden: Tensor,
    ) -> Decisions:
        model, effort, texts = self._model, self._effort, [request.text for request in requests]
        text, spans, surfaces = locate(texts, by_text)
        candidates = self.candidates(surfaces)
        features = candidate_features(candidates, passages, text, spans, self._kb_size(requests))
        nil_prior, prior = model.network.prior(features, candidates.mention, len(text))
        likely = _likely(candidates, nil_prior, prior, effort.prior_floor)
        candidates = candidates.where(likely)

        numbers, card = np.unique(candidates.postings["entity"], return_inverse=True)
        entities = self._dictionary.entities(numbers.tolist())
        described = np.array([bool(entity.description) for entity in entities], bool)[card]
        names, kb_size = list(chain(*surfaces)), self._dictionary.kb.info.entities
        rivals = imagine_rivals(candidates.mention, described, names, kb_size)
        real = [NIL_TEXT, *((entity.title, entity.description) for entity in entities)]
        cards, vectors = self._encode(real + rivals.texts)

        # Rivals follow the candidates, each with the features and the prior of its own.
        own = np.append(np.arange(len(card)), rivals.beside)
        batch = MentionBatch(
            self._config,
            model.tokens.special_ids,
            passages,
            text,
            spans,
            cards,
            candidates.mention[own],
            1 + np.append(candidates.place, 1 + rivals.place),
            np.append(1 + card, np.arange(len(real), len(cards))),
            features[likely][own],
        )
        prior = prior[beside(prior, np.flatnonzero(likely)[own])]
        handicap = handicaps(vectors[len(real) :], vectors[1 + card[rivals.beside]])
        prior[len(card) :] -= beside(prior, handicap)
        prior = option_table(nil_prior, prior, batch)
        cascade = Cascade(model.network, batch, hidden, beside(hidden, vectors), prior)
        challenged = candidates.mention[rivals.beside]
        read_below = reading_thresholds(effort.read_below, challenged, len(text))
        cascade.read(Thresholds(read_below, effort.option_floor, effort.turn_below))

        card_entities = [None, *entities, *[None] * len(rivals.texts)]
        prefer_exact_spelling(cascade, card_entities, texts, names)
        kinds = [*[None] * len(real), *(kind for _, kind in rivals.texts)]
        return Decisions(list(chain(*by_text)), card_entities, kinds, cascade)

    def _mentions(
        self, requests: Sequence[Request], scans: Scans, passages: Passages, hidden: Tensor
    ) -> list[list[Mention]]:
        found: list[list[Mention]] = [[] for _ in requests]
        if raw := {i: scans[text] for i, (text, spans) in enumerate(requests) if spans is None}:
            spans = Spans.of(passages, raw, self._kb_size(requests))
            logits = self._model.network.tagger(hidden, spans)
            found = choose_mentions([text for text, _ in requests], spans, logits, self._thresholds)
        for mentions, request in zip(found, requests, strict=True):
            mentions += [Mention(*span, "given", 1.0) for span in sorted(set(request.spans or ()))]
        return found

    def _kb_size(self, requests: Sequence[Request]) -> np.ndarray:
        return np.full(len(requests), self._dictionary.kb.info.entities)

    def _encode(self, entities: list[EntityText]) -> tuple[np.ndarray, np.ndarray]:
        def encode(new: list[EntityText]) -> list[tuple[bytes, bytes]]:
            encoded = []
            for some in batched(new, ENTITIES_AT_ONCE):
                cards = self._model.tokens.cards(some)
                vectors = self._model.network.entity_vectors(cards).numpy(force=True)
                # Bytes, as a row's view would keep its whole batch alive in the cache.
                encoded += [(c.tobytes(), v.tobytes()) for c, v in zip(cards, vectors, strict=True)]
            return encoded

        cards, vectors = map(
            bytearray().join, zip(*self._encoded.get(entities, encode), strict=True)
        )
        return (
            np.frombuffer(cards, np.int32).reshape(len(entities), -1),
            np.frombuffer(vectors, np.float32).reshape(len(entities), -1),
        )


def locate(
    texts: Sequence[str], mentions: Sequence[Sequence[tuple]]
) -> tuple[np.ndarray, np.ndarray, list[list[str]]]:
    """For mentions that begin with (start, end): each one's text and span, and their surfaces."""
    text = np.repeat(np.arange(len(texts)), [len(found) for found in mentions])
    spans = np.array([mention[:2] for found in mentions for mention in found], int).reshape(-1, 2)
    surfaces = [[t[m[0] : m[1]] for m in found] for t, found in zip(texts, mentions, strict=True)]
    return text, spans, surfaces


def _likely(candidates: Candidates, nil: Tensor, logits: Tensor, floor: float) -> np.ndarray:
    """Which candidates hold at least `floor` of their mention's prior."""
    nil_weights, weights = (np.exp(each.numpy(force=True).astype(float)) for each in (nil, logits))
    totals = nil_weights + np.bincount(candidates.mention, weights, len(nil_weights))
    return weights >= floor * totals[candidates.mention]
