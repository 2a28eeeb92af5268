"""Outputs made elsewhere: tables of several systems, lm-eval's logs, and replies with reasoning."""

import json

import pytest
from streamlit.testing.v1 import AppTest

from coherence.datasets.subsets import Filter, save_filtered
from coherence.evaluation.listing import get_job, get_run, list_runs
from coherence.features.responses.generation.task import TASK
from coherence.records.errors import InputError
from coherence.store.workspace import Workspace
from coherence.ui import run_history
from coherence.ui.pickers import dataset_label

pytestmark = pytest.mark.slow

TABLE = (
    "id,context,reference,model,response\n"
    "q1,When?,at nine,org/alpha,at nine\nq2,Where?,up there,org/alpha,up there\n"
    "q1,When?,at nine,beta,no idea\n"
)
QUESTIONS = "id,context,gold,false 1,false 2\n" + "".join(
    f"q{k},Is it {k}?,It is {k}.,Trains are blue.,No {k} today thanks.\n" for k in range(6)
)


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_table_of_outputs_becomes_a_dataset_and_named_runs(any_workspace, save):
    from coherence.datasets.importing import import_file

    imported = import_file(any_workspace, save("t.csv", TABLE), "t")
    runs = [get_run(any_workspace, run) for run in imported.runs.values()]
    assert (imported.items, list(imported.runs)) == (2, ["org/alpha", "beta"])
    assert [(run.label, run.metrics["rouge_l"].value, run.job.failed) for run in runs] == [
        ("org/alpha", 1, 0),
        ("beta", 0, 1),
    ]


def test_nothing_is_stored_when_one_system_fails(any_workspace, save, monkeypatch):
    from coherence.datasets.importing import import_file

    def refuse(cases, outputs, settings):
        if None in outputs:
            raise InputError("Not this one.")
        return outputs, {}

    monkeypatch.setattr(TASK, "measure_predicted", refuse)
    with pytest.raises(InputError, match="Not this one"):
        import_file(any_workspace, save("t.csv", TABLE), "t")
    assert (any_workspace.datasets.all(), list_runs(any_workspace)) == ([], [])


def test_without_references_overlap_is_undefined_and_raters_see_the_question(cli, save, tmp_path):
    chat = [{"role": "user", "content": "Is the kiln cool?"}]
    table = save("t.jsonl", [{"messages": chat, "alpha": "Yes.", "beta": "Not yet."}])
    runs = cli("import", table, "--name", "t")["runs"].values()
    (run, _) = cli("list", "runs")["runs"]
    assert cli("resume", run["run"])["metrics"]["bleu1"]["note"] == (
        "Undefined: these items have no references."
    )
    assert cli("compare", *runs)["metrics"]["bleu1"]["value"] is None
    cli("round", *runs, "--name", "r")
    cli("rate", "r", "--rater", "Ann", "--out", tmp_path / "sheet.csv")
    assert "Is the kiln cool?" in (tmp_path / "sheet.csv").read_text()


def test_a_chat_that_ends_in_the_users_turn_keeps_it_as_context(cli, save, tmp_path):
    said = [("user", "Hi"), ("assistant", "Hello"), ("user", "Tea?")]
    chat = [{"role": role, "content": text} for role, text in said]
    cli("import", save("c.jsonl", [{"messages": chat[:n]} for n in (1, 2, 3)]), "--name", "c")
    run = cli("run", "generate", "c", "--system", "echo")["run"]
    cli("export", run, "--out", tmp_path / "out.jsonl")
    assert [(r["reply"], r["references"], r["speaker"]) for r in lines(tmp_path / "out.jsonl")] == [
        ("Hi", ["Hello"], "assistant"),
        ("Tea?", [], "assistant"),
        ("Hi", [], "assistant"),
    ]


@pytest.mark.parametrize("reply", ["<think>A time.</think>\n\nat nine", "A time.</think>at nine"])
def test_reasoning_is_kept_apart_in_a_named_run(cli, workspace, save, tmp_path, reply):
    cli("import", save("d.jsonl", [{"id": "a", "turns": ["When?", "at nine"]}]), "--name", "d")
    path = save("p.jsonl", [{"id": "a", "response": reply}])
    scored = cli("score", "generate", "d", "--predictions", path, "--name", "Thinker")
    assert scored["metrics"]["bleu1"]["value"] == 1
    assert get_run(workspace, scored["run"]).label == "Thinker"
    cli("export", scored["run"], "--out", tmp_path / "out.jsonl")
    (row,) = lines(tmp_path / "out.jsonl")
    assert (row["reply"], row["reasoning"]) == ("at nine", "A time.")


def test_a_real_lm_eval_log_gives_lm_evals_accuracy(cli, save, tmp_path, monkeypatch):
    import datasets
    import lm_eval
    from lm_eval.loggers import EvaluationTracker
    from lm_eval.tasks import TaskManager

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    cli("import", save("q.csv", QUESTIONS), "--name", "q")
    cli("export", "q", "--format", "lm-eval", "--out", tmp_path / "task")
    tracker = EvaluationTracker(output_path=str(tmp_path / "logs"))
    theirs = lm_eval.simple_evaluate(
        model="hf",
        model_args={"pretrained": "distilbert/distilgpt2", "dtype": "float32"},
        device="cpu",
        tasks=["coherence_q"],
        task_manager=TaskManager(include_path=str(tmp_path / "task"), include_defaults=False),
        evaluation_tracker=tracker,
        bootstrap_iters=0,
    )
    samples = theirs.pop("samples")["coherence_q"]
    gold = [sample["filtered_resps"][sample["target"]][0] for sample in samples]
    tracker.save_results_aggregated(results=theirs)
    tracker.save_results_samples("coherence_q", samples)
    (log,) = (tmp_path / "logs").rglob("samples_*.jsonl")

    scored = cli("score", "select", "q", "--predictions", log)
    accuracy = theirs["results"]["coherence_q"]["acc,none"]
    assert scored["metrics"]["accuracy_sum"]["value"] == pytest.approx(accuracy)
    cli("export", scored["run"], "--out", tmp_path / "ours.jsonl")
    assert [row["loglikelihoods"][0] for row in lines(tmp_path / "ours.jsonl")] == gold
    assert len({sample["target"] for sample in samples}) > 1


def test_a_log_of_generated_text_with_two_filters_is_scored_once(cli, save):
    cli("import", save("d.jsonl", [{"turns": ["When?", "at nine"]}]), "--name", "d")
    sample = {"doc_id": 0, "doc": {}, "resps": [["at nine"]], "filtered_resps": ["nine"]}
    log = save("log.jsonl", [sample | {"filter": name} for name in ("strict", "loose")])
    assert cli("score", "generate", "d", "--predictions", log)["metrics"]["bleu1"]["value"] == 1
    assert "coherence score" in cli("import", log, "--name", "log", fails=2)


@pytest.mark.parametrize(
    ("task", "data", "predictions", "metric", "value"),
    [
        ("select", "lm_eval_questions.csv", "lm_eval_samples.jsonl", "accuracy_sum", 0.5),
        ("generate", "think_dialogues.jsonl", "think_replies.jsonl", "bleu1", 1),
    ],
)
def test_the_sample_predictions_score_rightly(cli, shared, task, data, predictions, metric, value):
    folder = shared / "samples/misread"
    cli("import", folder / data, "--name", "d")
    scored = cli("score", task, "d", "--predictions", folder / predictions)
    assert scored["metrics"][metric]["value"] == value


def test_scores_without_a_mean_loss_lead_with_the_summed_one(cli, shared):
    folder = shared / "samples/misread"
    cli("import", folder / "lm_eval_questions.csv", "--name", "d")
    scored = cli("score", "select", "d", "--predictions", folder / "lm_eval_samples.jsonl")
    assert scored["headline"] == next(iter(scored["metrics"])) == "accuracy_sum"
    assert "accuracy_sum" in scored["metrics"]["accuracy"]["note"]
    shown = run_history._headline(get_job(Workspace(), scored["run"]))
    assert ">Accuracy by summed loss: 50.0%" in shown
    assert cli("run", "select", "d", "--system", "overlap")["headline"] == "accuracy"
    assert cli("leaderboard", "select", "d")["metric"] == "accuracy_sum"
    assert cli("leaderboard", "select", "d", "--metric", "accuracy")["metric"] == "accuracy"


def test_a_part_of_a_table_of_outputs_offers_no_comparison(cli, save):
    def actions(name):
        from coherence.store.workspace import Workspace
        from coherence.ui.data.browse import _actions

        _actions(workspace := Workspace(), workspace.datasets.get(name))

    def offered(name):
        app = AppTest.from_function(actions, args=(name,), default_timeout=60).run()
        assert not app.exception
        return [button.label for button in app.button]

    table = "context,model,response\nTea?,a,Yes.\nTea?,b,No.\nWhen?,a,Now.\nWhen?,b,Soon.\n"
    cli("import", save("t.csv", table), "--name", "whole")
    workspace = Workspace()
    part = save_filtered(workspace, workspace.datasets.get("whole"), Filter(sample=1), "part")
    assert dataset_label(part) == "part (1 context)"
    assert "Compare the systems" in offered("whole")
    assert offered("part")[:2] == ["Generate replies", "Filter"]
