"""The pairs of mentions that may corefer, and the facts about each that the sieves read.

A mention has a bounded number of candidates, so the pairs grow linearly with the text.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from . import lexicon
from .mentions import DEMONSTRATIVE, NAME, NOUN, Mention
from .word_table import word_table

PRONOUN_SENTENCES = 3
_RECENT_MENTIONS = 40
_PRONOUN_CANDIDATES = 16
_MENTIONS_A_KEY = 6
_COMPATIBILITY_STEPS = (-0.5, 0.0, 0.5, 1.0)


class Fact(IntEnum):
    """A bit each. Two clusters have a fact if any pair of their mentions has it."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count

    SAME_SPEAKER = auto()
    SAME_TEXT = auto()
    SAME_CORE = auto()
    CONSTRUCT = auto()
    SAME_HEAD = auto()
    NO_NEW_MODIFIERS = auto()
    SAME_NAME_HEAD = auto()
    SHORT_NAME = auto()
    HEAD_AMONG_WORDS = auto()
    SYNONYM = auto()
    CLASHING_SPECIFICS = auto()
    NESTED = auto()
    CO_ARGUMENTS = auto()
    OTHER_SPEAKER = auto()
    SAME_ENTITY = auto()
    OTHER_ENTITY = auto()
    OF_ITS_KIND = auto()
    NEAREST_RENAMED = auto()
    # Of "it" and "its". These are steps, so that clusters get the best rank and the best fit.
    SALIENCE_1 = auto()
    SALIENCE_2 = auto()
    SALIENCE_4 = auto()
    COMPATIBLE_1 = auto()
    COMPATIBLE_2 = auto()
    COMPATIBLE_3 = auto()
    COMPATIBLE_4 = auto()
    MOST_COMPATIBLE = auto()


RENAMING = {Fact.SYNONYM, Fact.OF_ITS_KIND}
_OBSTACLES = {Fact.CLASHING_SPECIFICS, Fact.NESTED, Fact.CO_ARGUMENTS, Fact.OTHER_ENTITY}
NEUTRAL_FACTS = [fact for fact in Fact if fact >= Fact.SALIENCE_1]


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
        found = {a: _facts(mentions[a], mention) for a in keyed}
        if mention.is_nominal:
            found = {a: facts for a, facts in found.items() if facts - _OBSTACLES}
        near = list(_near(mentions, place))
        found |= {a: _facts(mentions[a], mention) for a in near if a not in found}
        order = sorted(found, key=lambda a: _salience(mentions[a], mention))
        if mention.form == "it":
            _add_neutral_facts(mention, [(mentions[a], found[a]) for a in order])
        if renamed := [a for a in order if found[a] & RENAMING]:
            found[renamed[0]] |= _nearest_renaming_facts(mentions[renamed[0]], mention)
        pairs += [Pair(place, a, rank, found[a]) for rank, a in enumerate(order)]
        for key in _offered(mention):
            earlier[key].append(place)
    return pairs


def _offered(mention: Mention) -> set[Key]:
    """The keys under which later mentions find this one, however far away."""
    if not mention.is_nominal:
        return {(mention.form, mention.voice.speaker)}
    keys = {mention.head_word, mention.text, *mention.name, *mention.kinds, *mention.said_to_be}
    return {("word", key) for key in keys | _initials(mention)} | {("entity", mention.entity)}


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
        keys |= _initials(mention)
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
        yield from (a for a in recent if _is_quoted_by(mention, mentions[a]))
    elif mention.is_nominal:
        yield from (a for a in recent if _is_construct(mentions[a], mention))
    yield from (a for a in recent if _is_quoted_by(mentions[a], mention))


def _is_quoted_by(pronoun: Mention, speaker: Mention) -> bool:
    return pronoun.form == "i" and pronoun.voice.reporter == speaker.head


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


def _facts(first: Mention, second: Mention) -> set[Fact]:
    holds = {
        Fact.NESTED: first.contains(second),
        Fact.CO_ARGUMENTS: are_co_arguments(first, second),
        Fact.CONSTRUCT: _is_construct(first, second),
    }
    if second.form in ("i", "we", "you"):
        same = _same_participant(first, second)
        holds |= {Fact.SAME_SPEAKER: same, Fact.OTHER_SPEAKER: not same}
    elif first.form == "i":
        holds[Fact.SAME_SPEAKER] = _is_quoted_by(first, second)
    if first.is_nominal and second.is_nominal:
        same_head = first.head_word == second.head_word and first.is_list == second.is_list
        names = first.form == second.form == NAME
        linked = bool(first.entity and second.entity)
        kindred = lexicon.SYNONYMS.get(second.head_word, frozenset()) | {second.head_word}
        may_rename = not same_head and _may_rename(first, second)
        holds |= {
            Fact.SAME_TEXT: first.text == second.text,
            Fact.SAME_CORE: first.core == second.core,
            Fact.SAME_HEAD: same_head,
            Fact.NO_NEW_MODIFIERS: same_head and second.modifiers <= first.words,
            Fact.SAME_NAME_HEAD: same_head and names and _is_part(first.name, second.name),
            Fact.SHORT_NAME: names and _is_short_for(second.name, first.name),
            Fact.HEAD_AMONG_WORDS: names and second.head_word in first.name,
            Fact.SYNONYM: may_rename
            and not kindred.isdisjoint((first.head_word, *first.said_to_be)),
            Fact.CLASHING_SPECIFICS: bool(
                first.specifics - second.specifics and second.specifics - first.specifics
            ),
            Fact.SAME_ENTITY: linked and first.entity == second.entity,
            Fact.OTHER_ENTITY: linked and first.entity != second.entity,
            Fact.OF_ITS_KIND: may_rename and not kindred.isdisjoint(first.kinds),
        }
    return {fact for fact, is_true in holds.items() if is_true}


def _may_rename(first: Mention, second: Mention) -> bool:
    """A noun such as "the firm" reaches as far as a pronoun, and not into a list or compound."""
    return (
        second.is_plain
        and second.sentence - first.sentence <= PRONOUN_SENTENCES
        and first.role not in ("amod", "compound", "conj")
        and bool(first.number & second.number)
    )


def _nearest_renaming_facts(first: Mention, second: Mention) -> set[Fact]:
    """What a subject is known to be serves as its head: "Nokia said" is "a company said"."""
    if first.is_topic and second.head_word in first.other_nouns and not second.modifiers:
        return {Fact.NEAREST_RENAMED, Fact.SAME_HEAD, Fact.NO_NEW_MODIFIERS}
    return {Fact.NEAREST_RENAMED}


def _add_neutral_facts(pronoun: Mention, candidates: list[tuple[Mention, set[Fact]]]) -> None:
    fits = [compatibility(mention, pronoun) for mention, _ in candidates]
    best = max((fit for fit in fits if fit is not None), default=None)
    for rank, ((_, facts), fit) in enumerate(zip(candidates, fits, strict=True), 1):
        facts |= {Fact[f"SALIENCE_{step}"] for step in (1, 2, 4) if rank <= step}
        if fit is not None:
            steps = enumerate(_COMPATIBILITY_STEPS, 1)
            facts |= {Fact[f"COMPATIBLE_{n}"] for n, step in steps if fit > step}
            facts |= {Fact.MOST_COMPATIBLE} if fit == best else set()


def compatibility(antecedent: Mention, pronoun: Mention) -> float | None:
    """How well the antecedent's head would read in the place of "it" or "its"."""
    context = pronoun.context()
    if not context or not antecedent.is_nominal:
        return None
    slot, words = context
    nouns = antecedent.kinds if antecedent.form == NAME else ()
    fits = [
        word_table().compatibility(noun, slot, word)
        for noun in nouns or [antecedent.head_word]
        for word in words
    ]
    known = [fit for fit in fits if fit is not None]
    return sum(known) / len(known) if known else None


def _same_participant(first: Mention, second: Mention) -> bool:
    one, other = first.voice, second.voice
    if first.form not in ("i", "we", "you"):
        return _is_quoted_by(second, first)
    if first.form == second.form:
        return one == other or (second.form != "you" and _same_mouth(first, second))
    speaking, spoken_to = (one, other) if first.form == "i" else (other, one)
    unquoted = one.quotation is None and other.quotation is None
    return unquoted and speaking.speaker == spoken_to.addressee != ""


def _same_mouth(first: Mention, second: Mention) -> bool:
    one, other = first.voice, second.voice
    if one.quotation is None or other.quotation is None:
        return one.quotation == other.quotation and one.speaker == other.speaker
    return one.reporter == other.reporter and second.sentence - first.sentence <= PRONOUN_SENTENCES


def are_co_arguments(first: Mention, second: Mention) -> bool:
    """In "Ann saw her", her is not Ann."""
    return (
        first.governor == second.governor
        and first.role == "nsubj"
        and second.role in ("obj", "obl", "other")
        and not second.is_reflexive
    )


def _is_construct(first: Mention, second: Mention) -> bool:
    """An apposition, a predicate nominative, a reflexive or an acronym."""
    if _is_acronym(second, first) or _is_acronym(first, second):
        return True
    if second.is_reflexive:
        return first.role == "nsubj" and first.governor == second.governor
    if second.role == "appos":
        return second.governor == first.head and not first.contains(second)
    is_predicate = first.role == "nsubj" and first.governor == second.head
    return is_predicate and second.form == NOUN and second.article == "the"


def _initials(mention: Mention) -> set[str]:
    words = [word for word in mention.name if word[0].isalpha()]
    spellings = (words, [word for word in words if word not in lexicon.FUNCTION_WORDS])
    letters = [[word[0] for word in each] for each in spellings if len(each) > 1]
    return {form for each in letters for form in ("".join(each), ".".join(each) + ".")}


def _is_part(one: Sequence[str], other: Sequence[str]) -> bool:
    return set(one) <= set(other) or set(other) <= set(one)


def abbreviates(short: Mention, full: Mention) -> bool:
    return _is_short_for(short.name, full.name) or _is_acronym(short, full)


def _is_acronym(short: Mention, full: Mention) -> bool:
    return len(short.name) == 1 < len(full.name) and short.name[0] in _initials(full)


def _is_short_for(short: Sequence[str], full: Sequence[str]) -> bool:
    """Fewer of its words, with the first or the last."""
    return set(short) < set(full) and (short[0] == full[0] or short[-1] == full[-1])
