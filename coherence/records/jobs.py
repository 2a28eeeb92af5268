"""Work in the queue, and the results it saves. A run is a job that evaluates a system."""

from typing import Any, Literal

from pydantic import Field

from coherence.records.base import Record
from coherence.records.figures import Estimate

Status = Literal["queued", "running", "done", "cancelled", "interrupted", "failed", "refused"]
"""A refused job met a mistake in its input before it had saved anything."""

Lane = Literal["live", "runs", "background", "downloads", "foreground"]
"""Each lane has its own worker, so an index build delays neither a run nor a person who is
waiting. No worker takes a foreground job: the command that made it does the work."""

Json = dict[str, Any]
Stats = dict[str, float]


class Job(Record):
    """A piece of work in the queue, with its status and progress."""

    id: int
    kind: str
    lane: Lane
    title: str
    subject: str | None
    """What the job belongs to, such as 'dataset:3' or 'set:1'."""
    spec: Json
    status: Status
    total: int
    done: int
    failed: int
    message: str
    error: str | None
    summary: Json
    seconds: float
    """Time spent on what is done, without loading models or waiting."""
    created_by: str
    created_at: float

    @property
    def name(self) -> str:
        """The name that commands know it by, such as 'run-3'."""
        return f"{'run' if self.kind == 'run' else 'job'}-{self.id}"

    @property
    def active(self) -> bool:
        """Whether it is queued or running."""
        return self.status in ("queued", "running")

    @property
    def seconds_left(self) -> float | None:
        """The time that it still needs at its pace so far, if that is known."""
        if self.status != "running" or not self.done or not self.seconds:
            return None
        return self.seconds / self.done * (self.total - self.done)


class Score(Record):
    """The part of a result that figures are made from."""

    position: int
    key: str
    cluster: str = ""
    size: int = 1
    """How many items it counts for: a conversation counts its questions."""
    stats: Stats = Field(default_factory=dict)
    error: str | None = None


class Result(Score):
    """What a system was given for one item, and what it made of it."""

    case: Json = Field(default_factory=dict)
    output: Json | None = None


class RunSpec(Record):
    """Everything that decides a run's results."""

    task: str
    dataset_id: int
    system: str
    settings: Json
    seed: int = 0
    limit: int | None = None


class Run(Record):
    """A job of kind 'run', with its specification and figures unpacked."""

    job: Job
    spec: RunSpec
    label: str
    """The system and the settings that differ from the defaults, as charts name it."""
    usage: dict[str, int] = Field(default_factory=dict)
    """Requests to a model server, and their tokens."""
    signature: str = ""
    provenance: dict[str, str] = Field(default_factory=dict)
    metrics: dict[str, Estimate] = Field(default_factory=dict)
    baselines: dict[str, dict[str, Estimate]] = Field(default_factory=dict)
    """The task's trivial systems, measured on the same items."""
    seen: int = 0
    """How many of its items the system was trained on. `metrics` leaves them out, unless there
    are no others."""
    seen_keys: tuple[str, ...] = Field(default=(), repr=False)
    unit_counts: dict[str, dict[str, float]] = Field(default_factory=dict, repr=False)
    """For each metric that is per token, how many tokens the first few items had, by item."""
    metrics_with_seen: dict[str, Estimate] = Field(default_factory=dict)
    unanswered: dict[str, str] = Field(default_factory=dict)
    """Why a server left items unanswered, for the first few."""
    server_faults: int = 0
    """Unanswered items that an older version saved as failures."""
    helped: bool = False
    """Whether the system helped to choose the dataset's items."""

    @property
    def id(self) -> int:
        """The id of its job."""
        return self.job.id

    @property
    def name(self) -> str:
        """The name that commands know it by, such as 'run-3'."""
        return self.job.name

    @property
    def answered(self) -> int:
        """How many items the system has answered."""
        return self.job.done - self.server_faults

    @property
    def is_incomplete(self) -> bool:
        """It has stopped with items unanswered."""
        return not self.job.active and self.answered < self.job.total

    @property
    def has_figures(self) -> bool:
        """It has reached its end, though a server may have left items unanswered."""
        ended = self.job.status == "done" or (self.job.status == "failed" and self.is_incomplete)
        return ended and bool(self.metrics) and self.answered > 0

    @property
    def saw_everything(self) -> bool:
        """Whether the system was trained on every item."""
        return self.seen > 0 and self.seen >= self.job.total

    @property
    def is_ranked(self) -> bool:
        """Whether it has a place on a leaderboard."""
        return not (self.is_incomplete or self.saw_everything)

    @property
    def coverage(self) -> Json:
        """How many items are unanswered or were seen in training, for JSON output."""
        missing = self.job.total - self.answered
        complete = self.job.total > 0 and not missing
        return {"complete": complete, "unanswered": missing, "seen": self.seen}

    @property
    def caveats(self) -> dict[str, str]:
        """What must be said beside its figures: each in a few words, and in full."""
        total, said = self.job.total, {}
        if self.is_incomplete:
            said[f"incomplete: {self.answered:,} of {total:,}"] = (
                f"Incomplete: only {self.answered:,} of {total:,} items were answered. Its figures "
                "and comparisons use those alone, and it is not ranked."
            )
        if self.saw_everything:
            said["trained on every item"] = (
                "The system was trained on every item, so its figures show what it remembers. It "
                "is neither ranked nor compared."
            )
        elif self.seen:
            said[f"without {self.seen:,} seen"] = (
                f"The system was trained on {self.seen:,} of these {total:,} items. Its figures, "
                "rank and comparisons leave them out."
            )
        if self.helped:
            said["biased"] = (
                "This model helped to choose these questions and their candidates, so its score "
                "on them is biased. Do not compare it with other systems."
            )
        return said

    def marked(self, label: str) -> str:
        """Add the caveats to a label, in brief."""
        return f"{label} [{'; '.join(self.caveats)}]" if self.caveats else label


class Note(Record):
    """Something a person recorded: a tag, an order, a step of a live interview."""

    id: int
    key: str
    value: Json
    author: str
    created_at: float
