"""Rows with named fields, for files that are not datasets: judgements, raters' sheets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from coherence.formats.fields import Row, RowError
from coherence.formats.files.documents import Document, open_document
from coherence.formats.files.json_values import Entry, unwrapped
from coherence.formats.files.members import members_of
from coherence.formats.files.tables import REPEATED_HEADER
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.parsed import Collector
from coherence.records.errors import InputError


def read_rows(source: Path, required: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """Each row with its place. Table cells are text, and may be empty; JSON keeps its types.

    A row that cannot be read stops the reading, as a lost row would be a lost judgement.
    """
    document, out = open_single(source)
    rows = _rows(document, required, out)
    out.refuse_skipped()
    return rows


def readable_rows(source: Path, required: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    """The rows that can be read and have these fields, in a file that may be anything."""
    try:
        document, out = open_single(source)
        return _rows(document, required, out)
    except InputError:
        return []


def _rows(
    document: Document, required: Sequence[str], out: Collector
) -> list[tuple[str, dict[str, Any]]]:
    spelling = {squashed(name): snake(name) for name in required}
    rows: list[tuple[str, dict[str, Any]]] = []
    for place, value in entries_with(document, required, out):
        with out.at(place):
            row = Row(value)
            if absent := [name for name in required if not row.has(name)]:
                raise RowError(f"'{absent[0]}' is missing. Each row needs {', '.join(required)}.")
            cells = {
                spelling.get(squashed(name), snake(name)): v.strip() if isinstance(v, str) else v
                for name, v in row.raw.items()
            }
            rows.append((place, cells))
    return rows


def open_single(source: Path) -> tuple[Document, Collector]:
    members = members_of(Path(source))
    if len(members) > 1:
        raise InputError(f"{Path(source).name} holds {len(members):,} files. Choose one of them.")
    out = Collector(members[0].label)
    return open_document(members[0], out), out


def entries_with(document: Document, required: Sequence[str], out: Collector) -> list[Entry]:
    """The JSON values, or the rows of every sheet that has the required columns."""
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
    return [
        (f"sheet {grid.name}, {place}" if len(tables) > 1 else place, row)
        for grid, at in tables
        for place, row in grid.entries(at, out)
        if row is not REPEATED_HEADER
    ]
