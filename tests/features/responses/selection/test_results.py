import csv
import json

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.leaderboard import (
    leaderboards,
    metric_named,
    paired_tests,
    rank_runs,
    reported_figures,
)
from coherence.evaluation.listing import as_run, get_run, up_to_date
from coherence.evaluation.task import task_named, task_names
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import NotAllowedError
from coherence.views.tables import Table, TableRow
from tests.features.responses.selection.tiny import question

pytestmark = pytest.mark.slow

ACCURACY = metric_named("select", None)


@pytest.fixture
def run(workspace):
    questions = [
        question(str(k), "the long right one", "no", *["nor"] * (k % 2), context=[str(k)])
        for k in range(10)
    ]
    dataset = workspace.datasets.add("q", "selection", questions, Source())
    return lambda system, **more: run_now(workspace, specify_run("select", dataset, system, **more))


def test_a_leaderboard_lists_each_baseline_once_and_the_best_system_first(run):
    rows = rank_runs([run("shortest"), run("random"), run("longest")], ACCURACY)
    assert [(row.label, row.is_baseline) for row in rows] == [
        ("longest", False),
        ("random", True),
        ("overlap", True),
        ("shortest", False),
    ]


def test_runs_on_different_items_each_keep_their_own_baselines(run):
    rows = rank_runs([run("longest"), run("shortest", limit=3)], ACCURACY)
    chance = {row.label: row.figure(ACCURACY).value for row in rows}
    assert chance["random, n = 10"] == pytest.approx(5 / 12)
    assert chance["random, n = 3"] == pytest.approx(4 / 9)


def test_paired_tests_are_corrected_and_identical_runs_give_p_one(workspace, run):
    runs = [run("longest"), run("longest"), run("shortest")]
    same, *different = paired_tests(workspace, runs, ACCURACY)
    assert (same.gap.value, same.p_holm, same.is_settled) == (0, 1, False)
    assert [test.p_holm for test in different] == pytest.approx([3 * 2 / 2**10] * 2)


@pytest.mark.parametrize("older", [False, True], ids=["new runs", "an older version's runs"])
def test_perplexities_over_different_tokens_are_not_ranked_together(
    cli, workspace, tmp_path, older
):
    workspace.datasets.add("q", "selection", [question("1", "yes", "no")], Source())

    def scored(name, loss, tokens):
        row = {"id": "1", "loglikelihoods": [-loss, -9], "token_counts": [tokens, 1]}
        (tmp_path / name).write_text(json.dumps(row))
        run = get_run(
            workspace, cli("score", "select", "q", "--predictions", tmp_path / name)["run"]
        )
        if not older:
            return run
        summary = {k: v for k, v in run.job.summary.items() if k not in ("seen", "unit_counts")}
        return as_run(up_to_date(workspace, run.job.model_copy(update={"summary": summary})))

    runs = [scored("a.jsonl", 4, 2), scored("b.jsonl", 4, 8), scored("c.jsonl", 2, 2)]
    metric = metric_named("select", "perplexity")
    rows = [row for row in rank_runs(runs, metric) if not row.is_baseline]
    assert [row.label for row in rows] == ["c.jsonl", "a.jsonl", "b.jsonl"]
    assert rows[2].figure(metric).value is None
    assert "different tokens" in rows[2].figure(metric).note
    assert rows[2].figure(ACCURACY).value == 1


def test_a_rater_cannot_see_the_results(workspace):
    with pytest.raises(NotAllowedError):
        leaderboards(workspace.acting_as(Actor(name="r", role="rater")))


def test_the_leaderboard_command_saves_figures_with_their_signatures(cli, run, tmp_path):
    longest = run("longest")
    reply = cli("leaderboard", "select", "q", "--out", tmp_path / "board.csv")
    assert [row["system"] for row in reply["systems"]] == ["longest", "random", "overlap"]
    with (tmp_path / "board.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert float(first["accuracy_low"]) == longest.metrics["accuracy"].low
    assert first["signature"] == longest.signature
    assert ".csv, .xlsx or .tex" in cli("leaderboard", "select", "q", "--out", "x.pdf", fails=2)
    assert "has finished" in cli("leaderboard", "generate", "q", fails=2)
    assert "needs rated replies" in cli("correlate", "q", fails=2)


def test_latex_sets_a_name_as_typed():
    sheet = Table("95%", ["System"], [TableRow(["[a]_b & \\input{x} $5 <b>"], {})])
    assert (
        r"{[}a]\_b \& \textbackslash{}input\{x\} \$5 \textless{}b\textgreater{} \\" in sheet.latex()
    )
    assert r"\caption{95\%}" in sheet.latex()


def test_every_reported_figure_names_a_metric_of_its_task():
    named = {
        (task, name)
        for task in task_names()
        for one in reported_figures(task)
        for name in one.metrics
    }
    assert named
    assert named <= {
        (task, metric.name) for task in task_names() for metric in task_named(task).metrics
    }


def test_correlate_gives_the_reference_values_on_zhaos_ratings(cli, shared):
    cli("import", shared / "data/ratings/dailydialog-zhao_eval.json", "--name", "zhao")
    reply = cli("correlate", "zhao")
    assert reply["systems"] == 20
    expected = {
        "bleu1": (0.4842, 0.0305, 0.3263),
        "bleu2": (0.5143, 0.0203, 0.3684),
        "rouge_l": (0.6195, 0.0036, 0.4421),
    }
    for name, figures in expected.items():
        found = reply["metrics"][name]
        assert (found["spearman"], found["p"], found["kendall"]) == pytest.approx(figures, abs=5e-5)
        assert found["low"] < found["spearman"] < found["high"]
        assert found["p_permutation"] == pytest.approx(found["p"], abs=0.01)
