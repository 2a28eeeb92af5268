"""The one way to write a file: whole or not at all, and never over a person's work."""

import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from coherence.records.errors import InputError
from coherence.store.folders import is_workspace_file, lies_in

_NAMING_NO_FORMAT = ("txt", "log", "out", "dat", "bak", "tmp")


def check_output(path: Path, *endings: str, apart_from: Sequence[Path | None] = ()) -> None:
    """Refuse a path that a person may not have meant.

    Args:
        path: Where the person asked for a file.
        endings: Those that say what will be written, if any do.
        apart_from: The other files that the same command reads or writes.
    """
    if is_workspace_file(path):
        raise InputError(
            f"{path} is one of a workspace's own files, and is left as it is. Choose another place."
        )
    if lies_in(path, (Path(os.path.realpath(other)) for other in apart_from if other)):
        raise InputError(f"This command also uses {path} for something else. Choose another name.")
    ending = path.suffix.lower().removeprefix(".")
    if endings and ending[:1].isalpha() and ending not in (*endings, *_NAMING_NO_FORMAT):
        raise InputError(
            f"{path.name} would not be what its ending says: this is written as .{endings[0]}. "
            "Change the ending."
        )


@contextmanager
def atomic_write(
    path: Path, *endings: str, own: bool = False, private: bool = False
) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` once the block has ended well.

    Args:
        path: A link is followed, and a file that is there passes on its mode.
        endings: As for `check_output`.
        own: It is a file of the workspace's, which no path from a person can be.
        private: Only this account may read it, as is so for every file that is `own`.
    """
    path = Path(path)
    if not own:
        check_output(path, *endings)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".coherence-{secrets.token_hex(8)}.part"
    try:
        if (existed := path.exists()) and not target.is_file():
            raise OSError("it is not an ordinary file")
        mode = stat.S_IMODE(target.stat().st_mode) if existed else 0o666
        mode &= 0o700 if own or private else 0o777
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if existed:
                # The umask has narrowed it. Some file systems have no modes to set.
                with suppress(OSError):
                    draft.chmod(mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        _sync(target.parent)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Choose another place, or "
            "close the file if it is open."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _sync(folder: Path) -> None:
    """Put a new name on the disk too. Windows cannot open a folder, and has no need to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
