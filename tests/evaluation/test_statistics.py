import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from m3link.pipelines.evaluation.statistics import interval, paired_test, shares


def test_the_interval_of_independent_mentions_is_the_binomial_one():
    value, low, high = interval(shares(np.arange(1000) < 800, np.arange(1000)))
    margin = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert (value, low, high) == pytest.approx((0.8, 0.8 - margin, 0.8 + margin), abs=0.002)


def test_mentions_that_agree_within_a_text_count_as_one():
    right = np.arange(100) < 80
    repeated = shares(np.repeat(right, 10), np.repeat(np.arange(100), 10))
    assert interval(repeated) == pytest.approx(interval(shares(right, np.arange(100))))


def test_the_paired_test_of_independent_mentions_is_the_sign_test():
    ours, other = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [20, 9, 150, 21], axis=0).T
    texts = np.arange(200)
    found = paired_test(shares(ours, texts), shares(other, texts))
    assert found.value == pytest.approx(11 / 200)
    assert found.p == pytest.approx(binomtest(20, 29).pvalue, abs=0.01)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 5)), min_size=1))
def test_a_comparison_is_repeatable_and_finds_nothing_between_equals(mentions):
    ours, other, texts = zip(*mentions, strict=True)
    a, b = shares(ours, texts), shares(other, texts)
    found = paired_test(a, b)
    assert found == paired_test(a, b)
    assert found.value == pytest.approx(np.mean(ours) - np.mean(other))
    assert found.low <= found.high and 0 < found.p <= 1
    assert paired_test(a, a) == (0, 0, 0, 1)
