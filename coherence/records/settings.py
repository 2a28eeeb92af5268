"""Turn what a person typed into a settings record, or say what is wrong with it."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from coherence.records.base import Record
from coherence.records.errors import InputError, NotFoundError

R = TypeVar("R", bound=Record)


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
