"""What a system can say about why it gave an output."""

from typing import Literal

from pydantic import Field

from coherence.records.base import Record
from coherence.records.jobs import Json

Format = Literal["share", "change", "number", "mark", "star", "losses", "group"]
"""How a column is drawn: a probability; a difference of probabilities; a number; right or wrong;
evidence or not; pairs of a token and its loss; or a heading over the rows that share it."""


class Explanation(Record):
    """A finding in words, and the table behind it."""

    summary: str
    rows: tuple[Json, ...] = ()
    """Each maps the headings of the table to values."""
    formats: dict[str, Format] = Field(default_factory=dict)
    """By heading. Any other column is text."""
    values: Json = Field(default_factory=dict)
    """The summary's figures by name, for programs."""
    note: str = ""
    """How to read the table."""
    available: bool = True
    """False if the system cannot say why. The summary then gives the reason."""
