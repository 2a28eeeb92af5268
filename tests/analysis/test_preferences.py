from itertools import combinations

import choix
import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from coherence.analysis.preferences import head_to_head, pairs_of, strengths
from coherence.records.items import RatedReply

TRUE = {"a": 0.8, "b": 0.0, "c": -0.8}


def compared(games):
    """Pairs from (context, first system, second system, each rater's outcome for the first)."""
    replies = [
        RatedReply(
            id=f"{number}{side}",
            group=str(context),
            system=system,
            reply=system,
            ratings={"overall": ratings},
            meta={"pair": number, "side": side},
        )
        for number, (context, first, second, won) in enumerate(games)
        for side, system, ratings in (("B", second, [1 - w for w in won]), ("A", first, won))
    ]
    return pairs_of(replies, "overall")


def played(rng, contexts):
    """A reply's quality is drawn once, so the pairs of a context depend on each other."""
    for context in range(contexts):
        quality = {name: value + rng.gumbel() for name, value in TRUE.items()}
        for one, other in combinations(TRUE, 2):
            yield context, one, other, [float(quality[one] > quality[other])]


def test_strengths_approach_the_maximum_likelihood_that_choix_finds_from_single_games():
    games = list(played(np.random.default_rng(0), 400))
    names = list(TRUE)
    wins = [[names.index(n) for n in ((a, b) if won[0] else (b, a))] for _, a, b, won in games]
    found = strengths(compared(games))
    assert [one.name for one in found] == names
    theirs = choix.mm_pairwise(3, wins)
    assert [one.strength.value for one in found] == pytest.approx(theirs, abs=0.01)


def test_intervals_cover_the_true_strengths_though_pairs_share_contexts():
    rng = np.random.default_rng(1)
    found = [one for _ in range(200) for one in strengths(compared(played(rng, 30)))]
    covered = [one.strength.low <= TRUE[one.name] <= one.strength.high for one in found]
    assert 0.93 <= np.mean(covered) <= 0.98


def test_a_tie_is_half_a_win_and_more_raters_do_not_make_a_pair_count_more():
    outcomes = [[1.0], [1.0, 1.0, 1.0], [0.5], [1.0, 0.0], [0.0]] * 4
    pairs = compared((k, "a", "b", won) for k, won in enumerate(outcomes))
    best, other = strengths(pairs)
    assert (best.name, best.win_rate.value, best.win_rate.n) == ("a", pytest.approx(0.6), 20)
    assert expit(best.strength.value - other.strength.value) == pytest.approx(12.5 / 21)
    (met,) = head_to_head(pairs)
    assert (met.first, met.wins, met.ties, met.losses) == ("a", 8, 8, 4)
    assert met.p == pytest.approx(binomtest(8, 12).pvalue)


def test_a_system_that_wins_all_of_a_few_pairs_is_neither_infinite_nor_certain():
    best, _ = strengths(compared((k, "a", "b", [1.0]) for k in range(3)))
    assert best.strength.low < 0 < best.strength.value < best.strength.high < 10


def test_systems_that_never_met_have_no_strengths():
    found = strengths(compared([(0, "a", "b", [1.0]), (1, "c", "d", [1.0])]))
    assert all(one.strength.value is None and "not met" in one.strength.note for one in found)


def test_scores_on_a_scale_are_no_choices_though_a_column_is_called_pair():
    assert compared([(0, "a", "b", [1.0])])
    assert not compared([(0, "a", "b", [1.0]), (1, "a", "b", [4.0])])
