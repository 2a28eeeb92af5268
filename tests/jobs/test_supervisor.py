"""A worker lives no longer than the app that started it."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from coherence.evaluation.control import specify_run, start_run
from tests.sample import add_demo_dialogues

pytestmark = pytest.mark.slow

_APP = """
import time
from coherence.jobs.supervisor import Supervisor
from coherence.store.workspace import Workspace

Supervisor(Workspace()).start()
time.sleep(600)
"""


def test_a_worker_ends_when_its_app_is_killed_outright(workspace):
    run = start_run(workspace, specify_run("reconstruct", add_demo_dialogues(workspace), "random"))
    with subprocess.Popen([sys.executable, "-c", _APP]) as app:
        try:
            while workspace.jobs.get(run.id).active and app.poll() is None:
                time.sleep(0.1)
            (worker,) = psutil.Process(app.pid).children()
        finally:
            app.kill()
        # The app is not waited for yet, so it lingers as a zombie, as under a careless parent.
        with suppress(psutil.NoSuchProcess):
            deadline = time.monotonic() + 60
            while worker.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    worker.kill()
                    pytest.fail("The worker outlived its app.")
                time.sleep(0.05)
    assert workspace.jobs.get(run.id).status == "done"
