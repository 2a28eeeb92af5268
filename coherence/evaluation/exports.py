"""Writing a dataset, a set or a run to a file."""

import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from coherence import formats
from coherence.evaluation.listing import get_run
from coherence.evaluation.predictions import run_rows
from coherence.evaluation.unread import keep_unread
from coherence.features.curation.batches import judgement_rows, write_batch
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.freezing import versions, working_questions
from coherence.features.curation.lm_eval_task import require_own_task, task_files
from coherence.features.interview.files import QA_FORMATS, write_qa_run
from coherence.records.bulk import collection_paused
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Json, Run
from coherence.records.redaction import redacted
from coherence.store.atomic import check_output, replacing
from coherence.store.workspace import Workspace

_TABLES = ("csv", "xlsx")


def _format_of(path: Path, format: str | None) -> str:
    ending = path.suffix.lower().lstrip(".")
    return format or (ending if ending in (*_TABLES, "tsv") else "jsonl")


def export_named(
    workspace: Workspace,
    name: str,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """Returns how many items were written. A datasheet has pseudonyms unless `name_raters`."""
    keep_unread(workspace, path)
    if dataset := workspace.datasets.find(name):
        return export_dataset(workspace, dataset, path, format, name_raters=name_raters)
    if curated := workspace.sets.find(name):
        return export_set(workspace, curated, path, format, name_raters=name_raters)
    if re.fullmatch(r"(run-)?\d+", name):
        return export_run(workspace, get_run(workspace, name), path, format)
    known = [d.name for d in workspace.datasets.all()] + [s.name for s in workspace.sets.all()]
    raise NotFoundError("dataset, set or run", name, known, "`coherence list` shows them.")


@collection_paused()
def export_dataset(
    workspace: Workspace,
    dataset: Dataset,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """A frozen version's datasheet is written beside it."""
    workspace.actor.require("export datasets", "viewer")
    format, datasheet = _format_of(path, format), datasheet_of(dataset, name_raters=name_raters)
    if format == "lm-eval":
        dataset.require(["selection"], "an lm-eval task")
        require_own_task(path, dataset.name)
        questions = list(workspace.datasets.items(dataset))
        _write_folder(path, task_files(dataset.name, dataset.hash, questions, datasheet))
        return dataset.size
    if format not in formats.EXPORT_FORMATS:
        raise NotFoundError("export format", format, [*formats.EXPORT_FORMATS, "lm-eval"])
    written = formats.write_items(workspace.datasets.items(dataset), path, format)
    if datasheet:
        with replacing(path.with_name(f"{path.stem}.datasheet.md")) as file:
            file.write(datasheet.encode())
    return written


def export_set(
    workspace: Workspace,
    curated: CuratedSet,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """The set as it stands, its judgements, a batch for raters, or its last frozen version."""
    format = _format_of(path, format)
    if format == "jsonl":
        workspace.actor.require("export sets")
        return formats.write_items(working_questions(workspace, curated), path)
    if format == "judgements":
        return _write_rows(judgement_rows(workspace, curated), path, _format_of(path, None))
    if format in _TABLES:
        return write_batch(workspace, curated, path, format)
    if format not in ("tsv", "lm-eval"):
        known = ["jsonl", "judgements", *_TABLES, "tsv", "lm-eval"]
        raise NotFoundError("export format for a set", format, known)
    if not (frozen := versions(workspace, curated)):
        raise InputError(
            f"Only a frozen version exports as {format}. "
            f"Run `coherence freeze {curated.name}` first."
        )
    return export_dataset(workspace, frozen[-1], path, format, name_raters=name_raters)


def export_run(workspace: Workspace, run: Run, path: Path, format: str | None = None) -> int:
    workspace.actor.require("export runs", "viewer")
    if format in QA_FORMATS:
        return write_qa_run(workspace, run, path, format)
    rows = (
        row | {"error": redacted(row["error"])} if "error" in row else row
        for row in run_rows(workspace, run)
    )
    return _write_rows(rows, path, _format_of(path, format))


def _write_rows(rows: Iterable[Json], path: Path, format: str) -> int:
    if format == "jsonl":
        return formats.write_jsonl(rows, path)
    if format not in _TABLES:
        raise NotFoundError("export format for these rows", format, ["jsonl", *_TABLES])
    held = list(rows)
    header = list(dict.fromkeys(key for row in held for key in row))
    return formats.write_table(header, ([row.get(k) for k in header] for row in held), path, format)


def _write_folder(path: Path, files: Mapping[str, str]) -> None:
    """A folder, or an archive if `path` ends in .zip."""
    if not path.is_dir():
        check_output(path, "zip")
    if path.suffix.lower() == ".zip":
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(f"{path.stem}/{name}", text)
        return
    for name, text in files.items():
        with replacing(path / name) as file:
            file.write(text.encode())
