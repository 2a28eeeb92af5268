"""What models wrote: keeping it, and telling an answer from the reasoning before it."""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from json import dumps, loads
from pathlib import Path
from typing import Any

from filelock import FileLock

from coherence.store.atomic import replacing
from coherence.store.folders import workspace_folder

_TAG = r"(?:think|thinking|reasoning)"
_REASONING = re.compile(rf"\A.*</{_TAG}>|<{_TAG}>.*", re.DOTALL | re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """What follows the reasoning. Its opening tag may have been in the prompt, and reasoning
    that never closes leaves nothing."""
    answer, found = _REASONING.subn("", text)
    return answer.strip() if found else text


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Replies:
    """A folder with a file for each request."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, owner: str, workspace: Path | None = None) -> "Replies":
        return cls(workspace_folder(workspace) / "cache" / "replies" / digest(owner))

    @property
    def is_empty(self) -> bool:
        return not any(self._folder.glob("*.txt"))

    def find(self, request: str) -> str | None:
        with suppress(FileNotFoundError, UnicodeDecodeError):
            if "\0" not in (text := self._file(request).read_bytes().decode()):
                return text
        return None

    def keep(self, request: str, reply: str) -> None:
        with replacing(self._file(request), own=True) as file:
            file.write(reply.replace("\0", "").encode(errors="replace"))

    def once(self, request: str, ask: Callable[[], Any]) -> Any:
        """The kept JSON, or else `ask`'s. Whoever is already waiting for the same reply, such as
        a cancelled job in another process, holds the lock."""
        with FileLock(self._file(request).with_suffix(".lock")):
            with suppress(ValueError):
                return loads(self.find(request) or "")
            self.keep(request, dumps(reply := ask()))
            return reply

    def forget(self, request: str) -> None:
        self._file(request).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, request: str) -> Path:
        return self._folder / f"{digest(request)}.txt"
