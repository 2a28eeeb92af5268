"""The base class of all records, and the functions that make and hash them."""

import gc
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from coherence.records.errors import InputError, NotFoundError


class Record(BaseModel):
    """An unchangeable value. Unknown fields are refused, so a misspelt one cannot vanish."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


R = TypeVar("R", bound=Record)


def setting(default: Any, title: str, description: str, **limits: Any) -> Any:
    """Declare a field that forms and help show. `limits` are pydantic's, such as `ge=0`."""
    return Field(default=default, title=title, description=description, **limits)


def parse_settings(record: type[R], values: Mapping[str, Any]) -> R:
    """Turn what a person typed into a settings record, or raise what is wrong with it."""
    for key in values:
        if key not in record.model_fields:
            raise NotFoundError("setting", key, record.model_fields)
    try:
        return record.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        name = ".".join(map(str, first["loc"]))
        raise InputError(f"The setting '{name}' cannot be {first['input']!r}. {reason}.") from None


def fingerprint(*parts: object) -> str:
    """Hash JSON values, for signatures and caches. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause the garbage collector inside the block.

    Millions of records have no cycles, and looking for some takes a third of the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
