"""Connections and transactions, on SQLite or PostgreSQL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from coherence.records.errors import InputError, NotAllowedError
from coherence.store.folders import DATABASE, claim
from coherence.store.migrate import bring_up_to_date

_BUSY_SECONDS = 60


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self.is_read_only = False
        self.is_sqlite = url.startswith("sqlite")
        self.file = Path(sa.make_url(url).database or "") if self.is_sqlite else None
        if self.is_sqlite:
            self.engine = sa.create_engine(
                url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = sa.create_engine(url, pool_pre_ping=True, pool_size=10, max_overflow=20)

    def read_only(self) -> "Database":
        """The same connections, for someone who may change nothing."""
        view = copy(self)
        view.is_read_only = True
        return view

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or leaves no trace."""
        if self.is_read_only:
            raise NotAllowedError("A viewer cannot change anything. Ask the workspace's owner.")
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first makes writers queue; upgrading a read would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    # A cache of up to 128 MB keeps the indexes in memory during a large import.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-131072"):
        connection.execute(f"PRAGMA {pragma}")


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", None) or error).strip().splitlines()[0]


def explain_outage(error: sa.exc.OperationalError) -> str:
    return (
        f"The database could not be used ({_cause(error)}). What was saved is safe. Check that "
        "its disk has room and that its server is running, and try again."
    )


def database_url(folder: Path, url: str | None = None) -> str:
    if not (url := url or os.environ.get("COHERENCE_DATABASE_URL")):
        return f"sqlite:///{quote((folder / DATABASE).as_posix(), safe='/:')}"
    scheme, _, rest = url.partition("://")
    return f"postgresql+psycopg://{rest}" if scheme in ("postgres", "postgresql") else url


@cache
def open_database(url: str, folder: Path) -> Database:
    """This process's connection pool for `url`, with the tables brought up to date."""
    try:
        database = Database(url)
        claim(folder, database.file)
        bring_up_to_date(database.engine, folder)
        # A new database has its files only now.
        claim(folder, database.file)
    except (sa.exc.DBAPIError, sa.exc.ArgumentError) as error:
        fix = (
            f"Check that {folder} can be written to, or set COHERENCE_WORKSPACE to another folder."
            if url.startswith("sqlite")
            else "Check COHERENCE_DATABASE_URL, and that the server is running."
        )
        raise InputError(f"The database cannot be opened ({_cause(error)}). {fix}") from None
    except ImportError:
        raise InputError(
            "PostgreSQL needs a driver. Install it with `pip install 'psycopg[binary]'`."
        ) from None
    return database
