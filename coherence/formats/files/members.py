"""The files inside a folder, zip or gzip file, and their datasets. Nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

from coherence.formats import limits
from coherence.formats.names import SPLITS, natural, quoted, squashed
from coherence.records.errors import InputError, PartNeededError

_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm"}
_DATA_SUFFIXES |= {".parquet", ".zip", ".gz"}
_NOT_DATA = re.compile(
    r"[._]|~\$|(readme|licen[sc]e|dataset_infos?)\b|dialogues_(act|emotion|topic)", re.IGNORECASE
)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP = b"\x1f\x8b"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)


@dataclass(frozen=True)
class Member:
    """Stands for one data file, on disk or in an archive, whose bytes are loaded on demand."""

    name: str
    """Its path within the source."""
    label: str
    """What messages call it."""
    fetch: Callable[[], bytes]

    @property
    def path(self) -> PurePosixPath:
        """Return the file's path within the source, without a closing '.gz'."""
        return PurePosixPath(re.sub(r"(?<=[^/])\.gz$", "", self.name, flags=re.IGNORECASE))

    @property
    def suffix(self) -> str:
        """Return the file's extension in lower case, such as '.csv' for 'chats.CSV.gz'."""
        return self.path.suffix.lower()

    def load(self) -> bytes:
        """Read the file's bytes, and decompress them if they are gzipped."""
        with _reading(self.label):
            data = self.fetch()
            return _gunzip(data, self.label) if data.startswith(_GZIP) else data


def members_of(source: Path) -> list[Member]:
    """List the data files of a folder or zip in natural order, or else the one file given."""
    label = source.name or str(source)
    with _reading(str(source)):
        if source.is_dir():
            found = _expanded(_in_folder(source), label, depth=0)
        else:
            itself = on_disk(source, label)
            with _opened(source) as file:
                if not file.read(4).startswith(_ZIP):
                    return [itself]
            found = _in_archive(itself, "", depth=1)
    if not found:
        raise InputError(
            f"{label} holds no data file. Choose one with JSON, JSON Lines, CSV, TSV, XLSX or "
            "text files in it."
        )
    return sorted(found, key=lambda member: natural(member.name))


def on_disk(path: Path, name: str) -> Member:
    """Make a member that reads the file at `path`, and is called `name` in messages."""

    def fetch() -> bytes:
        with _opened(path) as file:
            return file.read()

    return Member(name, name, fetch)


def is_workbook(data: bytes, label: str) -> bool:
    """Tell whether the bytes are an Excel workbook, and not an ordinary zip."""
    return data.startswith(_ZIP) and "xl/workbook.xml" in open_zip(data, label).namelist()


def open_zip(data: bytes, label: str) -> zipfile.ZipFile:
    """Open a zip in memory, after checking its number of files and unpacked size.

    The declared sizes are enough, as `zipfile` never returns more than was declared.
    """
    with _reading(label):
        archive = zipfile.ZipFile(io.BytesIO(data))
    _check_count(label, len(archive.infolist()))
    limits.check_size(label, sum(info.file_size for info in archive.infolist()), unpacked=True)
    return archive


def _opened(path: Path) -> io.BufferedReader:
    limits.check_size(path.name, path.stat().st_size)
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Save its content to a file first.")
    return path.open("rb")


def _in_folder(folder: Path) -> list[Member]:
    found: list[Member] = []
    seen = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        _check_count(folder.name, seen := seen + len(files) + len(folders))
        for path in (Path(parent, name) for name in files):
            if _is_data(name := path.relative_to(folder).as_posix()):
                found.append(on_disk(path, name))
    return found


def _in_archive(container: Member, prefix: str, depth: int) -> list[Member]:
    if depth > limits.ARCHIVE_DEPTH:
        raise InputError(
            f"{container.label}: archives are nested more than {limits.ARCHIVE_DEPTH} deep, "
            "which is the limit. Unpack it and choose the data file."
        )
    if is_workbook(data := container.load(), container.label):
        return [container]
    archive = open_zip(data, container.label)
    if "content.xml" in archive.namelist() or "[Content_Types].xml" in archive.namelist():
        raise InputError(
            f"{container.label} is an office document of a kind that cannot be read. "
            "Save it as XLSX, CSV or plain text."
        )
    inside = [
        Member(prefix + name, f"{name} in {container.label}", partial(_unzip, archive, info))
        for info in archive.infolist()
        if _is_data(name := info.filename.replace("\\", "/"))
    ]
    return _expanded(inside, container.label, depth)


def _expanded(members: list[Member], label: str, depth: int) -> list[Member]:
    found: list[Member] = []
    held = 0
    for member in members:
        if member.suffix == ".zip":
            data = member.load()
            # An open archive stays in memory, so archives inside archives share one limit.
            held += sum(info.file_size for info in open_zip(data, member.label).infolist())
            limits.check_size(label, held := held + len(data), unpacked=True)
            loaded = Member(member.name, member.label, partial(bytes, data))
            found += _in_archive(loaded, f"{member.name[:-4]}/", depth + 1)
            _check_count(label, len(found))
        else:
            found.append(member)
    return found


def _is_data(name: str) -> bool:
    path = PurePosixPath(name)
    return (
        not name.endswith("/")
        and path.suffix.lower() in _DATA_SUFFIXES
        and "__MACOSX" not in path.parts
        and not _NOT_DATA.match(path.name)
    )


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & 1:
        raise InputError(f"{info.filename} is protected by a password. Unpack the zip first.")
    with archive.open(info) as file:
        return file.read(info.file_size + 1)


def _gunzip(data: bytes, label: str) -> bytes:
    unpacked = io.BytesIO()
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        while chunk := file.read(limits.MEGABYTE):
            unpacked.write(chunk)
            limits.check_size(label, unpacked.tell(), unpacked=True)
    return unpacked.getvalue()


def _check_count(label: str, count: int) -> None:
    if count > limits.FILES:
        raise InputError(
            f"{label} holds more than the limit of {limits.FILES:,} files. "
            "Choose the dataset's own folder or file."
        )


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{label} does not exist. Check the name and the folder.") from None
    except (*_DAMAGE, NotImplementedError, OverflowError):
        raise InputError(
            f"{label} is damaged, cut short or packed in an unusual way. Get it again, or unpack "
            "it and choose the data file."
        ) from None
    except OSError as error:
        raise InputError(
            f"{label} cannot be read: {error.strerror or error}. Check that the file is whole "
            "and that you may open it."
        ) from None


T = TypeVar("T")

_NAMES_SHOWN = 20


def parts_of(members: list[Member]) -> dict[str, list[Member]]:
    """Group files into named parts, such as train and test, each of which is one dataset.

    Only MuTual, with a file for each question, has several files to a part.
    """
    series: dict[str, list[Member]] = {}
    for member in members:
        series.setdefault(re.sub(r"_\d+(?=\.txt$)", "", str(member.path)), []).append(member)
    parts: dict[str, list[Member]] = {}
    for path, files in series.items():
        if len(files) > 1 and any(b'"article"' in member.load() for member in files[:3]):
            parts[path] = files
        else:
            parts |= {member.name: [member] for member in files}
    named = zip(_short_names(list(parts)), parts.values(), strict=True)
    return dict(sorted(named, key=lambda pair: (SPLITS.get(pair[0], 3), natural(pair[0]))))


def choose(parts: Mapping[str, T], part: str | None, label: str) -> T:
    """Return the named part or the only one, or raise PartNeededError with the parts' names."""
    names = list(parts)
    if part is None and len(names) == 1:
        return parts[names[0]]
    if part is not None and (name := matching(names, part)):
        return parts[name]
    listed = ", ".join(names[:_NAMES_SHOWN]) + (", …" if len(names) > _NAMES_SHOWN else "")
    problem = "holds several datasets" if part is None else f"has no part {quoted(part)}"
    raise PartNeededError(f"{label} {problem}. Choose one with --part: {listed}.", names)


def matching(names: list[str], part: str) -> str | None:
    """Find the one name that `part` means: exactly, by another word for the split, or by file."""
    split = SPLITS.get(part.lower())
    for found in (
        [name for name in names if name == part],
        [name for name in names if squashed(name) == squashed(part)],
        [name for name in names if split is not None and split in map(SPLITS.get, _words(name))],
        [name for name in names if "." in part and name.lower() in _words(part)],
    ):
        if len(found) == 1:
            return found[0]
    return None


def is_named(member: Member, part: str) -> bool:
    """Tell whether `part` merely describes a lone file, as 'test' does dialogues_test.txt."""
    return bool(matching([member.name], part)) or part.lower() in _words(member.name)


def _words(name: str) -> list[str]:
    return re.split(r"[-_./ ]", name.lower())


def _short_names(paths: list[str]) -> list[str]:
    stems = [re.sub(r"\.\w+(\.gz)?$", "", path) for path in paths]
    files = [stem.rpartition("/")[2] for stem in stems]
    splits = [next((word for word in _words(file) if word in SPLITS), "") for file in files]
    for names in (splits, _distinctive(files), files, _distinctive(stems)):
        if all(names) and len(set(names)) == len(paths):
            return names
    return paths


def _distinctive(names: list[str]) -> list[str]:
    """Without the words that all of the names begin or end with."""
    pieces = [re.split(r"([-_./ ])", name) for name in names]
    for end in (0, -1):
        while all(len(each) > 1 and each[end] == pieces[0][end] for each in pieces):
            for each in pieces:
                each.pop(end)
    return ["".join(each) for each in pieces]
