"""A noun phrase with its attributes: all that the sieves and the features read."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...kb_index.records import Span
from . import lexicon
from .gender import gender_of, has_first_name, name_shares
from .lexicon import ANY_GENDER, ANY_NUMBER, NEUTER, PLURAL, SINGULAR
from .phrases import Phrase
from .syntax import ROOT, Parse
from .voices import Voice, voices
from .word_table import word_table

NAME, NOUN, DEMONSTRATIVE = "name", "noun", "this"
FORMS = (NAME, NOUN, DEMONSTRATIVE, *dict.fromkeys(p.family for p in lexicon.PRONOUNS.values()))
_ROLES = ("nsubj", "obj", "poss", "obl", "nmod", "compound", "amod", "conj", "root", "appos")


class Mention:
    def __init__(self, parse: Parse, phrase: Phrase, voice: Voice) -> None:
        self.parse, self.voice = parse, voice
        self.start, self.end, self.head, self.link = phrase
        word = parse.words[self.head]
        self.sentence, self.governor = word.sentence, word.head
        self.span: Span = parse.words[self.start].start, parse.words[self.end - 1].end
        self.is_list = not self.link and bool(self._children("conj"))
        self.role = word.relation if word.relation in _ROLES else "other"
        if not self.is_list and parse.children(self.head, "conj") and word.pos != "PRON":
            self.role = "conj"

        self._last = self._last_word_of_head()
        self.head_word = parse.lower[self._last]
        self.form = self._form()
        self.pronoun = (
            None if self.form in (NAME, NOUN, DEMONSTRATIVE) else lexicon.PRONOUNS[self.head_word]
        )
        self.is_nominal = self.form in (NAME, NOUN)
        self.entity = self.link.annotation.entity_id if self.link and self.form == NAME else None
        self.is_reflexive = bool(self.pronoun) and self.head_word.endswith(("self", "selves"))

        self.text = self._words(self.start, self.end)
        self.core = self.text if self.is_list else self._words(self.start, self._last + 1)
        self.words = (
            frozenset(self.text) - lexicon.FUNCTION_WORDS if self.is_nominal else frozenset()
        )
        self.modifiers = frozenset(self.core) & self.words - {self.head_word}
        self.name = self._name()
        self.article = self._article()

    @cached_property
    def is_plain(self) -> bool:
        """A definite noun with one modifier at most: "the city", "the Finnish firm"."""
        is_definite = self.form == NOUN and self.article in ("the", "this")
        return is_definite and self.text == self.core and len(self.words) <= 2

    @property
    def core_span(self) -> Span:
        """Without what follows the head."""
        return self.span if self.is_list else (self.span[0], self.parse.words[self._last].end)

    def contains(self, other: "Mention") -> bool:
        return self.start <= other.start and other.end <= self.end

    @cached_property
    def initials(self) -> set[str]:
        words = [word for word in self.name if word[0].isalpha()]
        spellings = (words, [word for word in words if word not in lexicon.FUNCTION_WORDS])
        letters = [[word[0] for word in each] for each in spellings if len(each) > 1]
        return {form for each in letters for form in ("".join(each), ".".join(each) + ".")}

    @cached_property
    def specifics(self) -> frozenset[str]:
        """The names and numbers among the modifiers: what tells two cities or two acts apart."""
        words, lower = self.parse.words, self.parse.lower
        places = range(self.start, self.end)
        found = {lower[p] for p in places if words[p].pos in ("PROPN", "NUM")}
        return frozenset(found - {self.head_word})

    @cached_property
    def said_to_be(self) -> tuple[str, ...]:
        """The nouns that the text calls it: "X, a singer", "singer X", "X is a singer"."""
        parse = self.parse
        places = parse.children(self.head, "appos")
        if self.form == NAME:
            places += [p for p in range(self.start, self._last) if self._is_title(p)]
        if self.role == "nsubj" and parse.children(self.governor, "cop"):
            places += [self.governor] * (not parse.children(self.governor, "case"))
        return tuple(parse.lower[p] for p in places if parse.words[p].pos in ("NOUN", "PROPN"))

    @property
    def kinds(self) -> tuple[str, ...]:
        """What the KB calls it."""
        return self.link.kinds if self.link else ()

    @cached_property
    def other_nouns(self) -> frozenset[str]:
        """All that it is called, with the synonyms."""
        nouns = frozenset((*self.kinds, *self.said_to_be))
        return nouns.union(*(lexicon.SYNONYMS.get(noun, ()) for noun in nouns))

    @property
    def is_topic(self) -> bool:
        return self.role in ("nsubj", "poss", "root")

    @cached_property
    def number(self) -> int:
        if self.pronoun:
            return self.pronoun.number
        word = self.parse.words[self._last]
        if self.is_list or self.head_word in ("these", "those"):
            return PLURAL
        if word.plural:
            return ANY_NUMBER if self.form == NAME else PLURAL  # the United States
        return SINGULAR

    @cached_property
    def gender(self) -> int:
        if self.pronoun:
            return self.pronoun.gender
        if self.form == DEMONSTRATIVE:
            return NEUTER
        if self.pronoun_shares is None or self.number == PLURAL:
            return ANY_GENDER
        if self.form == NOUN:
            return gender_of(self.pronoun_shares, self.head_word in lexicon.GENDERED_NOUNS)
        return gender_of(self.pronoun_shares, has_first_name(self._fullest_name()))

    @property
    def is_collective(self) -> bool:
        shares = self.pronoun_shares
        is_thing = self.form == NAME and bool(self.gender & NEUTER)
        return is_thing or (shares is not None and shares[3] > 0.15)

    @cached_property
    def pronoun_shares(self) -> np.ndarray | None:
        """How often the language model would call it he, she, it and they."""
        if not self.is_nominal or self.is_list:
            return None
        if self.form == NOUN:
            return word_table().pronoun_shares(self.head_word)
        is_acronym = len(self.name) == 1 and self.parse.words[self._last].text.isupper()
        is_thing = is_acronym or self.article == "the"
        title = self.core[0] if len(self.core) > 1 else ""
        return name_shares(self._fullest_name(), self.kinds, title, is_thing)

    def _fullest_name(self) -> Sequence[str]:
        title = self.link and self.link.annotation.title
        return (title or "").lower().partition(" (")[0].partition(",")[0].split() or self.name

    def _children(self, *relations: str) -> list[int]:
        return [c for c in self.parse.children(self.head, *relations) if self.start <= c < self.end]

    def _is_title(self, place: int) -> bool:
        word = self.parse.words[place]
        before_link = bool(self.link and word.end <= self.link.annotation.start)
        return word.relation in ("compound", "nmod") and (word.pos == "NOUN" or before_link)

    def _last_word_of_head(self) -> int:
        """Universal Dependencies hangs "Obama" on "Barack", but the surname is what recurs."""
        last = max([self.head, *self._children("flat")])
        if self.link:
            words, end = self.parse.words, self.link.annotation.end
            while last + 1 < self.end and words[last + 1].start < end:
                last += 1
        return last

    def _form(self) -> str:
        word = self.parse.words[self.head]
        if self.is_list:
            return NOUN
        named = (
            self.link.annotation if self.link and self.link.annotation.kind != "concept" else None
        )
        if named and " " in named.surface:  # "This Is It"
            return NAME
        if word.pos in ("PRON", "DET") and self.head_word in lexicon.PRONOUNS:
            return lexicon.PRONOUNS[self.head_word].family
        if self.head_word in lexicon.DEMONSTRATIVES:
            return DEMONSTRATIVE
        return NAME if word.pos == "PROPN" or named else NOUN

    def _words(self, start: int, end: int) -> tuple[str, ...]:
        """Without a first article or a last 's."""
        words = self.parse.lower[start:end]
        if len(words) > 1 and words[-1] in ("'s", "'"):
            words = words[:-1]
        return tuple(words[1:] if len(words) > 1 and words[0] in ("the", "a", "an") else words)

    def _name(self) -> tuple[str, ...]:
        if self.form != NAME:
            return ()
        words, first = self.parse.words, self._last
        while first > self.start and (
            words[first - 1].end > self.link.annotation.start
            if self.link
            else words[first - 1].pos == "PROPN" or words[first - 1].text == "-"
        ):
            first -= 1
        return self._words(first, self._last + 1)

    def _article(self) -> str:
        first = self.parse.lower[self.start]
        if not self.is_nominal:
            return "none"
        if first in lexicon.DEMONSTRATIVES:
            return "this"
        if first in ("the", "a", "an"):
            return "the" if first == "the" else "a"
        if self._children("poss"):
            return "owned"
        if first in lexicon.QUANTIFIERS or self.parse.words[self.start].pos == "NUM":
            return "some"
        return "bare"

    def context(self) -> tuple[str, list[str]] | None:
        """For "it" and "its": the word table's slot, and the words an antecedent must suit."""
        if self.form != "it" or self.governor == ROOT:
            return None
        lower = self.parse.lower
        if self.role == "poss":
            modifiers = self.parse.children(self.governor, "amod", "compound")
            return "possessor", [lower[place] for place in (*modifiers, self.governor)]
        slot = {"nsubj": "subject", "obj": "object"}.get(self.role)
        return (slot, [lower[self.governor]]) if slot else None


def describe(parse: Parse, phrases: Sequence[Phrase]) -> list[Mention]:
    spoken = voices(parse)
    return [Mention(parse, phrase, spoken[phrase.head]) for phrase in phrases]
