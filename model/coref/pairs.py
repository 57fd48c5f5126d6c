"""The pairs of mentions that may corefer.

A mention has a bounded number of candidates, so the pairs grow linearly with the text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import lexicon
from .facts import (
    PRONOUN_SENTENCES,
    RENAMING,
    Fact,
    add_neutral_facts,
    are_co_arguments,
    facts_of,
    is_construct,
    is_quoted_by,
    nearest_renaming_facts,
)
from .mentions import DEMONSTRATIVE, NAME, Mention

_RECENT_MENTIONS = 40
_PRONOUN_CANDIDATES = 16
_MENTIONS_A_KEY = 6
_OBSTACLES = {Fact.CLASHING_SPECIFICS, Fact.NESTED, Fact.CO_ARGUMENTS, Fact.OTHER_ENTITY}
Key = tuple[str, object]


class Pair(NamedTuple):
    anaphor: int
    antecedent: int
    rank: int  # among the anaphor's candidates, from 0
    facts: set[Fact]


def candidate_pairs(mentions: Sequence[Mention]) -> list[Pair]:
    """By anaphor, and then from the most salient antecedent to the least."""
    earlier: dict[Key, list[int]] = defaultdict(list)
    pairs = []
    for place, mention in enumerate(mentions):
        keyed = {a for key in _sought(mention) for a in earlier[key][-_MENTIONS_A_KEY:]}
        found = {a: facts_of(mentions[a], mention) for a in keyed}
        if mention.is_nominal:
            found = {a: facts for a, facts in found.items() if facts - _OBSTACLES}
        near = list(_near(mentions, place))
        found |= {a: facts_of(mentions[a], mention) for a in near if a not in found}
        order = sorted(found, key=lambda a: _salience(mentions[a], mention))
        if mention.form == "it":
            add_neutral_facts(mention, [(mentions[a], found[a]) for a in order])
        if renamed := [a for a in order if found[a] & RENAMING]:
            found[renamed[0]] |= nearest_renaming_facts(mentions[renamed[0]], mention)
        pairs += [Pair(place, a, rank, found[a]) for rank, a in enumerate(order)]
        for key in _offered(mention):
            earlier[key].append(place)
    return pairs


def _offered(mention: Mention) -> set[Key]:
    """The keys under which later mentions find this one, however far away."""
    if not mention.is_nominal:
        return {(mention.form, mention.voice.speaker)}
    keys = {mention.head_word, mention.text, *mention.name, *mention.kinds, *mention.said_to_be}
    return {("entity", mention.entity), *(("word", key) for key in keys | mention.initials)}


def _sought(mention: Mention) -> set[Key]:
    voice = mention.voice
    if mention.form in ("i", "you"):
        me, you = voice.speaker, voice.addressee
        other = ("you", you) if mention.form == "i" else ("i", you)
        return {(mention.form, me), other}
    if mention.pronoun:
        return {(mention.form, voice.speaker)} if mention.form in ("we", "he", "she") else set()
    if mention.form == DEMONSTRATIVE:
        return set()
    keys: set[object] = {mention.head_word, mention.text}
    if mention.form == NAME:
        keys |= mention.initials
    if mention.is_plain:
        keys |= lexicon.SYNONYMS.get(mention.head_word, frozenset())
    return {("word", key) for key in keys} | {("entity", mention.entity or "")}


def _near(mentions: Sequence[Mention], place: int) -> Iterator[int]:
    """The candidates that share no word with a mention."""
    mention = mentions[place]
    recent = range(max(0, place - _RECENT_MENTIONS), place)
    if mention.form in lexicon.THIRD_PERSON:
        fitting = [a for a in recent if _may_precede(mentions[a], mention)]
        fitting.sort(key=lambda a: _salience(mentions[a], mention))
        yield from fitting[:_PRONOUN_CANDIDATES]
    elif mention.form == "i":
        yield from (a for a in recent if is_quoted_by(mention, mentions[a]))
    elif mention.is_nominal:
        yield from (a for a in recent if is_construct(mentions[a], mention))
    yield from (a for a in recent if is_quoted_by(mentions[a], mention))


def _may_precede(antecedent: Mention, pronoun: Mention) -> bool:
    if pronoun.sentence - antecedent.sentence > PRONOUN_SENTENCES:
        return False
    if pronoun.role == "obj" and are_co_arguments(antecedent, pronoun):
        return False
    if antecedent.pronoun:
        return antecedent.form == pronoun.form or {antecedent.form, pronoun.form} == {"it", "they"}
    if pronoun.form == "they":  # also a band or a company
        return antecedent.number != lexicon.SINGULAR or antecedent.is_collective
    return antecedent.number != lexicon.PLURAL and bool(
        antecedent.gender & (lexicon.NEUTER if pronoun.form == "it" else lexicon.ANIMATE)
    )


def _salience(antecedent: Mention, anaphor: Mention) -> tuple[int, ...]:
    """Lower is more salient: the nearer sentence, then for a pronoun the higher role."""
    distance = anaphor.sentence - antecedent.sentence
    if not anaphor.pronoun:
        return distance, -antecedent.start, antecedent.end
    role = {"nsubj": 0, "poss": 1, "obj": 2, "root": 2, "compound": 4, "amod": 5}.get(
        antecedent.role, 3
    )
    is_bound = are_co_arguments(antecedent, anaphor) or antecedent.contains(anaphor)
    return distance + is_bound, role, antecedent.start if distance else -antecedent.start
