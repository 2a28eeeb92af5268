"""Where a workspace's files are. Nothing here opens its database."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import platformdirs
from filelock import FileLock

from coherence.records.errors import InputError

DATABASE = "coherence.db"
DATABASE_MARK = "coherence.db-made"
"""An empty file which shows that the folder has had a database of its own."""
_FOLDERS = ("systems", "removed", "backups", "cache")
_FILES = (DATABASE, "worker.log", "owner-token", "open.html", "migrate.lock", "removed.lock")
_BESIDE_DATABASE = ("", "-wal", "-shm", "-journal")

_opened: dict[Path, list[Path]] = {}
"""The workspaces of this process, each with the files of its database."""
_working_in: ContextVar[Path | None] = ContextVar("working_in", default=None)


def workspace_folder(chosen: str | Path | None = None) -> Path:
    """Return the chosen folder, else the running job's, COHERENCE_WORKSPACE or the default."""
    named = chosen or _working_in.get() or os.environ.get("COHERENCE_WORKSPACE")
    return Path(named or platformdirs.user_data_dir("coherence", False)).expanduser().resolve()


def made_folder(chosen: str | Path | None = None) -> Path:
    """Return the workspace's folder, which is made if it is not there."""
    folder = workspace_folder(chosen)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The workspace folder {folder} cannot be made ({error.strerror}). "
            "Set COHERENCE_WORKSPACE to a folder that you can write to."
        ) from None
    return folder


def cache_folder(purpose: str, workspace: Path | None = None) -> Path:
    """A folder for files that can be made again."""
    path = workspace_folder(workspace) / "cache" / purpose
    path.mkdir(parents=True, exist_ok=True)
    return path


def database_files(database: Path | None) -> list[Path]:
    """List a SQLite database's file and the logs beside it. PostgreSQL (None) has none."""
    return [Path(f"{os.path.realpath(database)}{end}") for end in _BESIDE_DATABASE if database]


def had_database(folder: Path) -> bool:
    """Tell whether a workspace's folder has held its database, whether or not it still does."""
    # The first release left no mark, so there the sign is work that belongs with a database.
    has_work = any(folder.glob("systems/*/system.json")) or any(folder.glob("removed/*.zip"))
    return (folder / DATABASE_MARK).exists() or (has_work and (folder / "migrate.lock").exists())


def _own_paths(folder: Path) -> list[Path]:
    named = (folder / name for name in (DATABASE_MARK, *_FILES, *_FOLDERS))
    return [*named, *database_files(folder / DATABASE), *_opened.get(folder, ())]


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def lies_in(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is one of `others` or is inside one, under any name that links give it."""
    real = Path(os.path.realpath(path))
    names = {real, *real.parents}
    identities = set(map(_identity, names)) - {None}
    return any(other in names or _identity(other) in identities for other in others)


def is_workspace_file(path: Path) -> bool:
    """Tell whether a path is one of any workspace's own files.

    A person's own files may lie beside these, and in `backups`.
    """
    around = (*Path(os.path.realpath(path)).parents, *path.absolute().parents)
    marks = (DATABASE, "migrate.lock")
    found = (each.resolve() for each in around if any(_identity(each / mark) for mark in marks))
    own: list[Path] = []
    for folder in {*_opened, *found}:
        own += (each for each in _own_paths(folder) if each.name != "backups")
        own += (*folder.glob("backups/format-*.zip"), *folder.glob("backups/set-aside-*"))
    return lies_in(path, own)


def protect_workspace(folder: Path, database: Path | None) -> None:
    """Keep outputs away from a workspace's files, and other accounts out of them."""
    _opened[folder] = [file for file in database_files(database) if not file.is_dir()]
    closing = _own_paths(folder)
    with suppress(OSError):
        if set(folder.iterdir()) <= set(closing):
            closing.append(folder)
        elif folder.stat().st_mode & 0o077:
            # It may be a project's folder or a home, which is not ours to close.
            for name in _FOLDERS:
                (folder / name).mkdir(exist_ok=True)
            (folder / "worker.log").touch()
    for path in closing:
        with suppress(OSError):
            # A link may lead to a folder such as /tmp, which belongs to everyone.
            if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077 and not mode & stat.S_ISVTX:
                path.chmod(mode & ~0o077)


def removals_lock(folder: Path) -> FileLock:
    """Return the lock that is held while removed rows pass between the database and their files."""
    return FileLock(folder / "removed.lock", mode=0o600)


class SetAside:
    """A new folder in `backups`, made when it is first needed, for files that are in the way."""

    def __init__(self, workspace: Path) -> None:
        self._backups = workspace / "backups"
        self.path: Path | None = None

    def move(self, file: Path) -> None:
        """Move a file or folder out of the way."""
        if self.path is None:
            self._backups.mkdir(0o700, exist_ok=True)
            name = time.strftime("set-aside-%Y%m%d-")
            self.path = Path(tempfile.mkdtemp(prefix=name, dir=self._backups))
        shutil.move(file, self.path)


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Make models use this workspace's caches inside the block, since they know no workspace."""
    token = _working_in.set(folder)
    try:
        yield
    finally:
        _working_in.reset(token)
