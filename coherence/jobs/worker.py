"""A worker process: it does one lane's jobs until it is long idle or its app has gone."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pkgutil import resolve_name

import psutil
from sqlalchemy.exc import OperationalError

from coherence import registry
from coherence.jobs.execution import run_job
from coherence.store.database import explain_outage
from coherence.store.jobs import HEARTBEAT_SECONDS
from coherence.store.workspace import Workspace

_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.25
_IDLE_SECONDS = 15 * 60
"""Only ending gives back all of a process's memory. The app starts another when there is work."""
_log = logging.getLogger(__name__)


def _exit_with(app_pid: int) -> None:
    # Blocking on a pipe from the app would do, but on Windows that can hang an import of scipy.
    with suppress(psutil.NoSuchProcess):
        app = psutil.Process(app_pid)
        while app.is_running() and app.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_WATCH_SECONDS)
    os._exit(0)


def _warm_up(name: str) -> None:
    try:
        if callable(step := resolve_name(name)):
            step()
    except Exception as error:
        # A job that needs it will meet the same fault, and show it.
        _log.warning("%s could not be loaded ahead: %s", name, error)


def run_worker(
    workspace: Workspace,
    lanes: Collection[str],
    warm_up: Iterable[str] = (),
    idle_seconds: float = math.inf,
) -> None:
    """Run the jobs of these lanes, oldest first. Many workers may share a queue.

    Args:
        workspace: Whose queue to serve.
        lanes: The lanes to take jobs from.
        warm_up: Modules to import, or functions to call, while there is nothing to do.
        idle_seconds: Return after this long without a job.
    """
    workspace.actor.require("start workers")
    steps, recovered, worked = list(warm_up), 0.0, time.monotonic()
    while True:
        try:
            if time.monotonic() - recovered > HEARTBEAT_SECONDS:
                workspace.jobs.recover()
                recovered = time.monotonic()
            if waiting := [job_id for job_id, lane in workspace.jobs.waiting() if lane in lanes]:
                run_job(workspace, waiting[0])
                worked = time.monotonic()
            elif steps:
                _warm_up(steps.pop(0))
            elif time.monotonic() - worked > idle_seconds:
                return
            else:
                time.sleep(_POLL_SECONDS)
        except OperationalError as error:
            _log.error(explain_outage(error))
            time.sleep(2)


def main(lane: str, app_pid: int) -> None:
    """Serve one lane until it is long idle, or the process `app_pid` has ended."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    threading.Thread(target=_exit_with, args=(app_pid,), daemon=True).start()
    if lane != "live":
        # Long work gives way to the server and the browser, where a person is waiting.
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))
    warm_up = ["torch", "transformers", "sentence_transformers", *registry.listed("warm_up")]
    loads_ahead = lane == "live" and os.environ.get("COHERENCE_WARM_UP") != "0"
    run_worker(Workspace(), [lane], warm_up if loads_ahead else (), _IDLE_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
