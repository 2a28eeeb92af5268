"""Ratings as a spreadsheet, a row for each reply, from which the same items are read."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coherence.formats.fields import META
from coherence.formats.names import squashed
from coherence.formats.writers.tables import write_table
from coherence.records.items import RatedReply


def write_ratings(
    replies: Sequence[RatedReply], path: Path, format: str, credit: Mapping[str, str]
) -> None:
    """Each rating and each metric has a column. Meta that is not text shares one, as JSON."""
    keys = list(dict.fromkeys(key for reply in replies for key in reply.meta))
    alike = Counter(map(squashed, keys))
    plain = {
        key
        for key in keys
        if squashed(key) and alike[squashed(key)] == 1 and _is_plain(key)
        if all(_is_plain(reply.meta[key]) for reply in replies if key in reply.meta)
    }
    rows = [_row(reply, plain) | dict(credit) for reply in replies]
    order = ("rating ", "metric.", "meta")
    header = sorted(
        dict.fromkeys(name for row in rows for name in row),
        key=lambda name: [name.startswith(start) for start in reversed(order)],
    )
    write_table(header, ([row.get(name) for name in header] for row in rows), path, format)


def _row(reply: RatedReply, plain: set[str]) -> dict[str, Any]:
    row: dict[str, Any] = {
        "reply_id": reply.id,
        "group": reply.group,
        "system": reply.system,
        "context": [turn.model_dump() for turn in reply.context] or None,
        "reply": reply.reply,
        "references": reply.references or None,
        "is_reference": reply.is_reference,
    }
    for aspect, ratings in reply.ratings.items():
        row |= {f"rating {k}.{aspect}": _exact(value) for k, value in enumerate(ratings, 1)}
    row |= {f"metric.{name}": _exact(value) for name, value in reply.metrics.items()}
    row |= {META + key: value for key, value in reply.meta.items() if key in plain}
    others = {key: value for key, value in reply.meta.items() if key not in plain}
    return row | ({"meta": others} if others else {})


def _is_plain(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and value == value.strip()


def _exact(number: float) -> float | str:
    """A workbook keeps 15 digits of a number, so a longer one is written as text."""
    return number if float(f"{number:.15g}") == number else repr(number)
