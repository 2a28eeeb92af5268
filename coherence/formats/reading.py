"""Reads a dataset from a file, folder or archive."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from coherence.formats import limits
from coherence.formats.columns import ColumnMap
from coherence.formats.detection import Detector
from coherence.formats.files.documents import Document, open_document
from coherence.formats.files.entries import Damaged, Entry
from coherence.formats.files.members import Member, members_of, on_disk
from coherence.formats.files.parts import choose, is_named, parts_of
from coherence.formats.parsed import Collector, Parsed
from coherence.formats.readers.human_scores import COMPANION_SUFFIXES, attach_companions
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
    columns: Mapping[str, str] | None = None,
) -> Parsed:
    """The dataset in `source`. Bad input raises InputError, and nothing else."""
    with suppress(MemoryError):
        return _read(Path(source), format, part, columns)
    raise InputError(f"{Path(source).name} does not fit in memory. Split it into smaller files.")


def _read(
    source: Path, format: str | None, part: str | None, columns: Mapping[str, str] | None
) -> Parsed:
    if format in _CONTAINERS:
        format = None
    elif format is not None and format not in FORMATS:
        raise NotFoundError("format", format, FORMATS, f"The formats are: {', '.join(FORMATS)}.")
    mapped = ColumnMap(columns) if columns and any(columns.values()) else None

    members = members_of(source)
    files = _chosen(members, part or None, source.name)
    out = Collector(files[0].label if len(files) == 1 else source.name)
    if len(files) == 1:
        is_text = format in [layout.format for layout in TEXT_LAYOUTS]
        is_text |= format == "utterances" and files[0].suffix == ".txt"
        document = open_document(files[0], out, as_text=is_text)
    else:
        document = Document(values=_one_value_each(files, out))
    inner_part = part if part and len(members) == 1 and not is_named(files[0], part) else None
    kind, found = Detector(out, format, inner_part, mapped).read(document, files[0].suffix)
    if found == "human-scores":
        attach_companions(_neighbours(source, members), len(document.values), out)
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
