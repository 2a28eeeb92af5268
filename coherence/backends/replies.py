"""Caches models' replies, and separates an answer from the reasoning before it."""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from json import dumps, loads
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from coherence.store.cache import DiskCache
from coherence.store.folders import workspace_folder

_TAG = r"(?:think|thinking|reasoning)"
_REASONING = re.compile(rf"\A.*</{_TAG}>|<{_TAG}>.*", re.DOTALL | re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """Return the answer that follows a model's reasoning.

    The opening tag may have been in the prompt, and reasoning that never closes leaves nothing.
    """
    answer, found = _REASONING.subn("", text)
    return answer.strip() if found else text


def digest(text: str) -> str:
    """Hash a text into a name for a cache's key or folder."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class ReplyCache:
    """Models' replies on disk, by request, so that none is paid for twice."""

    def __init__(self, folder: Path, *, synced: bool = True) -> None:
        self._folder = folder
        self._cache = DiskCache(folder / "replies.db", synced=synced)

    @classmethod
    def of(cls, owner: str, workspace: Path | None = None) -> Self:
        """Open the replies of one job or live interview, which `owner` names as its meter does."""
        # They are needed only until their batch is saved, and no request should wait for the disk.
        return cls(workspace_folder(workspace) / "cache" / "replies" / digest(owner), synced=False)

    @property
    def is_empty(self) -> bool:
        """Whether no reply is stored."""
        return self._cache.is_empty and not any(self._folder.glob("*.txt"))

    def find(self, request: str) -> str | None:
        """Return the stored reply to a request, or None."""
        key = digest(request)
        if found := self._cache.get([key.encode()]):
            return found[key.encode()].decode()
        # The first release stored each hint in a file of its own.
        with suppress(FileNotFoundError, UnicodeDecodeError):
            if "\0" not in (text := (self._folder / f"{key}.txt").read_bytes().decode()):
                return text
        return None

    def keep(self, request: str, reply: str) -> None:
        """Store the reply to a request."""
        value = reply.replace("\0", "").encode(errors="replace")
        self._cache.put({digest(request).encode(): value})

    def once(self, request: str, ask: Callable[[], Any]) -> Any:
        """Return the stored JSON reply to a request, or else call `ask` and store what it returns.

        If anyone is already asking, such as a cancelled job in another process, this waits.
        """
        with FileLock(self._folder / f"{digest(request)}.lock"):
            with suppress(ValueError):
                return loads(self.find(request) or "")
            self.keep(request, dumps(reply := ask()))
            return reply

    def forget(self, request: str) -> None:
        """Delete the reply to one request."""
        self._cache.delete(digest(request).encode())

    def clear(self) -> None:
        """Delete all the replies."""
        shutil.rmtree(self._folder, ignore_errors=True)
