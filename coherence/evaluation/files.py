"""Files of results: exporting a dataset, a set or a run, and scoring predictions made elsewhere."""

import re
from collections.abc import Iterable
from pathlib import Path

from coherence import formats, registry
from coherence.datasets.rater_sheets import keep_unread
from coherence.evaluation.listing import get_run
from coherence.evaluation.predictions import run_rows
from coherence.records.bulk import collection_paused
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import NotFoundError
from coherence.records.jobs import Json, Run
from coherence.records.redaction import redacted
from coherence.store.workspace import Workspace

TABLES = ("csv", "xlsx")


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
    keep_unread(workspace, path)
    found = workspace.datasets.find(name) or workspace.sets.find(name)
    if not (found or re.fullmatch(r"(run-)?\d+", name)):
        known = [d.name for d in workspace.datasets.all()] + [s.name for s in workspace.sets.all()]
        raise NotFoundError("dataset, set or run", name, known, "`coherence list` shows them.")
    return export_any(workspace, found or get_run(workspace, name), path, format, name_raters)


@collection_paused()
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
    return formats.write_items(workspace.datasets.items(dataset), path, format)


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
