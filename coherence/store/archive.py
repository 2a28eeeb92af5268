"""Rows in a zip file, in a form that either database can take: a JSON Lines file for each table."""

import json
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.version import __version__
from coherence.store.atomic import atomic_write

_MANIFEST = "manifest.json"
_PAGE = 2000
_VERSION_TABLE = "alembic_version"
SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
)


class Manifest(Record):
    """The description of an archive's contents."""

    revision: str
    """The migration that the tables were at."""
    version: str = __version__
    created_at: float = Field(default_factory=time.time)
    rows: dict[str, int]
    last_ids: dict[str, int] = Field(default_factory=dict)
    """The last id given out in each table, so that none is used again."""
    contents: tuple[str, ...] = ()
    """For a removal: what was removed, in words."""
    needs: tuple[int, ...] = ()
    """For a removal: the datasets without which its rows cannot come back."""


def reflected(connection: sa.Connection) -> list[sa.Table]:
    """Read the tables from the database, parents first. Before a migration they are not the
    schema's.
    """
    found = sa.MetaData()
    found.reflect(connection)
    return [table for table in found.sorted_tables if table.name != _VERSION_TABLE]


def revision_of(connection: sa.Connection) -> str | None:
    """Return the migration that a database is at, or None for a new one."""
    if not sa.inspect(connection).has_table(_VERSION_TABLE):
        return None
    found: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {_VERSION_TABLE}"))
    return found


@contextmanager
def writing(path: Path, *, own: bool) -> Iterator[zipfile.ZipFile]:
    """Open a new archive, which replaces `path` only if the block ends well."""
    with (
        atomic_write(path, "zip", own=own, private=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        yield archive


def write_rows(
    archive: zipfile.ZipFile,
    connection: sa.Connection,
    chosen: Mapping[sa.Table, sa.ColumnElement[bool]],
    **details: object,
) -> None:
    """Write each chosen table's matching rows, and a manifest with the further `details`."""
    counts = {}
    for table, condition in chosen.items():
        query = sa.select(table).where(condition).order_by(*table.primary_key)
        found = connection.execute(query, execution_options={"yield_per": _PAGE})
        counts[table.name] = 0
        with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as file:
            for page in found.mappings().partitions(_PAGE):
                file.write("".join(json.dumps(dict(row)) + "\n" for row in page).encode())
                counts[table.name] += len(page)
    known = {"revision": revision_of(connection), "rows": counts}
    archive.writestr(_MANIFEST, Manifest.model_validate(known | details).model_dump_json(indent=2))


class UnreadableError(InputError):
    """A file that is no archive of rows, or a damaged one."""


@contextmanager
def reading(path: Path, *, checked: bool = False) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Open an archive and its manifest. With `checked`, all its checksums are verified first."""
    with _explained(path):
        archive = zipfile.ZipFile(path)
    with archive:
        with _explained(path):
            given = json.loads(archive.read(_MANIFEST))
            known = {name: given[name] for name in Manifest.model_fields if name in given}
            manifest = Manifest.model_validate(known)
            if checked and archive.testzip():
                raise zipfile.BadZipFile
        yield archive, manifest


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UnreadableError(
            f"{path} cannot be read ({error.strerror}). Check the path."
        ) from None
    except SIGNS_OF_DAMAGE:
        raise UnreadableError(
            f"{path.name} is no backup of Coherence's, or it is damaged. Nothing was changed. "
            "Use a file that `coherence backup` wrote."
        ) from None


def rows(archive: zipfile.ZipFile, manifest: Manifest, table: str) -> Iterator[dict[str, Any]]:
    """Yield the archived rows of one table."""
    if manifest.rows.get(table):
        path = Path(archive.filename or "")
        with _explained(path), archive.open(f"tables/{table}.jsonl") as file:
            yield from map(json.loads, file)


def insert_rows(archive: zipfile.ZipFile, manifest: Manifest, connection: sa.Connection) -> None:
    """Insert all of an archive's rows, inside the caller's transaction."""
    for table in reflected(connection):
        remaining = rows(archive, manifest, table.name)
        while page := list(islice(remaining, _PAGE)):
            connection.execute(table.insert(), page)
