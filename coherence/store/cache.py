"""The disk cache that holds embeddings, losses, hints and model servers' replies."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from coherence.records.errors import InputError

T = TypeVar("T")

_KEYS_PER_QUERY = 900
_NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
)


class CacheUnavailableError(InputError):
    """The cache's file is intact, but cannot be read or written now."""


class DiskCache:
    """Maps bytes to bytes in one SQLite file, which threads and processes may share.

    A value that fails its checksum counts as missing, and a file that SQLite finds damaged is
    started again.
    """

    def __init__(self, path: Path, *, synced: bool = True) -> None:
        """A cache that is not `synced` outlasts a killed process, but perhaps not a power cut."""
        self._path, self._synced = path, synced
        self._lock = threading.RLock()
        self._unwritten: list[tuple[bytes, bytes, int]] = []

    @property
    def is_empty(self) -> bool:
        """Whether the cache holds no value."""
        return not (self._path.exists() and self._execute("SELECT 1 FROM entries LIMIT 1", [()]))

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the values of those keys that have an intact one."""
        found = {}
        for first in range(0, len(keys) if self._path.exists() else 0, _KEYS_PER_QUERY):
            some = keys[first : first + _KEYS_PER_QUERY]
            query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(some))})"
            for key, value, crc in self._execute(query, [some]):
                if isinstance(value, bytes) and zlib.crc32(key + value) == crc:
                    found[key] = value
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        """Write the values to disk. Threads that wait here share one transaction."""
        self._unwritten.extend([(k, value, zlib.crc32(k + value)) for k, value in values.items()])
        with self._lock:
            if rows := self._unwritten.copy():
                self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                del self._unwritten[: len(rows)]

    def delete(self, key: bytes) -> None:
        """Remove a key's value, if it has one."""
        self._execute("DELETE FROM entries WHERE key = ?", [(key,)])

    def _execute(self, statement: str, rows: Sequence[Any], *, retry: bool = True) -> list[Any]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Threads queue here, because SQLite's own wait for a lock sleeps in long steps.
            with self._lock, closing(sqlite3.connect(self._path, timeout=120)) as file, file:
                file.execute(f"PRAGMA synchronous = {'NORMAL' if self._synced else 'OFF'}")
                file.execute(
                    "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value, crc)"
                )
                return [found for row in rows for found in file.execute(statement, row)]
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if not retry or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                raise CacheUnavailableError(
                    f"{self._path} cannot be used ({error}). Check that its disk has room."
                ) from None
        self._path.unlink(missing_ok=True)
        return self._execute(statement, rows, retry=False)


def cached(
    path: Path, inputs: Mapping[bytes, T], make: Callable[[list[T]], Iterable[bytes]]
) -> dict[bytes, bytes]:
    """Return a value for each key, and compute and store those that the cache lacks.

    Computing costs only time, so the work goes on when the cache is unavailable.

    Args:
        path: The cache's file.
        inputs: For each key, what its value is computed from.
        make: Computes the values of a list of inputs, in their order.
    """
    cache, found = DiskCache(path), {}
    with suppress(CacheUnavailableError):
        found = cache.get(list(inputs))
    if missing := [key for key in inputs if key not in found]:
        made = dict(zip(missing, make([inputs[key] for key in missing]), strict=True))
        with suppress(CacheUnavailableError):
            cache.put(made)
        found |= made
    return found
