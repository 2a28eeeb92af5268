"""The ways to slice a table of examples: by a column, an error type, a tag or a topic."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from coherence.datasets.subsets import value_texts
from coherence.evaluation.example_table import ExampleTable
from coherence.evaluation.marks import MarksByItem

NONE = "(none)"
"""The name of the slice of the rows that have no value."""
NO_ERROR = "No error"
NOTED = "With a note"
_MOST_EXACT = 12
"""A column with more distinct numbers is cut into bands."""
_BANDS = 8

Kind = Literal["column", "topic", "error", "mark", "part"]


@dataclass(frozen=True)
class Grouping:
    """The slices of one column. A row with several values is in several slices."""

    key: str
    label: str
    kind: Kind
    table: ExampleTable
    slices: Mapping[str, Sequence[int]]
    """By name, the places of its rows in the table."""
    is_banded: bool = False
    made_by: int | None = None
    """The place of the system whose results the slices follow from, and so cannot test."""

    def names_by_row(self) -> list[list[str]]:
        """For each row, the names of its slices."""
        found: list[list[str]] = [[] for _ in self.table.rows]
        for name, places in self.slices.items():
            for place in places if name != NONE else ():
                found[place].append(name)
        return found


def is_number(value: object) -> bool:
    """Whether a value is a finite number, and not true or false."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def by_columns(table: ExampleTable, kind: Kind = "column") -> list[Grouping]:
    """Group by each of a table's own columns."""
    found = []
    for key, label in table.columns.items():
        values = [row.values.get(key) for row in table.rows]
        present = [value for value in values if value not in (None, "")]
        numeric = all(map(is_number, present))
        banded = numeric and len(set(present)) > _MOST_EXACT
        named = _bands(present) if banded else {}
        slices = _grouped({named[v]} if banded and v in named else value_texts(v) for v in values)
        if numeric:
            lowest = {name: values[rows[0]] or 0 for name, rows in slices.items() if name != NONE}
            slices = {k: slices[k] for k in sorted(slices, key=lambda k: lowest.get(k, math.inf))}
        found.append(Grouping(key, label, kind, table, slices, banded))
    return found


def by_errors(table: ExampleTable) -> list[Grouping]:
    """Group by the error types of each system."""
    found = []
    for place, system in enumerate(table.systems):
        outcomes = (row.outcomes[place] for row in table.rows)
        names = (
            [table.error_types[key] for key in each.errors] or [NO_ERROR] if each else []
            for each in outcomes
        )
        label = "Error type" + f" of {system.label}" * (len(table.systems) > 1)
        key = f"error.{system.key}"
        found.append(Grouping(key, label, "error", table, _grouped(names), made_by=place))
    return found


def by_marks(
    table: ExampleTable, marks: MarksByItem, others: Mapping[str, Sequence[str]]
) -> list[Grouping]:
    """Group by people's tags, and by their other marks. `others` names a task's own, by item."""
    made = [marks.get(row.item, {}).values() for row in table.rows]
    tags = _grouped({tag for each in own for tag in each.tags} for own in made)
    noted = ([NOTED] * any(each.note for each in own) for own in made)
    rest = _grouped([*n, *others.get(r.item, ())] for n, r in zip(noted, table.rows, strict=True))
    return [
        Grouping("tag", "Tag", "mark", table, tags),
        Grouping("mark", "Mark", "mark", table, rest),
    ]


def by_topic(table: ExampleTable, topics: Mapping[str, str]) -> Grouping:
    """Group by topic cluster, given each item's."""
    slices = _grouped(value_texts(topics.get(row.item)) for row in table.rows)
    return Grouping("cluster", "Topic cluster", "topic", table, slices)


def _grouped(names: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    """The largest slice comes first, and the rows without a value last."""
    slices = defaultdict(list)
    for place, own in enumerate(names):
        for name in [name for name in own if name] or [NONE]:
            slices[name].append(place)
    return dict(sorted(slices.items(), key=lambda s: (s[0] == NONE, -len(s[1]), s[0])))


def _bands(values: Sequence[Any]) -> dict[Any, str]:
    """Name each number's band. The bands hold about as many rows each."""
    edges = np.unique(np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="lower"))
    distinct, bands = sorted(set(values)), defaultdict(list)
    for value, band in zip(distinct, np.searchsorted(edges, distinct), strict=True):
        bands[band].append(value)
    whole = distinct[0] >= 0 and all(value == int(value) for value in distinct)
    names: dict[Any, str] = {}
    for band in bands.values():
        ends = dict.fromkeys(f"{end:.0f}" if whole else f"{end:.4g}" for end in (band[0], band[-1]))
        names |= dict.fromkeys(band, ("–" if whole else " to ").join(ends))
    return names
