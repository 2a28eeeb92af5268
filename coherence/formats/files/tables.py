"""Tables with a header somewhere near the top."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from coherence.formats import limits
from coherence.formats.files.delimited import DELIMITERS, Line, delimited_rows
from coherence.formats.files.entries import Damaged, Entry
from coherence.formats.names import quoted, squashed
from coherence.formats.parsed import Collector
from coherence.records.errors import InputError

REPEATED_HEADER = Damaged("The row repeats the header.")

_TOP_ROWS = 30
_TOP_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Grid:
    """A sheet, or a text split at one delimiter."""

    name: str
    top: list[Line]
    rows: Callable[[], Iterable[Line]]

    def possible_headers(self) -> Iterator[int]:
        """The top rows, but for titles: single cells above a wider table."""
        for index, (_, cells) in enumerate(self.top):
            below = [_filled(cells) for _, cells in self.top[index + 1 :]]
            if not (_filled(cells) == 1 and below and min(below[-3:]) > 1):
                yield index

    def find_header(self, fits: Callable[[list[str]], bool]) -> int | None:
        return next((at for at in self.possible_headers() if fits(self.top[at][1])), None)

    def could_open_at(self, index: int) -> bool:
        """Whether the rows above are narrower than this one, and most rows below as wide."""
        cells = self.top[index][1]
        below = [len(row) == len(cells) for _, row in self.top[index + 1 :]]
        is_widest = all(_filled(row) < _filled(cells) for _, row in self.top[:index])
        return is_widest and 2 * sum(below) >= len(below)

    @property
    def width(self) -> int:
        """How many cells most rows fill."""
        widths = sorted(_filled(cells) for _, cells in self.top)
        return widths[len(widths) // 2] if widths else 0

    @property
    def likely_header(self) -> int:
        return self.find_header(lambda cells: _filled(cells) >= self.width) or 0

    def entries(self, header_at: int, out: Collector) -> Iterator[Entry]:
        """The rows below the header, each a mapping from column name to cell."""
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
    """The text split at each possible delimiter, the most likely first."""

    def stray_quote(place: str) -> None:
        out.warn("A quotation mark that does not enclose its cell was kept as text", place)

    def grid(delimiter: str) -> Grid:
        top = list(islice(delimited_rows(text[:_TOP_CHARACTERS], delimiter), _TOP_ROWS))
        report = None if delimiter == "\t" else stray_quote
        return Grid(delimiter, top, lambda: delimited_rows(text, delimiter, report))

    return sorted(map(grid, DELIMITERS), key=_regularity, reverse=True)


def sheet_grid(name: str, rows: list[Line]) -> Grid:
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
