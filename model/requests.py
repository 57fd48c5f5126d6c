"""Texts to link, checked and looked up in the dictionary. Needs no torch."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..kb_index.dictionary import Dictionary, SpanScan
from ..kb_index.errors import UserError
from ..kb_index.records import Span

MAX_TEXT_LENGTH = 100_000
MAX_GIVEN_SPANS = 10_000
BATCH_CHARACTERS, GPU_BATCH_CHARACTERS = 24_000, 160_000


class Request(NamedTuple):
    text: str
    spans: tuple[Span, ...] | None  # None: find the mentions


Scans = Mapping[str, SpanScan]


def make_requests(
    texts: Iterable[str | None], spans: Iterable[Iterable[Any] | None] | None, first_row: int = 1
) -> list[Request]:
    if isinstance(texts, str | bytes):
        raise UserError("give a list of texts, not one string")
    texts = list(texts)
    given = [None] * len(texts) if spans is None else list(spans)
    if len(given) != len(texts):
        raise UserError(f"{len(texts)} texts came with {len(given)} lists of spans")
    requests = []
    for row, (text, text_spans) in enumerate(zip(texts, given, strict=True), first_row):
        try:
            requests.append(_request(text, text_spans))
        except UserError as error:
            raise UserError(f"row {row}: {error}") from None
    return requests


def batch_size(requests: Iterable[Request]) -> int:
    """In characters, with an allowance for each text and span."""
    return sum(len(text) + 10 * (1 + len(spans or ())) for text, spans in requests)


def in_batches(
    requests: Sequence[Request], characters: int = BATCH_CHARACTERS
) -> Iterator[Sequence[Request]]:
    """Runs of bounded size, whatever the length of the texts."""
    start = size = 0
    for end, request in enumerate(requests, 1):
        size += batch_size([request])
        if size >= characters or end == len(requests):
            yield requests[start:end]
            start, size = end, 0


def raw_batches(requests: Sequence[Request]) -> Iterator[Sequence[Request]]:
    """Of the distinct texts whose mentions must be found."""
    return in_batches([request for request in dict.fromkeys(requests) if request.spans is None])


def scan_requests(dictionary: Dictionary, requests: Sequence[Request]) -> Scans:
    """What the dictionary knows of each text whose mentions must be found."""
    scans: dict[str, SpanScan] = {}
    for batch in raw_batches(requests):
        texts = [request.text for request in batch]
        scans.update(zip(texts, dictionary.scan(texts), strict=True))
    return scans


def _request(text: Any, spans: Iterable[Any] | None) -> Request:
    if text is None or text != text:  # pandas writes a missing text as NaN
        text = ""
    if not isinstance(text, str):
        raise UserError(f"the text is {type(text).__name__}, not a string")
    if len(text) > MAX_TEXT_LENGTH:
        raise UserError(f"the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}")
    if spans is None:
        return Request(text, None)
    try:
        pairs = [(s["start"], s["end"]) if isinstance(s, Mapping) else s for s in spans]
        checked = tuple((operator.index(start), operator.index(end)) for start, end in pairs)
    except (TypeError, KeyError, ValueError):
        raise UserError("mentions must be a list of spans, each a whole start and end") from None
    if len(checked) > MAX_GIVEN_SPANS:
        raise UserError(f"{len(checked):,} spans are given; the limit is {MAX_GIVEN_SPANS:,}")
    for start, end in checked:
        if not 0 <= start < end <= len(text):
            fault = "is empty" if start >= end else f"is outside its text of {len(text)} characters"
            raise UserError(f"the span {start}-{end} {fault}")
    return Request(text, checked)
