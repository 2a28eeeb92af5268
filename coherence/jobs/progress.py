"""How long work tells the queue where it is, without knowing about the queue."""

from typing import Protocol


class Progress(Protocol):
    def __call__(self, message: str, done: int | None = None, total: int | None = None) -> None:
        """Report a stage. It raises when the work has been cancelled."""


def unwatched(message: str, done: int | None = None, total: int | None = None) -> None:
    """Progress for work that nobody is watching."""
