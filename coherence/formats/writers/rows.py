"""Rows as JSON Lines, or as CSV and XLSX in which no cell is a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel

from coherence.formats.files.tables import escaped, guarded
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Item
from coherence.store.atomic import atomic_write

# Some readers end a line at these, and half of a surrogate pair has no UTF-8 form.
_NEEDS_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")

Fields = set[tuple[type, str]]


def write_jsonl(rows: Iterable[Mapping[str, Any]], path: Path) -> int:
    """Write a line for each row, and return how many. A number that is not finite is null."""
    count = 0
    with atomic_write(path, "jsonl", "ndjson") as file:
        for row in rows:
            file.write(json_line(dict(row)).encode() + b"\n")
            count += 1
    return count


def json_line(value: Any) -> str:
    """Serialise a value as one line of JSON, with null for numbers that are not finite."""
    try:
        line = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    except ValueError:
        line = json.dumps(_finite(value), ensure_ascii=False, default=_plain)
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def item_rows(items: Sequence[Item]) -> Iterator[dict[str, Any]]:
    """Convert items to rows for JSON Lines, leaving out the optional fields that no item sets.

    A field that any item sets is on every row, as table libraries need even columns.
    """
    used: Fields = set()
    for item in items:
        _note_fields(item, used)
    return (_dumped(item, used) for item in items)


def _note_fields(record: BaseModel, used: Fields) -> None:
    kind = type(record)
    for name, value in vars(record).items():
        if (kind, name) not in used:
            default = kind.model_fields[name].get_default(call_default_factory=True)
            if value != default:
                used.add((kind, name))
        for child in value if type(value) is tuple else (value,):
            if type(child) is not str and isinstance(child, BaseModel):
                _note_fields(child, used)


def _dumped(value: Any, used: Fields) -> Any:
    if type(value) is tuple:
        return [_dumped(each, used) for each in value]
    if type(value) is str or not isinstance(value, BaseModel):
        return value
    kind = type(value)
    return {name: _dumped(each, used) for name, each in vars(value).items() if (kind, name) in used}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _finite(value.model_dump(mode="json"))
    if isinstance(value, Mapping):
        return _finite(dict(value))
    return _finite(value.tolist()) if hasattr(value, "tolist") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_EXCEL_ROWS = 1_048_576
_EXCEL_CELL = 32_767

Cell = str | int | float


def write_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], path: Path, format: str | None = None
) -> int:
    """Write a CSV file or a workbook, and return how many rows follow the header.

    Without a format, the path's suffix decides.
    """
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
