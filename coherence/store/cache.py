"""Values that can be made again, in a file that is never trusted."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_LOOKUP = 900
_PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)


def cached(
    path: Path, inputs: Mapping[bytes, T], make: Callable[[list[T]], Iterable[bytes]]
) -> dict[bytes, bytes]:
    """The value for each key. Those that are missing or damaged are made from their inputs."""
    keys, found = list(inputs), {}
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError), _opened(path) as cache:
        for first in range(0, len(keys), _LOOKUP):
            some = keys[first : first + _LOOKUP]
            query = (
                f"SELECT key, value, crc FROM entries WHERE key IN ({','.join('?' * len(some))})"
            )
            for key, value, crc in cache.execute(query, some):
                if isinstance(value, bytes) and zlib.crc32(key + value) == crc:
                    found[key] = value
    if missing := [key for key in keys if key not in found]:
        found.update(zip(missing, make([inputs[key] for key in missing]), strict=True))
        rows = ((key, found[key], zlib.crc32(key + found[key])) for key in missing)
        with suppress(sqlite3.DatabaseError, UnicodeDecodeError), _opened(path) as cache, cache:
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
    return found


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A file that SQLite cannot use is deleted, and so begins again."""
    try:
        with closing(sqlite3.connect(path, timeout=120)) as cache:
            cache.execute("PRAGMA synchronous = NORMAL")
            cache.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value, crc)")
            yield cache
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _PASSING:
            path.unlink(missing_ok=True)
        raise
