"""Runs one job: holds its lease, reports its progress, and records how it ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError, OperationalError

from coherence.backends.devices import MEMORY_ADVICE, is_out_of_memory
from coherence.backends.metering import Meter, UnansweredError, metered
from coherence.backends.replies import ReplyCache
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Result
from coherence.registry import job_handler
from coherence.store.database import explain_outage
from coherence.store.folders import working_in
from coherence.store.jobs import HEARTBEAT_SECONDS, LeaseLostError
from coherence.store.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")

ProgressCallback = Callable[[str, int, int], None]
"""Told the stage, the amount done and the total, whenever they change."""

_RELEASE_TRIES = 10
_RELEASE_SECONDS = 2.0
"""After these, the lease is left to lapse."""
_LINGER_SECONDS = 10.0
"""How long a command that was stopped waits for replies that it has paid for."""
_log = logging.getLogger(__name__)
_in_worker = ContextVar("in_worker", default=False)


def in_worker() -> bool:
    """Whether this code runs in a job that a page may have started, and not in a command's own."""
    return _in_worker.get()


class JobContext:
    """What a job's handler is given. Every method raises once the job has been cancelled."""

    def __init__(
        self, workspace: Workspace, job: Job, lease: str, watch: ProgressCallback | None
    ) -> None:
        self.workspace = workspace
        self.job = job
        self.meter = Meter(
            # Each answer of a live interview is a job of its own.
            job.subject if job.kind == "ask" else f"{job.id} {job.created_at}",
            partial(workspace.jobs.add_usage, job.id),
            partial(workspace.jobs.require_lease, job.id, lease),
        )
        self._lease = lease
        self._watch = watch
        self._clock = time.monotonic()

    def progress(self, message: str, done: int | None = None, total: int | None = None) -> None:
        """Report a stage. Only time in which `done` grows goes into the estimate of time left."""
        values: dict[str, Any] = {"message": message}
        if total is not None:
            values["total"] = total
        if done is not None:
            grew = done > self.job.done and message == self.job.message
            values |= {"done": done, "seconds": self._seconds() if grew else self._restart(done)}
        self._report((), values)

    def save(self, results: Sequence[Result], *, done: int, failed: int = 0) -> None:
        """Store results together with the totals that include them."""
        self._report(results, {"done": done, "failed": failed, "seconds": self._seconds()})

    def start_over(self, failure: str | None = None) -> None:
        """Drop all that was saved, or the items whose error begins with `failure`."""
        self.workspace.jobs.clear(self.job.id, self._lease, failure)
        self.job = self.workspace.jobs.get(self.job.id)

    def summarise(self, **entries: Any) -> None:
        """Add JSON values to the job's summary."""
        self._report((), {"summary": self.job.summary | entries})

    def _seconds(self) -> float:
        return self.job.seconds + time.monotonic() - self._clock

    def _restart(self, done: int) -> float:
        """The time to put down for `done` items: the pace so far, until a new one is known."""
        return self.job.seconds * done / self.job.done if self.job.done else 0.0

    def _report(self, results: Sequence[Result], values: dict[str, Any]) -> None:
        self.workspace.jobs.report(self.job.id, self._lease, results, **values)
        self.job = self.job.model_copy(update=values)
        self._clock = time.monotonic()
        if self._watch:
            self._watch(self.job.message, self.job.done, self.job.total)


Handler = Callable[[JobContext], None]


def run_job(
    workspace: Workspace,
    job_id: int,
    watch: ProgressCallback | None = None,
    handler: Handler | None = None,
) -> None:
    """Run a queued job in this process, unless another has taken it.

    Args:
        workspace: Where the job is queued.
        job_id: The job's id.
        watch: Is told of the job's progress.
        handler: Does the work, in place of the handler registered for the job's kind.
    """
    lease = workspace.jobs.claim(job_id)
    if lease is None:
        return
    try:
        _perform(JobContext(workspace, workspace.jobs.get(job_id), lease, watch), lease, handler)
    except OperationalError as error:
        # A full disk or a restarting server is no fault of the job's, which goes on afterwards.
        for _ in range(_RELEASE_TRIES):
            time.sleep(_RELEASE_SECONDS)
            with suppress(OperationalError):
                workspace.jobs.release(job_id, lease, explain_outage(error))
                break
        raise


def _perform(context: JobContext, lease: str, handler: Handler | None) -> None:
    workspace, job_id, meter = context.workspace, context.job.id, context.meter
    replies = ReplyCache.of(meter.owner, workspace.folder)
    token = _in_worker.set(context.job.lane != "foreground")
    try:
        with _heartbeat(workspace, job_id, lease), metered(meter), working_in(workspace.folder):
            (handler or job_handler(context.job.kind))(context)
    except LeaseLostError:
        return
    except OperationalError:
        raise
    except InputError as error:
        paid = isinstance(error, UnansweredError) and not replies.is_empty
        begun = paid or (context.job.done and context.job.kind != "pull")
        workspace.jobs.finish(job_id, lease, "failed" if begun else "refused", str(error))
    except Exception as error:
        _log.exception("%s failed", context.job.name)
        workspace.jobs.finish(job_id, lease, "failed", describe_error(error))
    except KeyboardInterrupt:
        workspace.jobs.finish(job_id, lease, "interrupted")
        raise
    else:
        workspace.jobs.finish(job_id, lease, "done")
        if context.job.kind != "ask" and not context.job.failed:
            replies.clear()
    finally:
        _in_worker.reset(token)
        # A worker lives on, and keeps late replies without waiting for them.
        meter.close(_LINGER_SECONDS if context.job.lane == "foreground" else 0)


def run_job_now(
    workspace: Workspace,
    job: Job,
    watch: ProgressCallback | None = None,
    handler: Handler | None = None,
) -> Job:
    """Run a foreground job. One that is refused raises its message and leaves nothing behind."""
    run_job(workspace, job.id, watch, handler)
    ended = job_after_run(workspace, job)
    if ended.status == "refused":
        workspace.jobs.discard(job.id)
        raise InputError(ended.error)
    return ended


def job_after_run(workspace: Workspace, job: Job) -> Job:
    """Read a job again after trying to run it. If it is unfinished, its `error` says why."""
    job = workspace.jobs.get(job.id)
    if job.active:
        raise InputError(
            f"{job.name} is still running in another process. Let it finish, or stop it with "
            f"`coherence cancel {job.name}`."
        )
    stopped = f"{job.name} was {job.status}. To finish it, run `coherence resume {job.name}`."
    return job if job.status == "done" or job.error else job.model_copy(update={"error": stopped})


def describe_error(error: Exception) -> str:
    """Describe an exception in one line of limited length."""
    if is_out_of_memory(error):
        return MEMORY_ADVICE
    text = " ".join(str(error).split())[:500]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def outcomes(
    ask: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]
) -> list[tuple[R | None, str | UnansweredError | None]]:
    """Return each item's answer, or else what went wrong.

    When the batch fails, its items are tried alone, so only the faulty one is lost.
    """
    try:
        return [(answer, None) for _, answer in zip(items, ask(items), strict=True)]
    except (LeaseLostError, OperationalError):
        raise
    except Exception as error:
        if len(items) == 1:
            return [(None, error if isinstance(error, UnansweredError) else describe_error(error))]
    return [outcomes(ask, [item])[0] for item in items]


@contextmanager
def _heartbeat(workspace: Workspace, job_id: int, lease: str) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            # The handler meets the same trouble at its own next report, and can act on it.
            with suppress(LeaseLostError, DBAPIError):
                workspace.jobs.report(job_id, lease)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
