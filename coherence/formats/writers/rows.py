"""Rows as JSON Lines, or as CSV and XLSX in which no cell is a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from textwrap import wrap
from typing import Any, BinaryIO, NamedTuple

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
    return line if line.isascii() else _NEEDS_ESCAPE.sub(lambda m: f"\\u{ord(m[0]):04x}", line)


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
        if (kind, name) not in used and value != _default(kind, name):
            used.add((kind, name))
        if type(value) is not str:
            for child in value if type(value) is tuple else (value,):
                if isinstance(child, BaseModel):
                    _note_fields(child, used)


@cache
def _default(kind: type[BaseModel], field: str) -> Any:
    return kind.model_fields[field].get_default(call_default_factory=True)


def _dumped(value: Any, used: Fields) -> Any:
    if type(value) is tuple:
        return [_dumped(each, used) for each in value]
    if not isinstance(value, BaseModel):
        return value
    kind = type(value)
    return {
        name: each if type(each) is str else _dumped(each, used)
        for name, each in vars(value).items()
        if (kind, name) in used
    }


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
_WIDTHS = (10, 56)
"""The narrowest and the widest column of a form, in characters."""

Cell = str | int | float


class Form(NamedTuple):
    """What makes a table into a form that a person fills in."""

    choices: Mapping[str, Sequence[str | int]]
    """By column, the answers that it takes."""
    guidelines: str


def write_table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    path: Path,
    format: str | None = None,
    form: Form | None = None,
) -> int:
    """Write a CSV file or a workbook, and return how many rows follow the header.

    Without a format, the path's suffix decides. A `form` gives a workbook widths, wrapping, lists
    of answers and a sheet of guidelines. In a CSV file, the guidelines end the first row.
    """
    format = format or ("xlsx" if Path(path).suffix.lower() == ".xlsx" else "csv")
    writers: dict[str, Callable[[Iterator[list[Cell]], BinaryIO], int]]
    writers = {"csv": _write_csv, "xlsx": partial(_write_xlsx, form=form)}
    if format not in writers:
        raise NotFoundError("table format", format, writers)
    if form and format == "csv":
        header = [*header, "guidelines"]
        rows = ([*row, "" if number else form.guidelines] for number, row in enumerate(rows))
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


def _write_xlsx(rows: Iterator[list[Cell]], file: BinaryIO, form: Form | None) -> int:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Replies" if form else "Sheet1")
    sheet.freeze_panes = "A2"
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)

    def as_text(value: str, is_header: bool = False) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type = "s"
        # The text format keeps the cell from turning into a formula or a date once edited.
        cell.number_format = "@"
        if form:
            cell.alignment = wrapped
            if is_header:
                cell.font = bold
        return cell

    count = 0
    try:
        if form:
            table = list(rows)
            _lay_out(sheet, table, form)
            rows = iter(table)
        for count, row in enumerate(rows, 1):
            if count > _EXCEL_ROWS or any(len(str(cell)) > _EXCEL_CELL for cell in row):
                raise InputError(
                    f"Row {count:,} does not fit a workbook, which holds {_EXCEL_ROWS:,} rows and "
                    f"{_EXCEL_CELL:,} characters in a cell. Export as csv or jsonl."
                )
            sheet.append(
                [(as_text(c, count == 1) if c else None) if isinstance(c, str) else c for c in row]
            )
        if form:
            guide = book.create_sheet("Guidelines")
            guide.column_dimensions["A"].width = 2 * _WIDTHS[1]
            for line in form.guidelines.splitlines():
                for piece in wrap(str(_cell(line)), _EXCEL_CELL) or [""]:
                    guide.append([as_text(piece)])
    finally:
        # Saving is also what removes openpyxl's own temporary file.
        book.save(file)
    return count


def _lay_out(sheet: Any, table: Sequence[Sequence[Cell]], form: Form) -> None:
    """Give each column a width that suits its texts, and each column of answers its list."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    for number, (name, *values) in enumerate(zip(*table, strict=True), 1):
        letter, choices = get_column_letter(number), form.choices.get(str(name), ())
        lines = [line for value in (*values, *choices) for line in str(value).splitlines()]
        longest = max(map(len, (str(name), *lines))) if lines else 2 * _WIDTHS[0]
        sheet.column_dimensions[letter].width = min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1])
        if choices and values:
            answers = DataValidation(
                type="list",
                formula1=f'"{",".join(map(str, choices))}"',
                allow_blank=True,
                showInputMessage=True,
                prompt="Choose an answer from the list. The sheet Guidelines explains them.",
            )
            answers.add(f"{letter}2:{letter}{len(table)}")
            sheet.data_validations.append(answers)
