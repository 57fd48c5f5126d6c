"""Reads CoNLL-U files with CorefUD's `Entity` brackets."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import conllu
from conllu.exceptions import ParseException

from ...kb_index.errors import UserError, first_line
from ...kb_index.records import Span
from .syntax import ROOT, Parse, Word

_BRACKET = re.compile(r"(\(?)([^()-]+)[^()]*(\)?)")  # an id, then its other fields


class Document(NamedTuple):
    text: str
    parse: Parse
    clusters: list[list[Span]]  # in code points


def read_documents(path: Path) -> list[Document]:
    try:
        documents = [_document(sentences) for sentences in _by_document(path)]
    except FileNotFoundError:
        raise UserError(f"no file at {path}") from None
    except (ParseException, ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"can't read {path} as CoNLL-U in UTF-8: {first_line(error)}") from error
    if not any(document.clusters for document in documents):
        raise UserError(f"{path} marks no coreference: its last column needs `Entity=` brackets")
    return documents


def _by_document(path: Path) -> Iterator[list[Any]]:
    sentences: list[Any] = []
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for sentence in conllu.parse_incr(file, metadata_parsers={"newdoc": lambda *pair: pair}):
            if sentences and {"newdoc", "newdoc id"} & sentence.metadata.keys():
                yield sentences
                sentences = []
            sentences.append(sentence)
    yield sentences


def _document(sentences: list[Any]) -> Document:
    text, words, brackets = "", [], []
    for number, sentence in enumerate(sentences):
        if text and any(key.startswith("newpar") for key in sentence.metadata):
            text = text.rstrip() + "\n\n"
        voices = [sentence.metadata.get(key) or "" for key in ("speaker", "addressee")]
        first = len(words)
        for token, spaced in _tokens(sentence):
            features = token["feats"] or {}
            relation = token["deprel"].replace("nmod:poss", "poss").partition(":")[0]
            head = first + token["head"] - 1 if token["head"] else ROOT
            span = len(text), len(text) + len(token["form"])
            tags = token["upos"], features.get("Number") in ("Plur", "Ptan")
            words.append(Word(token["form"], *span, *tags, head, relation, number, *voices))
            brackets.append((token["misc"] or {}).get("Entity") or "")
            text += token["form"] + " " * spaced
    return Document(text.rstrip(), Parse(words), _clusters(words, brackets))


def _tokens(sentence: Any) -> Iterator[tuple[Any, bool]]:
    """The words of a checked tree, each with whether a space follows it."""
    tokens = [token for token in sentence if isinstance(token["id"], int)]
    name = sentence.metadata.get("sent_id") or " ".join(t.get("form", "") for t in tokens[:5])
    if any("misc" not in token for token in tokens):
        raise ValueError(f"the sentence {name!r} lacks some of the ten columns")
    heads = [token["head"] for token in tokens]
    reached = [0]
    for parent in reached:
        reached += [place for place, head in enumerate(heads, 1) if head == parent]
    if len(reached) <= len(tokens):
        raise ValueError(f"the heads of the sentence {name!r} don't form a tree")

    def is_spaced(token: Any) -> bool:
        return (token.get("misc") or {}).get("SpaceAfter") != "No"

    spaced = {token["id"]: is_spaced(token) for token in tokens}
    for token in sentence:
        if isinstance(token["id"], tuple) and token["id"][1] == "-":  # "don't", as "do" and "n't"
            first, _, last = token["id"]
            spaced |= dict.fromkeys(range(first, last), False) | {last: is_spaced(token)}
    return ((token, spaced[token["id"]]) for token in tokens)


def _clusters(words: list[Word], brackets: list[str]) -> list[list[Span]]:
    """Without singletons, as in the CoNLL shared tasks. A span belongs to one cluster only."""
    opened: dict[str, list[int]] = defaultdict(list)
    owners: dict[Span, str] = {}
    for word, marks in zip(words, brackets, strict=True):
        for opens, entity, closes in _BRACKET.findall(marks):
            if opens:
                opened[entity].append(word.start)
            if closes and not opened[entity]:
                raise ValueError(f"a mention of {entity} ends at {word.text!r} but never began")
            if closes:
                owners.setdefault((opened[entity].pop(), word.end), entity)
    if unclosed := [entity for entity, starts in opened.items() if starts]:
        raise ValueError(f"a mention of {unclosed[0]} never ends")
    clusters = defaultdict(list)
    for span in sorted(owners):
        clusters[owners[span]].append(span)
    return [spans for spans in clusters.values() if len(spans) > 1]
