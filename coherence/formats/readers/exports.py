"""The kinds of our own exports that no other layout resembles."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from coherence.formats.fields import Row
from coherence.formats.files.json_values import Entry
from coherence.formats.names import snake
from coherence.formats.parsed import Collector
from coherence.records.items import Item, Utterance

# Keys inside these fields are the data's own names for aspects and metrics.
_FREE_KEYS = ("ratings", "metrics", "meta")


def reader_of(record: type[Item]) -> Callable[[Iterable[Entry], Collector], None]:
    """Make a reader for Coherence's own JSON Lines export of one type of item."""

    def build(value: Any, number: str, out: Collector) -> Item:
        row = Row(value)
        fields = {name: row.get(name) for name in record.model_fields if name != "meta"}
        fields |= {name: "" for name in record.model_fields if row.raw.get(name) == ""}
        own = {"id": row.optional("id") or number, "meta": out.meta_of(row)}
        return record.model_validate(_filled(fields) | own)

    return lambda entries, out: out.each(entries, partial(build, out=out))


def read_utterance_records(entries: Iterable[Entry], out: Collector) -> None:
    """Read records that each hold one utterance."""

    def build(value: Any, number: str) -> Utterance:
        row = Row(value)
        return Utterance(
            id=row.optional("id") or number,
            group=row.optional("group") or None,
            text=row.text("text", "utterance", "sentence"),
            meta=out.meta_of(row),
        )

    out.each(entries, build)


def _filled(value: Any, *, free_keys: bool = False) -> Any:
    """Without the nulls that table libraries write for fields that an item lacks."""
    if isinstance(value, list):
        return [_filled(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key if free_keys else snake(key): _filled(each, free_keys=key in _FREE_KEYS)
        for key, each in value.items()
        if each is not None
    }
