"""Outputs made elsewhere: our run exports, and QuAC's and CoQA's prediction files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from coherence.formats.fields import Row, RowError, as_text, unpacked
from coherence.formats.files.documents import Document
from coherence.formats.files.entries import Entry
from coherence.formats.files.json_values import unwrapped
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.rows import entries_with, open_single
from coherence.records.errors import InputError

OUTPUTS = ("order", "label", "loglikelihoods", "reply", "answer")

_SPELLING = {name: name for name in ("id", *OUTPUTS)} | {"correctorder": "order"}


def is_prediction(value: Any) -> bool:
    """A row with a 'text' is somebody's data, even if it also has a 'label'."""
    if not isinstance(value, dict):
        return False
    row = Row(value)
    is_keyed = row.has("id", "qid") or len(value) == 1
    return is_keyed and row.has("best_span_str", *OUTPUTS) and not row.has("text")


def read_predictions(source: Path, outputs: Sequence[str] = OUTPUTS) -> dict[str, dict[str, Any]]:
    """Each item's fields, by id. A row that cannot be read stops the reading.

    `outputs` are the keys that can hold a prediction.
    """
    document, out = open_single(source)
    predictions: dict[str, dict[str, Any]] = {}
    places: dict[str, str] = {}
    for number, (place, value) in enumerate(_entries(document, out, outputs)):
        with out.at(place):
            for id, fields in _predictions(Row(value), str(number)):
                if id in predictions:
                    raise RowError(f"{quoted(id, 80)} already has a prediction, at {places[id]}.")
                predictions[id], places[id] = fields, place
    out.refuse_skipped()
    if not any(name in fields for fields in predictions.values() for name in outputs):
        raise InputError(
            f"{out.label} holds no predictions. Each row needs an id and one of: "
            f"{', '.join(outputs)}."
        )
    return predictions


def _entries(document: Document, out: Collector, outputs: Sequence[str]) -> list[Entry]:
    if values := document.values:
        first = values[0][1]
        is_row = isinstance(first, dict) and Row(first).has(
            "best_span_str", "correct_order", *outputs
        )
        return values if is_row else unwrapped(values) or values
    headers = {squashed(cell) for grid in document.grids for _, cells in grid.top for cell in cells}
    for name in outputs:
        if squashed(name) in headers:
            return entries_with(document, [name], out)
    return []


def _predictions(row: Row, number: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if row.has("best_span_str"):
        ids, answers = row.values("qid"), row.values("best_span_str")
        if len(ids) != len(answers):
            raise RowError(f"It has {len(ids)} ids in 'qid', but {len(answers)} answers.")
        for id, answer in zip(ids, answers, strict=True):
            yield as_text(id, "qid"), {"answer": as_text(answer, "best_span_str")}
    elif row.has("turn_id") and row.has("answer") and "_q#" not in row.text("id"):
        yield f"{row.text('id')}_q#{row.integer('turn_id')}", {"answer": row.optional("answer")}
    else:
        # A run's export has rows without an output too: those of the items that failed.
        fields = {_SPELLING.get(squashed(key), snake(key)): v for key, v in row.raw.items()}
        for name in ("order", "loglikelihoods"):
            if name in fields:
                fields[name] = _numbers(unpacked(fields[name]), whole=name == "order")
        fields.pop("id", None)
        yield row.optional("id") or number, fields


def _numbers(value: Any, *, whole: bool) -> Any:
    """Numbers that were saved as text, or as 2.0. Anything else is left for the task to judge."""
    if not isinstance(value, list):
        return value
    numbers = [number for each in value if (number := number_or_none(each)) is not None]
    if len(numbers) < len(value):
        return value
    return [int(number) if whole and number.is_integer() else number for number in numbers]
