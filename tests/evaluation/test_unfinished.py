import pytest

from coherence.evaluation import control
from coherence.store.jobs import Jobs
from tests.sample import add_demo_dialogues


@pytest.fixture
def cancelling(monkeypatch):
    """Another process cancels each job as soon as it has been taken."""
    claim = Jobs.claim
    monkeypatch.setattr(Jobs, "claim", lambda jobs, key: (claim(jobs, key), jobs.cancel(key))[0])


def test_the_loser_of_two_resumes_says_so(any_workspace, cli, monkeypatch):
    monkeypatch.setenv("COHERENCE_DATABASE_URL", any_workspace.database.url)
    spec = control.specify_run("reconstruct", add_demo_dialogues(any_workspace), "random")
    job, claim = (
        control.cancel(any_workspace, control.enqueue(any_workspace, spec, "runs")),
        Jobs.claim,
    )
    monkeypatch.setattr(Jobs, "claim", lambda jobs, key: (claim(jobs, key), claim(jobs, key))[1])
    assert "in another process" in cli("resume", job.name, fails=2)


def test_a_command_whose_work_is_cancelled_exits_1(workspace, cli, cancelling):
    add_demo_dialogues(workspace)
    assert "run-1 was cancelled" in cli(
        "run", "reconstruct", "talks", "--system", "random", fails=1
    )
    assert "run-1 was cancelled" in cli("resume", "run-1", fails=1)
    assert cli("cancel", "run-1")["status"] == "cancelled"
    assert "was cancelled" in cli("train", "orderer", "--data", "talks", "--name", "mine", fails=1)
    assert "did not finish" in cli("demo", fails=1)
