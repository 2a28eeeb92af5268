"""The one way to open a file: as JSON values, as sheets, or as text."""

import importlib
import io
import json
import re
from dataclasses import dataclass, field

from coherence.formats import limits
from coherence.formats.files import json_values
from coherence.formats.files.decoding import decode, encoding_of
from coherence.formats.files.json_values import Entry
from coherence.formats.files.members import Member, is_workbook
from coherence.formats.files.tables import Grid, sheet_grid, text_grids, workbook_sheets
from coherence.formats.parsed import Collector
from coherence.records.errors import InputError


def is_parquet(data: bytes) -> bool:
    """Tell whether the bytes begin and end as a Parquet file does."""
    return data.startswith(b"PAR1") and data.endswith(b"PAR1")


def parquet_entries(data: bytes, label: str) -> list[Entry]:
    """Read a Parquet file's rows as JSON objects, each with its place."""
    parquet = importlib.import_module("pyarrow.parquet")
    rows: list[object] = []
    size = 0
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        limits.check_rows(label, file.metadata.num_rows, "rows")
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            limits.check_size(label, size := size + batch.nbytes, unpacked=True)
            # As JSON has them: a time is text, and a number that is not finite is null.
            rows += json.loads(
                json.dumps(batch.to_pylist(), default=str), parse_constant=lambda _: None
            )
    except (OSError, ValueError, NotImplementedError, OverflowError):
        raise InputError(f"{label} is a damaged Parquet file. Get it again.") from None
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]


_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as XLSX or CSV",
    b"webvtt": "subtitles. Save them as plain text, with 'Speaker: turn' on each line",
    b"%PDF-": "a PDF. Copy its text into a plain text file",
    b"{\\rtf": "rich text. Save it as plain text",
    b"<!doctype html": "a web page. Download the raw file, not the page that shows it",
    b"<html": "a web page. Download the raw file, not the page that shows it",
    b"<?xml": "XML. Convert it to CSV or JSON Lines",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with 'git lfs pull'",
}


@dataclass(frozen=True)
class Document:
    """Holds an opened file's content as JSON values, tables or text, before its format is known."""

    values: list[Entry] = field(default_factory=list)
    """Filled for JSON and Parquet."""
    grids: list[Grid] = field(default_factory=list)
    """A workbook's sheets, or the ways in which a text could be a table."""
    text: str = ""
    """Filled for text that is not JSON."""


def open_document(member: Member, out: Collector, *, as_text: bool = False) -> Document:
    """Load a file and parse it as a workbook, Parquet, JSON or text.

    With `as_text`, text is not parsed as JSON even if it looks like JSON.
    """
    data = member.load()
    if is_workbook(data, member.label):
        sheets = workbook_sheets(data, member.label)
        document = Document(grids=[sheet_grid(name, rows) for name, rows in sheets.items()])
    elif is_parquet(data):
        document = Document(values=parquet_entries(data, member.label))
    else:
        text = _text(data, member.label, out)
        is_json = member.suffix in json_values.SUFFIXES or json_values.looks_like_json(text)
        if is_json and not as_text:
            limits.check_rows(member.label, text.count("{"), "objects")
            document = Document(values=json_values.json_entries(text, member.label))
        else:
            limits.check_rows(member.label, text.count("\n"), "lines")
            text, out.left_out["terminal colour codes"] = _COLOUR.subn("", text)
            document = Document(text=text, grids=text_grids(text, out) if text.strip() else [])
    if not (document.values or document.grids):
        raise InputError(f"{member.label} is empty. Choose a file with data in it.")
    return document


def _text(data: bytes, label: str, out: Collector) -> str:
    if data[257:262] == b"ustar":
        raise InputError(f"{label} is a tar archive. Unpack it, and choose the folder.")
    start = data[:200].lstrip().lower()
    for signature, what in _UNREADABLE.items():
        if start.startswith(signature):
            raise InputError(f"{label} is {what}.")
    out.encoding = out.choices.encoding or encoding_of(data, label)
    if not (out.choices.encoding or out.encoding.startswith("utf")):
        guess = f"The file is not UTF-8, and was read as {out.encoding}"
        out.warn(f"{guess}. If accents look wrong, name another encoding", "")
    return decode(data, label, lambda message: out.warn(message, ""), out.encoding)
