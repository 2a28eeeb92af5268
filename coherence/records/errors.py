"""Errors meant for people. Front ends print their message, never their traceback."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches


class InputError(Exception):
    """Something the person can put right. The message names the cause, the place and the fix."""


class NotFoundError(InputError):
    """A name that matches nothing."""

    def __init__(self, what: str, name: str, known: Iterable[str] = (), fix: str = "") -> None:
        names = list(known)
        message = f"There is no {what} named '{name}'."
        if close := get_close_matches(name, names, n=1):
            message += f" Did you mean '{close[0]}'?"
        elif 0 < len(names) <= 12:
            message += f" Choose one of: {', '.join(names)}."
        super().__init__(f"{message} {fix}".strip())


class NotAllowedError(InputError):
    """The acting person's role does not permit the action."""


class PartNeededError(InputError):
    """An archive or folder holds several datasets, and none was chosen."""

    def __init__(self, message: str, parts: Sequence[str]) -> None:
        super().__init__(message)
        self.parts = tuple(parts)


class ColumnsNeededError(InputError):
    """A table's columns could not be recognised, so the person has to say which is which."""

    def __init__(
        self,
        message: str,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        problem: str,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.header = tuple(header)
        self.rows = tuple(tuple(row) for row in rows)
        self.problem = problem
        """What is unclear, without the advice for the command line."""
        self.roles = dict(roles or {})
        """The role of each column that is already clear."""


class GroupingNeededError(InputError):
    """The person has to say what parts a table's rows into dialogues."""

    def __init__(self, message: str, header: Sequence[str], problem: str) -> None:
        super().__init__(message)
        self.header = tuple(header)
        self.problem = problem
