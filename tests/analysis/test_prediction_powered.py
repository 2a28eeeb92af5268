import sys
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import fewer_ratings
from coherence.analysis.prediction_powered import prediction_powered


def study(rng, rated, total=400, skill=0.8, each=1):
    """One system. The `each` replies of a dialogue are copies, and people's true mean is 3."""
    people = np.repeat(3 + rng.normal(size=total), each)
    scores = skill * people + np.repeat(np.sqrt(1 - skill**2) * rng.normal(size=total), each)
    place = np.repeat(np.arange(total), each)
    ratings = np.where(place < rated, people, np.nan)
    return ["a"] * len(place), list(map(str, place)), scores, ratings


def width(figure):
    return figure.high - figure.low


@pytest.mark.slow
def test_the_estimate_is_ppi_pythons_and_in_a_large_sample_so_is_the_interval(monkeypatch):
    # It is installed without numba, which only its regressions use.
    monkeypatch.setitem(sys.modules, "numba", SimpleNamespace(njit=lambda function: function))
    import ppi_py

    *_, scores, ratings = data = study(np.random.default_rng(0), 500, total=3000)
    (ours,) = prediction_powered(*data).systems
    theirs = ratings[:500], scores[:500], scores[500:]
    assert ours.value == pytest.approx(ppi_py.ppi_mean_pointestimate(*theirs).item(), abs=1e-9)
    low, high = ppi_py.ppi_mean_ci(*theirs, alpha=0.05)
    assert width(ours) == pytest.approx((high - low).item(), rel=0.02)


@pytest.mark.parametrize("skill", [0.0, 0.8])
def test_small_samples_are_covered_and_no_interval_is_wider_than_peoples(skill):
    rng = np.random.default_rng(1)
    found = [prediction_powered(*study(rng, 20, 120, skill)).systems[0] for _ in range(700)]
    assert 0.93 <= np.mean([one.low <= 3 <= one.high for one in found]) <= 0.97
    assert all(width(one) <= width(one.people) for one in found)


@pytest.mark.slow
@pytest.mark.parametrize("judge", ["Noise", "Half of the raters"])
def test_studies_drawn_from_real_ratings_are_covered(shared, judge):
    replies, aspect = fewer_ratings.two_systems(shared / "data/ratings/pc_usr_data.json")
    textless = [reply.model_copy(update={"references": ()}) for reply in replies]
    scores, people = fewer_ratings.judges_of(textless, aspect)[judge]
    rows = np.concatenate([*fewer_ratings.simulate(replies, scores, people, 50, 300).values()])
    assert 0.93 <= rows[:, 0].mean() <= 0.97
    assert rows[:, 1].max() <= 1


def test_the_replies_saved_would_give_people_alone_the_same_width():
    (found,) = prediction_powered(*study(np.random.default_rng(2), 300, 3000)).systems
    more = study(np.random.default_rng(2), 300 + found.replies_saved, 3000)
    assert found.replies_saved > 200
    assert width(prediction_powered(*more).systems[0].people) == pytest.approx(width(found), 0.1)


def test_neither_the_judges_scale_nor_copies_within_a_dialogue_change_an_interval():
    systems, clusters, scores, ratings = study(np.random.default_rng(3), 40)
    (plain,) = prediction_powered(systems, clusters, scores, ratings).systems
    (scaled,) = prediction_powered(systems, clusters, 7 - scores / 100, ratings).systems
    (copied,) = prediction_powered(*study(np.random.default_rng(3), 40, each=5)).systems
    assert (scaled.low, scaled.high) == pytest.approx((plain.low, plain.high))
    assert (copied.low, copied.high) == pytest.approx((plain.low, plain.high), rel=1e-3)


def test_a_difference_is_paired_by_context_and_a_judges_favouritism_does_not_move_it():
    rng = np.random.default_rng(4)
    people = 3 * rng.normal(size=400) + rng.normal(size=(2, 400)) / 2 + [[0.5], [0]]
    scores = people + rng.normal(size=(2, 400)) / 5 + [[0], [2]]
    ratings = np.where(np.arange(400) < 60, people, np.nan)
    systems, clusters = ["a"] * 400 + ["b"] * 400, list(map(str, range(400))) * 2
    found = prediction_powered(systems, clusters, scores.ravel(), ratings.ravel())
    (gap,) = found.differences
    assert (gap.first, gap.second) == ("a", "b")
    assert 0 < gap.low < 0.5 < gap.high
    assert width(gap) < width(gap.people) < width(found.systems[0])


def test_people_count_alone_where_the_judge_cannot_be_used():
    systems, clusters, scores, ratings = study(np.random.default_rng(5), 400)
    for why, judged, is_rated in (
        ("cannot be a random part", scores, scores < np.quantile(scores, 0.2)),
        ("with rated replies in 10 dialogues", scores, np.arange(400) < 9),
        ("with unrated replies in 10 dialogues", scores, np.arange(400) < 395),
        ("would not narrow", np.ones(400), np.arange(400) < 50),
    ):
        given = np.where(is_rated, ratings, np.nan)
        (found,) = prediction_powered(systems, clusters, judged, given).systems
        assert why in found.note
        assert (found.value, found.replies_saved) == (pytest.approx(np.nanmean(given)), 0)
        assert (found.low, found.high) == (found.people.low, found.people.high)
