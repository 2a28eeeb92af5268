"""The values of a JSON or JSON Lines file, each with its place."""

import ast
import json
import re
import warnings
from dataclasses import dataclass
from itertools import islice
from typing import Any

from coherence.formats import limits
from coherence.formats.names import SPLITS, snake
from coherence.formats.readers.roles import TEXT
from coherence.records.errors import InputError

Entry = tuple[str, Any]
"""A place such as 'line 7', and the JSON value or table row found there."""


@dataclass(frozen=True)
class Damaged:
    """Stands in for a row that could not be parsed, so that later items keep their numbers."""

    reason: str


# Python's parser needs hundreds of bytes of memory for each character.
_LONGEST_LITERAL = 2_000_000
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class TooDeepError(ValueError):
    """Lists and objects are nested beyond the limit."""


def parse_value(text: str) -> Any:
    """Parse one JSON value or Python literal.

    A fault raises ValueError, which is a JSONDecodeError where there is a place to report.
    """
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise TooDeepError from None
    except json.JSONDecodeError as error:
        if len(text) > _LONGEST_LITERAL:
            raise
        try:
            with warnings.catch_warnings(action="ignore"):
                text = json.dumps(ast.literal_eval(text.strip()))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
            raise error from None
        value = _DECODER.decode(text)
    if text.count("[") + text.count("{") > limits.JSON_DEPTH:
        _check_depth(value)
    if _SURROGATE_ESCAPE.search(text):
        # Half of an emoji, left by cutting text short, could be neither stored nor shown.
        whole = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
        value = _DECODER.decode(whole.decode("utf-16", "replace"))
    return value


def _check_depth(value: Any) -> None:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.JSON_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise TooDeepError


SUFFIXES = (".json", ".jsonl", ".ndjson")

_OPENING = re.compile(r"""\s*+(?:\{\s*+["']|(?:\[\s*+)++(?:["'{]|[0-9]\s*+,))""")
_PREAMBLE = re.compile(r"(?:\s*+(?://|#|```)[^\n]*+)++")
_VALUE = re.compile(r"[^\s,]")
_LINE = re.compile(r"\S[^\n]*")


def looks_like_json(text: str) -> bool:
    """Tell whether the text begins as a JSON object or list does."""
    return bool(_OPENING.match(text))


def json_entries(text: str, label: str, first_line: int = 1) -> list[Entry]:
    """Parse an entry from each line of JSON Lines, or from each element of a JSON list.

    A text that begins after the file's first line is a piece of JSON Lines.
    """
    try:
        if first_line > 1:
            return _by_line(text, first_line)
        text = _without_wrapping(text)
        return _entries(text, label) if text.strip() else []
    except TooDeepError:
        raise InputError(
            f"{label} nests lists and objects more than {limits.JSON_DEPTH} deep, which is "
            "the limit. Check that it is a dataset, and flatten it."
        ) from None


def unwrapped(entries: list[Entry]) -> list[Entry]:
    """Return the records in a file's single value: {"data": [...]}, or an object keyed by id."""
    if len(entries) != 1 or not isinstance(wrapper := entries[0][1], dict):
        return []
    lists = [
        value
        for value in wrapper.values()
        if isinstance(value, list) and value and isinstance(value[0], dict | list)
    ]
    if len(lists) == 1:
        return _numbered(lists[0])
    values = wrapper.values()
    if len(lists) == len(wrapper):
        return [(f"item '{key}'", {"id": key, "messages": each}) for key, each in wrapper.items()]
    if all(isinstance(value, dict) for value in values):
        inner = unwrapped([("", value) for value in values])
        if inner and not (isinstance(first := inner[0][1], dict) and first.keys() & set(TEXT)):
            return inner
        return [(f"item '{key}'", {"id": key, **value}) for key, value in wrapper.items()]
    return []


def transposed(value: Any) -> list[dict[str, Any]]:
    """Convert turns stored by column, as in pandas, to rows. Any other value gives no rows."""
    if not isinstance(value, dict) or set(map(snake, value)).isdisjoint(TEXT):
        return []
    columns = [
        list(each.values()) if isinstance(each, dict) and all(map(str.isdigit, each)) else each
        for each in value.values()
    ]
    if not all(isinstance(each, list) and len(each) == len(columns[0]) for each in columns):
        return []
    rows = [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    is_turn = rows and any(snake(k) in TEXT and isinstance(v, str) for k, v in rows[0].items())
    return rows if is_turn else []


def split_lists(entries: list[Entry]) -> dict[str, list[Entry]]:
    """Return each split's entries in a file such as {"train": [...], "test": [...]}."""
    if len(entries) != 1 or not isinstance(whole := entries[0][1], dict):
        return {}
    return {
        name: _numbered(values)
        for name, values in whole.items()
        if name.lower() in SPLITS and isinstance(values, list) and values
    }


def _without_wrapping(text: str) -> str:
    """Without comments at the top or a Markdown fence around it; line numbers stay as they were."""
    if top := _PREAMBLE.match(text):
        text = "\n" * top[0].count("\n") + text[top.end() :].rstrip().removesuffix("```")
    return text


def _entries(text: str, label: str) -> list[Entry]:
    lines = [match[0].rstrip() for match in islice(_LINE.finditer(text), 6)]
    if len(lines) > 1 and _parses(lines[0]):
        return _by_line(text)
    try:
        return _whole(text, label)
    except InputError:
        # A damaged first line does not condemn the rest; but a list cut short is no JSON Lines,
        # even if it has a record on each line.
        opens_a_document = lines[0][-1] in "[{,"
        if opens_a_document or not any(_parses(line) for line in lines[1:] if line[-1] != ","):
            raise
        return _by_line(text)


def _parses(line: str) -> bool:
    try:
        return line[0] in "[{" and isinstance(parse_value(line.rstrip(",")), dict | list)
    except TooDeepError:
        raise
    except ValueError:
        return False


def _by_line(text: str, first_line: int = 1) -> list[Entry]:
    entries: list[Entry] = []
    for number, line in enumerate(text.split("\n"), first_line):
        if not (line := line.strip()):
            continue
        try:
            entries.append((f"line {number}", parse_value(line.rstrip(","))))
        except TooDeepError:
            raise
        except ValueError as error:
            entries.append((f"line {number}", Damaged(f"Not valid JSON: {_fault(error)}.")))
    return entries


def _whole(text: str, label: str) -> list[Entry]:
    try:
        value = parse_value(text)
    except TooDeepError:
        raise
    except ValueError as error:
        if several := _back_to_back(text):
            return several
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{label}{line}: not valid JSON: {_fault(error)}. "
            "Correct it there, or get the file again if it was cut short."
        ) from None
    if isinstance(value, list) and not _is_one_record(value):
        return _numbered(value)
    if rows := transposed(value):
        return _numbered(rows)
    first_line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    return [(f"line {first_line}", value)]


def _back_to_back(text: str) -> list[Entry]:
    """Values that follow each other, as jq prints them. Nothing if any is damaged."""
    entries: list[Entry] = []
    start, end, line = 0, 0, 1
    while opening := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, opening.start()), opening.start()
        try:
            end = _DECODER.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            return []
        entries.append((f"line {line}", parse_value(text[start:end])))
    return entries


def _is_one_record(values: list[Any]) -> bool:
    """A list of strings is one dialogue, and a list of lists of numbers one rated question."""
    first = values[0] if values else None
    return isinstance(first, str) or (
        isinstance(first, list) and bool(first) and isinstance(first[0], int)
    )


def _numbered(values: list[Any]) -> list[Entry]:
    return [(f"item {number}", value) for number, value in enumerate(values, 1)]


def _fault(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        what = error.msg.removesuffix(" at")
        return f"{what[0].lower()}{what[1:]} at column {error.colno}"
    return "a number has too many digits"
