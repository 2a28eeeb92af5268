"""More than one worker, more than one machine, and a database that goes away."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sqlalchemy.exc import OperationalError

from coherence.evaluation.control import run_now, specify_run, start_run
from coherence.evaluation.runner import evaluate
from coherence.jobs import execution
from coherence.jobs.cluster import starting_privately
from coherence.jobs.worker import run_worker
from tests.sample import add_demo_dialogues

pytestmark = pytest.mark.slow

OWN = "py:tests.evaluation.systems:Alphabetical"


def outputs(workspace, run):
    return [(r.key, r.output, r.stats, r.error) for r in workspace.results.all(run.id)]


def test_an_idle_worker_ends_only_once_its_lane_is_empty(workspace):
    talks = add_demo_dialogues(workspace)
    for seed in range(2):
        start_run(workspace, specify_run("reconstruct", talks, "random", seed=seed))
    run_worker(workspace, ["live"], idle_seconds=0)
    assert [job.status for job in workspace.jobs.all()] == ["queued", "queued"]
    run_worker(workspace, ["runs"], idle_seconds=0)
    assert [job.status for job in workspace.jobs.all()] == ["done", "done"]


def test_two_workers_share_one_queue(any_workspace):
    talks = add_demo_dialogues(any_workspace)
    specs = [specify_run("reconstruct", talks, "random", seed=seed) for seed in range(6)]
    environment = os.environ | {"COHERENCE_DATABASE_URL": any_workspace.database.url}
    command = [sys.executable, "-m", "coherence", "worker"]
    workers = [subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) for _ in range(2)]
    try:
        assert all(b"Waiting for jobs" in worker.stderr.readline() for worker in workers)
        runs = [start_run(any_workspace, spec) for spec in specs]
        while any_workspace.jobs.all(active=True) and all(w.poll() is None for w in workers):
            time.sleep(0.1)
    finally:
        for worker in workers:
            worker.kill()
            worker.communicate()
    assert {(job.status, job.done) for job in any_workspace.jobs.all()} == {("done", talks.size)}
    assert outputs(any_workspace, runs[0]) == outputs(
        any_workspace, run_now(any_workspace, specs[0])
    )


def test_a_run_that_meets_a_full_disk_goes_on_when_there_is_room(workspace, monkeypatch):
    spec = specify_run("reconstruct", add_demo_dialogues(workspace), "random")
    run = start_run(workspace, spec)
    monkeypatch.setattr(execution, "_RELEASE_SECONDS", 0)

    def limit(pages):
        workspace.database.engine.dispose()
        with workspace.database.read() as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}")

    def on_a_full_disk(job):
        # SQLite reports this limit, which holds for one connection, as it does a full disk.
        limit(1)
        evaluate(job)

    with pytest.raises(OperationalError, match="disk is full"):
        execution.run_job(workspace, run.id, handler=on_a_full_disk)
    assert workspace.jobs.get(run.id).status == "queued"
    limit(10**6)
    execution.run_job(workspace, run.id)
    assert outputs(workspace, run) == outputs(workspace, run_now(workspace, spec))


@pytest.fixture(scope="module")
def cluster():
    """Two nodes on this computer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        small = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
        with starting_privately() as ray:
            from ray.cluster_utils import Cluster

            quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
            head = {"include_dashboard": False, "_system_config": quick}
            running = Cluster(True, head_node_args=small | head)
        assert "dashboard" not in running.head_node.all_processes
        assert running.address.startswith("127.0.0.1:")
        running.second = running.add_node(**small)
        ray.init(running.address, log_to_driver=False)
        yield running
        ray.shutdown()
        running.shutdown()


def test_an_index_built_on_ray_gives_the_same_candidates(
    cluster, cli, workspace, tmp_path, monkeypatch
):
    found = []
    for engine in ("ray", "local"):
        monkeypatch.setenv("COHERENCE_WORKSPACE", str(tmp_path / engine))
        add_demo_dialogues(here := type(workspace)())
        cli("filter", "talks", "--name", "few", "--set", "sample=12")
        cli("mine", "few", "--repository", "few", "--name", "set", "--limit", 3, "--engine", engine)
        found.append([[r.text for r in sheet.replies] for sheet in here.sets.questions(1)])
    assert found[0] == found[1]


def test_ray_gives_the_local_results_also_when_a_node_is_killed_halfway(cluster, workspace):
    talks = add_demo_dialogues(workspace)
    spec = specify_run("reconstruct", talks, OWN)
    expected = outputs(workspace, run_now(workspace, spec))
    assert outputs(workspace, run_now(workspace, spec, engine="ray")) == expected

    def kill_halfway(message, done, total):
        if done > talks.size // 3 and cluster.worker_nodes:
            cluster.remove_node(cluster.second, allow_graceful=False)

    run = run_now(workspace, spec, kill_halfway, engine="ray")
    assert not cluster.worker_nodes
    assert (run.job.done, outputs(workspace, run)) == (talks.size, expected)
