"""The specific references that the names around a general word bring in, with their evidence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...kb_index.aliases import TITLE
from ...kb_index.cache import BatchCache
from ...kb_index.readings import is_place_adjective, name_key
from ...kb_index.records import WHOLE_NAME
from ...kb_index.senses import CACHED
from .names import Known, Names, names_in, table, unqualified
from .uses import Features, Owner, Spot, Tie, Use

_PATTERNS = {
    "of": ("{0}of{1}", "{0}ofthe{1}"),
    "in": ("{0}in{1}", "{0}inthe{1}"),
    "modifier": ("{1}{0}",),
    "qualifier": ("{0}{1}",),
}
_WHOLE_NAME = int(WHOLE_NAME)
_LOOKED_UP = ("unlinked", "titled", "described")  # the sources whose names no link explains


class Clue(NamedTuple):
    name: str
    source: str
    spot: Spot


class Option(NamedTuple):
    known: Known
    features: Features
    owned: bool  # by the use's owner
    under_sense: bool


class ReferenceFinder:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._composed: BatchCache[tuple[str, str], list[tuple[int, str, str]]] = BatchCache(CACHED)
        self._by_owner: BatchCache[str, dict[str, str]] = BatchCache(CACHED)

    def options(self, uses: Sequence[Use], owners: Sequence[Owner | None]) -> list[list[Option]]:
        clues = self._clues(uses, owners)
        composed = table(
            self._composed,
            ((use.key, clue.name) for use, some in zip(uses, clues, strict=True) for clue in some),
            self._compose,
        )
        numbers = list({number for found in composed.values() for number, *_ in found})
        known = dict(zip(numbers, self._names.describe(numbers), strict=True))
        options = []
        for use, owner, some in zip(uses, owners, clues, strict=True):
            evidence = defaultdict(list)
            judged = name_key(use.text[slice(*use.whole)])  # by the cascade
            for clue in some:
                for number, pattern, probe in composed[use.key, clue.name]:
                    is_branch = _is_branch(known[number].entity.title, probe)
                    if number != use.word.sense and probe != judged and not is_branch:
                        evidence[number].append((clue, pattern))
            options.append(
                [
                    _option(use, owner, known[n], found, len(evidence))
                    for n, found in evidence.items()
                ]
            )
        return options

    def _clues(self, uses: Sequence[Use], owners: Sequence[Owner | None]) -> list[list[Clue]]:
        """The names as they are written, and the titles of what the unlinked ones mean."""
        clues = [list(_written_clues(*pair)) for pair in zip(uses, owners, strict=True)]
        for use, owner, some in zip(uses, owners, clues, strict=True):
            if owner and use.needs_owner:
                some[:] = [clue for clue in some if _names_owner(clue, use, owner)]
        vague = {clue.name for some in clues for clue in some if clue.source in _LOOKED_UP}
        meanings = self._names.meanings(vague)
        for some in clues:
            some += [
                clue._replace(name=entity.title)
                for clue in some
                if clue.source in _LOOKED_UP
                for entity in meanings[clue.name]
                if entity.title != clue.name
            ]
        owned = [(u, o, c) for u, o, c in zip(uses, owners, clues, strict=True) if o]
        for _, owner, some in owned:
            some += [
                Clue(title, "linked", owner.spot) for id_, title in owner.titles.items() if id_
            ]
        # An owner that the text already spells as a modifier needs no other spelling.
        plain = [
            (use, owner, some)
            for use, owner, some in owned
            if owner.owns_much
            and (
                owner.tie is not Tie.MODIFIER
                or name_key(use.written(owner.spot)) in map(name_key, owner.titles.values())
            )
        ]
        spellings = table(self._by_owner, (use.key for use, *_ in plain), self._fetch_spellings)
        for use, owner, some in plain:
            names = filter(None, map(spellings[use.key].get, owner.titles))
            some += [Clue(name, "linked", owner.spot) for name in names]
        return clues

    def _fetch_spellings(self, keys: list[str]) -> list[dict[str, str]]:
        """How the titles under each word spell their owners: France's navy is the French Navy."""
        # A title that names its owner outright is found without this.
        owners = [list(filter(is_place_adjective, s)) for s in self._names.hierarchy.owners(keys)]
        meanings = self._names.meanings(name for some in owners for name in some)
        return [
            {entity.id: name for name in reversed(some) for entity in meanings[name]}
            for some in owners
        ]

    def _compose(self, pairs: list[tuple[str, str]]) -> list[list[tuple[int, str, str]]]:
        forms = [(pattern, form) for pattern, some in _PATTERNS.items() for form in some]
        keys = [(word, name_key(name)) for word, name in pairs]
        probes = [form.format(*pair) for pair in keys for _, form in forms]
        found: list[list[tuple[int, str, str]]] = [[] for _ in pairs]
        for place, postings in self._names.dictionary.postings(probes).items():
            pair, form = divmod(place, len(forms))
            for number, match, *_ in postings[:2].tolist():
                if match & _WHOLE_NAME:
                    kind = "title" if match & TITLE else "alias"
                    found[pair].append((number, f"{forms[form][0]} {kind}", probes[place]))
        return found


def _written_clues(use: Use, owner: Owner | None) -> Iterator[Clue]:
    for spot in use.neighbours:
        if not spot.link:
            yield Clue(use.written(spot), "nil", spot)
            continue
        title = spot.link.entity.title
        yield Clue(title, "linked", spot)
        for name in sorted({unqualified(title), use.written(spot)} - {title}):
            yield Clue(name, "written", spot)
        if spot.link.reference and spot.link.reference.owner:  # "Turkish people"
            yield Clue(spot.link.reference.owner, "titled", spot)
        titled, described = names_in(spot.link.entity)
        yield from (Clue(name, "titled", spot) for name in titled)
        yield from (Clue(name, "described", spot) for name in described)
    unmarked = {*use.unmarked_names(), *([owner.spot] if owner and not owner.spot.mention else [])}
    yield from (Clue(use.written(spot), "unlinked", spot) for spot in sorted(unmarked))


def _is_branch(title: str, key: str) -> bool:
    """One of many, as "Embassy of France, Ankara" is, though the KB may hold no other."""
    return ", " in title and name_key(title.partition(", ")[0]) == key


def _names_owner(clue: Clue, use: Use, owner: Owner) -> bool:
    if clue.source == "described":
        return False
    if owner.tie is Tie.ITS:  # any mention before it may be meant
        return clue.spot.mention and clue.spot.end <= use.start
    return clue.spot[:2] == owner.spot[:2]


def _option(
    use: Use, owner: Owner | None, known: Known, evidence: list[tuple[Clue, str]], count: int
) -> Option:
    spots = {clue.spot[:2]: clue.spot for clue, _ in evidence}.values()
    owned = owner is not None and any(_names_owner(clue, use, owner) for clue, _ in evidence)
    names = {pattern for _, pattern in evidence} | {clue.source for clue, _ in evidence}
    names |= {
        f"{'described' if clue.source == 'described' else 'named'} {use.tie(clue.spot)}"
        for clue, _ in evidence
    }
    if owner:
        names.add(f"{'its' if owned else 'another'} owner")
    if under_sense := bool(known.reference and known.reference.word == use.key):
        names.add("in the hierarchy")
    if known.number in use.word.linked:
        names.add("linked from the word")
    title = known.entity.title.lower()
    if any(s.link and title in (s.link.entity.description or "").lower() for s in spots):
        names.add("in a description")
    if any(spot.link and spot.link.number == known.number for spot in use.neighbours):
        names.add("linked nearby")
    distance = min(max(spot.start - use.end, use.start - spot.end, 0) for spot in spots)
    features = dict.fromkeys(sorted(names), 1.0) | {
        "clues": math.log(len(spots)),
        "distance": math.log1p(distance) / 4,
        "rivals": math.log(count),
    }
    return Option(known, features, owned, under_sense)
