import json
import random

import numpy as np
import pytest
from scipy import stats

from coherence import formats
from coherence.analysis import system_scores
from coherence.analysis.correlation import aspects, correlate
from coherence.records.errors import InputError
from coherence.records.items import RatedReply

pytestmark = pytest.mark.slow


def per_system(people, **metrics):
    """A table with one score per system; None is a missing score."""
    return [
        RatedReply(
            id=str(n),
            system=f"s{n}",
            ratings={"overall": (rating,)},
            metrics={name: column[n] for name, column in metrics.items() if column[n] is not None},
        )
        for n, rating in enumerate(people)
    ]


def simulated(systems, contexts, noise):
    """Replies with four simulated ratings, a metric that follows quality, and one that does not."""
    rng = np.random.default_rng(3)
    return [
        RatedReply(
            id=f"{system}-{context}",
            group=str(context),
            system=str(system),
            ratings={"overall": tuple(system + noise * rng.normal(size=4))},
            metrics={"good": system + noise * rng.normal(), "blind": rng.normal()},
        )
        for system in range(systems)
        for context in range(contexts)
    ]


@pytest.fixture(scope="module")
def zhao(shared):
    rows = json.loads((shared / "data/ratings/dailydialog-zhao_eval.json").read_text("utf-8"))
    return correlate(
        [
            RatedReply(
                id=row["dialogue_id"],
                group=row["context"],
                system=row["model"],
                reply=row["response"],
                references=row["reference"],
                is_reference=row["model"] == "ground-truth",
                ratings=row["annotations"],
            )
            for row in rows
        ]
    )


@pytest.mark.parametrize(
    ("name", "rho", "p", "tau", "score"),
    [
        ("bleu1", 0.4842, 0.0305, 0.3263, 0.13915),
        ("bleu2", 0.5143, 0.0203, 0.3684, 0.04090),
        ("rouge_l", 0.6195, 0.0036, 0.4421, 0.12057),
    ],
)
def test_zhaos_ratings_give_the_reference_values(zhao, name, rho, p, tau, score):
    found = zhao.metrics[name]
    assert (found.spearman, found.p, found.kendall) == pytest.approx((rho, p, tau), abs=5e-5)
    assert found.low < rho < found.high
    row = next(one for one in zhao.systems if one.name == "GPT2_medium greedy_temp1.0_k0_p0.0")
    assert row.metrics[name].value == pytest.approx(score, abs=5e-6)
    assert (row.n, row.people.value) == (33, pytest.approx(4.144, abs=5e-4))


def test_the_reference_is_no_system_and_appropriateness_is_the_default(zhao):
    assert (zhao.aspect, len(zhao.systems)) == ("appropriateness", 20)
    assert "ground-truth" not in [system.name for system in zhao.systems]


def test_a_test_passed_with_an_interval_across_zero_is_not_called_settled(zhao):
    assert not zhao.metrics["rouge_l"].is_settled
    assert "ROUGE-L (rho 0.62" in zhao.summary
    assert "could still be zero" in zhao.summary


def test_a_metric_that_follows_quality_beats_one_that_does_not():
    found = correlate(simulated(16, 10, noise=1))
    (comparison,) = found.comparisons
    assert (comparison.first, comparison.second) == ("good", "blind")
    assert comparison.is_settled
    assert "agrees with people beyond chance" in found.summary
    assert "do not settle it for blind; good beats blind. Over 160 replies" in found.summary
    assert found.systems[0].name == "15"


def test_noisier_ratings_lower_the_ceiling_and_widen_the_interval():
    clear, noisy = (correlate(simulated(10, 8, noise)) for noise in (0.5, 12))
    assert noisy.ceiling.value < 0.7 < 0.95 < clear.ceiling.value
    assert noisy.metrics["good"].low < 0 < clear.metrics["good"].low


def test_by_reply_correlations_are_scipys():
    replies = simulated(5, 12, noise=2)
    x = [np.mean(reply.ratings["overall"]) for reply in replies]
    y = [reply.metrics["good"] for reply in replies]
    found = correlate(replies).metrics["good"].by_reply
    expected = [
        test(x, y).statistic for test in (stats.spearmanr, stats.kendalltau, stats.pearsonr)
    ]
    assert [found.spearman, found.kendall, found.pearson] == pytest.approx(expected)
    assert found.low < found.spearman < found.high


def test_the_order_of_replies_changes_nothing():
    replies = simulated(6, 4, noise=2)
    assert correlate(replies) == correlate(replies[::-1])


def test_two_systems_show_nothing_and_say_so():
    found = correlate(per_system([1, 2], mine=[0.1, 0.4]))
    metric = found.metrics["mine"]
    assert (metric.spearman, metric.low, metric.high) == (1, -1, 1)
    assert (metric.p, metric.p_permutation) == (None, 1)
    assert "two systems" in metric.note
    assert "only 2 systems" in found.summary


def test_tied_systems_share_a_rank_and_say_so():
    people, mine = [1, 2, 2, 4, 5, 3], [1, 3, 2, 5, 5, 0]
    metric = correlate(per_system(people, mine=mine)).metrics["mine"]
    assert metric.spearman == pytest.approx(stats.spearmanr(people, mine).statistic)
    assert "Tied" in metric.note


@pytest.mark.parametrize(
    ("people", "mine", "reason"),
    [
        ([1, 2, 3], [7, 7, 7], "the metric gives every system the same"),
        ([3, 3, 3], [1, 2, 3], "people give every system the same"),
        ([3], [1], "more than one system"),
    ],
)
def test_constant_scores_are_undefined_with_the_reason(people, mine, reason):
    found = correlate(per_system(people, mine=mine))
    metric = found.metrics["mine"]
    assert (metric.spearman, metric.kendall, metric.p_permutation) == (None, None, None)
    assert reason in metric.note
    assert "cannot show" in found.summary


def test_a_perfect_match_of_few_systems_leaves_room_for_doubt():
    found = correlate(per_system(range(6), mine=range(6)))
    assert found.metrics["mine"].low < 0.6
    assert "two raters" in found.ceiling.note


def test_a_metric_where_lower_is_better_runs_opposite():
    assert "runs opposite" in correlate(per_system(range(9), loss=range(9, 0, -1))).summary


def test_a_metric_is_judged_and_compared_on_the_systems_it_scores():
    replies = per_system(range(7), part=[None, 1, 2, 3, 4, 5, 6], full=[9, 1, 2, 3, 4, 5, 6])
    found = correlate(replies)
    assert "only 6 of the 7" in found.metrics["part"].note
    assert (found.comparisons[0].value, found.comparisons[0].p) == (0, 1)


def test_a_files_own_score_never_replaces_a_computed_one():
    replies = [
        reply.model_copy(update={"reply": text, "references": ("a b",)})
        for reply, text in zip(per_system([1, 2], bleu1=[0.9, 0.1]), ["x y", "a b"], strict=True)
    ]
    metrics = correlate(replies).metrics
    assert (metrics["bleu1"].spearman, metrics["bleu1 (from the file)"].spearman) == (1, -1)


def test_aspects_put_the_default_first_and_an_unknown_one_is_refused():
    replies = [RatedReply(id="0", system="s", ratings={"Natural": (1,), "Overall": (2,), "x": ()})]
    assert aspects(replies) == ["Overall", "Natural"]
    assert correlate(replies, "natural").aspect == "Natural"
    with pytest.raises(InputError, match="Choose one of: Overall, Natural"):
        correlate(replies, "wit")


def test_having_no_rated_replies_is_refused():
    with pytest.raises(InputError, match="nothing to correlate"):
        correlate([])


def test_shuffling_a_files_rows_changes_no_figure(tmp_path):
    rows = [
        f"{reply.system},{reply.group},{round(rating)},{reply.metrics['good']}"
        for reply in simulated(systems=14, contexts=6, noise=6)
        for rating in reply.ratings["overall"]
    ]
    found = []
    for seed in range(2):
        random.Random(seed).shuffle(rows)
        (tmp_path / "rated.csv").write_text("\n".join(["system,item,human,good", *rows]))
        found.append(correlate(formats.read(tmp_path / "rated.csv").items))
    assert found[0] == found[1]


def test_zhaos_verdict_depends_neither_on_the_order_nor_on_the_seed(
    shared, zhao, tmp_path, monkeypatch
):
    rows = json.loads((shared / "data/ratings/dailydialog-zhao_eval.json").read_text("utf-8"))
    random.Random(1).shuffle(rows)
    (tmp_path / "zhao.json").write_text(json.dumps(rows))
    shuffled = formats.read(tmp_path / "zhao.json").items
    assert correlate(shuffled) == zhao
    monkeypatch.setattr(system_scores, "SEED", 1)
    assert zhao.metrics
    for name, found in correlate(shuffled).metrics.items():
        assert found.is_settled == zhao.metrics[name].is_settled


def test_metrics_that_always_rank_alike_have_no_interval_for_their_gap():
    scores = [1, 3, 2, 5, 4, 6]
    (gap,) = correlate(per_system(range(6), one=scores, other=scores)).comparisons
    assert (gap.value, gap.low, gap.high, gap.p) == (0, None, None, 1)
    assert gap.note.startswith("No interval")
