"""Names of columns, keys and files, compared as people mean them."""

import re
import unicodedata
from functools import lru_cache

from coherence.records.words import UNBROKEN

SPLITS = {"train": 0, "dev": 1, "val": 1, "valid": 1, "validation": 1, "test": 2}
"""The usual order of the splits; names with one number mean the same."""


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """Convert a name to snake case: 'Dialogue ID ' and 'dialogueId' both give 'dialogue_id'."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "_".join(UNBROKEN.findall(spaced.lower()))


@lru_cache(maxsize=4096)
def squashed(name: str) -> str:
    """Return the name without case, spacing or punctuation."""
    return snake(name).replace("_", "")


@lru_cache(maxsize=4096)
def loosely(name: str) -> str:
    """Normalise a name's case, character width and closing full stops, to find near repeats."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def natural(name: str) -> list[tuple[int, str]]:
    """Return a sort key that puts dev_2 before dev_10."""
    return [
        (len(piece.lstrip("0")), piece.lstrip("0")) if index % 2 else (0, piece)
        for index, piece in enumerate(re.split(r"([0-9]+)", name))
    ]


def quoted(value: object, length: int = 40) -> str:
    """Put a value from a file in quotation marks, shortened to fit in a message."""
    text = " ".join(str(value)[: length * 4].split())
    return f"'{text[:length]}…'" if len(text) > length else f"'{text}'"
