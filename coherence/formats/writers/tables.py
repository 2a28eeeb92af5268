"""CSV and XLSX in which no cell is a formula."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from coherence.formats.files.cells import escaped, guarded
from coherence.formats.writers.jsonl import json_line
from coherence.records.errors import InputError, NotFoundError
from coherence.store.atomic import atomic_write

_EXCEL_ROWS = 1_048_576
_EXCEL_CELL = 32_767

Cell = str | int | float


def write_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], path: Path, format: str | None = None
) -> int:
    """Return how many rows follow the header. Without a format, the path's suffix decides."""
    format = format or ("xlsx" if Path(path).suffix.lower() == ".xlsx" else "csv")
    writers = {"csv": _write_csv, "xlsx": _write_xlsx}
    if format not in writers:
        raise NotFoundError("table format", format, writers)
    with atomic_write(path, format) as file:
        return writers[format](([_cell(v) for v in row] for row in chain([header], rows)), file) - 1


def _cell(value: Any) -> Cell:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return value
    text = json_line(value) if isinstance(value, list | tuple | dict) else str(value)
    return escaped(text.encode(errors="replace").decode())


def _write_csv(rows: Iterator[list[Cell]], file: BinaryIO) -> int:
    # Excel reads UTF-8 only after a byte-order mark.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    count = 0
    try:
        for row in rows:
            writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
            count += 1
    finally:
        text.detach()
    return count


def _write_xlsx(rows: Iterator[list[Cell]], file: BinaryIO) -> int:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"

    def as_text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        # The text format keeps the cell from turning into a formula or a date once edited.
        cell.number_format = "@"
        return cell

    count = 0
    try:
        for count, row in enumerate(rows, 1):
            if count > _EXCEL_ROWS or any(len(str(cell)) > _EXCEL_CELL for cell in row):
                raise InputError(
                    f"Row {count:,} does not fit a workbook, which holds {_EXCEL_ROWS:,} rows and "
                    f"{_EXCEL_CELL:,} characters in a cell. Export as csv or jsonl."
                )
            sheet.append([(as_text(c) if c else None) if isinstance(c, str) else c for c in row])
    finally:
        # Saving is also what removes openpyxl's own temporary file.
        book.save(file)
    return count
