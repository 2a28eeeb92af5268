"""The table of examples: a row for each, with its columns and every system's outcome.

The explorer, its slices and its exports all read this one table.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coherence.analysis.metric import Metric
from coherence.records.datasets import Dataset
from coherence.records.jobs import Stats

STRIP = {"right": "r", "shifted": "s", "wrong": "w"}
"""The letters of a strip. The middle one is anything in between, such as right after a hint."""


def value_of(metric: Metric, stats: Stats) -> float | None:
    """Compute a metric on one example."""
    value = float(metric.combine(np.array([stats.get(name, 0.0) for name in metric.columns])))
    return value if math.isfinite(value) else None


@dataclass(slots=True)
class Outcome:
    """What one system made of one example."""

    right: bool | None = None
    """None where there is no such thing, as for a generated reply."""
    glance: str = ""
    """The result in a few words, such as 'Judged true'."""
    strip: str = ""
    """A letter of STRIP for each turn or question."""
    errors: tuple[str, ...] = ()
    """Keys of the table's `error_types`."""
    flags: tuple[str, ...] = ()
    """Keys of the table's `flags`."""
    answer: object = None
    """Systems disagree where their answers differ. By default, `right` is compared."""
    score: float | None = None
    """Higher is better, for sorting. By default, the headline metric on this example."""
    stats: Stats = field(default_factory=dict)
    """The numbers that the table's metrics sum."""
    counted: bool = True
    """Whether figures count it. They leave out what a system was trained on."""
    output: str = ""
    """For exports: what the system gave, such as an order, where `glance` does not say it."""


@dataclass(slots=True)
class Row:
    """One example."""

    key: str
    item: str
    """The id of the dataset's item, to which tags, notes and topics belong."""
    cluster: str
    title: str
    """The line that stands for it in the table."""
    text: str
    """All its words, for searching."""
    values: dict[str, Any]
    """By column: a text, a number, or a list of those."""
    outcomes: list[Outcome | None]
    """For each of the table's systems; None where it has no result."""
    size: int = 1
    """How many items it counts for: a conversation counts its questions."""


@dataclass(frozen=True)
class System:
    """What a column of outcomes belongs to: a run, or anything else that has outcomes."""

    key: str
    """Its id in an address. For a run, the run's id."""
    label: str
    colour: str
    name: str = ""
    """What commands call it, such as 'run-3'."""


@dataclass
class ExampleTable:
    """Examples of one dataset, with the outcomes of some systems."""

    dataset: Dataset
    systems: Sequence[System]
    rows: list[Row]
    columns: dict[str, str]
    """The label of each key of the rows' `values`."""
    metrics: Sequence[Metric] = ()
    """What slices measure. The headline comes first."""
    error_types: Mapping[str, str] = field(default_factory=dict)
    """Labels by key."""
    flags: Mapping[str, str] = field(default_factory=dict)
    """Labels by key, of outcomes that one can ask for and that are no errors."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """What each letter of a strip means."""
    noun: str = "example"
    incomparable: Mapping[tuple[int | str, ...], str] = field(default_factory=dict)
    """By the places of two systems, the lower first, and a metric's name: why it has no gap."""

    @property
    def plural(self) -> str:
        return f"{self.noun[:-1]}ies" if self.noun.endswith("y") else f"{self.noun}s"
