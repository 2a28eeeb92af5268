"""One name is one measure, also among runs that the first release stored."""

import zipfile
from pathlib import Path

import pytest

from coherence.evaluation.figures import compare, paired_difference
from coherence.evaluation.leaderboard import metric_named, rank_runs
from coherence.evaluation.listing import as_run, get_run
from coherence.records.figures import Estimate
from coherence.records.jobs import Score
from coherence.store.workspace import Workspace


@pytest.fixture
def released(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "release/7933c9d/workspace.zip") as archive:
        archive.extractall(tmp_path / "workspace")
    return Workspace()


def test_stored_meteor_without_synonyms_has_another_name_and_is_not_compared(
    cli, released, tmp_path
):
    old = get_run(released, "run-6")
    assert old.metrics["meteor_no_synonyms"].value == pytest.approx(0.0978214)
    assert old.metrics["meteor"].value is old.baselines["overlap"]["meteor"].value is None
    cli("export", old.name, "--out", tmp_path / "old.jsonl")
    new = cli("score", "generate", "few", "--predictions", tmp_path / "old.jsonl")
    assert new["metrics"]["meteor"]["value"] >= old.metrics["meteor_no_synonyms"].value
    gaps = compare(released, old, get_run(released, new["run"]))
    assert (gaps["meteor"].value, gaps["rouge_l"].value) == (None, 0)


def test_stored_chance_is_exact_and_stored_sums_are_not_a_mean(released):
    run = get_run(released, "run-5")
    assert run.metrics["accuracy"].low < run.metrics["accuracy"].high
    assert run.baselines["random"]["accuracy"].low is None
    outside = as_run(run.job.model_copy(update={"spec": run.job.spec | {"system": "file:a.jsonl"}}))
    assert outside.metrics["accuracy"].value is None
    assert outside.metrics["accuracy_sum"] == run.metrics["accuracy_sum"]


def test_similarities_of_two_embedding_models_are_not_ranked_together(released):
    def measured(name, model, value):
        run = get_run(released, name)
        spec = run.spec.model_copy(update={"settings": {"embedding_model": model}})
        metrics = {"similarity": Estimate(value=value, n=12)}
        return run.model_copy(update={"spec": spec, "metrics": metrics, "baselines": {}})

    runs = [measured("run-7", "one", 0.3), measured("run-6", "other", 0.8)]
    metric = metric_named("generate", "similarity")
    first, second = (row.figure(metric) for row in rank_runs(runs, metric))
    assert (first.value, second.value) == (0.3, None)
    assert (
        "with other, and not with one" in second.note == compare(released, *runs)["similarity"].note
    )


def test_perplexities_over_different_tokens_have_no_difference():
    def scores(loss, tokens):
        return [Score(position=0, key="1", stats={"gold_loss": loss, "gold_tokens": tokens})]

    metric = metric_named("select", "perplexity")
    assert paired_difference(metric, scores(8, 4), scores(4, 4)).value > 0
    assert "different tokens" in paired_difference(metric, scores(8, 4), scores(8, 8)).note
