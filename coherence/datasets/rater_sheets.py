"""Reading spreadsheets that raters filled: telling new answers from those already stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from coherence import registry
from coherence.formats.limits import MEGABYTE
from coherence.formats.rows import readable_rows
from coherence.records.actors import LONGEST_NAME
from coherence.records.curation import Judgement
from coherence.records.errors import InputError
from coherence.records.rounds import Rating
from coherence.store.workspace import Workspace

E = TypeVar("E", Judgement, Rating)
Cells = Mapping[str, Any]
Rows = Sequence[tuple[str, Cells]]
"""Each row with its place in the file."""
Status = Literal["new", "unchanged", "outdated", "conflict"]


_LARGEST_SHEET = 64 * MEGABYTE
"""Nobody fills more by hand, and reading a larger file would slow every export."""


class RowCounts(NamedTuple):
    """How many rows of a filled sheet were new, already stored, outdated or blank."""

    added: int
    unchanged: int
    outdated: int
    """Rows that say what the rater has since changed or taken back."""
    blank: int


@dataclass(frozen=True)
class FilledRow(Generic[E]):
    """A row that has an answer, with the stored judgements or ratings of its reply."""

    place: str
    cells: Cells
    code: str
    entry: E
    """Its rater is settled later."""
    log: Sequence[E]
    standing: Sequence[E]

    @property
    def named(self) -> str:
        """The rater whom the row names, or nothing."""
        return " ".join(cell(self.cells, "rater").split())

    @property
    def is_blind(self) -> bool:
        """Whether the row is from a sheet for rating, which shows nobody's earlier answers."""
        return "context" in self.cells

    def status(self, rater: str) -> Status:
        """Compare the row with what this rater has already said of the reply."""
        new = self.entry
        own = [old for old in self.log if (old.rater, old.kind) == (rater, new.kind)]
        now = next((old for old in own if old in self.standing), None)
        if now and _answer(now) == _answer(new):
            said = (_remarks(old) for old in own if _answer(old) == _answer(new))
            return "new" if any(_remarks(new)) and _remarks(new) not in said else "unchanged"
        # An exported row has the token of the entry that it showed.
        token = cell(self.cells, "token")
        if now and token == now.token:
            return "new"
        if _answer(new) in map(_answer, own):
            return "outdated"
        given_on_screen = now is not None and now.seconds is not None
        return "conflict" if given_on_screen and (token or self.is_blind) else "new"

    @property
    def was_read(self) -> bool:
        """Whether the row's answer has been stored before."""
        raters = {self.named} if self.named else {old.rater for old in self.log}
        return any(self.status(rater) in ("unchanged", "outdated") for rater in raters)


def _answer(entry: Judgement | Rating) -> object:
    return getattr(entry, "verdict", None) or entry.score


def _remarks(entry: Judgement | Rating) -> tuple[object, ...]:
    return entry.note, *getattr(entry, "reasons", ())


def cell(cells: Cells, column: str) -> str:
    """Return a cell's text, stripped. A missing cell is empty."""
    return "" if cells.get(column) is None else str(cells[column]).strip()


@contextmanager
def errors_located(path: Path, place: str) -> Iterator[None]:
    """Add the file's name and the place in it to any InputError raised in this block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}, {place}: {error} Nothing was added.") from None


def new_entries(
    path: Path, filled: Sequence[FilledRow[E]], rater: str, blank: int
) -> tuple[list[tuple[str, E]], RowCounts]:
    """Return the entries to add, each with its reply's code, and the counts of rows.

    Args:
        rater: The name for rows that name nobody.
        blank: How many rows had no answer.
    """
    rater, all_named = " ".join(rater.split()), all(row.named for row in filled)
    last: dict[tuple[str, str, str], FilledRow[E]] = {}
    for row in filled:
        name = row.named or rater
        with errors_located(path, row.place):
            if not 0 < len(name) <= LONGEST_NAME:
                raise InputError(
                    f"a rater's name is needed, of at most {LONGEST_NAME} characters. Fill the "
                    "rater column, or give one (--rater)."
                )
            if rater not in ("", name) and (all_named or row.is_blind):
                raise InputError(
                    f"the row names '{name}', but was given as the work of '{rater}'. If {name} "
                    f"filled it, give no name; if {rater} did, change the rater column."
                )
            key = row.code, name, row.entry.kind
            other = last.get(key, row)
            # A sheet may be sorted, so a later row of one is no change of mind.
            if row.is_blind and _answer(other.entry) != _answer(row.entry):
                raise InputError(
                    f"'{name}' gives this reply another answer at {other.place}. Keep one of them."
                )
            last[key] = row
    found: dict[Status, list[tuple[str, E]]] = {"new": [], "unchanged": [], "outdated": []}
    for (code, name, _), row in last.items():
        with errors_located(path, row.place):
            if (status := row.status(name)) == "conflict":
                raise InputError(
                    f"'{name}' has given this reply another answer on screen. Empty this row's "
                    "answer to keep that one, or name another rater."
                )
        found[status].append((code, row.entry.model_copy(update={"rater": name})))
    added, unchanged, outdated = map(len, found.values())
    return found["new"], RowCounts(added, unchanged, outdated, blank)


def answered(rows: Rows, *columns: str) -> Rows:
    """Return the rows that have something in one of these columns."""
    return [(place, cells) for place, cells in rows if any(cell(cells, c) for c in columns)]


@dataclass(frozen=True)
class SheetKind:
    """A layout of sheet that a feature gives to raters."""

    columns: Sequence[str]
    owners: Callable[[Workspace], Sequence[Any]]
    """The sets or rounds that such a sheet could belong to."""
    read: Callable[[Workspace, Any, Path, Rows], Sequence[FilledRow[Any]]]
    command: str
    """The words of the command that reads one in."""


def refuse_unread_sheet(workspace: Workspace, path: Path) -> None:
    """Refuse `path` as an output if it is a filled sheet that has not been read in."""
    if not path.is_file() or path.stat().st_size > _LARGEST_SHEET:
        return
    for kind in registry.loaded("sheets"):
        unread = bool(rows := answered(readable_rows(path, kind.columns), "verdict", "score"))
        for owner in kind.owners(workspace):
            with suppress(InputError):
                unread = unread and not all(
                    r.was_read for r in kind.read(workspace, owner, path, rows)
                )
        if unread:
            raise InputError(
                f"{path} holds judgements that have not been read in, and is left as it is. Add "
                f"them with `coherence {kind.command} --file {path.name}`, or write elsewhere."
            )
