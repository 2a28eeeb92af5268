"""The search for weak spots, on simulated runs."""

import numpy as np
import pytest

from coherence.analysis.metric import ratio
from coherence.evaluation.example_table import ExampleTable, Outcome, Row, System
from coherence.evaluation.groupings import by_columns
from coherence.evaluation.slices import find_weak_spots

METRIC = ratio("right", "Right", "right", "tries")
COLUMNS = {"domain": 8, "source": 3, "topic": 12}


def simulated(seed, chance, size=240, repeats=1, tries=lambda values, rng: 1):
    """Two systems. `chance(system, values, rng)` is that of a right answer in one dialogue."""
    rng, rows = np.random.default_rng(seed), []
    for k in range(size):
        values = {name: f"{name} {int(rng.random() * most)}" for name, most in COLUMNS.items()}
        amount, chances = tries(values, rng), [chance(system, values, rng) for system in (0, 1)]
        for _ in range(repeats):
            stats = ({"right": rng.binomial(amount, p), "tries": amount} for p in chances)
            rows.append(Row("", "", str(k), "", "", values, [Outcome(stats=s) for s in stats]))
    systems = [System(name, name, "") for name in ("first", "second")]
    table = ExampleTable(None, systems, rows, {name: name for name in COLUMNS}, [METRIC])
    return find_weak_spots(by_columns(table), METRIC).spots


def is_planted(values):
    return values["domain"] == "domain 3"


NOISE = {
    "even": {"chance": lambda system, *_: (0.5, 0.3)[system]},
    "rare": {"chance": lambda system, *_: (0.95, 0.04)[system]},
    "repeated dialogues": {"chance": lambda _, __, rng: rng.beta(0.3, 0.6), "repeats": 3},
    "a slice that only varies more": {
        "chance": lambda _, values, rng: rng.integers(2) if is_planted(values) else 0.5,
        "tries": lambda values, rng: rng.integers(4, 20),
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISE)
def test_noise_gives_a_find_in_at_most_one_search_of_twenty(noise):
    assert sum(bool(simulated(seed, **NOISE[noise])) for seed in range(100)) <= 5


def test_a_planted_weakness_is_found_and_named():
    def chance(system, values, rng):
        return 0.35 if system == 1 and is_planted(values) else 0.8

    for seed in range(10):
        spots = simulated(seed, chance, size=480)
        weakest = next(spot for spot in spots if len(spot.systems) == 1)
        assert (weakest.name, weakest.systems) == ("domain 3", (1,))
        assert weakest.inside.value < 0.55 < 0.7 < weakest.outside.value
    assert ("domain 3", (0, 1)) in [(spot.name, spot.systems) for spot in spots]


def test_a_slice_that_is_as_hard_for_both_is_no_difference_between_them():
    spots = simulated(0, lambda _, values, rng: 0.2 if is_planted(values) else 0.8, size=480)
    assert {(spot.name, spot.systems) for spot in spots} == {("domain 3", (0,)), ("domain 3", (1,))}
