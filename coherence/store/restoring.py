"""Restores a backup into an empty, damaged or missing database, of either kind."""

import filecmp
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy as sa

from coherence.records.errors import InputError
from coherence.store import archive, backups, migrate
from coherence.store.damage import DamagedError
from coherence.store.database import Database, open_database
from coherence.store.folders import SetAside, cache_folder, database_files
from coherence.store.removals import Removals

_NOT_WORK = ("invitations",)


def restore_backup(url: str, folder: Path, path: Path) -> Path | None:
    """Restore all of the backup at `path` into the database at `url`, or nothing.

    It returns the folder to which files that were in the way have been moved, if any were.
    """
    aside = SetAside(folder)
    with (
        archive.reading(path, checked=True) as (file, manifest),
        TemporaryDirectory(dir=cache_folder("restoring", folder)) as unpacked,
    ):
        if manifest.revision not in migrate.known_revisions():
            raise InputError(
                f"{path.name} was written by a newer version of Coherence ({manifest.version}). "
                "Upgrade Coherence to restore it."
            )
        backups.unpack_files(file, Path(unpacked))
        database = _undamaged(url, folder, aside)
        removals = Removals(database, folder)
        with removals.lock, database.together() as connection:
            _clear(connection, folder)
            migrate.upgrade(connection, manifest.revision)
            archive.insert_rows(file, manifest, connection)
            # What was removed since the backup can still come back, under the ids that it had.
            later = removals.last_ids()
            ids = [*manifest.last_ids.items(), *later.items()]
            backups.set_last_ids(connection, dict(sorted(ids)))
            migrate.upgrade(connection, "head")
            for entry in sorted(Path(unpacked).glob("*/*")):
                _move_in(entry, folder / entry.relative_to(unpacked), aside)
    return aside.path


def _undamaged(url: str, folder: Path, aside: SetAside) -> Database:
    """The workspace's database or, if that is a damaged file, a new one in its place."""
    try:
        (database := open_database(url, folder)).check()
        return database
    except (InputError, DamagedError) as error:
        damage = error if isinstance(error, DamagedError) else error.__cause__
        if not isinstance(damage, DamagedError) or (damaged := damage.file) is None:
            raise
    with suppress(InputError):
        open_database(url, folder).engine.dispose()
    _require_unused(damaged)
    # The database goes last: a log that was left behind would be read into the new one.
    for file in reversed(database_files(damaged)):
        if file.exists():
            aside.move(file)
    # Opening a workspace never replaces a database that has gone, so the new one is made here.
    with closing(sqlite3.connect(damaged)) as new:
        new.execute("VACUUM")
    open_database.cache_clear()
    return open_database(url, folder)


def _require_unused(file: Path) -> None:
    """A process that had the file open would go on writing to it, wherever it was moved."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            opened = (each.path for each in process.open_files())
            if process != psutil.Process() and str(file.resolve()) in opened:
                raise InputError(
                    f"Process {process.pid} is using {file}. Stop the app, and restore again."
                )


def _clear(connection: sa.Connection, folder: Path) -> None:
    """Drop the empty tables, so that they can be made again as the backup had them."""
    tables = archive.reflected(connection)
    work = (table for table in tables if table.name not in _NOT_WORK)
    if any(connection.execute(sa.select(table).limit(1)).first() for table in work):
        raise InputError(
            f"The workspace at {folder} is not empty, and restoring never overwrites. Set "
            "COHERENCE_WORKSPACE to a new folder, or COHERENCE_DATABASE_URL to a new database."
        )
    for table in reversed(tables):
        table.drop(connection)
    connection.exec_driver_sql("DELETE FROM alembic_version")


def _move_in(entry: Path, target: Path, aside: SetAside) -> None:
    """A system or a removal, whose namesake is kept if it differs."""
    if target.exists():
        if _same(entry, target):
            return
        aside.move(target)
    target.parent.mkdir(0o700, exist_ok=True)
    shutil.move(entry, target)


def _same(one: Path, other: Path) -> bool:
    if one.is_dir():
        return all(_same(each, other / each.name) for each in one.iterdir())
    return other.is_file() and filecmp.cmp(one, other, shallow=False)
