"""Writes a whole workspace to one file, as it was at one moment."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from coherence.records.errors import InputError
from coherence.store import archive
from coherence.store.folders import removals_lock

_FOLDERS = ("systems", "removed")


@contextmanager
def snapshot(engine: sa.Engine) -> Iterator[sa.Connection]:
    """Open a connection whose queries all see the same moment, while writers go on."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def write_backup(engine: sa.Engine, folder: Path, path: Path, *, own: bool = False) -> None:
    """Write the database, the trained systems and the removals of a workspace to `path`."""
    with (
        removals_lock(folder),
        snapshot(engine) as connection,
        archive.writing(path, own=own) as file,
    ):
        tables = archive.reflected(connection)
        last = _last_ids(connection, tables)
        archive.write_rows(file, connection, dict.fromkeys(tables, sa.true()), last_ids=last)
        for kept in sorted(p for name in _FOLDERS for p in (folder / name).rglob("*")):
            if kept.is_file() and not kept.name.endswith(".part"):
                file.write(kept, f"files/{kept.relative_to(folder).as_posix()}", zipfile.ZIP_STORED)


def _numbered(tables: list[sa.Table]) -> list[str]:
    return [table.name for table in tables if table.primary_key.columns.keys() == ["id"]]


def _last_ids(connection: sa.Connection, tables: list[sa.Table]) -> dict[str, int]:
    if connection.dialect.name == "sqlite":
        rows = connection.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")
        return {row.name: row.seq for row in rows}
    query = sa.text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id')::regclass)")
    found = {name: connection.scalar(query, {"name": name}) for name in _numbered(tables)}
    return {name: last for name, last in found.items() if last}


def set_last_ids(connection: sa.Connection, last_ids: dict[str, int]) -> None:
    """Make each table's new ids continue after these, so that none is used twice."""
    statements = ["SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence VALUES (:name, :last)",
        ]
    for name in set(_numbered(archive.reflected(connection))) & set(last_ids):
        for statement in statements:
            connection.execute(sa.text(statement), {"name": name, "last": last_ids[name]})


def unpack_files(file: zipfile.ZipFile, folder: Path) -> None:
    """Unpack a backup's trained systems and removals into a folder."""
    for member in file.namelist():
        if member.startswith("files/") and not member.endswith("/"):
            target = (folder / member.removeprefix("files/")).resolve()
            if not any(target.is_relative_to((folder / name).resolve()) for name in _FOLDERS):
                raise InputError(
                    f"The backup holds '{member}', which belongs in no workspace. Nothing was "
                    "changed. Use a file that `coherence backup` wrote."
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            with file.open(member) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
