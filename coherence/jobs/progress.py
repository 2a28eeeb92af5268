"""The callback by which long work reports its progress, without knowing about the queue."""

from typing import Protocol


class Progress(Protocol):
    """A function that is told each stage of some work, and how much of it is done."""

    def __call__(self, message: str, done: int | None = None, total: int | None = None) -> None:
        """Report a stage. It raises when the work has been cancelled."""


def ignore_progress(message: str, done: int | None = None, total: int | None = None) -> None:
    """Ignore a report of progress."""
