"""The name that a text's grammar ties to a general word: the Malawi of "Malawi's president"."""

from collections.abc import Sequence

from ...kb_index.readings import name_key
from ...kb_index.records import Entity
from .names import Names, unqualified
from .uses import OWNING, Owner, Spot, Tie, Use

REACH = 60  # characters


def find_owners(names: Names, uses: Sequence[Use]) -> list[Owner | None]:
    tied = list(map(_tied, uses))
    meanings = names.meanings(
        use.written(spot) for use, some in zip(uses, tied, strict=True) for spot, _ in some
    )
    found = []
    for use, some in zip(uses, tied, strict=True):
        owners = (_owner(use.written(spot), spot, tie, meanings) for spot, tie in some)
        found.append(next(filter(None, owners), None))
    owning = names.owning(title for owner in found if owner for title in owner.titles.values())
    return [
        owner and owner._replace(owns_much=any(map(owning.get, owner.titles.values())))
        for owner in found
    ]


def _tied(use: Use) -> list[tuple[Spot, Tie]]:
    near = [s for s in use.neighbours if use.start - REACH < s.end and s.start < use.end + REACH]
    tied = [(s, tie) for s in (*near, *use.unmarked_owners(REACH)) if (tie := use.tie(s)) in OWNING]
    if use.is_part:  # the owner must be the rest of the mention
        tied = [(s, tie) for s, tie in tied if s.start == use.whole[0] or s.end == use.whole[1]]
    elif use.determiner == "its":  # the first name is likeliest to be the subject
        tied += [(spot, Tie.ITS) for spot in use.neighbours if spot.end <= use.start]
    return sorted(tied, key=lambda pair: OWNING.index(pair[1]))


def _owner(name: str, spot: Spot, tie: Tie, meanings: dict[str, list[Entity]]) -> Owner | None:
    """None for a common noun. A link outranks what the name usually means."""
    usual = {entity.id: entity.title for entity in meanings[name]}
    if spot.link:
        if name.islower() and not usual:
            return None
        linked = spot.link.entity
        # "Turkish" may be linked to the people, and still speaks for the country.
        derived = tie is Tie.MODIFIER and name_key(name) != name_key(unqualified(linked.title))
        return Owner(spot, tie, (usual if derived else {}) | {linked.id: linked.title})
    if spot.mention:
        if tie is Tie.MODIFIER and usual and name_key(name) not in map(name_key, usual.values()):
            return Owner(spot, tie, usual)  # a NIL for "Malawian" says nothing against Malawi
        return Owner(spot, tie, {"": name}) if not name.islower() or tie is Tie.POSSESSIVE else None
    if usual or (name.istitle() and " " not in name):
        return Owner(spot, tie, usual or {"": name})
    return None
