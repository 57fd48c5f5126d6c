"""Ways to read a name as a general word and its owner: "President" of "Malawi".

A reading depends on one entity alone, so an edit keeps the keys that a build derives from them.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from .aliases import FIRST_WORDS, LAST_WORDS, Name
from .dictionary import singular
from .normalise import WORD, folded_words
from .records import Span

MAX_GENERAL_WORDS = 3
_OF = re.compile(r" (?:of|in) (?:the )?(?=.)")
_QUALIFIED = re.compile(r"(.+?)\s*[(（]([^()（）]*)[)）]")
_UNFINISHED = re.compile(r"(?i)\b(?:of|in|the)$|[-'’]$")
_POSSESSIVE = re.compile(r"(?<=.)(?:['’]s|的)$")
_DEFINED = re.compile(r"The .{1,200}? (?:is|was) the ((?:[\w-]+ ){0,4}[\w-]+)")
_DEMONYM_ENDINGS = ("n", "an", "ian", "ese", "ish", "i")
_ADJECTIVE_ENDINGS = ("an", "ese", "sh", "ch", "i", "ine", "iss", "ek", "ak", "ot", "dic")
_PLACE_ENDINGS = ("", "a", "e", "y", "o")


class Form(Enum):
    OF = auto()  # President of Malawi
    QUALIFIER = auto()  # Senate (Egypt)
    MODIFIER = auto()  # Malawian Army
    DEFINITION = auto()  # The Bundestag is the German federal parliament


class Reading(NamedTuple):
    word: str
    owner: str
    form: Form


def name_key(name: str) -> str:
    joined = name.replace(" ", "")
    return joined.lower() if joined.isascii() and joined.isalnum() else _folded_key(name)


def word_spans(text: str, start: int, end: int) -> list[Span]:
    return [word.span() for word in WORD.finditer(text, start, end, concurrent=False)]


def derived_keys(key: str) -> list[str]:
    """Those of the places that "Moldovans" or "Italian" may derive from.

    Whole keys only: a typo or a shared stem would make the Gambia of a Zambia that the KB lacks.
    """
    stem = singular(key) or key
    keys = [stem] if stem != key else []
    if stem.endswith(_DEMONYM_ENDINGS):
        roots = [stem.removesuffix(end) for end in _DEMONYM_ENDINGS if stem[3:].endswith(end)]
        keys += [root + end for root in roots for end in _PLACE_ENDINGS]
    return keys


def is_place_adjective(name: str) -> bool:
    """Whether it is spelled like one: "French", "Sri Lankan" or "US"."""
    return name.isupper() or name.endswith(_ADJECTIVE_ENDINGS)


def references_key(word_key: str) -> str:
    """No surface has this key: where there are letters, a key holds no marks."""
    return f">{word_key}"


def marks_a_word(title: str) -> bool:
    return " of " in title or " in " in title or title.endswith(")") or _ends_uncapitalised(title)


def reference_names(title: str) -> Iterator[Name]:
    """Lists an entity under each word that its title marks as general.

    "Malawian Army" has no such mark, but it is already under "army" by its last word.
    """
    if marks_a_word(title):
        for word, owner, form in title_readings(title):
            if not owner.endswith(")") and (form is not Form.MODIFIER or word == word.lower()):
                match = LAST_WORDS if form is Form.MODIFIER else FIRST_WORDS
                yield [references_key(name_key(word))], match


def title_readings(title: str) -> Iterator[Reading]:
    """Likeliest first."""
    if title.endswith((")", "）")) and (qualified := _QUALIFIED.fullmatch(title)):
        word, owner = qualified.groups()
        if owner[:1].isupper() and not _ends_uncapitalised(owner):  # not "(1999 film)"
            yield Reading(word, owner, Form.QUALIFIER)
        yield from (each for each in _of_readings(title) if each.owner[0].isupper())
    else:
        yield from (each for each in phrase_readings(title) if not each.owner[0].islower())


def phrase_readings(phrase: str) -> Iterator[Reading]:
    """Whatever its case."""
    yield from _of_readings(phrase)
    if "," not in phrase:
        for start, _ in word_spans(phrase, 0, len(phrase))[1:][-MAX_GENERAL_WORDS:]:
            owner, word = phrase[:start].rstrip(), phrase[start:]
            if len(owner) > 1 and len(word) > 1 and not _UNFINISHED.search(owner):
                yield Reading(word, _POSSESSIVE.sub("", owner), Form.MODIFIER)


def modifier(title: str, word_key: str) -> str | None:
    """What stands before the word, in a title that ends with it."""
    words = title.split(" ")
    for cut in range(len(words) - 1, 0, -1)[:MAX_GENERAL_WORDS]:
        if "".join(words[cut:]).lower() == word_key:
            return " ".join(words[:cut])
    return None


def definition_readings(description: str | None) -> Iterator[Reading]:
    if description and (defined := _DEFINED.match(description)):
        words = defined[1].partition(" of ")[0].split()
        yield from (Reading(word, "", Form.DEFINITION) for word in words[::-1] if word.islower())


@lru_cache(maxsize=1 << 14)
def _folded_key(name: str) -> str:
    return "".join(folded_words(name))


def _of_readings(phrase: str) -> Iterator[Reading]:
    for joint in list(_OF.finditer(phrase))[::-1]:
        word = phrase[: joint.start()]
        if word.count(" ") < MAX_GENERAL_WORDS and "," not in word and word != "List":
            yield Reading(word, phrase[joint.end() :], Form.OF)


def _ends_uncapitalised(name: str) -> bool:
    last = name.rpartition(" ")[2]
    return last[-1:].isalpha() and last == last.lower()
