import pytest
from scipy.stats import binomtest
from statsmodels.stats.multitest import multipletests

from coherence.analysis import resampling
from coherence.analysis.metric import ratio
from coherence.analysis.paired import difference, holm
from coherence.views.numbers import figure

pytestmark = pytest.mark.slow

ACCURACY = ratio("accuracy", "Accuracy", "right", "items")


def contest(wins, losses, ties):
    outcomes = [(1, 0)] * wins + [(0, 1)] * losses + [(1, 1)] * ties
    first, second = ([{"right": pair[side], "items": 1} for pair in outcomes] for side in (0, 1))
    return first, second, [str(place) for place in range(len(outcomes))]


def test_tied_runs_give_p_of_1_and_say_that_their_interval_is_unknown(clustered):
    clusters, stats = clustered(30, 0.5)
    found = difference(ACCURACY, stats, stats, clusters)
    assert (found.value, found.low, found.high, found.p) == (0, None, None, 1)
    assert found.note.startswith("No interval")


def test_a_true_null_is_rejected_about_5_times_in_100(clustered):
    rejected = covered = 0
    for _ in range(1000):
        clusters, first, second = clustered(50, 0.6, runs=2)
        found = difference(ACCURACY, first, second, clusters)
        rejected += found.p <= 0.05
        covered += found.low <= 0 <= found.high
    assert 30 <= rejected <= 65
    assert 930 <= covered <= 970


@pytest.mark.parametrize(
    ("wins", "losses", "tolerance"), [(9, 2, 1e-12), (40, 25, 0.01), (1040, 960, 0.001)]
)
def test_on_separate_items_the_test_is_mcnemars(wins, losses, tolerance):
    found = difference(ACCURACY, *contest(wins, losses, 50))
    assert found.value == pytest.approx((wins - losses) / (wins + losses + 50))
    assert found.p == pytest.approx(binomtest(wins, wins + losses).pvalue, abs=tolerance)


def test_many_wins_within_two_dialogues_prove_little():
    first, second, _ = contest(40, 0, 0)
    assert difference(ACCURACY, first, second, ["a", "b"] * 20).p == 0.5


def test_a_clean_sweep_has_an_interval_with_width_and_a_p_above_zero():
    found = difference(ACCURACY, *contest(30, 0, 0))
    assert 0 < found.low < found.value == found.high == 1
    assert 0 < found.p < 0.001


def test_swapping_the_runs_mirrors_the_result(clustered):
    clusters, first, second = clustered(40, 0.5, runs=2)
    one = difference(ACCURACY, first, second, clusters)
    other = difference(ACCURACY, second, first, clusters)
    assert (one.value, one.low, one.p) == pytest.approx((-other.value, -other.high, other.p))


@pytest.mark.parametrize("dialogues", [60, 3000])
def test_the_order_and_names_of_items_change_nothing(clustered, dialogues):
    clusters, first, second = clustered(dialogues, 0.5, runs=2)
    renamed = [name[::-1] + "x" for name in reversed(clusters)]
    found = difference(ACCURACY, first, second, clusters)
    assert difference(ACCURACY, first[::-1], second[::-1], renamed) == found


def test_no_seed_makes_a_near_miss_significant(monkeypatch):
    assert 0.05 < binomtest(22, 32).pvalue < 0.051
    for seed in range(20):
        monkeypatch.setattr(resampling, "SEED", seed)
        assert 0.05 < difference(ACCURACY, *contest(22, 10, 0)).p < 0.06


def test_a_figure_that_one_run_lacks_has_no_difference():
    first, _, clusters = contest(2, 0, 0)
    found = difference(ACCURACY, first, [{}, {}], clusters)
    assert (found.value, found.p) == (None, None)
    assert found.note.startswith("Undefined")
    assert figure(found).lower().count("undefined") == 1


def test_holm_agrees_with_statsmodels():
    ps = [0.04, 0.001, 0.03, 0.03, 0.7, 0.6]
    assert holm(ps) == pytest.approx(multipletests(ps, method="holm")[1])


def test_holm_does_not_count_undefined_tests():
    assert holm([0.02, None, 0.5]) == [0.04, None, 0.5]
