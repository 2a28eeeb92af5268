"""Twenty signed-in raters judging at once while a model runs, on each database.

Each gives about one judgement a second. The peer is one such rater alone, beside the same run.

Run, as root: python -m benchmarks.raters
"""

import argparse
import time

import numpy as np

from benchmarks.crowd import Rater, audit, crowded_set, judging
from benchmarks.postgres import postgres
from benchmarks.workspaces import workspace_with
from coherence.evaluation.control import specify_run, start_run
from tests.browser.app import Server

CROWDS = ((1, 20), (20, 120))
"""Raters, and seconds."""


def measure(label: str, url: str | None) -> None:
    with workspace_with("dailydialog-test", "dailydialog-plus-plus", url=url) as workspace:
        curated = crowded_set(workspace, 100)
        questions = workspace.datasets.get("dailydialog-plus-plus")
        run = start_run(workspace, specify_run("select", questions, "hf:distilbert/distilgpt2"))
        server = Server(workspace.folder, COHERENCE_DATABASE_URL=workspace.database.url)
        with server.shared():
            while (job := workspace.jobs.get(run.id)).active and not job.done:
                time.sleep(0.2)
            for size, seconds in CROWDS:
                raters = [
                    Rater(workspace, server.port, curated, f"{size}-{k}", 1) for k in range(size)
                ]
                with judging(raters):
                    time.sleep(seconds)
                median, slow = np.percentile([w for rater in raters for w in rater.waits], (50, 95))
                job = workspace.jobs.get(run.id)
                print(
                    f"{label}, {size} raters: {audit(workspace, curated, raters)}; saved in "
                    f"{median * 1000:.0f} ms, 95% within {slow * 1000:.0f} ms; the run is "
                    f"{job.status} at {job.done:,} items",
                    flush=True,
                )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    measure("SQLite", None)
    with postgres() as server:
        measure("PostgreSQL", server.url)


if __name__ == "__main__":
    main()
