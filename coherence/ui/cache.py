"""Runs' results for a screen, computed once and kept until the results change."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from coherence.evaluation.figures import counted_scores, current_metrics
from coherence.evaluation.task import task_named
from coherence.records.figures import Estimate
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import session

T = TypeVar("T")


def cache_key(run: Run) -> Hashable:
    """Return a key that changes with a run's results or name, and differs between workspaces."""
    return run.id, run.job.created_at, run.job.done, run.job.failed, run.label


def cached(what: object, compute: Callable[[], T]) -> T:
    """Return `compute()`, cached under the key `what` among the most recently used."""
    found: T = _cached(repr((session.demo_copy(), what)), compute)
    return found


@st.cache_resource(max_entries=96, show_spinner=False)
def _cached(what: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


def map_results(workspace: Workspace, run: Run, reduce: Callable[[Any, Any], T]) -> dict[str, T]:
    """Return `reduce(case, output)` for each item, by key, cached until the run changes."""
    arguments = (
        (reduce.__qualname__, workspace.folder, run.id, run.job.created_at),
        workspace,
        run,
        reduce,
    )
    # Only the latest is kept, or watching a long run would fill memory with its past.
    if _reduced(*arguments)[0] != cache_key(run):
        _reduced.clear(*arguments)
    found: dict[str, T] = _reduced(*arguments)[1]
    return found


@st.cache_resource(max_entries=16, show_spinner=False)
def _reduced(key: Hashable, _workspace: Workspace, _run: Run, _reduce: Any) -> tuple[Hashable, Any]:
    task, results = task_named(_run.spec.task), _workspace.results.all(_run.id)
    return cache_key(_run), {result.key: _reduce(*task.unpack(result)) for result in results}


def counted_only(workspace: Workspace, run: Run, by_item: Mapping[str, T]) -> dict[str, T]:
    """Keep the items that the run's figures count, so that a breakdown agrees with them."""
    what = ("counted", cache_key(run), run.seen)
    keys = cached(what, lambda: {score.key for score in counted_scores(workspace, run)})
    return {key: value for key, value in by_item.items() if key in keys}


def metrics_of(workspace: Workspace, run: Run) -> dict[str, Estimate]:
    """Return a run's metrics. Those of an unfinished run are computed and cached."""
    if run.has_figures:
        return run.metrics
    return cached(("metrics", cache_key(run)), partial(current_metrics, workspace, run))
