"""Whether a name is a he, a she, an it or a they. Shares are in that order."""

from collections.abc import Sequence

import numpy as np

from .lexicon import ANIMATE, ANY_GENDER, FEMALE, MALE, NEUTER, TITLES
from .word_table import word_table

_HE, _SHE = np.eye(4)[:2]


def name_shares(
    name: Sequence[str], kinds: Sequence[str], title: str, looks_like_a_thing: bool
) -> np.ndarray | None:
    """The entity's kind says whether it is a person, and then a title or a first name which."""
    look_up = word_table().pronoun_shares
    described = [shares for kind in kinds if (shares := look_up(kind)) is not None]
    first, last = look_up(name[0].capitalize()), look_up(name[-1].capitalize())
    if last is None and len(name) > 1:
        last = look_up(name[-1])
    if first is not None and not _is_person(first):
        first = None

    if described:
        shares = np.mean(described, 0)
    elif looks_like_a_thing:
        shares = look_up("organization") if last is None else last
    else:
        known = [each for each in (first, last) if each is not None]
        shares = np.mean(known, 0) if known else None
    if title in TITLES and (not described or shares is None or _is_person(shares)):
        return _HE if TITLES[title] == MALE else _SHE
    if any(each[1] > 0.9 for each in described):  # actress
        return _SHE
    if shares is None or first is None or not _is_person(shares):
        return shares
    return np.array([*(first[:2] / first[:2].sum() * shares[:2].sum()), *shares[2:]])


def has_first_name(name: Sequence[str]) -> bool:
    return len(name) > 1 and word_table().pronoun_shares(name[0].capitalize()) is not None


def gender_of(shares: np.ndarray, may_have_a_sex: bool) -> int:
    """A surname or a profession only leans one way, and must not rule out the other."""
    he, she, it, they = shares
    if he + she <= 0.7:
        return NEUTER if it + they > 0.7 else ANY_GENDER
    if may_have_a_sex and max(he, she) > 0.85 * (he + she):
        return MALE if he > she else FEMALE
    return ANIMATE


def _is_person(shares: np.ndarray) -> bool:
    return bool(shares[0] + shares[1] > 0.6)
