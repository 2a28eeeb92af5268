"""Each screen on a workspace with every dataset in the mirror and 50 runs, against a plain page.

Run: COHERENCE_DATA_MIRROR=FOLDER python -m benchmarks.screens
"""

import argparse
import os
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.crowd import crowded_set
from benchmarks.drawing import seconds_to_draw
from benchmarks.workspaces import workspace_with
from coherence.datasets.catalogue import catalogue
from coherence.evaluation.control import run_now, specify_run
from coherence.features.rating.rounds import create_round
from coherence.report.exhibits import exhibit_of
from coherence.report.pins import add_pin
from coherence.store.workspace import Workspace
from coherence.ui.screens import all_screens
from tests.browser.app import Server, chromium, new_page, visit

RUNS = 50
_KINDS = (
    *(
        ("reconstruct", "study-dialogsum-test", s, None)
        for s in ("as-shown", "random", "turn-taking")
    ),
    ("entail", "study-convent", "majority", None),
    *(("select", "mutual-dev", system, None) for system in ("overlap", "longest", "shortest")),
    *(("generate", "dailydialog-test", system, 100) for system in ("overlap", "echo")),
    ("interview", "quac-sample", "overlap", 20),
)


def fill(workspace: Workspace) -> None:
    runs = [
        run_now(
            workspace, specify_run(task, workspace.datasets.get(data), system, None, n // 10, limit)
        )
        for n, (task, data, system, limit) in enumerate(islice(cycle(_KINDS), RUNS))
    ]
    crowded_set(workspace, 200)
    create_round(workspace, "round", [run for run in runs if run.spec.task == "generate"][:2])
    add_pin(workspace, exhibit_of(workspace, runs[:3]))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    files = {path.name for path in Path(os.environ["COHERENCE_DATA_MIRROR"]).rglob("*")}
    names = [name for name, entry in catalogue().items() if entry.file in files]
    with workspace_with(*names) as workspace, chromium() as browser:
        fill(workspace)
        page = new_page(browser)
        with Server(workspace.folder, Path(__file__).with_name("plain_page.py")) as server:
            _, peer = seconds_to_draw(page, server)
        print(f"{len(names)} datasets, {RUNS} runs. The plain page: {peer:.2f} s", flush=True)
        with Server(workspace.folder) as server:
            # This screen warms a worker up, whose imports would disturb the timing.
            visit(page, server, "interview")
            time.sleep(15)
            for screen in all_screens():
                first, usual = seconds_to_draw(page, server, "" if screen == "home" else screen)
                print(
                    f"{screen}: {usual:.2f} s, {usual / peer:.2f} of the peer; first {first:.2f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
