"""Limits how much a person may type, and removes private details from text for other people.

Each limit is far above real use. It is checked when a text is written, never when it is read, so
what is stored always opens.
"""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from coherence.records.errors import InputError

LONGEST = {
    "tag": 100,
    "title": 500,
    "reply": 5_000,
    "question": 5_000,
    "hint": 5_000,
    "answer": 5_000,
    "note": 10_000,
    "guidelines": 50_000,
    "dialogue": 100_000,
    "passage": 1_000_000,
}
"""In characters."""
MOST_TAGS = 100


def within_limit(what: str, text: str) -> str:
    """Strip a text, and refuse it if it is too long. `what` is a key of `LONGEST`."""
    text = text.strip()
    if len(text) > LONGEST[what]:
        raise InputError(
            f"There are {len(text):,} characters in the {what}, and the limit is "
            f"{LONGEST[what]:,}. Shorten the text."
        )
    return text


def shortfall(asked: int | None, found: int, what: str) -> list[str]:
    """Return a warning if a limit or a sample asked for more than there is. `what` is plural."""
    if asked is None or found >= asked:
        return []
    return [
        f"{what[0].upper()}{what[1:]}: only {found:,} of the {asked:,} that were asked for exist."
    ]


def checked_tags(tags: list[str]) -> list[str]:
    """Strip each tag, and refuse too many or too long ones."""
    if len(tags) > MOST_TAGS:
        raise InputError(f"There are {len(tags):,} tags, and the limit is {MOST_TAGS}. Use fewer.")
    return [within_limit("tag", tag) for tag in tags]


_FOLDERS = r"(?:~?/(?!/)(?:[^\s|\"'<>&,()\\]*/)?|[A-Z]:[/\\](?:[^\s|\"'<>&,()]*[/\\])?)(?=[\w.])"
_SYSTEM_FOLDERS = re.compile(rf"\b(hf:|openai:|py:|likelihood:){_FOLDERS}")
_ANY_FOLDERS = re.compile(rf"(?<![^\s:='\"(]){_FOLDERS}")
_NAMED_HOST = re.compile(r"(?:server at |server:|host=')([^\s|']+)")
_ADDRESS = re.compile(r"\b[a-z+]+://[^\s|'\")]+|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?")
_SECRET_NAMES = ("OPENAI_API_KEY", "HF_TOKEN", "PGPASSWORD")
_SHORTEST_SECRET = 6
_PLACEHOLDERS = re.compile(
    r"(sk-)?(ollama|lm-?studio|placeholder|dummy(-key)?|no-key(-required)?|not-needed)", re.I
)


def is_secret(key: str) -> bool:
    """Say whether a key must be hidden. Local servers are given ones such as 'none' or 'ollama'."""
    return len(key) >= _SHORTEST_SECRET and not _PLACEHOLDERS.fullmatch(key)


def without_system_folders(text: str) -> str:
    """Remove the folders from systems' names.

    'hf:/home/ada/models/small' becomes 'hf:…/small'. Safe where people's text is quoted.
    """
    return _SYSTEM_FOLDERS.sub(r"\1…/", text.replace(f":{Path.home()}{os.sep}", ":/"))


def redacted(text: str) -> str:
    """Remove hosts, folders, keys and passwords from a signature, a label or an error's message."""
    database = urlsplit(os.environ.get("COHERENCE_DATABASE_URL", ""))
    for secret in (database.password, *map(os.environ.get, _SECRET_NAMES)):
        if secret and is_secret(secret):
            text = text.replace(secret, "[secret]")
    text = _ADDRESS.sub("[host]", text)
    for host in set(_NAMED_HOST.findall(text)) - {"[host]"}:
        # A server's own words may name it again, without the port.
        name = re.escape(re.sub(r":\d+$", "", host.rstrip(".,")))
        text = re.sub(rf"(?<![\w.-]){name}(?::\d+)?(?![\w-])", "[host]", text)
    return _ANY_FOLDERS.sub("…/", text.replace(f"{Path.home()}{os.sep}", "/"))


def duration(seconds: float) -> str:
    """Format a time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
