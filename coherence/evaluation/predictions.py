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
from coherence.records.texts import checked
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
    name: str | None = None,
) -> Run:
    """Make a run of a file's outputs. `name` is the system's, and by default the file's."""
    workspace.actor.require("import files")
    task, system = task_named(task_name), named_system(name or path.name)
    specify(task_name, dataset, system, settings, seed, limit)  # Refuse before reading the file.
    predictions, implied = task.read_predictions(
        path, lambda: first_items(workspace, dataset, None)
    )
    spec = specify(task_name, dataset, system, {**implied, **(settings or {})}, seed, limit)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return store_predictions(workspace, spec, predictions, path.name, digest)


def named_system(name: str) -> str:
    """What a run calls a system whose outputs were made elsewhere."""
    if not (name := checked("title", name)):
        raise InputError("The system's name is empty. Give it one, or leave the name out.")
    return f"file:{name}"


def store_predictions(
    workspace: Workspace, spec: RunSpec, predictions: Mapping[str, Json], label: str, digest: str
) -> Run:
    """Make a run of rows by item id. An item without one counts as failed, and so as wrong.

    `label` names their source in messages, and `digest` is its hash, which joins the signature.
    """
    task, dataset = task_named(spec.task), workspace.datasets.get(spec.dataset_id)
    parsed = parse_settings(task.settings_type, spec.settings)
    cases = cases_of(workspace, spec)
    outputs = []
    for case in cases:
        try:
            outputs.append(task.predicted(case, predictions, parsed))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{label}, item '{case.id}': {error}. Correct it, and score the file again."
            ) from None
    if all(output is None for output in outputs):
        raise InputError(
            f"{label} has no prediction for any item of '{dataset.name}'. Its ids look like "
            f"'{next(iter(predictions), '')}', and the dataset's like "
            f"'{task.rows(cases[0], None)[0]['id']}'. Check that the two belong together."
        )
    outputs, provenance = task.measure_predicted(cases, outputs, parsed)
    results = [
        result_of(task, position, case, output, _MISSING if output is None else None)
        for position, (case, output) in enumerate(zip(cases, outputs, strict=True))
    ]
    return store_run(workspace, spec, cases, results, {"predictions": digest[:12], **provenance})


def store_run(
    workspace: Workspace,
    spec: RunSpec,
    cases: Sequence[Case],
    results: Sequence[Result],
    provenance: Mapping[str, str],
) -> Run:
    """Make a finished run of results that the runner did not produce."""

    def store(work: JobContext) -> None:
        total = sum(result.size for result in results)
        work.progress("Saving", total=total)
        sign(work, spec, cases, provenance)
        work.save(results, done=total, failed=sum(r.size for r in results if r.error))
        conclude(work, spec, cases)

    job = enqueue(workspace, spec, "foreground")
    run_job(workspace, job.id, handler=store)
    return get_run(workspace, job.id)


def run_rows(workspace: Workspace, run: Run) -> Iterator[Json]:
    """A run's items, as `score_predictions` reads them."""
    task = task_named(run.spec.task)
    for result in workspace.results.all(run.id):
        for row in task.rows(*task.unpack(result)):
            yield row | ({"error": result.error} if result.error else {})
