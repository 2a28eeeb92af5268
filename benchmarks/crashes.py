"""Fifty kills at random moments, a full disk and a database crash, while people judge and runs go.

Afterwards every acknowledged judgement must be there, and every run must equal an unbroken one.

Run, as root, which mounts a small disk: python -m benchmarks.crashes
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.crowd import Rater, audit, crowded_set, judging
from benchmarks.postgres import postgres
from benchmarks.workspaces import workspace_with
from coherence.evaluation.control import resume_now, run_now, specify_run, start_run
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace
from tests.browser.app import Server

KILLS = 50
Harm = Callable[[Workspace, Server, Callable[[], None]], None]


def endure(label: str, workspace: Workspace, harm: Harm) -> None:
    curated = crowded_set(workspace, 300)
    spec = specify_run("reconstruct", workspace.datasets.get("dailydialog-test"), "turn-taking")

    def keep_busy() -> None:
        while len(workspace.jobs.all(active=True)) < 3:
            start_run(workspace, spec)

    with Server(workspace.folder, COHERENCE_DATABASE_URL=workspace.database.url).shared() as server:
        raters = [Rater(workspace, server.port, curated, f"rater {k}", 0.2) for k in range(3)]
        with judging(raters):
            harm(workspace, server, keep_busy)
        deadline = time.monotonic() + 120
        while workspace.jobs.all(active=True) and time.monotonic() < deadline:
            time.sleep(0.5)
    stuck = len(workspace.jobs.all(active=True))
    # A job that is stopped three times at one place is given up, and waits to be resumed.
    given_up = [job for job in workspace.jobs.all("run") if job.status == "failed"]
    for job in given_up:
        resume_now(workspace, job)
    jobs = workspace.jobs.all("run")
    expected = workspace.results.scores(run_now(workspace, spec).id)
    sound = sum(j.status == "done" and workspace.results.scores(j.id) == expected for j in jobs)
    print(
        f"{label}: {audit(workspace, curated, raters)}, after {sum(r.resent for r in raters):,} "
        f"requests were sent again; {sound} of {len(jobs)} runs ended as an unbroken one does, "
        f"{len(given_up)} of them after `resume`; {stuck} were stuck",
        flush=True,
    )


def kills(workspace: Workspace, server: Server, keep_busy: Callable[[], None]) -> None:
    rng = seeded("kills")
    for _ in range(KILLS):
        keep_busy()
        while not any(job.status == "running" for job in workspace.jobs.all(active=True)):
            keep_busy()
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 1.5))
        workers = psutil.Process(server.process.pid).children()
        if workers and rng.random() < 0.5:
            rng.choice(workers).kill()
        else:
            server.kill()
            server.start()


def full_disk(workspace: Workspace, server: Server, keep_busy: Callable[[], None]) -> None:
    keep_busy()
    while not any(job.done for job in workspace.jobs.all("run")):
        time.sleep(0.02)
    keep_busy()
    filler = workspace.folder / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    time.sleep(15)
    filler.unlink()
    time.sleep(3)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with workspace_with("dailydialog-test") as workspace:
        endure(f"{KILLS} kills", workspace, kills)
    with TemporaryDirectory() as disk:
        folder = Path(disk) / "workspace"
        folder.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", folder], check=True)
        try:
            with workspace_with("dailydialog-test", folder=folder) as workspace:
                endure("A full disk", workspace, full_disk)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
    with postgres() as database, workspace_with("dailydialog-test", url=database.url) as workspace:

        def restart(workspace: Workspace, server: Server, keep_busy: Callable[[], None]) -> None:
            for _ in range(2):
                keep_busy()
                while not any(job.done for job in workspace.jobs.all(active=True)):
                    keep_busy()
                database.crash()
                time.sleep(3)
                database.start()
                time.sleep(3)

        endure("PostgreSQL crashing twice", workspace, restart)


if __name__ == "__main__":
    main()
