"""The queue of jobs, and the results that they save.

Only the holder of a job's lease can write to it, so no work is saved twice. A lease names its
process, so that others can tell when that has died.
"""

import os
import secrets
import socket
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import psutil
import sqlalchemy as sa

from coherence.records.errors import InputError
from coherence.records.jobs import Job, Json, Lane, Result, Score, Status
from coherence.store.database import Store, columns
from coherence.store.schema import jobs, results

HEARTBEAT_SECONDS = 2.0
_SILENCE_SECONDS = 60.0

_ACTIVE = jobs.c.status.in_(("queued", "running"))
_MOST_CRASHES = 3
_DIED = (
    f"The worker died {_MOST_CRASHES} times at the same place, which most often means too little "
    "memory. Close other programs and resume, or use a smaller model."
)

_PAGE = 1000


def new_lease() -> str:
    """Make a lease that names this host and process."""
    return f"{socket.gethostname()} {os.getpid()} {secrets.token_hex(6)}"


def is_abandoned(lease: str, heartbeat: float) -> bool:
    """Tell whether a lease's process has died, or has been silent for too long."""
    host, pid, _ = lease.rsplit(" ", 2)
    if host == socket.gethostname():
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        except psutil.AccessDenied:
            pass
    return time.time() - heartbeat > _SILENCE_SECONDS


def _queued(lane: Lane) -> Json:
    # A foreground job has a holder from the start, in case that dies before it begins.
    lease = new_lease() if lane == "foreground" else None
    return {"status": "queued", "lane": lane, "lease": lease, "heartbeat": time.time()}


class LeaseLostError(Exception):
    """The job was cancelled, or another process has taken it over."""


class Jobs(Store):
    """The workspace's queue, with the jobs that have ended."""

    def add(
        self,
        kind: str,
        title: str,
        spec: Json,
        *,
        lane: Lane,
        by: str,
        subject: str | None = None,
        total: int = 0,
    ) -> Job:
        """Queue a job.

        Args:
            kind: Names the handler that does the work.
            title: What screens call the job.
            spec: What the handler needs to know.
            lane: Which worker takes it.
            by: The name of the person who asked for it.
            subject: What it belongs to, such as 'dataset:3'.
            total: How many items it has, if that is known.
        """
        return self._insert(
            Job,
            jobs,
            kind=kind,
            title=title,
            spec=spec,
            subject=subject,
            total=total,
            **_queued(lane),
            created_by=by,
            created_at=time.time(),
        )

    def find(self, job_id: int) -> Job | None:
        """Return a job, or None."""
        return self._first(Job, columns(Job, jobs).where(jobs.c.id == job_id))

    def get(self, job_id: int) -> Job:
        """Return a job, or raise if it has been removed."""
        if found := self.find(job_id):
            return found
        raise InputError(f"Job {job_id} is no longer in the workspace. Start it again.")

    def all(
        self, *kinds: str, subject: str | None = None, active: bool = False, most: int | None = None
    ) -> list[Job]:
        """List the jobs of these kinds, or of every kind, newest first."""
        query = columns(Job, jobs).order_by(jobs.c.id.desc()).limit(most)
        if active:
            query = query.where(_ACTIVE)
        if kinds:
            query = query.where(jobs.c.kind.in_(kinds))
        if subject is not None:
            query = query.where(jobs.c.subject == subject)
        return self._records(Job, query)

    def waiting(self) -> list[tuple[int, Lane]]:
        """Queued jobs, oldest first."""
        query = sa.select(jobs.c.id, jobs.c.lane).where(jobs.c.status == "queued")
        return [(row.id, row.lane) for row in self._rows(query.order_by(jobs.c.id))]

    def claim(self, job_id: int) -> str | None:
        """Take a queued job and return its lease, or None if another process was first."""
        lease = new_lease()
        held = {"status": "running", "lease": lease, "heartbeat": time.time()}
        return lease if self._update(job_id, jobs.c.status == "queued", **held) else None

    def report(self, job_id: int, lease: str, saving: Sequence[Result] = (), **values: Any) -> None:
        """Save results and the job's progress in one transaction."""
        if saving or "done" in values:
            values["crashes"] = 0
        with self._db.together() as connection:
            if "summary" in values and (usage := _summary(connection, job_id).get("usage")):
                values["summary"] = values["summary"] | {"usage": usage}
            if not self._update(job_id, jobs.c.lease == lease, heartbeat=time.time(), **values):
                raise LeaseLostError
            if saving:
                positions = results.c.position.in_([result.position for result in saving])
                connection.execute(results.delete().where(results.c.job_id == job_id, positions))
                rows = [{"job_id": job_id, **result.model_dump()} for result in saving]
                connection.execute(results.insert(), rows)

    def add_usage(self, job_id: int, counts: Mapping[str, int]) -> None:
        """Add to a job's counts of requests and tokens.

        This needs no lease: a reply that arrives after a cancel was paid for all the same.
        """
        with self._db.write() as connection:
            summary = _summary(connection, job_id)
            summary["usage"] = Counter(summary.get("usage")) + Counter(counts)
            connection.execute(jobs.update().where(jobs.c.id == job_id).values(summary=summary))

    def require_lease(self, job_id: int, lease: str) -> None:
        """Raise `LeaseLostError` unless this lease still holds the job."""
        if not self._rows(sa.select(jobs.c.id).where(jobs.c.id == job_id, jobs.c.lease == lease)):
            raise LeaseLostError

    def clear(self, job_id: int, lease: str, failure: str | None = None) -> None:
        """Delete a job's results, or those whose error begins with `failure`, and count anew."""
        own = results.c.job_id == job_id
        doomed = [] if failure is None else [results.c.error.startswith(failure)]
        size = sa.select(sa.func.coalesce(sa.func.sum(results.c.size), 0)).where(own)
        values: Json = {
            "done": size.scalar_subquery(),
            "failed": size.where(results.c.error.is_not(None)).scalar_subquery(),
        }
        if failure is None:
            values["seconds"] = 0
        with self._db.together():
            self._change(results.delete().where(own, *doomed))
            if not self._update(job_id, jobs.c.lease == lease, **values):
                raise LeaseLostError

    def finish(self, job_id: int, lease: str, status: Status, error: str | None = None) -> None:
        """Record how a job ended, unless its lease has been lost."""
        self._update(
            job_id, jobs.c.lease == lease, status=status, error=error, message="", lease=None
        )

    def cancel(self, job_id: int) -> None:
        """Cancel an unfinished job. Its holder stops at its next report."""
        unfinished = _ACTIVE | (jobs.c.status == "interrupted")
        self._update(job_id, unfinished, status="cancelled", message="", lease=None)

    def requeue(self, job_id: int, lane: Lane) -> None:
        """Put back a job that no living process holds."""
        self._update(job_id, jobs.c.status != "running", error=None, crashes=0, **_queued(lane))

    def discard(self, job_id: int) -> None:
        """Delete a job and its results for good."""
        self._change(jobs.delete().where(jobs.c.id == job_id))

    def recover(self, *, crashed: bool = True) -> None:
        """Release jobs whose process has gone."""
        if self._db.is_read_only:
            return
        query = sa.select(*jobs.c["id", "lease", "heartbeat"])
        for job in self._rows(query.where(_ACTIVE, jobs.c.lease.is_not(None))):
            if is_abandoned(job.lease, job.heartbeat):
                self.release(job.id, job.lease, _DIED if crashed else None)

    def release(self, job_id: int, lease: str, fault: str | None) -> None:
        """A worker's job goes back in the queue, unless faults keep stopping it at one place."""
        query = sa.select(*jobs.c["lane", "crashes"]).where(jobs.c.id == job_id)
        if (job := next(iter(self._rows(query)), None)) is None:
            return
        values: Json = {"status": "queued", "crashes": job.crashes + bool(fault)}
        if job.lane == "foreground":
            values = {"status": "interrupted"}
        elif values["crashes"] >= _MOST_CRASHES:
            values |= {"status": "failed", "error": fault}
        self._update(job_id, jobs.c.lease == lease, lease=None, message="", **values)

    def retitle(self, job: Job, title: str, summary: Json) -> None:
        """Replace the title and summary of a job that has ended."""
        if not self._update(job.id, ~_ACTIVE, title=title, summary=summary):
            raise InputError(f"{job.name} is still working. Rename it when it has ended.")

    def _update(self, job_id: int, condition: sa.ColumnElement[bool], **values: Any) -> bool:
        return self._change(jobs.update().where(jobs.c.id == job_id, condition).values(values)) > 0


def _summary(connection: sa.Connection, job_id: int) -> Json:
    query = sa.select(jobs.c.summary).where(jobs.c.id == job_id).with_for_update()
    return connection.scalar(query) or {}


class Results(Store):
    """Reads the results that jobs have saved. `Jobs.report` does the writing."""

    def scores(self, job_id: int) -> list[Score]:
        """Every item's statistics, without the bulk of its input and output."""
        query = (
            columns(Score, results).where(results.c.job_id == job_id).order_by(results.c.position)
        )
        return self._records(Score, query)

    def all(self, job_id: int) -> Iterator[Result]:
        """Yield a job's results in order, reading a page at a time."""
        after = -1
        while page := self._select(job_id, results.c.position > after, _PAGE):
            yield from page
            after = page[-1].position

    def find(self, job_id: int, key: str) -> Result | None:
        """Return a job's result for one item, or None."""
        query = columns(Result, results).where(results.c.job_id == job_id, results.c.key == key)
        return self._first(Result, query)

    def failures(self, job_id: int, most: int = 20) -> list[Result]:
        """List a job's first results that have an error."""
        return self._select(job_id, results.c.error.is_not(None), most)

    def _select(self, job_id: int, condition: sa.ColumnElement[bool], most: int) -> list[Result]:
        query = columns(Result, results).where(results.c.job_id == job_id, condition)
        return self._records(Result, query.order_by(results.c.position).limit(most))
