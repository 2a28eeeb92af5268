"""Filters and sorts a table's examples, as `views/explorer/listing.js` does in the browser."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from coherence.evaluation.example_table import ExampleTable, Outcome, Row
from coherence.evaluation.groupings import Grouping, is_number
from coherence.records.errors import NotFoundError

WHERE = "where."
"""Before a column's key, it makes the parameter that names one of the column's slices."""
SHOWS = ("all", "wrong", "right", "all-wrong", "disagree", "A-beats-B", "A-above-B")

PAIR = re.compile(r"(.+)-(beats|above)-(.+)")
_RANGE = re.compile(r"(\d+)[-–](\d+)")


def is_wrong(outcome: Outcome) -> bool:
    """Where nothing is right or wrong, an outcome with an error counts as wrong."""
    return bool(outcome.errors) if outcome.right is None else not outcome.right


def answer_numbers(row: Row) -> list[int | None]:
    """Number the systems' answers from 0, so that the same answers have the same number."""
    numbers: dict[object, int] = {}
    answers = ((o, o and (o.right if o.answer is None else o.answer)) for o in row.outcomes)
    return [numbers.setdefault(answer, len(numbers)) if o else None for o, answer in answers]


def asked_about(table: ExampleTable, row: Row, address: Mapping[str, str]) -> list[Outcome]:
    """A row's outcomes that count: of the system that the address names, or else of all."""
    of = address.get("of") or "any"
    outcomes = row.outcomes if of == "any" else [row.outcomes[_place(table, of)]]
    return [outcome for outcome in outcomes if outcome and outcome.counted]


def matching(
    table: ExampleTable, grouping_named: Callable[[str], Grouping], address: Mapping[str, str]
) -> list[Row]:
    """Return the rows that the explorer lists at an address, in its order."""
    shown, words = _shown(table, address.get("show") or "all"), address.get("text", "")
    words, wanted = words.strip().lower(), {k: v for k, v in address.items() if k.startswith(WHERE)}
    slices = [
        _members(grouping_named(key.removeprefix(WHERE)), name, address)
        for key, name in wanted.items()
    ]
    rows = [
        row
        for row in table.rows
        if all(row.key in keys for keys in slices)
        and shown(row, asked_about(table, row, address))
        and (words in row.text.lower() or words in (row.key.lower(), row.item.lower()))
    ]
    if not (sort := address.get("sort", "")):
        return rows
    value = _sort_value(table, grouping_named, sort.removeprefix("-"))
    having = [row for row in rows if value(row) is not None]
    having.sort(key=value, reverse=sort.startswith("-"))
    return having + [row for row in rows if value(row) is None]


def _place(table: ExampleTable, system: str) -> int:
    for place, each in enumerate(table.systems):
        if system in (each.key, each.name):
            return place
    raise NotFoundError("system among these", system, [s.name or s.key for s in table.systems])


def _members(grouping: Grouping, name: str, address: Mapping[str, str]) -> set[str]:
    """The keys of a slice's examples. A slice of parts has those in which such a part is wrong."""
    rows = grouping.table.rows
    if name in grouping.slices:
        members = [rows[place] for place in grouping.slices[name]]
    elif span := _RANGE.fullmatch(name):
        values = ((row, row.values.get(grouping.key, "")) for row in rows)
        members = [row for row, v in values if is_number(v) and int(span[1]) <= v <= int(span[2])]
    else:
        raise NotFoundError(f"slice of '{grouping.key}'", name, list(grouping.slices)[:50])
    if grouping.kind == "part":
        members = [
            r for r in members if any(map(is_wrong, asked_about(grouping.table, r, address)))
        ]
    return {row.key for row in members}


def _shown(table: ExampleTable, show: str) -> Callable[[Row, list[Outcome]], bool]:
    """The test is given a row, and those of its outcomes that count and are asked about."""
    if show in table.error_types or show in table.flags:
        return lambda _, own: any(show in (*o.errors, *o.flags) for o in own)
    if pair := PAIR.fullmatch(show):
        places, by_score = (_place(table, pair[1]), _place(table, pair[3])), pair[2] == "above"

        def beats(row: Row, _: object) -> bool:
            a, b = (row.outcomes[place] for place in places)
            if not (a and b and a.counted and b.counted):
                return False
            if by_score:
                return a.score is not None and b.score is not None and a.score > b.score
            return a.right is True and b.right is False

        return beats
    tests: dict[str, Callable[[Row, list[Outcome]], bool]] = {
        "all": lambda *_: True,
        "wrong": lambda _, own: any(map(is_wrong, own)),
        "right": lambda _, own: any(o.right for o in own),
        "all-wrong": lambda row, _: all(o and o.counted and is_wrong(o) for o in row.outcomes),
        "disagree": lambda row, _: any(answer_numbers(row)),
    }
    if show not in tests:
        raise NotFoundError("kind of example", show, [*SHOWS, *table.error_types, *table.flags])
    return tests[show]


def _sort_value(
    table: ExampleTable, grouping_named: Callable[[str], Grouping], key: str
) -> Callable[[Row], Any]:
    def spread(row: Row) -> float:
        scores = [o.score for o in row.outcomes if o and o.score is not None] or [0.0]
        return max(scores) - min(scores) + 1e-6 * max(n or 0 for n in answer_numbers(row))

    if key == "disagreement":
        return spread
    if key == "errors":
        return lambda row: sum(len(o.errors) for o in row.outcomes if o)
    if key.startswith("of."):
        place = _place(table, key.removeprefix("of."))
        return lambda row: (o := row.outcomes[place]) and o.score
    grouping = grouping_named(key)
    values = {row.key: row.values.get(grouping.key) for row in table.rows}
    if grouping.kind == "column" and all(is_number(v) or v is None for v in values.values()):
        return lambda row: values[row.key]
    names = dict(zip((r.key for r in grouping.table.rows), grouping.names_by_row(), strict=True))
    return lambda row: ", ".join(sorted(names.get(row.key, ()))).lower() or None
