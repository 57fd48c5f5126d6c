"""Finds the noun phrases of a parse. Their edges follow OntoNotes."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ...kb_index.records import Span
from .lexicon import DEMONSTRATIVES, PRONOUNS
from .links import Link
from .syntax import Parse

_BEFORE_HEAD = ("det", "amod", "compound", "nummod", "poss", "nmod", "flat")
_AFTER_HEAD = ("nmod", "acl", "appos", "flat", "nummod", "compound", "amod", "goeswith")
_OF_A_CLAUSE = ("cop", "nsubj", "csubj")
_PAIRS = {"(": ")", "[": "]", "“": "”", '"': '"'}


class Phrase(NamedTuple):
    start: int  # in words
    end: int
    head: int
    link: Link | None = None


def find_phrases(parse: Parse, links: Sequence[Link]) -> list[Phrase]:
    """In text order. Each of the linker's mentions is among them, whatever the parse says."""
    named = _named(parse, links)
    inside_names = {p for name in named.values() for p in range(name.start, name.end)}
    phrases: dict[Span, Phrase] = {}
    for head in range(len(parse.words)):
        name = named.get(head)
        is_free = head not in inside_names or _is_name_within_name(parse, head)
        if name or (is_free and _heads_a_mention(parse, head)):
            start, end = _extent(parse, head, ())
            if name:
                start, end = min(start, name.start), max(end, name.end)
            phrases[start, end] = Phrase(start, end, head, name and name.link)
            if _conjuncts(parse, head):
                first, last = _extent(parse, head, _conjuncts(parse, head))
                if last > end:
                    phrases.setdefault((first, last), Phrase(first, last, head))
    return _in_order(list(phrases.values()))


def given_phrases(parse: Parse, spans: Sequence[Span], links: Sequence[Link]) -> list[Phrase]:
    """Exactly these spans, each with the link of its head."""
    named, phrases = _named(parse, links), []
    for start, end in word_ranges(parse, spans):
        head = parse.head_of(start, end)
        name = named.get(head)
        is_list = name and any(name.end <= c < end for c in _conjuncts(parse, head))
        phrases.append(Phrase(start, end, head, name.link if name and not is_list else None))
    return _in_order(phrases)


def word_ranges(parse: Parse, spans: Sequence[Span]) -> list[Span]:
    """The words that each span of code points touches."""
    starts, ends = [word.start for word in parse.words], [word.end for word in parse.words]
    return [(bisect_right(ends, start), bisect_left(starts, end)) for start, end in spans]


def _named(parse: Parse, links: Sequence[Link]) -> dict[int, Phrase]:
    """By head. Of links that share one, the longest."""
    ranges = word_ranges(parse, [(link.annotation.start, link.annotation.end) for link in links])
    found = [
        Phrase(start, end, parse.head_of(start, end), link)
        for (start, end), link in zip(ranges, links, strict=True)
        if start < end
    ]
    return {name.head: name for name in sorted(found, key=lambda name: name.end - name.start)}


def _in_order(phrases: list[Phrase]) -> list[Phrase]:
    return sorted(phrases, key=lambda phrase: (phrase.start, -phrase.end))


def _heads_a_mention(parse: Parse, place: int) -> bool:
    word, lower = parse.words[place], parse.lower[place]
    if word.relation in ("expl", "fixed", "flat", "goeswith", "reparandum"):
        return False
    if word.pos == "PRON" and lower in PRONOUNS:
        return True
    if word.pos in ("PRON", "DET"):
        return lower in DEMONSTRATIVES and word.relation in ("nsubj", "obj", "obl")
    if word.pos == "NUM":
        return len(lower) == 4 and lower.isdigit() and word.relation in ("obl", "nmod")
    if word.pos == "PROPN":
        in_name = word.relation == "compound" and parse.words[word.head].pos == "PROPN"
        return not in_name and word.relation != "amod"
    is_predicate = bool(parse.children(place, "cop")) and not parse.children(place, "case")
    is_modifier = word.relation in ("compound", "amod", "appos")
    return word.pos == "NOUN" and not is_modifier and not is_predicate


def _is_name_within_name(parse: Parse, place: int) -> bool:
    """As in "University of Texas"."""
    return parse.words[place].pos == "PROPN" and parse.words[place].relation in ("nmod", "poss")


def _conjuncts(parse: Parse, head: int) -> list[int]:
    return [
        c
        for c in parse.children(head, "conj")
        if parse.words[c].pos in ("NOUN", "PROPN", "PRON")
        and not parse.children(c, "case", *_OF_A_CLAUSE)
    ]


def _extent(parse: Parse, head: int, conjuncts: Sequence[int]) -> Span:
    if parse.words[head].pos == "PRON" and not conjuncts:
        return head, head + 1
    kept = [c for c in parse.children(head, *_BEFORE_HEAD) if c < head]
    after = [c for c in parse.children(head, *_AFTER_HEAD) if c > head]
    kept += [c for c in after if ":" not in parse.lower[head:c]]
    kept += [c for c in parse.children(head, "case") if c > head]  # 's
    clause_parts = [c for c in parse.children(head, "case", *_OF_A_CLAUSE) if c < head]
    opening = max(clause_parts, default=-1)
    places = [p for c in [*kept, *conjuncts] if c > opening for p in parse.subtree(c)]
    places = [head, *(p for p in places if parse.words[p].relation != "punct")]
    start, end = min(places), max(places) + 1
    for opener, closer in _PAIRS.items():
        inside = parse.lower[start:end]
        unpaired = (
            inside.count(opener) % 2
            if opener == closer
            else (inside.count(opener) > inside.count(closer))
        )
        if unpaired and parse.lower[end : end + 1] == [closer]:
            end += 1
    return start, end
