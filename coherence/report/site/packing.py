"""Writes data as a classic script, which is all that a page opened from disk may load.

Examples repeat themselves: a turn stands in every system's column, and a transcript in every step
of its replay. So each distinct value is written once, and `unpack` in source.js puts them together.
"""

import json
import re

from coherence.records.texts import without_system_folders

_LIST, _OBJECT, _TEXT = range(3)
_PIECES = re.compile(r"(?<=.)(?=<div|<mark)")


def packed(value: object) -> list[object]:
    """List a value's distinct parts, with the whole last.

    A part is a plain value, or a list of its kind and the places of the earlier parts that make
    it up. An object's first is the list of its keys.
    """
    parts: list[object] = []
    places: dict[tuple[type, object], int] = {}

    def keep(part: object) -> int:
        # By type too, since 1 and True are equal.
        place = places.setdefault((type(part), part), len(parts))
        if place == len(parts):
            parts.append(part)
        return place

    def add(each: object) -> int:
        if isinstance(each, dict):
            return keep((_OBJECT, add(list(each)), *map(add, each.values())))
        if isinstance(each, list | tuple):
            return keep((_LIST, *map(add, each)))
        if isinstance(each, str) and (str, each) not in places:
            pieces = _PIECES.split(without_system_folders(each))
            return keep((_TEXT, *map(keep, pieces)) if pieces[1:] else pieces[0])
        return keep(each)

    add(value)
    return parts


def data_script(value: object) -> str:
    """Return a script that leaves the packed value on its own element."""
    text = json.dumps(packed(value), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # A browser reads JSON faster than it reads the same as code.
    return f"document.currentScript.packed = JSON.parse({json.dumps(text, ensure_ascii=False)});\n"
