"""Who says each word: what "I", "we" and "you" depend on."""

from itertools import groupby
from typing import NamedTuple

from .lexicon import REPORTING_VERBS
from .syntax import Parse

_LONGEST_QUOTATION = 200  # words; a quotation mark may lack its partner


class Voice(NamedTuple):
    speaker: str
    addressee: str
    quotation: int | None = None  # where it opens
    reporter: int | None = None  # the subject of the verb that reports the quotation


def voices(parse: Parse) -> list[Voice]:
    quotations = _quotations(parse)
    reporters = {}
    for place, word in enumerate(parse.words):
        if parse.lower[place] in REPORTING_VERBS and quotations[place] is None:
            for subject in parse.children(place, "nsubj"):
                reporters[word.sentence] = subject
    found = []
    for quotation, run in groupby(zip(quotations, parse.words, strict=True), lambda pair: pair[0]):
        words = [word for _, word in run]
        near = (words[0].sentence, words[-1].sentence, words[0].sentence - 1)
        reporter = next(
            (reporters[s] for s in near if s in reporters and quotation is not None), None
        )
        found += [Voice(word.speaker, word.addressee, quotation, reporter) for word in words]
    return found


def _quotations(parse: Parse) -> list[int | None]:
    opened, found = None, []
    for place, text in enumerate(parse.lower):
        if text == "“" or (text == '"' and opened is None):
            opened = place
        elif text in ('"', "”") or (opened is not None and place - opened > _LONGEST_QUOTATION):
            opened = None
        found.append(opened)
    return found
