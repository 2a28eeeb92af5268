"""Outputs made elsewhere: our run exports, lm-eval's logs, and QuAC's and CoQA's predictions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from coherence.formats.fields import Row, RowError, as_text, unpacked
from coherence.formats.files.documents import Document
from coherence.formats.files.json_values import Entry, unwrapped
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.formats.rows import entries_with, open_single
from coherence.records.errors import InputError

OUTPUTS = ("order", "label", "loglikelihoods", "reply", "answer")

_SPELLING = {name: name for name in ("id", *OUTPUTS)} | {"correctorder": "order"}


def is_prediction(value: Any) -> bool:
    """Tell whether a record is a system's prediction, and not an item of a dataset.

    A row with a 'text' is data, even if it also has a 'label'.
    """
    if not isinstance(value, dict):
        return False
    row = Row(value)
    if _is_lm_eval_sample(value):
        return True
    is_keyed = row.has("id", "qid") or len(value) == 1
    return is_keyed and row.has("best_span_str", *OUTPUTS) and not row.has("text")


def read_predictions(source: Path, outputs: Sequence[str] = OUTPUTS) -> dict[str, dict[str, Any]]:
    """Read the predictions that a system made outside Coherence.

    Args:
        source: A run's export, an lm-eval sample log, or QuAC's or CoQA's predictions.
        outputs: The keys that can hold a prediction. At least one row must have one of them.

    Returns:
        The fields of each prediction, by item id. A row without an id gets its number, from 0.

    Raises:
        InputError: A row cannot be read, an id is repeated, or the file holds no predictions.
    """
    document, out = open_single(source)
    predictions: dict[str, dict[str, Any]] = {}
    places: dict[str, str] = {}
    entries = _entries(document, out, outputs)
    if entries and _is_lm_eval_sample(entries[0][1]):
        entries = _lm_eval_rows(entries, out)
    for number, (place, value) in enumerate(entries):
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
            "best_span_str", "correct_order", "filtered_resps", *outputs, *roles.REPLY
        )
        return values if is_row else unwrapped(values) or values
    for name in (*outputs, *roles.REPLY):
        if any(
            squashed(name) in map(squashed, cells)
            for grid in document.grids
            for _, cells in grid.top
        ):
            return entries_with(document, [name], out)
    return []


def _is_lm_eval_sample(value: Any) -> bool:
    return isinstance(value, dict) and Row(value).has("filtered_resps") and Row(value).has("doc_id")


def _lm_eval_rows(entries: list[Entry], out: Collector) -> list[Entry]:
    """The lines that lm-eval writes with --log_samples, as rows of predictions.

    A task with several filters logs a document once for each. Its unfiltered text then counts.
    """
    filters = [str(value.get("filter")) for _, value in entries if isinstance(value, dict)]
    key = "filtered_resps" if len(set(filters)) == 1 else "resps"
    rows: list[Entry] = []
    for place, value in entries:
        with out.at(place):
            if str(Row(value).raw.get("filter")) == filters[0]:
                rows.append((place, _lm_eval_row(Row(value), key)))
    return rows


def _lm_eval_row(sample: Row, key: str) -> dict[str, Any]:
    doc = Row(unpacked(sample.get("doc")) or {})
    row: dict[str, Any] = {"id": doc.optional(*roles.ID, "qid") or sample.text("doc_id")}
    responses = sample.values(key)
    if key == "resps":
        responses = [each[0] if isinstance(each, list) and each else each for each in responses]
    if len(responses) == 1 and isinstance(responses[0], str):
        return row | {"reply": responses[0], "answer": responses[0]}
    if not responses or not all(isinstance(each, list) and len(each) == 2 for each in responses):
        raise RowError(f"'{key}' should hold one text, or a log-likelihood for each choice.")
    requests = Row(unpacked(sample.get("arguments")) or {}).raw.values()
    choices = [Row(request).optional("arg_1") for request in requests]
    choices = choices or list(doc.texts("choices", "options"))
    target = sample.optional("target")
    place = int(target) if target.isdecimal() and len(target) < 9 else None
    if place is None and target in choices:
        place = choices.index(target)
    totals = [each[0] for each in responses]
    return row | {"loglikelihoods": totals, "lm_eval": {"choices": choices, "target": place}}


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
        if not row.has(*OUTPUTS, "correct_order") and (other := row.first_of(roles.REPLY)):
            fields["reply"] = row.peek(other)
        fields.pop("id", None)
        yield row.optional("id") or number, fields


def _numbers(value: Any, *, whole: bool) -> Any:
    """Convert a list of numbers saved as text or as 2.0, and leave anything else to the task."""
    if not isinstance(value, list):
        return value
    numbers = [number for each in value if (number := number_or_none(each)) is not None]
    if len(numbers) < len(value):
        return value
    return [int(number) if whole and number.is_integer() else number for number in numbers]
