"""JSON Lines."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from coherence.records.items import Item
from coherence.store.atomic import atomic_write

# Some readers end a line at these, and half of a surrogate pair has no UTF-8 form.
_NEEDS_ESCAPE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")

Fields = set[tuple[type, str]]


def write_jsonl(rows: Iterable[Mapping[str, Any]], path: Path) -> int:
    """Write a line for each row, and return how many. A number that is not finite is null."""
    count = 0
    with atomic_write(path, "jsonl", "ndjson") as file:
        for row in rows:
            file.write(json_line(dict(row)).encode() + b"\n")
            count += 1
    return count


def json_line(value: Any) -> str:
    try:
        line = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    except ValueError:
        line = json.dumps(_finite(value), ensure_ascii=False, default=_plain)
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def item_rows(items: Sequence[Item]) -> Iterator[dict[str, Any]]:
    """An optional field is written if any item sets it, as table libraries need even columns."""
    used: Fields = set()
    for item in items:
        _note_fields(item, used)
    return (_dumped(item, used) for item in items)


def _note_fields(record: BaseModel, used: Fields) -> None:
    kind = type(record)
    for name, value in vars(record).items():
        if (kind, name) not in used:
            default = kind.model_fields[name].get_default(call_default_factory=True)
            if value != default:
                used.add((kind, name))
        for child in value if type(value) is tuple else (value,):
            if type(child) is not str and isinstance(child, BaseModel):
                _note_fields(child, used)


def _dumped(value: Any, used: Fields) -> Any:
    if type(value) is tuple:
        return [_dumped(each, used) for each in value]
    if type(value) is str or not isinstance(value, BaseModel):
        return value
    kind = type(value)
    return {name: _dumped(each, used) for name, each in vars(value).items() if (kind, name) in used}


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _finite(value.model_dump(mode="json"))
    if isinstance(value, Mapping):
        return _finite(dict(value))
    return _finite(value.tolist()) if hasattr(value, "tolist") else str(value)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
