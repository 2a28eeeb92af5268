"""The base class of all records, and the functions that make and hash them."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An unchangeable value. Unknown fields are refused, so a misspelt one cannot vanish."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
