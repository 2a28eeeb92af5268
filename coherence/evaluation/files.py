"""Files of results: exporting a dataset, a set or a run, and scoring predictions made elsewhere."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from coherence import formats, registry
from coherence.backends.metering import Meter, metered
from coherence.backends.replies import ReplyCache
from coherence.datasets.rater_sheets import refuse_unread_sheet
from coherence.evaluation.cases import cases_of, first_items
from coherence.evaluation.control import enqueue, specify_run
from coherence.evaluation.listing import get_run
from coherence.evaluation.rulings import ruled_results
from coherence.evaluation.runner import result_of, store_metrics
from coherence.evaluation.signature import sign
from coherence.evaluation.task import Case, task_named
from coherence.jobs.execution import JobContext, run_job
from coherence.judges.loading import check_judge_setting
from coherence.records.base import gc_paused, parse_settings
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Json, Result, Run, RunSpec
from coherence.records.texts import redacted, within_limit
from coherence.store.folders import working_in
from coherence.store.workspace import Workspace

TABLES = ("csv", "xlsx")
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
    specify = partial(specify_run, task_name, dataset, system, seed=seed, limit=limit)
    # Refuse before reading the file. No page offers the setting judge for a file.
    check_judge_setting(workspace, specify(settings).settings, allow_code=True)
    predictions, implied = task.read_predictions(path, lambda: first_items(workspace, dataset))
    spec = specify({**implied, **(settings or {})})
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return store_predictions(workspace, spec, predictions, path.name, digest)


def named_system(name: str) -> str:
    """What a run calls a system whose outputs were made elsewhere."""
    if not (name := within_limit("title", name)):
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
    with _counting_requests(workspace) as usage:
        outputs, provenance = task.measure_predicted(cases, outputs, parsed)
    results = [
        result_of(task, position, case, output, _MISSING if output is None else None)
        for position, (case, output) in enumerate(zip(cases, outputs, strict=True))
    ]
    run = store_run(workspace, spec, cases, results, {"predictions": digest[:12], **provenance})
    if usage:
        workspace.jobs.add_usage(run.id, usage)
    return get_run(workspace, run.id)


@contextmanager
def _counting_requests(workspace: Workspace) -> Iterator[Counter[str]]:
    """Let models work as in a job, before there is one. A judge keeps its own scores."""
    usage: Counter[str] = Counter()
    meter = Meter(record=usage.update)
    try:
        with working_in(workspace.folder), metered(meter):
            yield usage
    finally:
        meter.close(0)
        ReplyCache.of(meter.owner, workspace.folder).clear()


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
        store_metrics(context, spec, cases)

    job = enqueue(workspace, spec, "foreground")
    run_job(workspace, job.id, handler=store)
    return get_run(workspace, job.id)


def run_rows(workspace: Workspace, run: Run) -> Iterator[Json]:
    """Yield a run's items as the rows of an export, which `score_predictions` can read."""
    task = task_named(run.spec.task)
    for result, case, output in ruled_results(workspace, run):
        for row in task.rows(case, output):
            yield row | ({"error": result.error} if result.error else {})


def format_of(path: Path, format: str | None) -> str:
    """Return `format` if it is given, else the one that the path's suffix names, else 'jsonl'."""
    ending = path.suffix.lower().lstrip(".")
    return format or (ending if ending in (*TABLES, "tsv") else "jsonl")


def export_named(
    workspace: Workspace,
    name: str,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """Write the dataset, set or run of that name to a file, and return the number of items.

    Args:
        name_raters: Give raters' names in a datasheet, in place of pseudonyms.
    """
    refuse_unread_sheet(workspace, path)
    found = workspace.datasets.find(name) or workspace.sets.find(name)
    if not (found or re.fullmatch(r"(run-)?\d+", name)):
        known = [d.name for d in workspace.datasets.all()] + [s.name for s in workspace.sets.all()]
        raise NotFoundError("dataset, set or run", name, known, "`coherence list` shows them.")
    return export_any(workspace, found or get_run(workspace, name), path, format, name_raters)


@gc_paused()
def export_any(
    workspace: Workspace,
    what: Dataset | CuratedSet | Run,
    path: Path,
    format: str | None = None,
    name_raters: bool = False,
) -> int:
    """Write with a feature's exporter if one accepts, else as plain rows. Returns their number."""
    for exporter in registry.loaded("exporter"):
        if (written := exporter(workspace, what, path, format, name_raters)) is not None:
            return int(written)
    if isinstance(what, Run):
        return export_run(workspace, what, path, format)
    assert isinstance(what, Dataset)
    return export_dataset(workspace, what, path, format)


def export_dataset(
    workspace: Workspace, dataset: Dataset, path: Path, format: str | None = None
) -> int:
    """Write a dataset's items to a file, and return their number."""
    workspace.actor.require("export datasets", "viewer")
    if (format := format_of(path, format)) not in formats.EXPORT_FORMATS:
        raise NotFoundError("export format", format, formats.EXPORT_FORMATS)
    credit = dataset.source.model_dump(include={"licence", "citation"})
    return formats.write_items(workspace.datasets.items(dataset), path, format, credit)


def export_run(workspace: Workspace, run: Run, path: Path, format: str | None = None) -> int:
    """Write a run's rows, with hosts and secrets taken out of errors. Returns their number."""
    workspace.actor.require("export runs", "viewer")
    rows = (
        row | {"error": redacted(row["error"])} if "error" in row else row
        for row in run_rows(workspace, run)
    )
    return write_rows(rows, path, format_of(path, format))


def write_rows(rows: Iterable[Json], path: Path, format: str) -> int:
    """Write rows as JSON Lines, CSV or Excel, and return their number."""
    if format == "jsonl":
        return formats.write_jsonl(rows, path)
    if format not in TABLES:
        raise NotFoundError("export format for these rows", format, ["jsonl", *TABLES])
    held = list(rows)
    header = list(dict.fromkeys(key for row in held for key in row))
    return formats.write_table(header, ([row.get(k) for k in header] for row in held), path, format)
