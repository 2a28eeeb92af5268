"""A person's own account of which column is which."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from coherence.formats.fields import LABELLED_ROLES, META, Row, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.readers import roles
from coherence.records.errors import ColumnsNeededError, NotFoundError

_OTHER_ROLE_NAMES = {"id": "dialogue_id", "turn": "turn_number", "dialogue": "whole_dialogue"}
_KEEP_THEIR_NAMES = ("score", "metric", "output")
_ROWS_SHOWN = 5
_ABSENT = object()


Columns = Mapping[str, str | Sequence[str]]
"""For each role, its column or columns. 'author.name' reaches into a nested record."""


class ColumnMap:
    """Holds the roles that the user gave to columns, and renames each row's fields to match."""

    def __init__(self, columns: Columns) -> None:
        self.names: dict[str, tuple[str, ...]] = {}
        """For each role, the names of its columns."""
        for given, named in columns.items():
            role = _OTHER_ROLE_NAMES.get(snake(given), snake(given))
            if role not in roles.COLUMN_ROLES:
                raise NotFoundError("column role", given, roles.COLUMN_ROLES)
            if names := tuple(filter(None, [named] if isinstance(named, str) else named)):
                self.names[role] = self.names.get(role, ()) + names

    def missing(self, record: Iterable[str]) -> list[str]:
        """Return the chosen columns that a record or a header lacks."""
        row = Row(record if isinstance(record, dict) else dict.fromkeys(record))
        return [n for names in self.names.values() for n in names if _reach(row, n) is _ABSENT]

    def applied(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield the entries with their fields renamed after the chosen roles."""
        for place, value in entries:
            yield place, self.renamed(value) if isinstance(value, dict) else value

    def renamed(self, value: dict[str, Any]) -> dict[str, Any]:
        """Rename a row's chosen columns after their roles, so that the readers recognise them.

        Another column whose name suggests a chosen role becomes meta. Where a role has several
        columns, they keep their names, behind the role's if it is one of LABELLED_ROLES. Several
        columns that name the dialogue are joined.
        """
        row = Row(value)
        named: dict[str, Any] = {}
        for role, names in self.names.items():
            cells = [None if (cell := _reach(row, n)) is _ABSENT else cell for n in names]
            if role == "meta":
                named |= {META + name: cell for name, cell in zip(names, cells, strict=True)}
            elif role == "dialogue_id" and len(names) > 1:
                named[role] = "/".join(str(cell) for cell in cells if cell not in (None, ""))
            elif role in _KEEP_THEIR_NAMES or (len(names) > 1 and role in LABELLED_ROLES):
                named |= {f"{role}.{name}": cell for name, cell in zip(names, cells, strict=True)}
            elif len(names) > 1:
                named |= zip(names, cells, strict=True)
            else:
                named[role] = cells[0]
        used = {squashed(name) for names in self.names.values() for name in names}
        single = [role for role in self.names if role not in _KEEP_THEIR_NAMES]
        rivals = {squashed(name) for role in single for name in roles.NAMES.get(role, (role,))}
        others = {
            META + name if squashed(name) in rivals - {"meta"} else name: cell
            for name, cell in value.items()
            if squashed(name) not in used
        }
        return others | named


def _reach(row: Row, path: str) -> Any:
    """Return the field of that name, or the value at a dotted path such as 'author.name'.

    A path through a list gives a value for each entry.
    """
    if row.has(path):
        return row.peek(path)
    for dot in (index for index, character in enumerate(path) if character == "."):
        if row.has(path[:dot]):
            return _within(unpacked(row.peek(path[:dot])), path[dot + 1 :])
    return _ABSENT


def _within(value: Any, path: str) -> Any:
    if isinstance(value, dict):
        return _reach(Row(value), path)
    if not isinstance(value, list):
        return _ABSENT
    first, _, rest = path.partition(".")
    if re.fullmatch(r"-?[0-9]{1,9}", first):
        if not -len(value) <= int(first) < len(value):
            return _ABSENT
        return _within(value[int(first)], rest) if rest else value[int(first)]
    found = [inner for each in value if (inner := _within(each, path)) is not _ABSENT]
    return found or _ABSENT


def columns_needed(
    where: str, header: Sequence[str], rows: Sequence[Sequence[str]], chosen: ColumnMap | None
) -> ColumnsNeededError:
    """Build the error that asks which column is which, with the first rows as a preview."""
    listed = ", ".join(quoted(name) for name in header[:12] if name)
    if chosen is None:
        problem = f"the columns {listed} were not recognised"
    elif missing := chosen.missing(header):
        problem = f"there is no column {quoted(missing[0])} among {listed}"
    else:
        problem = f"the roles {', '.join(chosen.names)} do not make a dataset"
    return ColumnsNeededError(
        f"{where}: {problem}. Say which column is which, or name them: dialogue_id, speaker and "
        "text for a turn in each row; dialogue for a dialogue in each row; system and score for "
        "ratings. For an utterance on each line, with no header, use --format utterances.",
        header,
        [[*row, *[""] * len(header)][: len(header)] for row in rows[:_ROWS_SHOWN]],
        problem,
    )
