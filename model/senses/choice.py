"""Levels 2 and 3 for one general word: its sense, a reference, or NIL with the sense."""

from collections.abc import Sequence
from typing import NamedTuple

from ...kb_index.records import Entity
from ..annotations import Annotation
from .names import Known
from .places import Place
from .references import Option
from .uses import Owner, Tie, Use
from .weights import Chances, SenseWeights, probability

GENERIC_BELOW = 0.3
OWNED_FROM = 0.3  # grammar has named an owner, so level 2 only has a veto
UNCOUNTED_FROM = 0.1  # and less of one where no links can back it
OVERRULES_SENSE = 0.65
OVERRULES_OTHERS = 0.4
SURELY_SPECIFIC = 0.9
TRULY_MISSING = 0.4  # a large KB often holds the reference, under a name that was not tried


class Question(NamedTuple):
    place: Place
    use: Use
    sense: Entity
    owner: Owner | None
    specific: Chances
    link_owners: frozenset[str]  # the ids that the owner in the link's title may mean

    @property
    def general(self) -> bool:
        return bool(self.place.link and self.use.means_sense(self.place.link))

    @property
    def sibling(self) -> bool:
        """Whether the cascade chose a reference that belongs to some name."""
        if not (link := self.place.link) or self.general:
            return False
        # "Criminal charge" is a narrower sense, and belongs to no one.
        named = self.owner or not link.entity.title.rpartition(" ")[2].islower()
        return not link.reference or link.reference.marked or bool(self.link_owners and named)

    @property
    def owned(self) -> bool:
        if not self.owner or self.use.is_part:
            return bool(self.owner)
        if self.owner.tie is Tie.MODIFIER:  # it may only describe, as in "American comedy"
            return self.specific.overall >= (OWNED_FROM if self.use.large_kb else UNCOUNTED_FROM)
        return self.specific.by_context >= (OWNED_FROM if self.use.large_kb else UNCOUNTED_FROM)

    @property
    def bar(self) -> float:
        return OVERRULES_SENSE if self.general else OVERRULES_OTHERS

    @property
    def settled(self) -> bool:
        """Whether the cascade's answer needs no second look."""
        owner, link = self.owner, self.place.link
        if owner and owner.titles.keys() & self.link_owners:
            return True
        if self.use.needs_owner:
            return not (owner and self.owned and (owner.owns_much or not link))
        return bool(link) and not self.needs_options

    @property
    def needs_options(self) -> bool:
        """Whether a reference could win, or the cascade's be backed."""
        return self.owned or self.sibling or self.specific.overall >= self.bar


def choose(
    question: Question, options: Sequence[Option], weights: SenseWeights
) -> Annotation | None:
    """None leaves things as the cascade had them."""
    chances = [probability(weights.reference, option.features) for option in options]
    ranked = sorted(zip(chances, options, strict=True), key=lambda pair: -pair[0])
    if question.owned:
        for chance, (known, _, owned, under_sense) in ranked:
            if owned and (under_sense or chance >= OVERRULES_OTHERS):
                return _link(question, known, (max(question.specific) + chance) / 2)
        if _lacks_reference(question):
            return _nil(question, max(question.specific))
    if question.use.needs_owner:
        return None
    if ranked:
        score = question.specific.overall * ranked[0][0] / max(1, sum(chances))
        if score >= question.bar and _may_overrule(question, ranked[0][1].known):
            return _link(question, ranked[0][1].known, score)
    if question.general or any(option.known == question.place.link for option in options):
        return None
    return _without_reference(question)


def _may_overrule(question: Question, known: Known) -> bool:
    """A nearby name and a title that ends in the word ("Bush House") don't outweigh links."""
    link, linked = question.place.link, question.use.word.linked
    attested = known.number in linked or bool(known.reference and known.reference.marked)
    return attested or not link or link.number not in linked


def _lacks_reference(question: Question) -> bool:
    """Whether the text means a reference of its owner's, where the KB holds none."""
    place, use, sense, owner, specific, _ = question
    if not (owner and owner.owns_much and use.word.family):
        return False
    modifies = owner.tie is Tie.MODIFIER
    if modifies and not (owner.spot.mention or use.is_part or place.answer.kind == "given"):
        return False  # the tagger saw no name there
    if use.large_kb and use.needs_owner and not use.word.usually_owned:
        return False  # "Brazil's support" and "World Cup" are no missing references
    if not use.found:
        return bool(use.word.marked)
    if not question.general:
        return question.sibling or not place.link
    if use.counted and specific.overall < SURELY_SPECIFIC:
        return False
    # With no siblings to show for it, "Italian pizza" is no missing reference.
    common = use.word.common or (use.in_lower_case and sense.title == use.surface.capitalize())
    return bool(use.word.marked) or (common and not modifies)


def _without_reference(question: Question) -> Annotation | None:
    """Nothing in the text backs a reference, and the cascade chose one all the same, or NIL."""
    (_, answer, link), use, sense, owner, specific, _ = question
    if not use.word.family or (link and not question.sibling):
        return None
    if specific.by_context < GENERIC_BELOW and not owner:
        if answer.kind != "name" and (link or (use.determiner == "a" and not use.neighbours)):
            return _answer(question, sense, 1 - specific.by_context, None)
    elif link and link.number not in use.word.linked:  # nothing speaks for it above its siblings
        if specific.overall >= 0.5:
            return _nil(question, specific.overall)
        return _answer(question, sense, 1 - specific.overall, None)
    return _nil(question, answer.score) if not link and specific.overall >= 0.5 else None


def _link(question: Question, known: Known, score: float) -> Annotation:
    sense_id = known.reference.sense.id if known.reference else question.sense.id
    if known == question.place.link:
        score = max(score, question.place.answer.score)
    return _answer(question, known.entity, score, sense_id)


def _nil(question: Question, score: float) -> Annotation:
    if question.use.found and not question.place.link:
        score = question.place.answer.score
    elif question.use.large_kb:
        score *= TRULY_MISSING
    return _answer(question, None, score, question.sense.id)


def _answer(
    question: Question, entity: Entity | None, score: float, sense_id: str | None
) -> Annotation:
    entity_id, title, _, qid = entity or (None,) * 4
    return question.place.answer._replace(
        entity_id=entity_id, title=title, qid=qid, score=round(score, 4), sense_id=sense_id
    )
