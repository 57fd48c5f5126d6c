"""Parses raw text with spaCy, and rewrites its trees as Universal Dependencies."""

import re
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any

from ...kb_index.records import Span
from ..requests import Request, in_batches
from .links import Link
from .requirements import SPACY_MODEL
from .syntax import ROOT, Parse, Word

_BATCH = 64
_POS = {
    **dict.fromkeys(["NN", "NNS"], "NOUN"),
    **dict.fromkeys(["NNP", "NNPS"], "PROPN"),
    **dict.fromkeys(["PRP", "PRP$", "WP", "WP$", "EX"], "PRON"),
    **dict.fromkeys(["DT", "PDT", "WDT"], "DET"),
    **dict.fromkeys(["VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "MD"], "VERB"),
    **dict.fromkeys(["JJ", "JJR", "JJS"], "ADJ"),
    **dict.fromkeys([".", ",", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"], "PUNCT"),
    "CD": "NUM",
}
_RELATIONS = {
    "ROOT": "root",
    "nsubjpass": "nsubj",
    "csubjpass": "csubj",
    "auxpass": "aux",
    "dobj": "obj",
    "dative": "iobj",
    "oprd": "xcomp",
    "relcl": "acl",
    "npadvmod": "obl",
    "neg": "advmod",
    "predet": "det",
    "preconj": "cc",
    "nmod": "compound",
    "intj": "discourse",
}
_RAISING = {"seem", "seems", "seemed", "appears", "appeared", "turns", "turned", "takes", "took"}


class Parser:
    def __init__(self) -> None:
        import spacy

        # Names come from the linker, and the recogniser would triple the time.
        self._nlp = spacy.load(SPACY_MODEL, exclude=["ner", "lemmatizer", "attribute_ruler"])
        self._lock = Lock()

    def parse(self, texts: Sequence[str], links: Sequence[Sequence[Link]]) -> Iterator[Parse]:
        cased = [
            recased(text, [a[:2] for a, _ in found if a.kind != "concept"])
            for text, found in zip(texts, links, strict=True)
        ]
        for batch in in_batches([Request(text, None) for text in cased]):
            with self._lock, self._nlp.memory_zone():  # or the vocabulary keeps every new word
                docs, starts = zip(*(self._split(each.text) for each in batch), strict=True)
                parsed = zip(self._nlp.pipe(docs, batch_size=_BATCH), starts, strict=True)
                parses = [_universal(*pair) for pair in parsed]
            yield from parses

    def _split(self, text: str) -> tuple[Any, list[int]]:
        """Tokens without the white space, which confuses the parser, and where each starts."""
        from spacy.tokens import Doc

        tokens = [token for token in self._nlp.make_doc(text) if not token.is_space]
        paragraphs = {0} | {gap.end() for gap in re.finditer(r"\n\s*\n\s*", text)}
        doc = Doc(
            self._nlp.vocab,
            [token.text for token in tokens],
            sent_starts=[token.idx in paragraphs or None for token in tokens],
        )
        for ours, token in zip(doc, tokens, strict=True):
            ours.norm_ = token.norm_
        return doc, [token.idx for token in tokens]


def recased(text: str, names: Sequence[Span]) -> str:
    """A title or a query in the case of a sentence, which is all that the parser has learned."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # half a character, which spaCy can't store
    named = bytearray(len(text))
    for start, end in names:
        named[start:end] = b"\1" * (end - start)
    others = [w[0] for w in re.finditer(r"[^\W\d_]{4,}", text) if not named[w.start()]]
    is_title = sum(word[0].isupper() for word in others) > 0.7 * len(others)
    if not is_title and not text.islower():
        return text

    def recase(word: re.Match[str]) -> str:
        if word[0] == "I" or (word[0].isupper() and len(word[0]) > 1 and not text.isupper()):
            return word[0]
        cased = word[0].capitalize() if named[word.start()] or not word.start() else word[0].lower()
        if named[word.start()] and not (text.islower() or text.isupper()):
            return word[0]
        return cased if len(cased) == len(word[0]) else word[0]

    return re.sub(r"(?<!\w['’])\b[^\W\d_]+", recase, text)


def _universal(doc: Any, starts: list[int]) -> Parse:
    tree = _Tree(doc)
    for token in doc:
        if token.dep_ in ("prep", "agent", "dative", "pcomp"):
            tree.promote_object(token.i)
    for token in doc:
        if token.dep_ in ("attr", "acomp"):
            tree.promote_predicate(token.i)
    for token in doc:
        if token.dep_ == "conj":
            tree.flatten_conjunct(token.i)
        elif token.lower_ == "it" and tree.is_dummy(token.i):
            tree.relations[token.i] = "expl"
    words, sentence = [], -1
    for token, start, head, relation in zip(doc, starts, tree.heads, tree.relations, strict=True):
        sentence += bool(token.is_sent_start)
        tags = _POS.get(token.tag_, "X"), token.tag_ in ("NNS", "NNPS")
        words.append(Word(token.text, start, start + len(token), *tags, head, relation, sentence))
    return Parse(words)


class _Tree:
    """spaCy makes prepositions and copulas heads; Universal Dependencies prefers content words."""

    def __init__(self, doc: Any) -> None:
        self._doc = doc
        self.heads = [ROOT if token.head.i == token.i else token.head.i for token in doc]
        self.relations: list[str] = [_RELATIONS.get(token.dep_) or token.dep_ for token in doc]
        self._children: list[set[int]] = [{child.i for child in token.children} for token in doc]

    def promote_object(self, preposition: int) -> None:
        if self._doc[preposition].tag_ not in ("IN", "TO", "VBG", "VBN"):
            return
        owner = self.heads[preposition]
        on_noun = owner != ROOT and self._doc[owner].tag_.startswith(("NN", "CD", "DT"))
        if nouns := self._having(preposition, "pobj"):
            self._swap(nouns[0], "nmod" if on_noun else "obl", "case")
        elif self._doc[preposition].dep_ != "pcomp" and (
            clauses := self._having(preposition, "pcomp")
        ):
            self._swap(clauses[0], "acl" if on_noun else "advcl", "mark")

    def promote_predicate(self, predicate: int) -> None:
        verb = self.heads[predicate]
        if verb == ROOT or self.relations[predicate] not in ("attr", "acomp"):
            return
        if self._having(verb, "expl"):  # there is
            self.relations[predicate] = "nsubj"
        elif re.fullmatch(r"am|is|are|was|were|be|been|being|['’](s|re|m)", self._doc[verb].lower_):
            self._swap(predicate, self.relations[verb], "cop")
        else:
            self.relations[predicate] = "xcomp"

    def flatten_conjunct(self, conjunct: int) -> None:
        previous = self.heads[conjunct]
        if previous == ROOT or self.relations[conjunct] != "conj":
            return
        for word in self._having(previous, "cc"):
            if previous < word < conjunct:
                self._attach(word, conjunct)
        if self.relations[previous] == "conj" and self.heads[previous] != ROOT:
            self._attach(conjunct, self.heads[previous])

    def is_dummy(self, it: int) -> bool:
        """As in "it is clear that" and "it seems to"."""
        predicate = self.heads[it]
        if predicate == ROOT or self.relations[it] != "nsubj":
            return False
        clauses = [c for c in self._having(predicate, "ccomp", "xcomp") if c > predicate]
        raising = self._doc[predicate].lower_ in _RAISING
        return bool(clauses) and (raising or bool(self._having(predicate, "cop")))

    def _having(self, parent: int, *relations: str) -> list[int]:
        return sorted(c for c in self._children[parent] if self.relations[c] in relations)

    def _swap(self, child: int, child_relation: str, parent_relation: str) -> None:
        """The child takes its parent's place and its other children."""
        parent = self.heads[child]
        self._attach(child, self.heads[parent])
        for other in [*self._children[parent], parent]:
            self._attach(other, child)
        self.relations[child], self.relations[parent] = child_relation, parent_relation

    def _attach(self, child: int, parent: int) -> None:
        if self.heads[child] != ROOT:
            self._children[self.heads[child]].discard(child)
        if parent != ROOT:
            self._children[parent].add(child)
        self.heads[child] = parent
