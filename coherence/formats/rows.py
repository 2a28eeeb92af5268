"""Rows with named fields, for files that are not datasets: judgements, raters' sheets."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from coherence.formats import limits
from coherence.formats.fields import Row, RowError
from coherence.formats.files.decoding import decode
from coherence.formats.files.documents import Document, open_document
from coherence.formats.files.json_values import Entry, json_entries, unwrapped
from coherence.formats.files.members import Member, members_of
from coherence.formats.files.tables import REPEATED_HEADER, delimited_rows
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.parsed import Collector
from coherence.records.errors import InputError

PlacedRow = tuple[str, dict[str, Any]]

PIECE_BYTES = 4 * limits.MEGABYTE
"""How much of a long file is decoded and parsed at a time."""


def stream_rows(source: Path, required: Sequence[str]) -> Iterator[PlacedRow]:
    """Yield each row of a file with its place, such as 'line 7'.

    Table cells are text, and may be empty; JSON keeps its types. A row that cannot be read or lacks
    a `required` field raises InputError, as a lost row would be a lost judgement.
    """
    member, out = _single(source)
    for row in _rows(member, required, out):
        out.refuse_skipped()
        yield row
    out.refuse_skipped()


def read_rows(source: Path, required: Sequence[str]) -> list[PlacedRow]:
    """Read all rows of a table or JSON file with their places, as `stream_rows` yields them."""
    return list(stream_rows(source, required))


def readable_rows(source: Path, required: Sequence[str]) -> list[PlacedRow]:
    """Return the rows that have the required fields, or none if the file cannot be read."""
    try:
        member, out = _single(source)
        return list(_rows(member, required, out))
    except InputError:
        return []


def _rows(member: Member, required: Sequence[str], out: Collector) -> Iterator[PlacedRow]:
    spelling = {squashed(name): snake(name) for name in required}

    @lru_cache
    def plain(names: tuple[str, ...]) -> list[str]:
        if absent := [name for name in required if squashed(name) not in map(squashed, names)]:
            raise RowError(f"'{absent[0]}' is missing. Each row needs {', '.join(required)}.")
        return [spelling.get(squashed(name), snake(name)) for name in names]

    for place, value in _streamed(member, required, out):
        try:
            raw = value if isinstance(value, dict) else Row(value).raw
            cells = [v.strip() if isinstance(v, str) else v for v in raw.values()]
            yield place, dict(zip(plain(tuple(raw)), cells, strict=True))
        except RowError as error:
            out.skip(place, str(error))


def _streamed(member: Member, required: Sequence[str], out: Collector) -> Iterator[Entry]:
    """JSON Lines and tables in UTF-8 are parsed a piece at a time, as the first piece is."""
    data, label = member.load(), member.label

    def texts() -> Iterator[str]:
        return (decode(piece, label, lambda _: None, "utf-8") for piece in _pieces(data))

    head, top = "", Document()
    if len(data) > PIECE_BYTES and b"\0" not in data:
        with suppress(InputError):
            lines = sum(text.count("\n") for text in texts())
            head = next(texts())
            top = open_document(replace(member, fetch=head.encode), out)
    if len(top.values) > 1 and head.lstrip().startswith("{"):
        limits.check_rows(label, data.count(b"{"), "objects")
        line = 1
        for text in texts():
            yield from top.values if line == 1 else json_entries(text, label, line)
            line += text.count("\n")
    elif top.text:
        limits.check_rows(label, lines, "lines")
        rows = partial(delimited_rows, head, rest=islice(texts(), 1, None))
        grids = [replace(grid, rows=partial(rows, grid.name)) for grid in top.grids]
        yield from _entries(replace(top, grids=grids), required, out)
    else:
        yield from _entries(open_document(replace(member, fetch=lambda: data), out), required, out)


def _pieces(data: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + PIECE_BYTES) + 1 or len(data)
        yield data[start:end]
        start = end


def open_single(source: Path) -> tuple[Document, Collector]:
    """Open a source that holds just one file, and return it with a collector for its notes."""
    member, out = _single(source)
    return open_document(member, out), out


def _single(source: Path) -> tuple[Member, Collector]:
    members = members_of(Path(source))
    if len(members) > 1:
        raise InputError(f"{Path(source).name} holds {len(members):,} files. Choose one of them.")
    return members[0], Collector(members[0].label)


def entries_with(document: Document, required: Sequence[str], out: Collector) -> list[Entry]:
    """Return the JSON values, or the rows of every sheet that has the required columns."""
    return list(_entries(document, required, out))


def _entries(document: Document, required: Sequence[str], out: Collector) -> Iterable[Entry]:
    wanted = set(map(squashed, required))

    def fits(names: object) -> bool:
        return isinstance(names, dict | list) and wanted <= {squashed(str(n)) for n in names}

    if document.values:
        values = document.values
        return values if fits(values[0][1]) else unwrapped(values) or values
    tables = [(g, at) for g in document.grids if (at := g.find_header(fits)) is not None]
    if not tables:
        grid = document.grids[0]
        place, header = grid.top[grid.likely_header] if grid.top else ("line 1", [])
        absent = [name for name in required if squashed(name) not in map(squashed, header)]
        raise InputError(
            f"{out.label}, {place}: there is no column {', '.join(map(quoted, absent))}. "
            f"The header needs {', '.join(required)}."
        )
    tables = tables[:1] if document.text else tables
    return (
        (f"sheet {grid.name}, {place}" if len(tables) > 1 else place, row)
        for grid, at in tables
        for place, row in grid.entries(at, out)
        if row is not REPEATED_HEADER
    )
