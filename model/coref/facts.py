"""What holds between two mentions: all that the sieves read."""

from collections.abc import Sequence
from enum import IntEnum, auto

from . import lexicon
from .mentions import NAME, NOUN, Mention
from .word_table import word_table

PRONOUN_SENTENCES = 3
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
NEUTRAL_FACTS = [fact for fact in Fact if fact >= Fact.SALIENCE_1]


def is_quoted_by(pronoun: Mention, speaker: Mention) -> bool:
    return pronoun.form == "i" and pronoun.voice.reporter == speaker.head


def facts_of(first: Mention, second: Mention) -> set[Fact]:
    holds = {
        Fact.NESTED: first.contains(second),
        Fact.CO_ARGUMENTS: are_co_arguments(first, second),
        Fact.CONSTRUCT: is_construct(first, second),
    }
    if second.form in ("i", "we", "you"):
        same = _same_participant(first, second)
        holds |= {Fact.SAME_SPEAKER: same, Fact.OTHER_SPEAKER: not same}
    elif first.form == "i":
        holds[Fact.SAME_SPEAKER] = is_quoted_by(first, second)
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


def nearest_renaming_facts(first: Mention, second: Mention) -> set[Fact]:
    """What a subject is known to be serves as its head: "Nokia said" is "a company said"."""
    if first.is_topic and second.head_word in first.other_nouns and not second.modifiers:
        return {Fact.NEAREST_RENAMED, Fact.SAME_HEAD, Fact.NO_NEW_MODIFIERS}
    return {Fact.NEAREST_RENAMED}


def add_neutral_facts(pronoun: Mention, candidates: list[tuple[Mention, set[Fact]]]) -> None:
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
        return is_quoted_by(second, first)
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


def is_construct(first: Mention, second: Mention) -> bool:
    """An apposition, a predicate nominative, a reflexive or an acronym."""
    if _is_acronym(second, first) or _is_acronym(first, second):
        return True
    if second.is_reflexive:
        return first.role == "nsubj" and first.governor == second.governor
    if second.role == "appos":
        return second.governor == first.head and not first.contains(second)
    is_predicate = first.role == "nsubj" and first.governor == second.head
    return is_predicate and second.form == NOUN and second.article == "the"


def _is_part(one: Sequence[str], other: Sequence[str]) -> bool:
    return set(one) <= set(other) or set(other) <= set(one)


def abbreviates(short: Mention, full: Mention) -> bool:
    return _is_short_for(short.name, full.name) or _is_acronym(short, full)


def _is_acronym(short: Mention, full: Mention) -> bool:
    return len(short.name) == 1 < len(full.name) and short.name[0] in full.initials


def _is_short_for(short: Sequence[str], full: Sequence[str]) -> bool:
    """Fewer of its words, with the first or the last."""
    return set(short) < set(full) and (short[0] == full[0] or short[-1] == full[-1])
