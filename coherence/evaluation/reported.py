"""Figures quoted from papers. They are kept apart from everything that is measured."""

import tomllib
from functools import cache
from typing import Any

from coherence.records.base import Record
from coherence.records.resources import MODELS


class ReportedFigure(Record):
    """The metrics that a paper reports for one system. They are never mixed with measured ones."""

    task: str
    dataset: str
    system: str
    source: str
    condition: str | None = None
    metrics: dict[str, float]


class ReportedCorrelation(Record):
    """A paper's correlation between one metric and people's ratings."""

    name: str
    spearman: float
    p: float


class ReportedStudy(Record):
    """A paper's comparison of metrics with people's ratings of several systems."""

    source: str
    systems: int
    metrics: tuple[ReportedCorrelation, ...]


@cache
def _entries(kind: str) -> tuple[dict[str, Any], ...]:
    paths = sorted(MODELS.glob("reported*.toml"))
    files = (tomllib.loads(path.read_text(encoding="utf-8")) for path in paths)
    return tuple(entry for contents in files for entry in contents.get(kind, ()))


def reported_figures(task: str) -> list[ReportedFigure]:
    """Return the papers' figures for a task, from models/reported*.toml."""
    return [ReportedFigure(**entry) for entry in _entries("figure") if entry["task"] == task]


def reported_studies() -> list[ReportedStudy]:
    """Return the papers' studies of metrics, from models/reported*.toml."""
    return [ReportedStudy(**entry) for entry in _entries("study")]
