"""What every installed task must do. No task is named here, so a new one is tested as it is."""

import json
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest

from coherence import Workbench
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.task import task_named, task_names
from coherence.records.actors import OWNER
from coherence.report.pins import pins
from coherence.ui import screens, session
from coherence.views.explorer import payloads
from coherence.views.explorer.exploration import explore

pytestmark = pytest.mark.slow

ITEMS = 4


@pytest.fixture(params=task_names())
def task(request):
    return task_named(request.param)


@pytest.fixture
def bench(workspace):
    return Workbench()


@pytest.fixture
def dataset(bench, task):
    demo = {dataset.kind: dataset for dataset in bench.demo_data()}
    return next(demo[kind] for kind in task.kinds if kind in demo)


@pytest.fixture
def runs(bench, task, dataset):
    """Of the first baseline and the last."""
    systems = task.baselines[0], task.baselines[-1]
    return [bench.run(task.name, dataset.name, system, limit=ITEMS) for system in systems]


def figures(run):
    return {name: (figure.value, figure.low, figure.high) for name, figure in run.metrics.items()}


def drawn(screen, **address):
    """A screen as its owner sees it, once it is known to show no fault."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "actor_of", lambda cookies: OWNER)  # AppTest has no cookies.
        app = AppTest.from_file(str(screens.all_screens()[screen].script), default_timeout=60)
        # Links need the navigation that the app's shell sets up.
        patch.setattr("streamlit.page_link", lambda *_, **__: None)
        app.query_params.update({key: str(value) for key, value in address.items()})
        app.run()
    assert not app.exception, (screen, app.exception[0].message, app.exception[0].stack_trace)
    assert not app.error, (screen, app.error[0].value)
    return app


def html_of(app):
    return " ".join(element.proto.body for element in app.get("html"))


def test_a_run_answers_every_item_and_is_measured_beside_the_baselines(task, runs):
    for run in runs:
        assert (run.job.status, run.job.failed, run.job.done) == ("done", 0, run.job.total)
        assert set(run.baselines) == set(task.baselines) <= set(task.builtins)
        headline = task.metrics[0].name
        assert run.metrics[headline].value is not None
        assert run.metrics[headline] == run.baselines[run.spec.system][headline]
        assert f"task:{task.name}|" in run.signature


def test_a_new_version_of_the_task_changes_the_signature(bench, task, dataset, runs, monkeypatch):
    def again():
        return bench.run(task.name, dataset.name, runs[0].spec.system, limit=ITEMS).signature

    assert f"|task_version:{task.version}|" in runs[0].signature
    assert again() == runs[0].signature
    monkeypatch.setattr(type(task), "version", task.version + 1)
    assert f"|task_version:{task.version}|" in again() != runs[0].signature


def test_a_resumed_run_equals_an_unbroken_one(bench, workspace, task, dataset, runs, monkeypatch):
    def stop(message, done, total):
        if done:
            raise KeyboardInterrupt

    load, unbroken = type(task).load, runs[0]
    monkeypatch.setattr(type(task), "load", lambda *given: replace(load(*given), batch_size=1))
    with pytest.raises(KeyboardInterrupt):
        run_now(workspace, specify_run(task.name, dataset, unbroken.spec.system, limit=ITEMS), stop)
    (stopped,) = workspace.jobs.all("run", most=1)
    assert 0 < stopped.done < stopped.total
    resumed = bench.resume(stopped.name)
    assert (resumed.metrics, resumed.signature) == (unbroken.metrics, unbroken.signature)
    assert bench.outputs(resumed).equals(bench.outputs(unbroken))


def test_scoring_an_export_gives_the_same_figures(bench, cli, task, dataset, runs, tmp_path):
    for run in runs:
        path = tmp_path / f"{run.name}.jsonl"
        assert bench.export(run, path) >= ITEMS
        scored = cli("score", task.name, dataset.name, "--predictions", path, "--limit", ITEMS)
        assert figures(bench.get_run(scored["run"])) == figures(run)


def test_runs_are_compared_and_ranked(bench, task, dataset, runs):
    headline = task.metrics[0].name
    first, second = (run.metrics[headline].value for run in runs)
    assert bench.compare(*runs)[headline].value == pytest.approx(first - second)
    board = bench.leaderboard(task.name, dataset.name)
    assert len(board) == len(runs) + len(set(task.baselines) - {run.spec.system for run in runs})
    assert all(run.label in board.to_csv() for run in runs)


def test_a_chart_and_an_example_are_pinned_and_reported(bench, workspace, task, runs, tmp_path):
    key = workspace.results.scores(runs[0].id)[0].key
    chart, example = bench.pin(*runs), bench.pin(*runs, item=key)
    assert [pin.id for pin in pins(workspace)] == [chart.id, example.id]
    assert chart.blocks[0].kind == "chart"
    assert key in example.title and example.blocks
    report = bench.report(tmp_path / "report.html").read_text("utf-8")
    for said in (chart.title, example.title, task.action, runs[0].signature):
        assert said in report


def test_the_explorer_lists_draws_and_slices_its_examples(workspace, task, runs):
    found, keys = explore(workspace, runs), [s.key for s in workspace.results.scores(runs[0].id)]
    table = json.loads(json.dumps(payloads.table_json(found), allow_nan=False))
    assert [row["key"] for row in table["rows"]] == keys
    assert all(row["title"] and all(row["outcomes"]) for row in table["rows"])
    assert payloads.example_json(found.examples, keys[0], {})["blocks"]
    (whole,) = found.slices("tag")[1]
    assert whole.metrics == [run.metrics for run in runs]
    assert found.weak_spots().spots == []


def test_the_screens_show_its_runs(task, dataset, runs):
    named = ",".join(str(run.id) for run in runs)
    own = drawn(screens.screen_of(task.name), runs=named)
    signatures = [code.value for code in own.code]
    explorers = [element.proto.json for element in own.get("bidi_component")]
    assert f'"{named}"' in "".join(explorers) or runs[0].signature in signatures
    assert "2 finished runs" in [caption.value for caption in drawn("home").caption]
    assert runs[0].job.title in html_of(drawn("runs"))
    assert f"{task.title} on {dataset.name}" in html_of(drawn("results"))
    assert runs[0].signature in html_of(drawn("results", view="leaderboard"))
