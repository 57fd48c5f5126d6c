"""What is learned from one batch."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from ..batch import NIL
from ..cascade import Cascade, Reading, Thresholds
from ..effort import ALWAYS
from ..network import Network
from ..ragged import beside
from ..sequences import windows
from ..shortlist import option_table
from .batches import UNKNOWN, TrainingBatch
from .settings import TrainingSettings

ANSWER_WEIGHT, NIL_WEIGHT = 0.75, 0.25  # α₁ and α₂
CONTRAST_WEIGHT = 0.1
UNLABELLED_WEIGHT = 0.5
IMITATION_WEIGHT, SKIM_TAGGING_WEIGHT = 3.0, 0.3
MAX_TURNS = 4  # each is a pass through the encoder


def answer_loss(logits: Tensor, gold: np.ndarray) -> Tensor:
    """Eq. 4 and 15."""
    total = functional.cross_entropy(
        logits, beside(logits, gold), ignore_index=UNKNOWN, reduction="sum"
    )
    return total / max(1, int((gold != UNKNOWN).sum()))


def binary_loss(logits: Tensor, gold: np.ndarray) -> Tensor:
    """Cheng et al.: each candidate is a yes or a no by itself. NIL's logit is the threshold."""
    odds = (logits - logits[:, :1])[beside(logits, gold != UNKNOWN), NIL + 1 :]
    places = gold[gold != UNKNOWN, None] == np.arange(NIL + 1, logits.shape[1])
    total = functional.binary_cross_entropy_with_logits(
        odds, beside(odds, places).float(), reduction="sum"
    )
    return total / max(1, len(places))


def nil_loss(linkable_logits: Tensor, linkable: np.ndarray) -> Tensor:
    """Eq. 6."""
    targets = beside(linkable_logits, linkable).float()
    total = functional.binary_cross_entropy_with_logits(linkable_logits, targets, reduction="sum")
    return total / max(1, len(linkable))


def local_loss(answer: Tensor, nil: Tensor) -> Tensor:
    """Eq. 7."""
    return ANSWER_WEIGHT * answer + NIL_WEIGHT * nil


def tagging_loss(network: Network, hidden: Tensor, batch: TrainingBatch) -> Tensor:
    total = functional.binary_cross_entropy_with_logits(
        network.tagger(hidden, batch.spans),
        beside(hidden, batch.span_targets),
        beside(hidden, batch.span_weights),
        reduction="sum",
    )
    return total / len(batch.mentions.passages.text_starts)


def imitation_loss(vectors: Tensor, targets: Tensor) -> Tensor:
    """The share of the targets' energy that is missed."""
    return IMITATION_WEIGHT * (vectors - targets).square().sum() / (targets.square().sum() + 1e-6)


def gold_places(columns: np.ndarray, gold_column: np.ndarray) -> np.ndarray:
    """Where the answer stands among the options offered. If it is not there, it is NIL."""
    places = (columns == gold_column[:, None]).argmax(1)
    unteachable = (gold_column == UNKNOWN) | (columns[np.arange(len(places)), places] < 0)
    return np.where(unteachable, UNKNOWN, places)


def batch_losses(
    network: Network, batch: TrainingBatch, thresholds: Thresholds | None
) -> dict[str, Tensor]:
    """Without `thresholds`, the cascade ends at the shortlist."""
    mentions, gold = batch.mentions, batch.gold_column
    texts = windows(mentions.passages, mentions.special_ids)
    hidden = network.token_vectors(texts)
    losses = {"mentions": tagging_loss(network, hidden, batch)}
    if network.skimmer:
        skimmed = network.token_vectors(texts, skim=True)
        losses["skim"] = imitation_loss(skimmed, hidden.detach())
        losses["skim"] += SKIM_TAGGING_WEIGHT * tagging_loss(network, skimmed, batch)
    if not len(gold):
        return losses

    nil, candidates = network.prior(mentions.features, mentions.mention, len(gold))
    # Editors link to the general article even where a specific one is meant, so such a link counts
    # against the specific one only in part: the biased SVM's lower penalty, inside a softmax.
    candidates = candidates + math.log(UNLABELLED_WEIGHT) * beside(candidates, batch.unlabelled)
    prior = option_table(nil, candidates, mentions)
    parts, entities = mentions.config.parts, network.entity_vectors(mentions.cards)
    cascade = Cascade(network, mentions, hidden, entities, prior)
    if thresholds:
        cascade.read(thresholds)

    def stage_loss(stage: str) -> Tensor:
        readings: list[Reading] = [each for each in cascade.readings if each.stage == stage]
        if not readings:
            return hidden.new_zeros(())
        places = [gold_places(each.columns, gold[each.mentions]) for each in readings]
        loss = binary_loss if parts.binary else answer_loss
        return loss(torch.cat([each.logits for each in readings]), np.concatenate(places))

    known, linked = np.flatnonzero(gold != UNKNOWN), np.flatnonzero(gold > NIL)
    verifying = nil_loss(cascade.linkable[beside(hidden, known)], batch.linkable[known])
    losses |= {
        "prior": answer_loss(prior, gold),
        "local": local_loss(stage_loss("local"), verifying * parts.nil_verifier),
        "global": ANSWER_WEIGHT * stage_loss("global"),
    }
    if parts.shortlist:
        # Against every entity in the batch, the vectors learn topics and types, not only namesakes.
        queries, _ = network.shortlist.query(cascade.mention_vectors[beside(hidden, linked)])
        cards = mentions.option_cards[linked, gold[linked]]
        contrast = answer_loss(20 * queries @ entities.T, cards)
        losses["shortlist"] = stage_loss("shortlist") + CONTRAST_WEIGHT * contrast
    return losses


def mixed_thresholds(
    text: np.ndarray, stage: str, settings: TrainingSettings, random: Generator
) -> Thresholds | None:
    """A mix of all efforts, that spends little on what is already clear."""
    if stage == "shortlist":
        return None
    count = len(text)
    place = np.empty(count, int)
    place[np.lexsort((random.random(count), text))] = np.arange(count) - np.searchsorted(text, text)
    anyway = random.random(count) < settings.read_anyway
    return Thresholds(
        read_below=np.where(anyway, ALWAYS, settings.read_below),
        option_floor=random.choice([0, 0.002, 0.02], count),
        turn_below=np.where((stage == "global") & (place < MAX_TURNS), ALWAYS, 0),
    )
