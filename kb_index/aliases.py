"""The keys that a title or an alias is indexed under."""

import re
from collections.abc import Iterator

from .normalise import HAN, WORD, fold, folded_words
from .records import Match
from .stems import FUNCTION_WORDS, abbreviated_key, stems, stems_key, without_one

# Plain integers: flag arithmetic would triple the time of a build.
TITLE, UNQUALIFIED, ALIAS, REDIRECT, FIRST_WORDS, LAST_WORDS, INITIALS, COMMON_NOUN, ACRONYM = (
    int(flag) for flag in list(Match)[:9]
)
TITLE_ADDS = int(Match.TITLE_ADDS)
MAX_PARTIAL_WORDS = 3
_BRACKETED = re.compile(r"\s*[(（][^()（）]*[)）]$")
_NAME_DOT = re.compile("[·・•]")
_NAME_SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "inc", "ltd"})

Name = tuple[list[str], int]  # folded words and `Match` bits


def title_names(title: str, description: str | None) -> Iterator[Name]:
    """The title itself, the title without its qualifier, and the parts that people use alone."""
    unbracketed = _BRACKETED.sub("", title) or title
    base = unbracketed.partition(", ")[0] or unbracketed
    written = WORD.findall(base)
    style = ACRONYM if base.isupper() else 0
    # Titles always start with a capital, so only later words and the description show the case.
    if (len(written) > 1 and written[-1].islower() and len(written[-1]) > 1) or (
        description and base.lower() in description
    ):
        style = COMMON_NOUN

    words = [fold(word) for word in written]
    all_words = (base == title and words) or folded_words(title)
    yield all_words, TITLE | style
    for shorter in {unbracketed, base} - {title}:
        yield folded_words(shorter), UNQUALIFIED | style
    if not title.isascii() and HAN.search(base):
        yield from _chinese_partial_names(base, words)
        return
    yield from _searchable_names(title, base, all_words, len(words))
    if len(words) > 1 and words[0] == "the":
        yield words[1:], UNQUALIFIED | style
    if len(words) > 1 and not base.startswith("List of"):
        yield from _partial_names(words)
        initials = "".join(fold(word[0]) for word in written if word[0].isupper())
        if 2 <= len(initials) <= 6 and written[-1][0].isupper():
            yield [initials], INITIALS


def _searchable_names(title: str, base: str, words: list[str], base_size: int) -> Iterator[Name]:
    own = stems(words)
    yield [stems_key(own)], TITLE
    if title.startswith(", ", len(base)) and 0 < base_size < len(words):
        yield [abbreviated_key(words[:base_size], words[base_size])], UNQUALIFIED
    # People reword titles that describe, and leave alone those that only name.
    if not base.istitle() and not base.startswith("List of"):
        yield from (([stems_key(part)], TITLE_ADDS) for part in without_one(own))


def _chinese_partial_names(base: str, characters: list[str]) -> Iterator[Name]:
    """The parts of a foreign name; else the name without a last word such as 市 or 公司."""
    first, *rest = _NAME_DOT.split(base)
    if rest:
        parts = [(folded_words(first), FIRST_WORDS), (folded_words(rest[-1]), LAST_WORDS)]
    else:
        parts = [(characters[:-size], FIRST_WORDS) for size in (1, 2)]
    yield from (name for name in parts if len(name[0]) > 1)


def _partial_names(words: list[str]) -> Iterator[Name]:
    if words[-1] in _NAME_SUFFIXES:
        words = words[:-1]
        yield words, UNQUALIFIED
    if words[0].isdigit() and len(words) > 2:  # "2009 Australian Open"
        words = words[1:]
        yield words, LAST_WORDS
    for size in range(1, min(len(words), MAX_PARTIAL_WORDS + 1)):
        for part, match in ((words[:size], FIRST_WORDS), (words[-size:], LAST_WORDS)):
            if len(part[0]) > 1 and FUNCTION_WORDS.isdisjoint((part[0], part[-1])):
                yield part, match


def alias_name(alias: str, link_count: float, is_redirect: bool) -> Name:
    match = REDIRECT if is_redirect else ALIAS
    if alias.isupper():
        match |= ACRONYM
    elif link_count and alias.islower():  # only running text shows the true case
        match |= COMMON_NOUN
    return folded_words(alias), match
