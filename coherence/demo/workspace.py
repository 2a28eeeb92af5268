"""The demo's own workspace: a copy of the recorded one, in the real workspace's cache.

Each reset makes a new copy, so that nothing which remembers the old one can write to the new.
"""

import shutil
import time
from pathlib import Path

from filelock import FileLock

from coherence.records.jobs import Json
from coherence.records.resources import DATA
from coherence.store.database import sqlite_url
from coherence.store.folders import cache_folder
from coherence.store.restoring import restore_backup
from coherence.store.workspace import Workspace

RECORDING = DATA / "demo" / "recorded.zip"
"""A backup, which `scripts/record_demo.py` writes."""
TOUR = "tour"
"""The topic of the recording's notes that are the tour's stops."""
_WHOLE = "whole"


def _copies() -> list[Path]:
    """Oldest first. One whose copying was cut short has no mark, and is passed over."""
    return sorted(mark.parent for mark in cache_folder("demo").glob(f"*/{_WHOLE}"))


def _lock() -> FileLock:
    return FileLock(cache_folder("demo") / "lock")


def _add_copy() -> None:
    folder = cache_folder("demo") / str(time.time_ns())
    folder.mkdir(0o700)
    restore_backup(sqlite_url(folder), folder, RECORDING)
    (folder / _WHOLE).touch()


def demo_workspace() -> Workspace:
    """Open the demo. It has a SQLite file of its own, whatever the real workspace's database."""
    if not _copies():
        with _lock():
            if not _copies():
                _add_copy()
    folder = _copies()[-1]
    return Workspace(folder, url=sqlite_url(folder))


def reset() -> None:
    """Return the demo to its recording. The copy before it is kept, for `undo_reset`."""
    with _lock():
        _add_copy()
        for old in _copies()[:-2]:
            shutil.rmtree(old, ignore_errors=True)


def undo_reset() -> None:
    """Go back to the demo as it was before the last reset."""
    with _lock():
        for newest in _copies()[1:][-1:]:
            shutil.rmtree(newest, ignore_errors=True)


def tour(workspace: Workspace) -> list[Json]:
    """Return the tour's stops: each has a `paper`, its `finding`, what is seen `here`, and `links`.

    Any workspace but the demo has none.
    """
    return [note.value for note in workspace.notes.all(TOUR)]
