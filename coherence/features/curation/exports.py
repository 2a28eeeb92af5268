"""Writing a set, or a frozen version with its datasheet, to files."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from coherence import formats
from coherence.evaluation.exports import TABLES, export_dataset, format_of, write_rows
from coherence.features.curation.batches import judgement_rows, write_batch
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.freezing import versions, working_questions
from coherence.features.curation.lm_eval_task import require_own_task, task_files
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.store.atomic import check_output, replacing
from coherence.store.workspace import Workspace


def export(
    workspace: Workspace, what: object, path: Path, format: str | None, name_raters: bool
) -> int | None:
    """The feature's exporter: it takes sets, and datasets that are or could be frozen versions."""
    if isinstance(what, CuratedSet):
        return export_set(workspace, what, path, format, name_raters=name_raters)
    if isinstance(what, Dataset) and (what.kind == "selection" or format == "lm-eval"):
        return export_questions(workspace, what, path, format, name_raters=name_raters)
    return None


def export_questions(
    workspace: Workspace,
    dataset: Dataset,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """A frozen version's datasheet is written beside it."""
    workspace.actor.require("export datasets", "viewer")
    datasheet = datasheet_of(dataset, name_raters=name_raters)
    if format == "lm-eval":
        dataset.require(["selection"], "an lm-eval task")
        require_own_task(path, dataset.name)
        questions = list(workspace.datasets.items(dataset))
        _write_folder(path, task_files(dataset.name, dataset.hash, questions, datasheet))
        return dataset.size
    written = export_dataset(workspace, dataset, path, format)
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
    format = format_of(path, format)
    if format == "jsonl":
        workspace.actor.require("export sets")
        return formats.write_items(working_questions(workspace, curated), path)
    if format == "judgements":
        return write_rows(judgement_rows(workspace, curated), path, format_of(path, None))
    if format in TABLES:
        return write_batch(workspace, curated, path, format)
    if format not in ("tsv", "lm-eval"):
        known = ["jsonl", "judgements", *TABLES, "tsv", "lm-eval"]
        raise NotFoundError("export format for a set", format, known)
    if not (frozen := versions(workspace, curated)):
        raise InputError(
            f"Only a frozen version exports as {format}. "
            f"Run `coherence freeze {curated.name}` first."
        )
    return export_questions(workspace, frozen[-1], path, format, name_raters=name_raters)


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
