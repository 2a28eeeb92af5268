"""Telling a damaged database from one that is away, and saying what to do about it."""

import hashlib
import json
import sqlite3
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from coherence.store.folders import DATABASE, had_database
from coherence.store.schema import datasets, items, metadata

_SMALLEST_PAGE = 512
_SQLITE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SQLITE_MESSAGES = ("no such table", "Could not decode to UTF-8", "unsupported file format")
_POSTGRES_CODES = ("XX001", "XX002", "42P01")


class DamagedError(sa.exc.OperationalError):
    """The database is damaged.

    It is a kind of outage, so that a deck keeps its judgements and no job is blamed.
    """

    def __init__(self, file: Path | None, cause: object) -> None:
        super().__init__(None, None, Exception(cause))
        self.file, self._cause = file, " ".join(str(cause).split())[:100]

    def __str__(self) -> str:
        if self.file is None:
            return (
                f"The database on PostgreSQL is damaged ({self._cause}). Name a new one in "
                "COHERENCE_DATABASE_URL, and run `coherence restore BACKUP.zip`."
            )
        return (
            f"The database {self.file} is damaged ({self._cause}). Stop the app and run "
            "`coherence restore BACKUP.zip`, which keeps the damaged file. Without a backup, leave "
            "the folder as it is, and set COHERENCE_WORKSPACE to another."
        )


class MissingError(DamagedError):
    """The database's file has gone from a workspace that had one."""

    def __str__(self) -> str:
        return (
            f"The database {self.file} is missing. Put it back, or stop the app and run "
            "`coherence restore BACKUP.zip`. If it is elsewhere, name it in "
            "COHERENCE_DATABASE_URL. To begin anew, set COHERENCE_WORKSPACE to another folder."
        )


def is_corruption(error: BaseException) -> bool:
    """Tell whether a driver's error means that stored data is damaged."""
    return (
        getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE_CODES
        or (isinstance(error, sqlite3.Error) and str(error).startswith(_SQLITE_MESSAGES))
        or getattr(error, "sqlstate", None) in _POSTGRES_CODES
        or isinstance(error, UnicodeDecodeError)
    )


def watch(engine: sa.Engine, file: Path | None) -> None:
    """Make every sign of damage that the engine meets a `DamagedError`."""

    @sa.event.listens_for(engine, "handle_error")
    def name_damage(context: sa.engine.ExceptionContext) -> None:
        if is_corruption(context.original_exception):
            raise DamagedError(file, context.original_exception)

    @sa.event.listens_for(engine, "do_connect")
    def refuse_emptied_or_missing(*_: object) -> None:
        # SQLite would take it for a new database, and delete the log that has the latest work.
        if file and file.is_file() and file.stat().st_size < _SMALLEST_PAGE:
            raise DamagedError(file, "it has been emptied")
        if file and not file.exists() and Path(f"{file}-wal").exists():
            raise DamagedError(file, "only its log is left")
        if file and not file.exists() and file.name == DATABASE and had_database(file.parent):
            raise MissingError(file, "it has been deleted or moved")


def read_json(file: Path | None, text: str | bytes) -> Any:
    """Parse a JSON column of the database in `file`, or raise `DamagedError`."""
    try:
        return json.loads(text)
    except ValueError:
        raise DamagedError(file, "a row cannot be read") from None


def check(connection: sa.Connection, file: Path | None) -> None:
    """Read all of a database, and raise `DamagedError` at the first fault."""
    if file and (found := connection.scalar(sa.text("PRAGMA integrity_check(1)"))) != "ok":
        raise DamagedError(file, found)
    for dataset in connection.execute(sa.select(*datasets.c["id", "name", "hash"])).all():
        query = sa.select(items.c.payload).where(items.c.dataset_id == dataset.id)
        digest = hashlib.sha256()
        query = query.order_by(items.c.position)
        for payload in connection.scalars(query, execution_options={"yield_per": 2000}):
            digest.update(f"{payload}\n".encode())
        if digest.hexdigest() != dataset.hash:
            raise DamagedError(file, f"the dataset '{dataset.name}' has changed")
    for table in set(metadata.sorted_tables) - {items}:
        for _ in connection.execute(table.select(), execution_options={"yield_per": 2000}):
            pass
