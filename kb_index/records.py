"""What a knowledge base holds, and the batch interface that every store implements."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from enum import IntFlag, auto
from typing import Any, NamedTuple, Protocol

import numpy as np

from .errors import UserError

FORMAT_VERSION = 2
MAX_CANDIDATES = 64
SMALL_KB = 30_000  # entities; a larger one has the real namesakes
TYPICAL_VIEWS = 1000  # of every entity, in a KB that has no page views

Span = tuple[int, int]


class Entity(NamedTuple):
    id: str
    title: str
    description: str | None
    qid: str | None


class Alias(NamedTuple):
    text: str
    link_count: float
    is_redirect: bool


class Record(NamedTuple):
    """All that was given about an entity: enough to index it again."""

    id: str
    title: str
    description: str | None
    qid: str | None
    page_views: float | None
    aliases: list[Alias]

    @property
    def entity(self) -> Entity:
        return Entity(self.id, self.title, self.description, self.qid)

    @classmethod
    def from_json(cls, fields: Sequence[Any]) -> "Record":
        return cls._make([*fields[:-1], list(map(Alias._make, fields[-1]))])


class Match(IntFlag):
    """How a surface came to mean an entity. The values are stored in indexes."""

    TITLE = auto()
    UNQUALIFIED = auto()  # "Paris" for "Paris, Texas" or "Paris (band)"
    ALIAS = auto()
    REDIRECT = auto()
    FIRST_WORDS = auto()  # first names, and "Inter Miami" for "Inter Miami CF"
    LAST_WORDS = auto()  # surnames
    INITIALS = auto()
    COMMON_NOUN = auto()  # the KB writes it in lower case
    ACRONYM = auto()  # the KB writes it in capitals
    # The rest are set at look-up.
    INFLECTED = auto()
    TYPO = auto()
    COMPOSED = auto()  # "president" for "President of Malawi", in a text that names Malawi
    RESPACED = auto()  # the same letters, split into other words
    WORDS = auto()  # the same stems, in any order
    MENTION_ADDS = auto()  # "Sparta Greece" for "Sparta"
    TITLE_ADDS = auto()  # "Senate chamber" for "US Senate chamber"; stored, under keys of stems


WHOLE_NAME = Match.TITLE | Match.UNQUALIFIED | Match.ALIAS | Match.REDIRECT
INDIRECT = Match.INFLECTED | Match.TYPO | Match.COMPOSED | Match.WORDS | Match.MENTION_ADDS

# One entity under one key.
POSTING = np.dtype(
    [
        ("entity", "<u4"),  # its number in this build
        ("match", "<u2"),
        ("spacing", "u1"),  # a `spacing_bit` for each way that the key is written
        ("rank", "<f4"),  # higher is better
        ("links", "<f4"),  # from this key to the entity
        ("entity_links", "<f4"),  # links and aliases from any key
        ("views", "<f4"),  # estimated from the links where unknown
    ]
)


def join_postings(lists: Sequence[np.ndarray]) -> np.ndarray:
    """`np.concatenate` without its check of each part's fields, which costs more than the copy."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in lists), POSTING)


def spacing_bit(word_count: int) -> int:
    return 1 << (word_count - 1) % 8


@dataclass(frozen=True)
class KBInfo:
    revision: str
    entities: int
    aliases: int
    keys: int
    # The rest says where the revision lies, and how to edit it.
    build: str = field(compare=False)  # the folder or server index that holds it
    built_keys: int = field(compare=False)
    highest_number: int = field(compare=False)  # numbers start at 1 and are never used again
    views_fit: Sequence[float] = field(compare=False)
    edits: Sequence[str] = field(compare=False, default=())  # revisions since the build
    language: str = field(compare=False, default="en")  # "zh" if its titles are Chinese

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, fields: Any, location: object) -> "KBInfo":
        try:
            version = fields["format_version"]
            if version == FORMAT_VERSION:
                return cls(**{k: v for k, v in fields.items() if k != "format_version"})
        except (KeyError, TypeError) as error:
            raise damaged(location, "its manifest is incomplete") from error
        raise UserError(f"the KB at {location} has format {version}; upgrade m3link, or rebuild it")


def damaged(location: object, cause: str) -> UserError:
    return UserError(f"the KB at {location} is damaged ({cause}); rebuild it")


def missing(location: object) -> UserError:
    return UserError(f"no KB at {location}; make one with `m3link kb build`")


def changed_meanwhile(location: object) -> UserError:
    return UserError(f"another command changed the KB at {location} first; run this one again")


def dropped(location: object, info: KBInfo) -> UserError:
    return UserError(
        f"revision {info.revision} is gone from {location}, which keeps only its last two builds"
    )


class KnowledgeBase(Protocol):
    """One revision of a KB. A store only fetches: matching is shared, so that stores agree."""

    info: KBInfo

    def has_keys(self, keys: np.ndarray) -> np.ndarray:
        """Which key hashes exist. Most spans miss, so this must answer locally."""
        ...

    def postings(self, keys: Sequence[int]) -> list[np.ndarray]:
        """The `POSTING`s of each existing key, best first."""
        ...

    def entities(self, numbers: Sequence[int]) -> list[Entity]: ...

    def known_ids(self, ids: Sequence[str]) -> set[str]: ...
