"""The owner is whoever can read the token in the workspace's folder.

The token is in no database and no backup, so the owner stays signed in through an outage, and a
copy of either admits nobody.
"""

import html
import os
import secrets
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from coherence.records.errors import InputError
from coherence.store.atomic import atomic_write
from coherence.store.folders import cache_folder

_TOKEN = "owner-token"
_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")


def _write_private(path: Path, text: str) -> None:
    with atomic_write(path, own=True) as file:
        file.write(text.encode())


def _stored_token(folder: Path) -> str:
    try:
        return (folder / _TOKEN).read_text(encoding="ascii").strip()
    except (FileNotFoundError, UnicodeDecodeError):
        return ""


def token(folder: Path) -> str:
    """Return the owner's token, making one if there is none. It lasts until it is revoked."""
    if not _stored_token(folder):
        _write_private(folder / _TOKEN, secrets.token_urlsafe(24))
    return _stored_token(folder)


def is_token(folder: Path, *given: str) -> bool:
    """Say whether any of the given strings is the owner's token."""
    stored = _stored_token(folder)
    return any(each and each.isascii() and secrets.compare_digest(stored, each) for each in given)


def revoke_token(folder: Path) -> None:
    """Delete the owner's token, which ends the owner's links and sessions."""
    (folder / _TOKEN).unlink(missing_ok=True)


@contextmanager
def serving(folder: Path, address: str) -> Iterator[None]:
    """Record where the workspace is served. The lock tells a live server from a killed one, whose
    port may since have gone to another account, which must not be sent the token."""
    record = cache_folder("servers", folder) / f"{secrets.token_hex(4)}.address"
    with FileLock(record.with_suffix(".lock")):
        record.write_text(address, encoding="utf-8")
        yield


def served_at(folder: Path) -> str:
    """Return the address of the workspace's running server. Raises InputError if there is none."""
    servers = folder / "cache" / "servers"
    for record in servers.glob("*.address") if servers.exists() else ():
        try:
            with FileLock(record.with_suffix(".lock"), blocking=False):
                record.unlink(missing_ok=True)
        except Timeout:
            return record.read_text(encoding="utf-8")
    raise InputError(
        f"The workspace at {folder} is not being served. Start it with `coherence serve` or "
        "`make run`, or name another in COHERENCE_WORKSPACE."
    )


def open_in_browser(folder: Path, link: str) -> bool:
    """Every account can read a process's arguments, so the browser is given a private file that
    leads to the link."""
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAYS)):
        return False  # A text browser would take over the terminal.
    page, target = folder / "open.html", html.escape(link)
    _write_private(
        page,
        f'<!doctype html><meta http-equiv="refresh" content="0; url={target}">'
        f'<title>Coherence</title><a href="{target}">Open Coherence</a>',
    )
    return webbrowser.open(page.as_uri())
