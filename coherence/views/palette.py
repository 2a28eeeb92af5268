"""Colours that read on light and dark. A speaker or a system keeps its own everywhere."""

import zlib
from collections.abc import Iterable

COLOURS = ("#3b7ddd", "#e08a1e", "#1f9e89", "#9a6fe0", "#d9598c", "#2aa3c7", "#8a9a2b", "#b5714a")
BASELINE = "#8b93a1"
RIGHT = "#2e9e5b"
WRONG = "#dc4c4c"

# These are so often side by side that chance must not give two of them one colour.
_BUILT_IN = {"orderer": 0, "turn-taking": 2, "random": 6, "as-shown": 7, "overlap": 2, "abstain": 7}


def speaker_numbers(speakers: Iterable[str]) -> dict[str, int]:
    """Give each speaker a colour's number, by name, so that a shuffle changes no colour."""
    names = sorted(set(speakers))
    if all(len(name) == 1 and "A" <= name <= "H" for name in names):
        return {name: ord(name) - ord("A") for name in names}
    return {name: index % len(COLOURS) for index, name in enumerate(names)}


def system_colour(system: str) -> str:
    """Return the colour that a system has in every chart."""
    return COLOURS[_BUILT_IN.get(system, zlib.crc32(system.encode()) % len(COLOURS))]
