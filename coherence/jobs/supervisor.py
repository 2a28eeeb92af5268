"""The app's side of the workers: start one when its lane has work, and replace one that dies."""

import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from coherence.jobs.execution import describe_error
from coherence.records.jobs import Lane
from coherence.store.workspace import Workspace

_POLL_SECONDS = 0.25
_log = logging.getLogger(__name__)


class Supervisor:
    """Keeps a worker process running for each lane that has jobs."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._workers: dict[Lane, subprocess.Popen[bytes]] = {}
        self._expected: set[Lane] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True, name="supervisor")

    def start(self) -> None:
        """Begin watching the queue, in a thread."""
        self._thread.start()

    def expect(self, lane: Lane) -> None:
        """Have a lane's worker ready before its first job."""
        self._expected = self._expected | {lane}

    def stop(self) -> None:
        """Stop at once. Saved work is kept, and unfinished jobs go on at the next start."""
        self._stopping.set()
        self._thread.join()
        for worker in self._workers.values():
            worker.kill()
            worker.wait()
        self._workspace.jobs.recover(crashed=False)

    def _watch(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                living = {lane for lane, worker in self._workers.items() if worker.poll() is None}
                self._workspace.jobs.recover()
                needed = {lane for _, lane in self._workspace.jobs.waiting()} | self._expected
                self._expected = set()
                for lane in needed - living - {"foreground"}:
                    self._workers[lane] = self._spawn(lane)
            except (DBAPIError, OSError) as error:
                _log.error("The workers could not be looked after: %s", describe_error(error))
                self._stopping.wait(2)

    def _spawn(self, lane: Lane) -> subprocess.Popen[bytes]:
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "COHERENCE_WORKSPACE": str(self._workspace.folder),
            "COHERENCE_DATABASE_URL": self._workspace.database.url,
        }
        with (self._workspace.folder / "worker.log").open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "coherence.jobs.worker", lane, str(os.getpid())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                # Ctrl-C is for the app, which then stops its workers itself.
                start_new_session=True,
            )
