"""Tables: delimited text and workbooks, their headers, and the escapes that keep a cell text.

The `csv` module either stops at a stray quotation mark or lets it swallow the rows that follow.
Here a cell counts as quoted only when it is quoted from end to end; any other mark is text.
"""

import csv
import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from coherence.formats import limits
from coherence.formats.files.json_values import Damaged, Entry
from coherence.formats.names import quoted, squashed
from coherence.formats.parsed import Collector
from coherence.records.errors import InputError

_FORMULA = re.compile(r"'*+\s*+[=+\-@＝＋－＠]")
# Excel's own spelling of characters that a workbook cannot hold, such as _x000D_.
_CODE = r"x(00[01][0-9A-F]|005F|FFF[EF])_"
_UNWRITABLE = re.compile(rf"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?={_CODE[:-1]})")
_ESCAPE = re.compile(f"_{_CODE}")


def guarded(text: str) -> str:
    """Put an apostrophe in front of text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """Remove the apostrophe that `guarded` puts in front of text that looks like a formula."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def escaped(text: str) -> str:
    """Replace characters that a workbook cannot hold with Excel's codes, such as _x000D_."""
    return _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescaped(text: str) -> str:
    """Turn Excel's codes, such as _x000D_, back into the characters that they stand for."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


DELIMITERS = ("\t", ";", ",", "|")

_EMPTY_LINES = re.compile(r"\n+")

Line = tuple[str, list[str]]
"""A row's place, and its cells without outer whitespace."""


def delimited_rows(
    text: str,
    delimiter: str,
    stray_quote: Callable[[str], None] | None = None,
    rest: Iterable[str] = (),
) -> Iterator[Line]:
    """Split text such as CSV into cells, and yield each row that is not empty, with its place.

    `rest` has the later pieces of a text too long to hold at once.
    """
    mark = re.escape(delimiter)
    cell = re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}\n]*+))({mark}|\n|\Z)')
    position, line, width = 0, 1, 0
    pieces, last_piece, opens_quoted = iter(rest), 0, text.startswith('"')
    while True:
        # A whole piece always lies ahead, as a quoted cell may run on into it.
        while position >= last_piece and (piece := next(pieces, None)) is not None:
            text, position, last_piece = text[position:] + piece, 0, len(text) - position
        if position >= len(text):
            return
        if empty := _EMPTY_LINES.match(text, position):
            position, line = empty.end(), line + len(empty[0])
            continue
        end = text.find("\n", position) % (len(text) + 1)
        start, place = position, f"line {line}"
        if text.find('"', position, end) < 0:
            cells, position = text[position:end].split(delimiter), end + 1
        else:
            cells = []
            for match in cell.finditer(text, position):
                inside, bare, ending = match.groups()
                cells.append(bare if inside is None else inside.replace('""', '"'))
                if stray_quote and inside is None and bare.startswith('"'):
                    stray_quote(place)
                if ending != delimiter:
                    position = match.end()
                    break
            runs_on = position > end + 1 and not opens_quoted
            if runs_on and _are_rows(text[start:position], delimiter, width):
                cells, position = text[start:end].split(delimiter), end + 1
                if stray_quote:
                    stray_quote(place)
        width = len(cells)
        line += text.count("\n", start, position)
        cells = [
            unescaped(unguarded(each.strip())).strip()
            if "'" in each or "_x" in each
            else each.strip()
            for each in cells
        ]
        if any(cells):
            yield place, cells


def _are_rows(record: str, delimiter: str, width: int) -> bool:
    """Whether the lines between two quotation marks are whole rows, with ids like the first's."""
    first, *others = (line.split(delimiter) for line in record.rstrip("\n").split("\n"))
    if not others or width < 2 or any(len(cells) != width for cells in (first, *others)):
        return False
    return any(
        column[0] and '"' not in column[0] and len({re.sub(r"\d+", "0", c) for c in column}) == 1
        for column in zip(first, *others, strict=True)
    )


REPEATED_HEADER = Damaged("The row repeats the header.")

_TOP_ROWS = 30
_TOP_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Grid:
    """Holds the rows of a sheet, or of a text split at one delimiter. `top` has the first few."""

    name: str
    top: list[Line]
    rows: Callable[[], Iterable[Line]]

    def possible_headers(self) -> Iterator[int]:
        """Yield the indices of the top rows, except titles: single cells above a wider table."""
        for index, (_, cells) in enumerate(self.top):
            below = [_filled(cells) for _, cells in self.top[index + 1 :]]
            if not (_filled(cells) == 1 and below and min(below[-3:]) > 1):
                yield index

    def find_header(self, fits: Callable[[list[str]], bool]) -> int | None:
        """Return the index of the first possible header that `fits` accepts, or None."""
        return next((at for at in self.possible_headers() if fits(self.top[at][1])), None)

    def could_open_at(self, index: int) -> bool:
        """Tell whether a table could begin at this row.

        The rows above must be narrower than it, and at least half of those below as wide.
        """
        cells = self.top[index][1]
        below = [len(row) == len(cells) for _, row in self.top[index + 1 :]]
        is_widest = all(_filled(row) < _filled(cells) for _, row in self.top[:index])
        return is_widest and 2 * sum(below) >= len(below)

    @property
    def width(self) -> int:
        """Return the median number of filled cells in the top rows."""
        widths = sorted(_filled(cells) for _, cells in self.top)
        return widths[len(widths) // 2] if widths else 0

    @property
    def likely_header(self) -> int:
        """Return the index of the first possible header that is as wide as the table, or 0."""
        return self.find_header(lambda cells: _filled(cells) >= self.width) or 0

    def entries(self, header_at: int, out: Collector) -> Iterator[Entry]:
        """Yield the rows below the header, each as a mapping from column name to cell."""
        place, header = self.top[header_at]
        _check_header(header, f"{out.label}, {place}")
        named = [index for index, name in enumerate(header) if squashed(name)]
        for place, cells in islice(self.rows(), header_at + 1, None):
            if cells == header:
                yield place, REPEATED_HEADER
            elif cells[0] == "```" and _filled(cells) == 1:
                continue
            elif any(cells[len(header) :]):
                reason = f"The row has {len(cells)} cells, but the header has {len(header)}."
                yield place, Damaged(f"{reason} Text that holds the delimiter needs quotes.")
            else:
                cells = cells + [""] * (len(header) - len(cells))
                if len(named) < len(header):
                    unnamed = _filled(cells) - _filled([cells[index] for index in named])
                    out.left_out["cells in columns without a name"] += unnamed
                yield place, {header[index]: cells[index] for index in named}


def text_grids(text: str, out: Collector) -> list[Grid]:
    """Split the text at each possible delimiter, and return the likeliest table first."""

    def stray_quote(place: str) -> None:
        out.warn("A quotation mark that does not enclose its cell was kept as text", place)

    def grid(delimiter: str) -> Grid:
        top = list(islice(delimited_rows(text[:_TOP_CHARACTERS], delimiter), _TOP_ROWS))
        report = None if delimiter == "\t" else stray_quote
        return Grid(delimiter, top, lambda: delimited_rows(text, delimiter, report))

    return sorted(map(grid, DELIMITERS), key=_regularity, reverse=True)


def as_typed(text: str, delimiter: str) -> str:
    """Recover plain lines that a spreadsheet saved as CSV, without its quotes and padding.

    The result is empty if the cells are a real table's, which shows in that a delimiter in prose
    has a space after it.
    """
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
    except csv.Error:
        return text
    is_split = sum(any(cell[:1].isalnum() for cell in row[1:]) for row in rows)
    is_regular = len({len(row) for row in rows if row}) == 1
    if is_regular and 2 * is_split > len(rows):
        return ""
    lines = (delimiter.join(row).rstrip(delimiter if is_regular else "") for row in rows)
    # A cell of several lines that fills every row is a dialogue of its own.
    gap = "\n\n" if all("\n" in row[0] for row in rows if row) else "\n"
    return gap.join(lines)


def sheet_grid(name: str, rows: list[Line]) -> Grid:
    """Make a grid of a sheet's rows, padded with empty cells to one width."""
    # A sheet leaves out empty cells at the end of a row, so notes beside a table are no damage.
    width = max(len(cells) for _, cells in rows)

    def padded() -> Iterator[Line]:
        for place, cells in rows:
            yield place, cells + [""] * (width - len(cells))

    return Grid(name, list(islice(padded(), _TOP_ROWS)), padded)


def _regularity(grid: Grid) -> int:
    widths = [len(cells) for _, cells in grid.top if len(cells) > 1]
    return max(map(widths.count, widths), default=0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _check_header(header: list[str], where: str) -> None:
    if len(header) > limits.COLUMNS:
        raise InputError(
            f"{where}: the table has more than the limit of {limits.COLUMNS:,} columns. "
            "Remove those that are not needed."
        )
    seen: set[str] = set()
    for name in filter(squashed, header):
        if squashed(name) in seen:
            raise InputError(f"{where}: two columns are named {quoted(name)}. Rename one.")
        seen.add(squashed(name))


_EXCEL_ROWS = 1_048_576


def workbook_sheets(data: bytes, label: str) -> dict[str, list[Line]]:
    """Read the rows of each visible sheet that is not empty, by the sheet's name."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {s.title: _rows(s) for s in book.worksheets if s.sheet_state == "visible"}
    # openpyxl lets through whatever its XML and zip parsers raise.
    except Exception:
        raise InputError(
            f"{label} is not a workbook that can be read. Open it in a spreadsheet program and "
            "save it again as XLSX or CSV."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: Any) -> list[Line]:
    # Some programs declare too small a sheet, which would lose rows without a word.
    sheet.reset_dimensions()
    rows: list[Line] = []
    for number, values in enumerate(sheet.iter_rows(max_row=_EXCEL_ROWS, values_only=True), 1):
        cells = [_as_shown(value) for value in values[: limits.COLUMNS + 1]]
        if any(cells):
            rows.append((f"row {number}", cells))
    return rows


def _as_shown(value: object) -> str:
    """What was typed, for cells that Excel turned into a number, a time or a date."""
    match value:
        case None:
            return ""
        case str():
            return unescaped(value).strip()
        case float() if value.is_integer():
            return str(int(value))
        case datetime.time(second=0):
            return value.isoformat("minutes")
        case datetime.datetime(hour=0, minute=0, second=0):
            return value.date().isoformat()
    return str(value)
