"""Runs' results for a screen, computed once and kept until the results change."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import streamlit as st

from coherence.analysis.metric import Metric
from coherence.analysis.paired import holm
from coherence.evaluation.figures import compare, counted_scores, current_metrics
from coherence.evaluation.task import task_named
from coherence.records.figures import Estimate
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.views import numbers
from coherence.views.markup import table_html

T = TypeVar("T")


def cache_key(run: Run) -> Hashable:
    """What changes whenever a run's results do, and differs between workspaces."""
    return run.id, run.job.created_at, run.job.done, run.job.failed


def cached(what: object, compute: Callable[[], T]) -> T:
    """`compute()`, kept for as long as `what` is among the things most recently asked for."""
    found: T = _remembered(repr(what), compute)
    return found


@st.cache_resource(max_entries=96, show_spinner=False)
def _remembered(what: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


def reduced(workspace: Workspace, run: Run, reduce: Callable[[Any, Any], T]) -> dict[str, T]:
    """`reduce(case, output)` for each item, by key. A run is read once, not at every step."""
    task, held = task_named(run.spec.task), _held(reduce.__qualname__, run.id, run.job.created_at)
    found: dict[str, T] | None = held.get(cache_key(run))
    if found is None:
        found = {r.key: reduce(*task.unpack(r)) for r in workspace.results.all(run.id)}
        # Only the latest is kept, or watching a long run would fill memory with its past.
        held.clear()
        held[cache_key(run)] = found
    return found


@st.cache_resource(max_entries=16, show_spinner=False)
def _held(reducer: str, run: int, created_at: float) -> dict[Hashable, Any]:
    return {}


def counted_only(workspace: Workspace, run: Run, by_item: Mapping[str, T]) -> dict[str, T]:
    """Keep the items that the run's figures count, so that a breakdown agrees with them."""
    keys = cached(
        ("counted", cache_key(run), run.seen),
        lambda: {score.key for score in counted_scores(workspace, run)},
    )
    return {key: value for key, value in by_item.items() if key in keys}


def metrics_of(workspace: Workspace, run: Run) -> dict[str, Estimate]:
    if run.has_figures:
        return run.metrics
    return cached(("metrics", cache_key(run)), partial(current_metrics, workspace, run))


def differences(workspace: Workspace, runs: Mapping[str, Run], metrics: Sequence[Metric]) -> None:
    """A table of the paired difference between each two of the runs, later minus earlier."""
    rows = []
    for (name, run), (later_name, later) in combinations(runs.items(), 2):
        found = cached(
            ("compare", cache_key(later), cache_key(run)), partial(compare, workspace, later, run)
        )
        rows += [(f"{later_name} − {name}", m.label, found[m.name]) for m in metrics]
    if not rows:
        return
    corrected = holm([difference.p for _, _, difference in rows])
    cells = (
        [pair, metric, _points(difference), numbers.p_value(p), f"{difference.n:,}"]
        for (pair, metric, difference), p in zip(rows, corrected, strict=True)
    )
    header = ["Paired difference", "Metric", "Points, with 95% interval", "p (Holm)", "n"]
    st.html(table_html(header, cells))


def _points(difference: Estimate) -> str:
    if difference.value is None:
        return numbers.figure(difference)
    if difference.low is None or difference.high is None:
        return f"{100 * difference.value:+.1f} (no interval)".replace("-", "−")
    value, low, high = (100 * x for x in (difference.value, difference.low, difference.high))
    return f"{value:+.1f} ({low:+.1f} to {high:+.1f})".replace("-", "−")
