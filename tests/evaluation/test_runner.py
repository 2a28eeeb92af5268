import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from coherence.evaluation import control
from coherence.evaluation.listing import get_run
from coherence.jobs.supervisor import Supervisor
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from tests.sample import add_demo_dialogues, contents, dialogue, read_lines

pytestmark = pytest.mark.slow

OWN = "py:tests.evaluation.systems:Alphabetical"


@pytest.fixture
def talks(workspace):
    return add_demo_dialogues(workspace)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def command(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "coherence", *arguments, "--json"],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def outputs(workspace, run):
    return list(workspace.results.all(get_run(workspace, run).id))


def stalled_run(log):
    process = command(
        "run", "reconstruct", "talks", "--system", OWN, CALL_LOG=str(log), STALL_AT="40"
    )
    wait_for(lambda: log.exists() and len(log.read_text().splitlines()) == 40)
    return process


def test_a_run_reports_its_signature_intervals_and_baselines(cli, talks):
    reply = cli("run", "reconstruct", "talks", "--system", OWN, "--seed", 3, "--limit", 20)
    assert (reply["items"], reply["failed"]) == (20, 0)
    for part in (f"talks@{talks.hash[:12]}", OWN, "seed:3", "limit:20", "version:"):
        assert part in reply["signature"]
    element = reply["metrics"]["element"]
    assert element["low"] < element["value"] < element["high"]
    assert set(reply["baselines"]) == {"as-shown", "random", "turn-taking"}


def test_a_killed_run_resumes_to_the_same_results_without_repeating_saved_work(
    cli, workspace, talks, tmp_path, monkeypatch
):
    process = stalled_run(tmp_path / "before")
    assert "still running" in cli("resume", "run-1", fails=2)
    process.kill()
    process.communicate()
    (listed,) = cli("list", "runs")["runs"]
    assert listed["status"] == "interrupted"
    assert 0 < listed["done"] < 40

    monkeypatch.setenv("CALL_LOG", str(tmp_path / "after"))
    resumed = cli("resume", listed["run"])
    assert len((tmp_path / "after").read_text().splitlines()) == talks.size - listed["done"]
    unbroken = cli("run", "reconstruct", "talks", "--system", OWN)
    assert resumed["metrics"] == unbroken["metrics"]
    assert outputs(workspace, resumed["run"]) == outputs(workspace, unbroken["run"])


def test_a_killed_worker_is_replaced_and_its_run_ends_as_an_unbroken_one(workspace, talks):
    spec = control.specify_run("reconstruct", talks, "turn-taking", {"repeats": 40})
    run, supervisor = control.start_run(workspace, spec), Supervisor(workspace)
    supervisor.start()
    try:
        wait_for(lambda: workspace.jobs.get(run.id).done > 0)
        (worker,) = [
            p for p in psutil.Process().children() if "coherence.jobs.worker" in p.cmdline()
        ]
        worker.kill()
        assert workspace.jobs.get(run.id).status != "done"
        wait_for(lambda: workspace.jobs.get(run.id).status == "done")
    finally:
        supervisor.stop()
    unbroken = control.run_now(workspace, spec)
    assert get_run(workspace, run.id).metrics == unbroken.metrics
    assert outputs(workspace, run.id) == outputs(workspace, unbroken.id)
    assert not [p for p in psutil.Process().children() if "coherence.jobs.worker" in p.cmdline()]


def test_a_cancelled_run_keeps_what_it_saved_and_can_go_on(cli, workspace, talks):
    def cancel_once_begun(message, done, total):
        if done:
            control.cancel(workspace, workspace.jobs.all()[0])

    run = control.run_now(
        workspace, control.specify_run("reconstruct", talks, OWN), cancel_once_begun
    )
    assert run.job.status == "cancelled"
    assert 0 < run.job.done == len(outputs(workspace, run.id)) < talks.size
    assert cli("resume", run.name)["done"] == talks.size


def test_failing_items_are_recorded_and_counted_and_can_be_tried_again(
    cli, workspace, talks, monkeypatch, tmp_path
):
    monkeypatch.setenv("MOST_TURNS", "12")
    long = [item.id for item in workspace.datasets.items(talks) if len(item.turns) > 12]
    reply = cli("run", "reconstruct", "talks", "--system", "py:tests.evaluation.systems:Fussy")
    assert (reply["items"], reply["failed"]) == (talks.size, len(long))
    cli("export", reply["run"], "--out", tmp_path / "run.jsonl")
    errors = {
        row["id"]: row["error"] for row in read_lines(tmp_path / "run.jsonl") if "error" in row
    }
    assert errors == dict.fromkeys(long, "RuntimeError: too many turns")
    monkeypatch.setenv("MOST_TURNS", "99")
    assert cli("resume", reply["run"])["failed"] == 0


def test_a_run_in_which_every_item_fails_exits_1_with_its_json(talks):
    process = command(
        "run",
        "reconstruct",
        "talks",
        "--system",
        "py:tests.evaluation.systems:Fussy",
        MOST_TURNS="0",
    )
    out, err = process.communicate()
    assert process.returncode == 1
    assert json.loads(out)["failed"] == talks.size
    assert "too many turns" in err
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["reconstruct", "talk", "--system", "random"], "Did you mean 'talks'"),
        (["reconstruct", "talks", "--system", "randon"], "Did you mean 'random'"),
        (["reconstruct", "talks", "--system", "hf:./no/such/folder"], "Check the spelling"),
        (["reconstruct", "talks", "--system", "hf:distilbert/no-such-model"], "Check the spelling"),
        (["reconstruct", "talks", "--system", "py:nowhere:thing"], "PYTHONPATH"),
        (["reconstruct", "talks", "--system", "random", "--set", "tags=none"], "'hidden'"),
        (["reconstruct", "talks", "--system", "random", "--set", "tag=hidden"], "'tags'"),
        (["select", "talks", "--system", "overlap"], "needs selection questions"),
        (["sort", "talks", "--system", "random"], "reconstruct"),
    ],
)
def test_a_mistake_says_what_to_do_and_changes_nothing(cli, workspace, talks, arguments, advice):
    before = contents(workspace)
    assert advice in cli("run", *arguments, fails=2)
    assert contents(workspace) == before


def test_a_missing_network_says_what_to_do_and_changes_nothing(workspace, talks, no_network):
    before = contents(workspace)
    for arguments, advice in (
        (["run", "reconstruct", "talks", "--system", "hf:distilbert/distilgpt2"], "folder"),
        (["mine", "talks", "--repository", "talks", "--name", "set"], "method=bm25"),
    ):
        process = command(*arguments, **no_network)
        _, err = process.communicate()
        assert process.returncode == 2
        assert "cannot be reached" in err
        assert advice in err
    assert contents(workspace) == before


def test_no_worker_is_given_a_users_code(workspace, talks):
    spec = control.specify_run("reconstruct", talks, OWN)
    with pytest.raises(InputError, match="command line"):
        control.start_run(workspace, spec)
    with pytest.raises(InputError, match="coherence resume"):
        control.resume(workspace, control.run_now(workspace, spec).job)


def test_only_the_owner_starts_runs(workspace, talks):
    viewer = workspace.acting_as(Actor(name="guest", role="viewer"))
    with pytest.raises(NotAllowedError):
        control.start_run(viewer, control.specify_run("reconstruct", talks, "random"))


@pytest.mark.parametrize(
    ("ids", "first"), [(["dev_10", "dev_2", "dev_1"], ["dev_1", "dev_2"]), ("zya", ["z", "y"])]
)
def test_a_limit_takes_items_in_natural_order(cli, workspace, ids, first):
    workspace.datasets.add("few", "dialogues", [dialogue(k, k, "b", "c") for k in ids], Source())
    run = cli("run", "reconstruct", "few", "--system", "random", "--limit", 2)["run"]
    assert [result.key for result in outputs(workspace, run)] == first


def test_an_exported_run_scores_the_same_and_does_not_differ_from_it(cli, talks, tmp_path):
    run = cli("run", "reconstruct", "talks", "--system", "turn-taking")
    cli("export", run["run"], "--out", tmp_path / "orders.jsonl")
    scored = cli("score", "reconstruct", "talks", "--predictions", tmp_path / "orders.jsonl")
    assert scored["metrics"] == run["metrics"]
    element = cli("compare", run["run"], scored["run"])["metrics"]["element"]
    assert (element["value"], element["p"]) == (0, 1)


def test_a_comparison_is_the_first_minus_the_second(cli, talks):
    first, second = (
        cli("run", "reconstruct", "talks", "--system", name) for name in ("turn-taking", "as-shown")
    )
    element = cli("compare", first["run"], second["run"])["metrics"]["element"]
    expected = first["metrics"]["element"]["value"] - second["metrics"]["element"]["value"]
    assert element["value"] == pytest.approx(expected)
    assert element["p"] < 0.05
