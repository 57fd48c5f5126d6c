"""A general word in a text, the names around it, and what level 2 sees of it."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from operator import attrgetter
from typing import NamedTuple

from ...kb_index.dictionary import singular
from ...kb_index.readings import name_key, word_spans
from ...kb_index.records import Span
from ...kb_index.senses import GeneralWord
from ..annotations import Annotation
from .names import Known, capitalised

Features = dict[str, float]

NEIGHBOURS = 8  # mentions on each side
WINDOW = 200  # characters on each side
COUNTED_LINKS = 3  # fewer say nothing of a word
_POSSESSIVE = r"(?:['’]s|(?<=s)['’]|的)"
_HAN = r"[\u3400-\u9fff]"
_TOKEN = re.compile(rf"(?<=\w)['’]s\b|{_HAN}|\w+|\S")
_DETERMINERS = {"a": "a", "an": "a", "the": "the", "'s": "'s", "的": "'s"} | dict.fromkeys(
    ["its", "their", "his", "her", "our", "my", "your"], "its"
)
_OWNER_STARTS = re.compile(r"(?i) of (?:the )?")


class Tie(StrEnum):
    """Where a name stands to a general word."""

    POSSESSIVE = auto()  # Malawi's new president
    MODIFIER = auto()  # Malawian president
    OF = auto()  # president of Malawi
    ITS = auto()  # Malawi mourns its president
    NEAR = auto()  # Malawian interim president
    IN = auto()  # president in Malawi
    APPOSITION = auto()  # President Banda
    BEFORE = auto()
    AFTER = auto()


OWNING = (Tie.OF, Tie.POSSESSIVE, Tie.MODIFIER, Tie.ITS)  # the surest first
_CONTENT_WORD = r"(?!(?:of|in|and|or|to|for|a|an|the|on|as|at|its|is)\b)[\w-]+"
_NAME = re.compile(rf"(?i)(?:the )?{_CONTENT_WORD}")
_ADJECTIVES = rf"(?:{_CONTENT_WORD} ){{0,2}}"
_PHRASE = re.compile(rf"(?i){_HAN}{{2,3}}|{_CONTENT_WORD}(?: {_CONTENT_WORD}){{0,2}}")
_POSSESSING = re.compile(rf"(?i)\.?{_POSSESSIVE} ?")
_MODIFYING = re.compile(rf"(?i)\.?{_POSSESSIVE}? ?")
_MAY_OWN = re.compile("['’的]|[iI][tT][sS] ")
_ITS = re.compile(r"(?i)\bits ")
# After "its", a content word is seldom the verb: in "its news site" it is the noun.
_PHRASE_ENDS = re.compile(
    r"(?i)(?! \w)| (?:of|in|and|or|to|for|an?|the|on|as|at|by|with|from|after|over|amid"
    r"|is|are|was|were|has|have|had|will|would|may|\w+ed)\b"
)
_OWNER_ENDS = re.compile(rf"(?i)(?:{_POSSESSIVE} ?{_ADJECTIVES}| ?)\Z")
_GAPS_BEFORE = re.compile(
    rf"(?i)(?P<possessive>\.?{_POSSESSIVE} ?{_ADJECTIVES})"
    rf"|(?P<modifier>\.? ?)|(?P<near> {_ADJECTIVES})"
)
_GAPS_AFTER = re.compile(r"(?i)(?P<of> of (?:the )?)|(?P<in> in (?:the )?)|(?P<apposition>,? )")


class Spot(NamedTuple):
    """A mention, or a name that no mention covers."""

    start: int
    end: int
    link: Known | None = None
    mention: bool = True


class Owner(NamedTuple):
    """A name that the text's grammar ties to the word."""

    spot: Spot
    tie: Tie
    titles: dict[str, str]  # of what it may mean, by id; a name that the KB lacks has the id ""
    # Unlike "Incumbent", which only describes, or "Modi's", which stands for a country.
    owns_much: bool = False


class Use(NamedTuple):
    text: str
    start: int
    end: int
    key: str
    word: GeneralWord
    neighbours: Sequence[Spot]  # the mentions around it
    large_kb: bool  # in a small one, counts are not a sample of how a word is used
    whole: Span  # its mention, which may take in its owner
    found: bool = True  # by the cascade; else the word is no mention yet

    @property
    def surface(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_part(self) -> bool:
        return (self.start, self.end) != self.whole

    @property
    def needs_owner(self) -> bool:
        """Whether it only counts together with its owner."""
        return self.is_part or not self.found

    @property
    def counted(self) -> bool:
        return self.large_kb and self.word.sense_links + self.word.specific_links >= COUNTED_LINKS

    @property
    def in_lower_case(self) -> bool:
        """In a text that has capitals."""
        return (
            self.surface.islower()
            and not self.text[max(0, self.start - WINDOW) : self.end].islower()
        )

    @property
    def determiner(self) -> str:
        """Looks past adjectives."""
        before = self.tokens_before()
        for place in range(min(3, len(before))):
            shape = _shape(before, place)
            if shape in _DETERMINERS:
                return _DETERMINERS[shape]
            if not shape.isalnum() or (len(shape) < 4 and shape not in ("new", "old")):
                break
        return "none"

    def means_sense(self, link: Known) -> bool:
        """Whether a link goes to the general sense, or to its twin in another case."""
        return link.number == self.word.sense or name_key(link.entity.title) == self.key

    def written(self, spot: Spot) -> str:
        return self.text[spot.start : spot.end]

    def tokens_before(self) -> list[str]:
        """Nearest first."""
        return _TOKEN.findall(self.text, max(0, self.start - 40), self.start)[::-1]

    def tie(self, name: Spot) -> Tie:
        if name.end <= self.start:
            gap = _GAPS_BEFORE.fullmatch(self.text, name.end, self.start)
            return Tie(gap.lastgroup) if gap else Tie.BEFORE
        gap = _GAPS_AFTER.fullmatch(self.text, self.end, max(self.end, name.start))
        return Tie(gap.lastgroup) if gap else Tie.AFTER

    def unmarked_names(self) -> Iterator[Spot]:
        """Runs of capitalised words outside the mentions."""
        taken = sorted([self[1:3], *(spot[:2] for spot in self.neighbours)])
        start = max(0, self.start - WINDOW)
        for first, last in [*taken, (self.end + WINDOW, 0)]:
            if first > start:
                for name in capitalised(self.text, start, min(first, self.end + WINDOW)):
                    if _NAME.match(name[0]):
                        yield Spot(*name.span(), mention=False)
            start = max(start, last)

    def unmarked_owners(self, reach: int) -> list[Spot]:
        """Runs of words, in any case, that stand where an owner would. The longest come first."""
        text, floor = self.text, max(0, self.start - reach)
        ending = _OWNER_ENDS.search(text, floor, self.start)
        end = ending.start() if ending else self.start
        cased = not text[floor : self.end + reach].islower()
        spans = []
        if not (cased and text[floor:end].rpartition(" ")[2].islower()):  # as after most words
            spans = [(start, end) for start, _ in word_spans(text, floor, end)[-4:]]
        if joint := _OWNER_STARTS.match(text, self.end):
            words = word_spans(text, joint.end(), joint.end() + reach)[:4]
            spans += [(joint.end(), last) for _, last in reversed(words)]
        return [
            Spot(start, end, mention=False)
            for start, end in spans
            if not (cased and text[start].islower())
            and _NAME.match(text[start:end])
            and (text[end - 1].isalnum() or text[end - 2 : end - 1].isupper())
            and not any(spot.start < end and start < spot.end for spot in self.neighbours)
        ]


def neighbours(spots: Sequence[Spot], start: int, end: int) -> list[Spot]:
    """The mentions around a span, among those of its text in order."""
    place = bisect_left(spots, start, key=attrgetter("start"))
    near = spots[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1]
    return [
        spot
        for spot in near
        if start - WINDOW < spot.end <= start or end <= spot.start < end + WINDOW
    ]


def owned_words(text: str, mentions: Sequence[Annotation], concepts: bool) -> Iterator[list[Span]]:
    """After each name's possessive and each "its", the spans that may be its noun, best first."""
    if not (concepts or _MAY_OWN.search(text)):
        return
    limits = [*(mention.start for mention in mentions[1:]), len(text)]
    for mention, limit in zip(mentions, limits, strict=False):
        owning = _MODIFYING if concepts else _POSSESSING
        joints = [owning.match(text, mention.end, limit)] if mention.kind == "name" else []
        joints += _ITS.finditer(text, mention.end, min(limit, mention.end + WINDOW))
        for joint in filter(None, joints):
            if phrase := _PHRASE.match(text, joint.end(), limit):
                words = word_spans(text, *phrase.span())
                ends = words[::-1]
                if joint.re is _ITS:
                    ends = [word for word in ends if _PHRASE_ENDS.match(text, word[1])]
                # Past one adjective at most; the longest first.
                yield [(a[0], b[1]) for a in words[:2] for b in ends if b >= a]


def context_features(use: Use, owner: Owner | None) -> Features:
    """Nothing here names the word, so that the classifier holds for any word."""
    text, tie = use.text, owner and owner.tie
    before = use.tokens_before()
    after = _TOKEN.findall(text, use.end, use.end + 30)
    names = [f"determiner {use.determiner}"]
    if owner:
        names += [f"owner {tie}", "owner that owns much" if owner.owns_much else "other owner"]
    if not before or before[0] in ".:!?":
        names.append("first word")
    else:
        names.append(f"after {'Name' if tie is Tie.MODIFIER else _shape(before, 0)}")
        names += ["capital"] if use.surface[0].isupper() else []
    if tie is not Tie.OF:
        names.append(f"before {_shape(after, 0)}")
    if singular(use.key) and not use.key.endswith("ss"):
        names.append("plural")
    if len(before) > 1 and before[0][0].isupper() and _shape(before, 1) not in (".", "Name"):
        names.append("after an inner name")
    return dict.fromkeys(names, 1.0)


def link_features(use: Use) -> Features:
    """How often the KB's editors meant something specific. Holds at any scale of counts."""
    word = use.word
    share = word.specific_links / (word.sense_links + word.specific_links)
    return {
        "specific share": share,
        "specific odds": math.log((share + 0.02) / (1.02 - share)) / 4,
        "marked references": math.log1p(len(word.marked)) / 4,
    }


def _shape(tokens: list[str], place: int) -> str:
    if place >= len(tokens):
        return "nothing"
    token = tokens[place].replace("’", "'")
    if token.lower() in _DETERMINERS:
        return token.lower()
    return "Name" if token[0].isupper() else "number" if token[0].isdigit() else token
