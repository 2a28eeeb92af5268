"""The recorded demo, and `coherence demo`."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from coherence.demo import workspace as demo
from coherence.evaluation.control import run_now
from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import task_named, task_names
from coherence.features.curation.raters import measure_agreement
from coherence.ui.home import next_steps
from tests.sample import add_demo_dialogues, make_set, rows_of

SAMPLED = ("orderer", "reply-fit", "hf:distilbert/distilgpt2", "hf:deepset/roberta-base-squad2")


def test_it_has_every_task_and_only_a_models_verdicts_and_leaves_the_workspace_alone(
    workspace, monkeypatch
):
    before = rows_of(workspace)
    monkeypatch.setenv("COHERENCE_DATABASE_URL", workspace.database.url)
    opened = demo.demo_workspace()
    runs = list_runs(opened)
    assert {run.spec.task for run in runs} == set(task_names())
    assert all(
        run.provenance["task_version"] == str(task_named(run.spec.task).version) for run in runs
    )
    assert {job.status for job in opened.jobs.all()} == {"done"}
    assert all(dataset.source.model_written for dataset in opened.datasets.all())
    (curated,), (round_,) = opened.sets.all(), opened.rounds.all()
    raters = measure_agreement(opened.sets.questions(curated.id), curated.judging).raters
    assert [rater.name for rater in raters] == ["model-labelled"]
    assert not opened.rounds.log(round_.id)
    assert len(demo.tour(opened)) == 3
    assert rows_of(workspace) == before


def test_the_recording_names_no_folder():
    with zipfile.ZipFile(demo.RECORDING) as file:
        text = b"".join(map(file.read, file.namelist()))
    assert not any(start in text for start in (b'"/', b":/home", b":/tmp", b"/site-packages"))


def test_a_reset_can_be_undone_and_keeps_two_copies_at_most(workspace):
    recorded = rows_of(demo.demo_workspace())
    add_demo_dialogues(demo.demo_workspace())
    demo.reset()
    assert rows_of(demo.demo_workspace()) == recorded
    demo.undo_reset()
    demo.undo_reset()
    assert demo.demo_workspace().datasets.find("talks")
    demo.reset()
    demo.reset()
    assert len(list(workspace.cache("demo").glob("*/coherence.db"))) == 2


def rounded(output):
    return json.loads(
        json.dumps(output), parse_float=lambda text: pytest.approx(float(text), abs=0.01)
    )


@pytest.mark.slow
@pytest.mark.parametrize("system", SAMPLED)
def test_a_recorded_run_gives_the_same_outputs_today(workspace, system):
    opened = demo.demo_workspace()
    recorded = next(run for run in list_runs(opened) if run.spec.system == system)
    again = run_now(opened, recorded.spec.model_copy(update={"limit": 1}))
    then = {result.key: result.output for result in opened.results.all(recorded.id)}
    now = {result.key: result.output for result in opened.results.all(again.id)}
    assert now
    assert now == {key: rounded(then[key]) for key in now}


@pytest.mark.slow
def test_the_command_works_without_a_network_and_tries_the_models_again(workspace, no_network):
    def titles():
        command = [sys.executable, "-m", "coherence", "demo", "--json"]
        done = subprocess.run(command, env=os.environ | no_network, capture_output=True, check=True)
        return [job["title"] for job in json.loads(done.stdout)["jobs"]]

    assert "Reconstruct: turn-taking on demo-dialogues" in titles()
    assert workspace.sets.get("demo-set").mining.method == "bm25"
    assert titles() == ["Preparing the demo"]


def test_home_suggests_what_is_unfinished_and_what_comes_next(workspace):
    def actions(place):
        return [step.action for step in next_steps(place)]

    assert actions(workspace) == []
    make_set(workspace)
    assert actions(workspace) == ["Go on curating"]
    add_demo_dialogues(workspace, "more")
    assert actions(workspace) == ["Go on curating", "Choose what to do with it"]
    assert actions(demo.demo_workspace()) == [
        "Go on curating",
        "Go on rating",
        "Send a report or a site",
    ]
