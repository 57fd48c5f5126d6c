"""What the KB says of a candidate or a span, as numbers.

Counts enter as shares and logarithms, so that they hold in a KB with far more links, or none.
"""

import numpy as np

from ..kb_index.candidates import Candidates
from ..kb_index.dictionary import MAX_MENTION_WORDS
from ..kb_index.normalise import FIRST_CJK
from ..kb_index.records import INDIRECT, WHOLE_NAME, Match, spacing_bit
from .ragged import ranges
from .tokens import Passages, Role

CANDIDATE_FEATURES = 34
SPAN_FEATURES = 54
_MATCH_BITS = 16
_STORED_MATCH_BITS = 10


def candidate_features(
    candidates: Candidates,
    passages: Passages,
    text: np.ndarray,
    spans: np.ndarray,
    kb_size: np.ndarray,
) -> np.ndarray:
    postings, mention = candidates.postings, candidates.mention
    links, views = postings["links"], postings["views"] + 1
    whole_name = postings["match"] & WHOLE_NAME.value != 0
    indirect = postings["match"] & INDIRECT.value != 0
    own_name = whole_name & ~indirect
    first, last = passages.token_ranges(text, spans)
    role = np.append(passages.roles, Role.PLAIN)[np.where(first < last, first, -1)][mention]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(mention, values, candidates.mention_count)[mention]

    own_links = total(links * ~indirect)
    columns = [
        _log(views),
        _log(links),
        _log(postings["entity_links"]),
        links * ~indirect / (own_links + 0.5),
        (links + 0.01) / total(links + 0.01),
        views / total(views),
        views * whole_name / (total(views * whole_name) + 1),
        _log(total(views)),
        _log(total(views * own_name)),
        _log(own_links),
        _log(total(np.ones(len(mention)))),
        _log(total(own_name)),
        total(own_name & (postings["match"] & Match.TITLE.value != 0)) > 0,
        _log(spans[mention, 1] - spans[mention, 0]),
        _log((last - first)[mention]),
        role == Role.CAPITALISED,
        role == Role.CAPITALS,
        _smallness(kb_size)[text[mention]],
    ]
    return np.column_stack([_bits(postings["match"], _MATCH_BITS), *columns]).astype(np.float32)


def is_own_name(features: np.ndarray) -> np.ndarray:
    """Which candidates have the mention, as it is written, for a whole name."""
    match = features[:, :_MATCH_BITS].astype(int) @ (1 << np.arange(_MATCH_BITS))
    return (match & WHOLE_NAME.value != 0) & (match & (INDIRECT ^ Match.COMPOSED).value == 0)


def span_features(
    summaries: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    words: np.ndarray,
    text: Passages,
    kb_size: np.ndarray,
) -> np.ndarray:
    """For the spans from word `first` to word `last`; `words` are character ranges in `text`."""
    extra_words = last - first
    own = summaries[first, extra_words]
    starts, ends = words[first, 0], words[last, 1]
    space, alphanumeric = np.char.isspace(text.characters), np.char.isalnum(text.characters)

    def count(marks: np.ndarray) -> np.ndarray:
        running = np.append(0, marks.cumsum())
        return running[ends] - running[starts]

    spacing = np.array([spacing_bit(n + 1) for n in range(MAX_MENTION_WORDS)])[extra_words]
    inside_token = np.zeros(len(space), bool)
    inside_token[ranges(text.offsets[:, 0] + 1, (np.diff(text.offsets)[:, 0] - 1).clip(0))] = True
    punctuation = ~space & ~alphanumeric
    sentence_end = np.isin(text.characters, list(".,:;?!|")) & np.roll(space, -1)
    columns = [
        own["spacing"] & spacing != 0,
        _log(own["entities"]),
        _log(own["links"]),
        own["common_noun_links"] / (own["links"] + 0.5),
        (own["links"] - own["common_noun_links"]) / (own["links"] + 0.5),
        _log(own["best_views"]),
        _log(own["whole_name_views"]),
        *(
            _log(_largest_around(values)[first, extra_words])
            for values in (
                summaries["whole_name_views"],
                summaries["whole_name_views"] * (summaries["match"] & Match.COMMON_NOUN.value == 0),
                summaries["links"],
                summaries["best_views"],
            )
        ),
        _log(ends - starts),
        count(punctuation) > 0,
        count(sentence_end) > 0,
        count(np.char.isdigit(text.characters)) / (ends - starts),
        ~space[starts - 1],
        ~space[ends],
        punctuation[starts - 1] & alphanumeric[np.maximum(0, starts - 2)] & (starts > 1),
        punctuation[ends] & alphanumeric[ends + 1],
        np.isin(text.characters[ends], list("'’")),
        _smallness(kb_size),
        # Chinese has no spaces: the tokeniser's cuts stand in for them.
        text.characters[starts] >= FIRST_CJK,
        inside_token[starts],
        inside_token[ends],
    ]
    matches = [_bits(own[field], _STORED_MATCH_BITS) for field in ("match", "best_match")]
    sizes = extra_words[:, None] == np.arange(MAX_MENTION_WORDS)
    features = np.empty((len(first), SPAN_FEATURES), np.float32)
    return np.concatenate([*matches, sizes, np.array(columns, np.float32).T], 1, out=features)


def _largest_around(grid: np.ndarray) -> np.ndarray:
    """For each span, the largest value of any longer span that holds it."""
    around = np.zeros_like(grid)
    for size in range(MAX_MENTION_WORDS - 1, 0, -1):
        longer = np.maximum(grid[:, size], around[:, size])
        around[:, size - 1] = longer
        around[1:, size - 1] = np.maximum(longer[1:], longer[:-1])
    return around


def _smallness(kb_size: np.ndarray) -> np.ndarray:
    """In a small KB, having no rival says little: the namesakes are simply not there."""
    return 2 * (1 - np.log10(kb_size) / 6).clip(0)


def _log(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts) / 4


def _bits(flags: np.ndarray, count: int) -> np.ndarray:
    return flags[:, None] >> np.arange(count, dtype=np.uint16) & 1
