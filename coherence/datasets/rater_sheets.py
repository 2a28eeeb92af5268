"""Spreadsheets for raters: writing them, and telling new answers from those already stored."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, Literal, NamedTuple, TypeVar

from coherence import registry
from coherence.formats.limits import MEGABYTE
from coherence.formats.rows import readable_rows
from coherence.formats.writers.rows import Form, write_table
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
PAGE_ROWS, PAGE_QUESTIONS = 5_000, 200
"""A page ends with the question that brings it to either number."""


def write_sheet(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    format: str | None = None,
    *,
    answers: Mapping[str, Sequence[str | int]],
    guidelines: str,
) -> int:
    """Write a sheet that somebody can fill without having seen Coherence, and count its rows.

    Args:
        format: 'csv' or 'xlsx', if the path's ending does not say it.
        answers: For each column to fill, the answers that it takes.
        guidelines: What the rater is to judge, and what each answer means.
    """
    how = (
        f"Fill the column {' and '.join(answers)} in each row, and put any remark under note. "
        "You may sort the rows, and leave some blank. Change none of the filled columns."
    )
    return write_table(header, rows, path, format, Form(answers, f"{guidelines.strip()}\n\n{how}"))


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
        if not (own := [old for old in self.log if old.rater == rater and old.kind == new.kind]):
            return "new"
        standing = {old.token for old in self.standing}
        now = next((old for old in own if old.token in standing), None)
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
    return "" if (value := cells.get(column)) is None else str(value).strip()


class SheetError(InputError):
    """A fault in one row. `check` counts the checks that every row passes before this one."""

    def __init__(self, path: Path, place: str, fault: object, check: int = 0) -> None:
        super().__init__(f"{path.name}, {place}: {fault} Nothing was added.")
        self.place, self.check = place, check


@contextmanager
def errors_located(path: Path, place: str) -> Iterator[None]:
    """Add the file's name and the place in it to any InputError raised in this block."""
    try:
        yield
    except InputError as error:
        raise SheetError(path, place, error) from None


def new_entries(
    path: Path, filled: Sequence[FilledRow[E]], rater: str, blank: int, *, all_named: bool = True
) -> tuple[list[tuple[str, E]], RowCounts]:
    """Return the entries to add, each with its reply's code, and the counts of rows.

    Args:
        rater: The name for rows that name nobody.
        blank: How many rows had no answer.
        all_named: False if a row on another page of the file names nobody.
    """
    rater, named = " ".join(rater.split()), [row.named for row in filled]
    all_named = all_named and all(named)
    keys = [
        (row.code, name or rater, row.entry.kind) for row, name in zip(filled, named, strict=True)
    ]
    last: dict[tuple[str, str, str], FilledRow[E]] = {}
    for row, key in zip(filled, keys, strict=True):
        name, other, fault = key[1], last.get(key, row), ""
        if not 0 < len(name) <= LONGEST_NAME:
            fault = (
                f"a rater's name is needed, of at most {LONGEST_NAME} characters. Fill the "
                "rater column, or give one (--rater)."
            )
        elif rater not in ("", name) and (all_named or row.is_blind):
            fault = (
                f"the row names '{name}', but was given as the work of '{rater}'. If {name} "
                f"filled it, give no name; if {rater} did, change the rater column."
            )
        # A sheet may be sorted, so a later row of one is no change of mind.
        elif row.is_blind and _answer(other.entry) != _answer(row.entry):
            fault = f"'{name}' gives this reply another answer at {other.place}. Keep one of them."
        if fault:
            raise SheetError(path, row.place, fault, check=1)
        last[key] = row
    status = {key: row.status(key[1]) for key, row in last.items()}
    for row, key in zip(filled, keys, strict=True):
        if status[key] == "conflict" and last[key] is row:
            fault = (
                f"'{key[1]}' has given this reply another answer on screen. Empty this row's "
                "answer to keep that one, or name another rater."
            )
            raise SheetError(path, row.place, fault, check=2)
    fresh = [
        (row.code, row.entry.model_copy(update={"rater": key[1]}))
        for key, row in last.items()
        if status[key] == "new"
    ]
    outdated = list(status.values()).count("outdated")
    return fresh, RowCounts(len(fresh), len(last) - len(fresh) - outdated, outdated, blank)


def answered(rows: Rows, *columns: str) -> Rows:
    """Return the rows that have something in one of these columns."""
    return [(place, cells) for place, cells in rows if any(cell(cells, c) for c in columns)]


class PagedSheet:
    """A file's answered rows, set aside in `spool` and taken up a page of questions at a time.

    Args:
        position_of: The position of the question that a row is about, or -1 if there is none.
        is_filled: Whether a row says anything. The others are counted as blank.
    """

    def __init__(
        self,
        spool: IO[bytes],
        rows: Iterable[tuple[str, Cells]],
        position_of: Callable[[Cells], int],
        is_filled: Callable[[Cells], bool],
    ) -> None:
        self.blank, self.all_named, self._spool = 0, True, spool
        self.offsets: dict[int, list[int]] = defaultdict(list)
        end = 0
        for place, cells in rows:
            if not is_filled(cells):
                self.blank += 1
            # One row about no question is enough to refuse the file.
            elif (position := position_of(cells)) >= 0 or position not in self.offsets:
                self.all_named = self.all_named and bool(cell(cells, "rater"))
                self.offsets[position].append(end)
                end += spool.write(pickle.dumps((place, cells)))

    def add(self, add_page: Callable[[list[int], Rows], RowCounts]) -> RowCounts:
        """Give `add_page` each page's positions, and its rows in the file's order.

        Raises:
            InputError: The fault that the whole file would give, were it a single page.
        """
        counts = [RowCounts(0, 0, 0, self.blank)]
        faults: list[tuple[int, int, str]] = []
        for positions, offsets in self._pages():
            rows = [self._row_at(offset) for offset in offsets]
            try:
                counts.append(add_page(positions, rows))
            except SheetError as error:
                offset = offsets[[place for place, _ in rows].index(error.place)]
                faults.append((error.check, offset, str(error)))
        if faults:
            raise InputError(min(faults)[2])
        return RowCounts(*map(sum, zip(*counts, strict=True)))

    def _pages(self) -> Iterator[tuple[list[int], list[int]]]:
        positions: list[int] = []
        offsets: list[int] = []
        for position in (ordered := sorted(self.offsets)):
            positions.append(position)
            offsets += self.offsets[position]
            is_full = len(offsets) >= PAGE_ROWS or len(positions) >= PAGE_QUESTIONS
            if is_full or position == ordered[-1]:
                yield positions, sorted(offsets)
                positions, offsets = [], []

    def _row_at(self, offset: int) -> tuple[str, Cells]:
        self._spool.seek(offset)
        row: tuple[str, Cells] = pickle.load(self._spool)
        return row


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
