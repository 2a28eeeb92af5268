import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from coherence.analysis.intervals import estimate, estimates
from coherence.analysis.metric import ratio

ACCURACY = ratio("accuracy", "Accuracy", "right", "items")
MEAN = ratio("mean", "Mean", "right", "items", bounds=(None, None))


def separate(values):
    return [{"right": x, "items": 1} for x in values], [str(n) for n in range(len(values))]


@pytest.mark.parametrize(
    ("metric", "dialogues", "rate"),
    [(ACCURACY, 10, 0.5), (ACCURACY, 50, 0.6), (ACCURACY, 60, 0.1), (MEAN, 40, 0.5)],
)
def test_intervals_cover_the_truth_95_times_in_100(clustered, metric, dialogues, rate):
    covered = 0
    for _ in range(1000):
        clusters, stats = clustered(dialogues, rate)
        found = estimate(metric, stats, clusters)
        covered += found.low <= rate <= found.high
    assert 930 <= covered <= 970


def test_repeating_items_within_a_cluster_does_not_narrow_the_interval():
    stats, clusters = separate([0, 1, 1] * 10)
    once, often = estimate(ACCURACY, stats, clusters), estimate(ACCURACY, stats * 9, clusters * 9)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert (once.n, often.n) == (30, 270)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from("abcdef")), min_size=1), st.integers())
def test_the_order_of_items_changes_nothing(items, seed):
    def measure():
        # As in a file without ids, a cluster is named after the place where it first appears.
        names = [name for _, name in items]
        stats = [{"right": value, "items": 1} for value, _ in items]
        return estimate(ACCURACY, stats, [str(names.index(name)) for name in names])

    before = measure()
    random.Random(seed).shuffle(items)
    assert measure() == before


@pytest.mark.parametrize("dialogues", [2, 3, 10, 50])
@pytest.mark.parametrize("rate", [0.02, 0.5, 0.98])
def test_a_rates_interval_has_width_and_needs_no_clipping(clustered, dialogues, rate):
    for _ in range(20):
        clusters, stats = clustered(dialogues, rate)
        found = estimate(ACCURACY, stats, clusters)
        assert (found.low > 0, found.high < 1) == (found.value > 0, found.value < 1)
        assert found.low < found.high


@pytest.mark.parametrize("right", [0, 1])
def test_a_rate_of_0_or_1_gets_the_exact_binomial_interval(right):
    found = estimate(ACCURACY, *separate([right] * 12))
    exact = scipy_stats.binomtest(12 * right, 12).proportion_ci()
    assert (found.value, found.low, found.high) == pytest.approx((right, exact.low, exact.high))


def test_an_undefined_figure_is_none_with_a_reason():
    empty = estimate(ACCURACY, [], [])
    inapplicable = estimate(ACCURACY, [{}, {}], ["a", "b"])
    assert (empty.value, inapplicable.value, inapplicable.n) == (None, None, 2)
    assert "no items" in empty.note
    assert "none of these items" in inapplicable.note


def test_one_dialogue_gives_a_value_without_an_interval():
    found = estimate(ACCURACY, [{"right": 1, "items": 1}, {"items": 1}, {}], ["a", "a", "b"])
    assert (found.value, found.low, found.high) == (0.5, None, None)
    assert "one dialogue" in found.note


def test_a_metric_gets_the_same_interval_alone_and_among_others(clustered):
    clusters, stats = clustered(20, 0.5)
    together = estimates([MEAN, ACCURACY], stats, clusters)
    assert together["accuracy"] == estimate(ACCURACY, stats, clusters)


def test_items_without_cluster_names_are_refused():
    with pytest.raises(ValueError, match="2 items were given with 1 cluster"):
        estimate(ACCURACY, [{}, {}], ["a"])


def test_130000_clusters_get_the_normal_interval_in_little_memory():
    values = np.random.default_rng(0).random(130_000)
    stats, clusters = separate(values.tolist())
    tracemalloc.start()
    found = estimate(ACCURACY, stats, clusters)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.high - found.low == pytest.approx(2 * 1.96 * scipy_stats.sem(values), rel=0.08)
    assert peak < 100e6


@pytest.mark.parametrize("count", [2, 3, 6, 300])
def test_a_mean_of_separate_items_gets_students_interval(count):
    values = np.random.default_rng(count).normal(size=count)
    found = estimate(MEAN, *separate(values.tolist()))
    expected = scipy_stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_a_mean_without_spread_has_no_interval_and_says_why():
    found = estimate(MEAN, *separate([3.5] * 4))
    assert (found.value, found.low, found.high) == (3.5, None, None)
    assert "unknown" in found.note


def test_importing_the_statistics_loads_no_slow_library():
    program = (
        "import sys, coherence.analysis.correlation, coherence.analysis.agreement;"
        "print(*{'scipy', 'statsmodels', 'nltk', 'sacrebleu', 'rouge_score'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
