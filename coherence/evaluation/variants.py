"""Runs that differ from another in a setting or two, and so can stand beside it."""

from collections.abc import Iterable, Sequence
from typing import Any

from coherence.evaluation.control import specify, start_run
from coherence.evaluation.listing import list_runs
from coherence.evaluation.task import default_settings, task_named
from coherence.records.jobs import Run, RunSpec
from coherence.store.workspace import Workspace


def can_vary(run: Run) -> bool:
    """Whether the app can run this system again, which it cannot for a file, person or code."""
    return not run.spec.system.startswith(("file:", "person:", "py:"))


def start_variant(workspace: Workspace, run: Run, **changes: Any) -> Run:
    """Queue a run like this one, but with these settings changed."""
    old = run.spec
    dataset = workspace.datasets.get(old.dataset_id)
    spec = specify(old.task, dataset, old.system, old.settings | changes, old.seed, old.limit)
    return start_run(workspace, spec)


def baseline_run(workspace: Workspace, run: Run, baseline: str) -> Run:
    """The run that holds the examples behind one of `run`'s baselines. It is started if need be."""
    spec = run.spec.model_copy(update={"system": baseline})
    runs = list_runs(workspace, spec.task, workspace.datasets.get(spec.dataset_id))
    return next((other for other in runs if other.spec == spec), None) or start_run(workspace, spec)


def alike(runs: Iterable[Run], run: Run, *settings: str) -> list[Run]:
    """Return those of `runs` that differ from `run` in nothing but these settings."""
    wanted = without_settings(run.spec, settings)
    return [other for other in runs if without_settings(other.spec, settings) == wanted]


def without_settings(spec: RunSpec, settings: Sequence[str]) -> RunSpec:
    """Return the specification with these settings back at their defaults."""
    kept = {key: value for key, value in spec.settings.items() if key not in settings}
    return spec.model_copy(update={"settings": default_settings(spec.task) | kept})


def best_first(runs: Sequence[Run]) -> list[Run]:
    """Order runs for a picker: each system's best run with default settings, then the others."""

    def lower_bounds(run: Run) -> list[float]:
        headline = task_named(run.spec.task).metrics[:2]
        return [(run.metrics[m.name].low or 0) if m.name in run.metrics else -1 for m in headline]

    ranked = sorted(runs, key=lower_bounds, reverse=True)
    plainest: dict[str, Run] = {}
    for run in sorted(ranked, key=lambda run: (not run.metrics, "(" in run.label)):
        plainest.setdefault(run.spec.system, run)
    return sorted(ranked, key=lambda run: plainest[run.spec.system] is not run)
