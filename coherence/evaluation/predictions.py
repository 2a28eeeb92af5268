"""Outputs made elsewhere become a run, and a run's outputs become a file."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from coherence.evaluation.cases import cases_of, first_items
from coherence.evaluation.control import enqueue, specify
from coherence.evaluation.listing import get_run
from coherence.evaluation.runner import conclude, result_of
from coherence.evaluation.signature import sign
from coherence.evaluation.task import Case, task_named
from coherence.jobs.execution import JobContext, run_job
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Json, Result, Run, RunSpec
from coherence.records.settings import parse_settings
from coherence.store.workspace import Workspace

_MISSING = "The file has no prediction for this item."


def score_predictions(
    workspace: Workspace,
    task_name: str,
    dataset: Dataset,
    path: Path,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> Run:
    """Make a run of a file of predictions. An item without one counts as failed, and so wrong.

    Args:
        settings: Together with `seed` and `limit`, they must give the cases that the file answers.
    """
    workspace.actor.require("import files")
    task, system = task_named(task_name), f"file:{path.name}"
    specify(task_name, dataset, system, settings, seed, limit)  # Refuse before reading the file.
    predictions, implied = task.read_predictions(
        path, lambda: first_items(workspace, dataset, None)
    )
    spec = specify(task_name, dataset, system, {**implied, **(settings or {})}, seed, limit)
    parsed = parse_settings(task.settings_type, spec.settings)
    cases = cases_of(workspace, spec)
    outputs = []
    for case in cases:
        try:
            outputs.append(task.predicted(case, predictions, parsed))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{path.name}, item '{case.id}': {error}. Correct it, and score the file again."
            ) from None
    if all(output is None for output in outputs):
        raise InputError(
            f"{path.name} has no prediction for any item of '{dataset.name}'. Its ids look like "
            f"'{next(iter(predictions), '')}', and the dataset's like "
            f"'{task.rows(cases[0], None)[0]['id']}'. Check that the two belong together."
        )
    outputs, provenance = task.measure_predicted(cases, outputs, parsed)
    results = [
        result_of(task, position, case, output, _MISSING if output is None else None)
        for position, (case, output) in enumerate(zip(cases, outputs, strict=True))
    ]
    file = {"predictions": hashlib.sha256(path.read_bytes()).hexdigest()[:12]}
    return store_run(workspace, spec, cases, results, {**file, **provenance})


def store_run(
    workspace: Workspace,
    spec: RunSpec,
    cases: Sequence[Case],
    results: Sequence[Result],
    provenance: Mapping[str, str],
) -> Run:
    """Make a finished run of results that the runner did not produce."""

    def store(context: JobContext) -> None:
        total = sum(result.size for result in results)
        context.progress("Saving", total=total)
        sign(context, spec, cases, provenance)
        context.save(results, done=total, failed=sum(r.size for r in results if r.error))
        conclude(context, spec, cases)

    job = enqueue(workspace, spec, "foreground")
    run_job(workspace, job.id, handler=store)
    return get_run(workspace, job.id)


def run_rows(workspace: Workspace, run: Run) -> Iterator[Json]:
    """Yield a run's items as the rows of an export, which `score_predictions` can read."""
    task = task_named(run.spec.task)
    for result in workspace.results.all(run.id):
        for row in task.rows(*task.unpack(result)):
            yield row | ({"error": result.error} if result.error else {})
