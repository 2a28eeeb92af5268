"""Puts a site's files in a folder, and never over a file that an earlier site did not put there."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from coherence.records.errors import InputError
from coherence.store.atomic import atomic_write, check_output

MANIFEST = "coherence-site.json"
"""It marks a folder as a published site, and lists the files that publishing again may replace."""


def check_folder(folder: Path) -> set[str]:
    """Refuse any folder but a new one, an empty one or a site's. Return that site's files."""
    check_output(folder)
    with suppress(OSError, ValueError, KeyError, TypeError):
        return set(map(str, json.loads((folder / MANIFEST).read_bytes())["files"]))
    try:
        if not os.path.lexists(folder) or (folder.is_dir() and not any(folder.iterdir())):
            return set()
    except OSError as error:
        raise _unwritable(folder, error) from None
    raise InputError(
        f"{folder} exists and is not a published site, so it is left as it is. Choose a new or "
        "empty folder."
    )


def write_folder(folder: Path, files: Iterable[tuple[str, str]]) -> None:
    """Write each path's text. The folder is not touched until all of them have been made."""
    check_folder(folder)
    try:
        with TemporaryDirectory() as draft:
            names = []
            for name, text in files:
                names.append(name)
                Path(draft, name).parent.mkdir(parents=True, exist_ok=True)
                Path(draft, name).write_bytes(text.encode(errors="replace"))
            _replace(folder, Path(draft), names)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _replace(folder: Path, draft: Path, names: list[str]) -> None:
    old = check_folder(folder)
    for name in names:
        if name not in old and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is not the site's own file, and would be overwritten. Move it, "
                "or choose another folder."
            )
    # Should this be interrupted, the next attempt knows both the old files and the new.
    _write_manifest(folder, {*old, *names})
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft / name, folder / name)
    _remove(folder, old.difference(names))
    _write_manifest(folder, set(names))


def _remove(folder: Path, names: set[str]) -> None:
    # Only what is found inside the folder is removed, whatever the manifest has come to list.
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        if path.relative_to(folder).as_posix() in names:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()


def manifest_text(names: set[str]) -> str:
    """List a site's files."""
    return json.dumps({"files": sorted(names)}, indent=1)


def _write_manifest(folder: Path, names: set[str]) -> None:
    with atomic_write(folder / MANIFEST) as file:
        file.write(manifest_text(names).encode())


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"{folder} cannot be written: {error.strerror or error}. Choose another place."
    )
