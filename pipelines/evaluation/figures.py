"""The figures of metrics.json. One that cannot be worked out is None."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...kb_index.records import MAX_CANDIDATES
from .confidence import calibration, precision_and_coverage
from .kb_facts import Facts, gold_candidates
from .outcomes import CAUSES, Outcome, gold_outcomes
from .statistics import interval, shares
from .system import HiddenRun

Figures = dict[str, Any]

RECALL_AT = (1, 2, 5, 10, 20, MAX_CANDIDATES)
_MENTION_GROUPS = {"1": 1, "2": 2, "3": 3, "4": 4, "5": 5, "6+": 6}
_VIEW_GROUPS = {"<100": 0, "100+": 1e2, "1k+": 1e3, "10k+": 1e4, "100k+": 1e5}


def mention_figures(outcomes: Sequence[Outcome]) -> Figures:
    """Of gold mentions. Those that need a KB are there if the outcomes have its facts."""
    texts = np.array([o.row for o in outcomes])
    right = np.array([o.right for o in outcomes])
    is_nil, says_nil = _nil_flags(outcomes)
    facts = [o.facts for o in outcomes if o.facts]
    in_kb = np.array([bool(each.entity) for each in facts]) if facts else ~is_nil
    by_views = np.array([o.facts.most_viewed == o.label for o in outcomes if o.facts])
    before = np.array([o.before.right for o in outcomes if o.before])

    def grouped(groups: dict[str, Any], values: np.ndarray, among: Any = True) -> list[Figures]:
        places = np.digitize(values, list(groups.values())) - 1
        return [
            {
                "group": name,
                "mentions": int(rows.sum()),
                **share("accuracy", right[rows], texts[rows]),
                "page_view_accuracy": mean(by_views[rows]) if facts else None,
                "baseline_accuracy": mean(before[rows]) if len(before) == len(right) else None,
            }
            for place, name in enumerate(groups)
            if (rows := among & (places == place)).any()
        ]

    views = np.array([each.entity.views if each.entity else 0 for each in facts])
    return {
        "mentions": len(outcomes),
        "mentions_outside_kb": int((~in_kb & ~is_nil).sum()) if facts else None,
        **share("accuracy", right, texts),
        **share("page_view_accuracy", by_views, texts),
        **share("in_kb_accuracy", right[in_kb], texts[in_kb]),
        "nil": _nil(is_nil, says_nil, [len(each.candidates) > 0 for each in facts]),
        "candidate_recall": _candidate_recall(facts),
        "calibration": calibration(np.array([o.score for o in outcomes]), right),
        "coverage": link_coverage(outcomes),
        "by_mentions": grouped(_MENTION_GROUPS, np.bincount(texts)[texts]),
        "by_popularity": grouped(_VIEW_GROUPS, views, in_kb) if facts else None,
    }


def hidden_figures(run: HiddenRun) -> Figures:
    found = gold_candidates(run.dictionary, run.examples)
    has_candidate = np.isin(np.arange(found.mention_count), found.mention).tolist()
    flags = _nil_flags(gold_outcomes(run.examples, run.answers, raw=False))
    return {"texts": len(run.examples), "entities": run.entities, **_nil(*flags, has_candidate)}


def link_coverage(outcomes: Sequence[Outcome]) -> Figures | None:
    links = {(o.row, o.answer): o for o in sorted(outcomes, key=lambda o: o.right) if o.link}
    scores, right = np.array([(o.score, o.right) for o in links.values()]).reshape(-1, 2).T
    return precision_and_coverage(scores, right)


def count_causes(outcomes: Sequence[Outcome]) -> dict[str, int]:
    counts = Counter(outcome.cause for outcome in outcomes)
    return {cause: counts[cause] for cause in CAUSES}


def share(name: str, flags: np.ndarray, texts: np.ndarray) -> Figures:
    if not len(flags):
        return {name: None, f"{name}_interval": None}
    counts = shares(flags, texts)
    value, low, high = interval(counts)
    if value in (0, 1):  # every resample agrees, so the exact binomial bound stands in
        bound = 0.025 ** (1 / len(counts))
        low, high = (bound, 1.0) if value else (0.0, 1 - bound)
    return {name: value, f"{name}_interval": [low, high]}


def mean(flags: Sequence[bool] | np.ndarray) -> float | None:
    return float(np.mean(flags)) if len(flags) else None


def _nil_flags(outcomes: Sequence[Outcome]) -> tuple[np.ndarray, np.ndarray]:
    is_nil, says_nil = np.array([(o.label is None, o.link is None) for o in outcomes]).T
    return is_nil, says_nil


def _nil(is_nil: np.ndarray, says_nil: np.ndarray, has_candidate: list[bool]) -> Figures:
    def scores(is_nil: np.ndarray, says_nil: np.ndarray) -> Figures:
        return {
            "precision": mean(is_nil[says_nil]),
            "recall": mean(says_nil[is_nil]),
            "labelled": int(is_nil.sum()),
            "answered": int(says_nil.sum()),
        }

    hard = scores(is_nil[has_candidate], says_nil[has_candidate]) if has_candidate else None
    return {**scores(is_nil, says_nil), "with_candidate": hard}


def _candidate_recall(facts: Sequence[Facts]) -> Figures | None:
    ranks = np.array([each.rank or np.inf for each in facts if each.entity])
    return {str(k): mean(ranks <= k) for k in RECALL_AT} if len(ranks) else None
