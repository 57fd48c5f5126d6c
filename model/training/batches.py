"""Training batches. Each follows from the seed and its step alone, so a run resumes exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch.utils.data import Dataset

from ...kb_index.cache import BatchCache
from ...kb_index.candidates import find_candidates
from ...kb_index.dictionary import Dictionary
from ...kb_index.records import Match
from ..batch import NIL, MentionBatch
from ..engine import locate
from ..features import candidate_features
from ..labelled import Labelled
from ..mentions import Spans
from ..tokens import NIL_TEXT, EntityText, Tokens
from . import augment
from .other_kbs import OtherKBs
from .settings import TrainingSettings
from .span_labels import span_labels

SET_SIZE_POWER = 0.85  # below 1, small sets are seen more often than their size gives them
UNKNOWN = -1


@dataclass(frozen=True)
class TrainingSet:
    examples: Sequence[Labelled]
    complete: bool = False  # every name in it is marked
    balanced: bool = False  # it uses the senses of a name equally often


@dataclass(frozen=True)
class TrainingBatch:
    mentions: MentionBatch
    gold_column: np.ndarray  # NIL also when the entity is no candidate; UNKNOWN if the KB lacks it
    linkable: np.ndarray
    unlabelled: np.ndarray  # which candidates are specific references of a general gold entity
    spans: Spans
    span_targets: np.ndarray
    span_weights: np.ndarray


class TrainingBatches(Dataset[TrainingBatch]):
    def __init__(
        self,
        sets: Sequence[TrainingSet],
        dictionary: Dictionary,
        tokens: Tokens,
        settings: TrainingSettings,
    ) -> None:
        self._sets, self._dictionary, self._tokens, self._settings = (
            sets,
            dictionary,
            tokens,
            settings,
        )
        self._cards: BatchCache[EntityText, bytes] = BatchCache(500_000)
        self._orders: BatchCache[tuple[int, int], np.ndarray] = BatchCache(2 * len(sets))
        sizes = np.array([len(each.examples) for each in sets]) ** SET_SIZE_POWER
        self._texts_a_step = settings.batch_size * sizes / sizes.sum()
        ids = {
            m.entity_id for each in sets for e in each.examples for m in e.mentions if m.entity_id
        }
        self.unknown_ids = ids - dictionary.kb.known_ids(sorted(ids))

    def __getitem__(self, index: int) -> TrainingBatch:
        random = np.random.default_rng([self._settings.seed, index])
        drawn = self._draw(index)
        examples = [augment.shorten_a_name(augment.crop(e, random), random) for e, _ in drawn]
        texts = [augment.restyle(example, random) for example in examples]
        other_kbs = OtherKBs(
            np.array([each.balanced for _, each in drawn]),
            self._dictionary.kb.info.entities,
            random,
        )
        passages = self._tokens.passages(texts)

        scans = enumerate(self._dictionary.scan(texts))
        scans = {i: other_kbs.scan(scan, i, examples[i].mentions) for i, scan in scans}
        spans = Spans.of(passages, scans, other_kbs.size)
        bounds = pairwise(np.searchsorted(spans.text, np.arange(len(texts) + 1)))
        labels = [
            span_labels(
                example, each.complete, spans.offsets[start:end], spans.in_dictionary[start:end]
            )
            for example, (_, each), (start, end) in zip(examples, drawn, bounds, strict=True)
        ]

        text, offsets, surfaces = locate(texts, [example.mentions for example in examples])
        gold = np.array([m.entity_id for e in examples for m in e.mentions], object)
        candidates = find_candidates(self._dictionary, surfaces)
        entities = self._dictionary.entities(candidates.postings["entity"].tolist())
        is_gold = np.array([entity.id for entity in entities], object) == gold[candidates.mention]
        kept = other_kbs.kept(candidates, entities, is_gold, text)
        linkable = gold.astype(bool)
        linkable[candidates.mention[is_gold & ~kept]] = False
        candidates, entity_texts = other_kbs.candidates(candidates, entities, kept, text)
        is_gold = is_gold[kept]
        gold_column = np.array([UNKNOWN if g in self.unknown_ids else NIL for g in gold], int)
        gold_column[candidates.mention[is_gold]] = candidates.place[is_gold] + 1
        match = candidates.postings["match"]
        general = candidates.mention[
            is_gold & (match & Match.COMMON_NOUN.value != 0) & (match & Match.COMPOSED.value == 0)
        ]
        unlabelled = np.isin(candidates.mention, general) & (match & Match.COMPOSED.value != 0)

        card_of = {each: card for card, each in enumerate(dict.fromkeys([NIL_TEXT, *entity_texts]))}
        mentions = MentionBatch(
            self._tokens.config,
            self._tokens.special_ids,
            passages,
            text,
            offsets,
            self._cards_of(list(card_of)),
            candidates.mention,
            candidates.place + 1,
            np.array([card_of[each] for each in entity_texts], int),
            candidate_features(candidates, passages, text, offsets, other_kbs.size),
        )
        _ = mentions.overlap  # cached here, in the loader's process
        targets, weights = map(np.concatenate, zip(*labels, strict=True))
        return TrainingBatch(mentions, gold_column, linkable, unlabelled, spans, targets, weights)

    def _draw(self, step: int) -> list[tuple[Labelled, TrainingSet]]:
        """Each set gives its share of the batch, from a new shuffle for each pass over it."""

        def shuffles(passes: list[tuple[int, int]]) -> list[np.ndarray]:
            return [
                np.random.default_rng([self._settings.seed, *key]).permutation(
                    len(self._sets[key[0]].examples)
                )
                for key in passes
            ]

        drawn = []
        for number, (each, rate) in enumerate(zip(self._sets, self._texts_a_step, strict=True)):
            for seen in range(math.ceil(step * rate), math.ceil((step + 1) * rate)):
                epoch, place = divmod(seen, len(each.examples))
                [order] = self._orders.get([(number, epoch)], shuffles)
                drawn.append((each.examples[order[place]], each))
        return drawn or self._draw(step + 1)

    def _cards_of(self, entities: list[EntityText]) -> np.ndarray:
        rows = self._cards.get(entities, lambda new: [c.tobytes() for c in self._tokens.cards(new)])
        return np.frombuffer(bytearray().join(rows), np.int32).reshape(len(rows), -1)
