"""Connections and transactions, on SQLite or PostgreSQL."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import sqlalchemy as sa
from filelock import FileLock

from coherence.records.base import Record
from coherence.records.errors import InputError, NotAllowedError
from coherence.store import damage
from coherence.store.backups import snapshot
from coherence.store.folders import DATABASE, DATABASE_MARK, protect_workspace, workspace_folder
from coherence.store.migrate import bring_up_to_date

R = TypeVar("R", bound=Record)

_BUSY_SECONDS = 60


class Database:
    """A pool of connections to SQLite or PostgreSQL, which hands out transactions."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.is_read_only = False
        self.is_sqlite = url.startswith("sqlite")
        self.file = Path(sa.make_url(url).database or "") if self.is_sqlite else None
        self._joined = threading.local()
        options: dict[str, Any] = {"pool_pre_ping": True, "pool_size": 10, "max_overflow": 20}
        if self.is_sqlite:
            options = {"connect_args": {"timeout": _BUSY_SECONDS}, "max_overflow": -1}
        read_json = partial(damage.read_json, self.file)
        self.engine = sa.create_engine(url, json_deserializer=read_json, **options)
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        damage.watch(self.engine, self.file)

    def read_only(self) -> "Database":
        """The same connections, for someone who may change nothing."""
        view = copy(self)
        view.is_read_only = True
        return view

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Open a connection for queries. Inside `together`, it is that block's."""
        joined = getattr(self._joined, "connection", None)
        with nullcontext(joined) if joined else self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends, or leaves no trace."""
        if self.is_read_only:
            raise NotAllowedError("A viewer cannot change anything. Ask the workspace's owner.")
        if joined := getattr(self._joined, "connection", None):
            yield joined
            return
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # Taking the lock first makes writers queue; upgrading a read would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def together(self) -> Iterator[sa.Connection]:
        """One transaction for all that this thread reads and writes inside the block."""
        outer = getattr(self._joined, "connection", None)
        with self.write() as self._joined.connection:
            try:
                yield self._joined.connection
            finally:
                self._joined.connection = outer

    def check(self) -> None:
        """Read everything, and raise `DamagedError` at the first fault."""
        with snapshot(self.engine) as connection:
            damage.check(connection, self.file)


class Store:
    """The base of the classes that keep one kind of thing in the database."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def _rows(self, query: sa.Executable) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self._db.read() as connection:
            return connection.execute(query).all()

    def _values(self, query: sa.Executable) -> list[Any]:
        return [row[0] for row in self._rows(query)]

    def _records(self, record: type[R], query: sa.Executable) -> list[R]:
        return [record(**row._mapping) for row in self._rows(query)]

    def _first(self, record: type[R], query: sa.Executable) -> R | None:
        return next(iter(self._records(record, query)), None)

    def _insert(self, record: type[R], table: sa.Table, **values: Any) -> R:
        insert = table.insert().values(**values).returning(*table.c[*record.model_fields])
        with self._db.write() as connection:
            return record(**connection.execute(insert).one()._mapping)

    def _change(self, statement: sa.Update | sa.Delete) -> int:
        """Return how many rows it changed."""
        with self._db.write() as connection:
            return connection.execute(statement).rowcount


def columns(record: type[Record], table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    """Select the columns that are a record's fields."""
    return sa.select(*table.c[*record.model_fields])


def _configure_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None
    # A cache of up to 128 MB keeps the indexes in memory during a large import.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "cache_size=-131072"):
        connection.execute(f"PRAGMA {pragma}")


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", None) or error).strip().splitlines()[0]


def explain_outage(error: sa.exc.OperationalError) -> str:
    """Say why the database could not be used, and what to do."""
    if isinstance(error, damage.DamagedError):
        return str(error)
    return (
        f"The database could not be used ({_cause(error)}). What was saved is safe. Check that "
        "its disk has room and that its server is running, and try again."
    )


def find_damage() -> damage.DamagedError | None:
    """Check the current workspace's database, after an error that nothing else explains.

    SQLite gives some damaged rows as if they were sound.
    """
    folder = workspace_folder()
    try:
        open_database(database_url(folder), folder).check()
    except damage.DamagedError as error:
        return error
    except (InputError, OSError, sa.exc.DBAPIError):
        pass
    return None


def sqlite_url(folder: Path) -> str:
    """Return the URL of a workspace folder's SQLite file."""
    return f"sqlite:///{quote((folder / DATABASE).as_posix(), safe='/:')}"


def database_url(folder: Path, url: str | None = None) -> str:
    """Return `url`, else COHERENCE_DATABASE_URL, else the URL of the folder's SQLite file."""
    if not (url := url or os.environ.get("COHERENCE_DATABASE_URL")):
        return sqlite_url(folder)
    scheme, _, rest = url.partition("://")
    return f"postgresql+psycopg://{rest}" if scheme in ("postgres", "postgresql") else url


def _fetch_stray(folder: Path) -> None:
    """The first version read a ? or a % in the folder's path as in a URL, and so put the database
    elsewhere. It is copied, because two workspaces may have shared it."""
    home, draft = folder / DATABASE, folder / f"{DATABASE}.part"
    stray = Path(sa.make_url(f"sqlite:///{home.as_posix()}").database or "")
    if stray == home or not (folder / "migrate.lock").exists():
        return
    with FileLock(folder / "migrate.lock"), suppress(sqlite3.DatabaseError):
        if stray.is_file() and not home.exists():
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(stray)) as connection:
                connection.execute("SELECT 1 FROM alembic_version, judgements")
                connection.execute("VACUUM INTO ?", (str(draft),))
            draft.replace(home)
            stray.chmod(0o600)


@cache
def open_database(url: str, folder: Path) -> Database:
    """This process's connection pool for `url`, with the tables brought up to date."""
    try:
        database = Database(url)
        if database.file == folder / DATABASE:
            _fetch_stray(folder)
        protect_workspace(folder, database.file)
        bring_up_to_date(database.engine, folder)
        if database.file == folder / DATABASE:
            with suppress(OSError):
                (folder / DATABASE_MARK).touch()
        # A new database has its files only now.
        protect_workspace(folder, database.file)
    except damage.DamagedError as error:
        database.engine.dispose()
        raise InputError(str(error)) from error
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
