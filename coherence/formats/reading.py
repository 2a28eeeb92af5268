"""Reads a dataset from a file, folder or archive."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from coherence.formats import limits
from coherence.formats.columns import ColumnMap, Columns
from coherence.formats.detection import Detector
from coherence.formats.files import json_values
from coherence.formats.files.documents import Document, open_document
from coherence.formats.files.json_values import Damaged, Entry
from coherence.formats.files.members import Member, choose, is_named, members_of, on_disk, parts_of
from coherence.formats.parsed import Choices, Collector, Parsed
from coherence.formats.readers.human_scores import COMPANION_SUFFIXES, attach_companions
from coherence.formats.readers.turn_rows import GROUPINGS
from coherence.formats.registry import FORMATS, TEXT_LAYOUTS
from coherence.records.base import gc_paused
from coherence.records.errors import InputError, NotFoundError

# These say how a file is stored, which its content shows anyway, and not what it holds.
_CONTAINERS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "txt")
_LARGEST_COMPANION = 50 * limits.MEGABYTE


@gc_paused()
def read(
    source: Path,
    *,
    format: str | None = None,
    part: str | None = None,
    columns: Columns | None = None,
    encoding: str | None = None,
    grouping: str | None = None,
    keep: Sequence[str] = (),
) -> Parsed:
    """Read a dataset, detecting its format. Nothing is stored.

    The optional arguments overrule what is detected, which the result's `read_as` reports.

    Args:
        source: A file, a folder, a zip or a gzip file.
        format: One of `FORMATS`.
        part: The split, file or sheet to read, where the source holds several datasets.
        columns: The header or headers for each role in `COLUMN_ROLES`, as in {"text": "Was"}.
        encoding: The text's encoding, such as 'cp1252'.
        grouping: How rows are grouped into dialogues: one of `GROUPINGS`.
        keep: What to keep that would be left out or reordered: any of `KEEPABLE`.

    Returns:
        The items and their kind, with the skipped rows, warnings and how the file was read.

    Raises:
        InputError: The source cannot be read as a dataset. Bad input raises nothing else.
    """
    with suppress(MemoryError):
        source = Path(source)
        options = (format, part, columns, Choices(encoding or None, {}, grouping, tuple(keep)))
        return _read(source, members_of(source), *options)
    raise InputError(f"{Path(source).name} does not fit in memory. Split it into smaller files.")


def read_text(
    text: str,
    *,
    format: str | None = None,
    columns: Columns | None = None,
    grouping: str | None = None,
    keep: Sequence[str] = (),
) -> Parsed:
    """Read a dataset from pasted text, as `read` would from a file.

    Args:
        text: A transcript, a table or JSON. Plain lines without speakers are turns by A and B.
        format: One of `FORMATS`. By default it is detected.
        columns: The header or headers for each role in `COLUMN_ROLES`, as in {"text": "Was"}.
        grouping: How rows are grouped into dialogues: one of `GROUPINGS`.
        keep: What to keep that would be left out or reordered: any of `KEEPABLE`.

    Returns:
        The items and their kind, with the skipped rows, warnings and how the text was read.

    Raises:
        InputError: The text cannot be read as a dataset.
    """
    member = Member("pasted", "The pasted text", lambda: text.encode(errors="replace"))
    choices = Choices("utf-8", {}, grouping, tuple(keep))
    parsed = _read(Path(member.name), [member], format, None, columns, choices)
    if parsed.format == "utterances" and format is None:
        return _read(Path(member.name), [member], "transcript", None, None, choices)
    return parsed


def _read(
    source: Path,
    members: list[Member],
    format: str | None,
    part: str | None,
    columns: Columns | None,
    choices: Choices,
) -> Parsed:
    mapped = ColumnMap(columns) if columns and any(columns.values()) else None
    choices = replace(choices, columns=mapped.names if mapped else {})
    if choices.grouping not in (None, *GROUPINGS):
        raise NotFoundError("grouping", str(choices.grouping), GROUPINGS)
    if format in _CONTAINERS:
        format = None
    elif format is not None and format not in FORMATS:
        raise NotFoundError("format", format, FORMATS, f"The formats are: {', '.join(FORMATS)}.")

    files = _chosen(members, part or None, source.name)
    out = Collector(files[0].label if len(files) == 1 else source.name, choices)
    if len(files) == 1:
        is_text = format in [layout.format for layout in TEXT_LAYOUTS]
        is_text |= format == "utterances" and files[0].suffix == ".txt"
        is_text &= files[0].suffix not in json_values.SUFFIXES
        document = open_document(files[0], out, as_text=is_text)
    else:
        document = Document(values=_one_value_each(files, out))
    inner_part = part if part and len(members) == 1 and not is_named(files[0], part) else None
    count = len(document.values)
    kind, found = Detector(out, format, inner_part, mapped).read(document, files[0].suffix)
    if found == "human-scores":
        attach_companions(_neighbours(source, members), count, out)
    if choices.grouping not in (None, out.grouping):
        out.warn(f"The grouping '{choices.grouping}' does not apply to this format", "")
    for what in choices.keep:
        if out.left_out[what]:
            out.warn(f"No item has a place for {what}, so they were still left out", "")
    return out.finish(kind, found)


def _chosen(members: list[Member], part: str | None, label: str) -> list[Member]:
    if len(members) == 1:
        return members
    others = [member for member in members if member.suffix not in COMPANION_SUFFIXES]
    if part is None and len(others) == 1 and others[0].path.stem == "human_scores":
        return others
    return choose(parts_of(members), part, label)


def _one_value_each(files: list[Member], out: Collector) -> list[Entry]:
    entries: list[Entry] = []
    for member in files:
        try:
            values = [value for _, value in open_document(member, out).values]
            values = values or [Damaged("The file is not JSON.")]
        except InputError as error:
            values = [Damaged(str(error))]
        entries += [(member.name, value) for value in values]
    return entries


def _neighbours(source: Path, members: list[Member]) -> list[Member]:
    if members[0].label == source.name:
        try:
            members = [
                on_disk(path, path.name)
                for path in sorted(source.parent.iterdir())
                if path.is_file() and path.stat().st_size <= _LARGEST_COMPANION
            ]
        except OSError:
            return []
    return [member for member in members if member.suffix in COMPANION_SUFFIXES]
