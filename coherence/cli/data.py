"""Commands that bring data in and take it out."""

from pathlib import Path
from typing import Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar
from coherence.cli.runs import DatasetName, Seed

NewName = Annotated[str, typer.Option(help="What to call it in the workspace.")]


def import_(
    file: Annotated[Path, typer.Argument(help="A file, a folder or a zip.")],
    name: NewName,
    format: Annotated[str | None, typer.Option(help="Only if detection is wrong.")] = None,
    part: Annotated[str | None, typer.Option(help="Which split of an archive.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=HEADER", help="Say which column is which; may be repeated."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="Such as cp1252, if accents are wrong.")
    ] = None,
    grouping: Annotated[
        str | None,
        typer.Option(
            help="What parts dialogues: column, turn-numbers, empty-lines, replies, none."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(help="What not to leave out, such as 'system messages'; may be repeated."),
    ] = None,
) -> CommandOutput:
    """Import a dataset."""
    from coherence.datasets.importing import import_file
    from coherence.store.workspace import Workspace

    columns: dict[str, list[str]] = {}
    for assignment in column or ():
        for role, header in parse_assignments([assignment]).items():
            columns.setdefault(role, []).append(header)
    imported = import_file(
        Workspace(),
        file,
        name,
        format,
        part,
        columns,
        encoding=encoding,
        grouping=grouping,
        keep=keep or (),
    )
    return imported.model_dump(mode="json")


def add_metric(
    dataset: Annotated[str, typer.Argument(help="A dataset of people's ratings.")],
    file: Annotated[Path, typer.Argument(help="Scores, by id, by system and reply, or by system.")],
    name: NewName,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="A column to add; by default, each numeric one."),
    ] = None,
) -> CommandOutput:
    """Make a dataset of these ratings, with a metric's scores from a file added."""
    from coherence.datasets.metric_columns import add_metrics
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    ratings = workspace.datasets.get(dataset)
    return add_metrics(workspace, ratings, file, name, column or ()).model_dump(mode="json")


def pull(
    name: Annotated[str, typer.Argument(help="See `coherence list catalogue`.")],
) -> CommandOutput:
    """Download a public dataset, check it and import it."""
    from coherence.datasets.pulling import pull_now
    from coherence.store.workspace import Workspace

    with progress_bar() as watch:
        return pull_now(Workspace(), name, watch).model_dump(mode="json")


def filter_(dataset: DatasetName, name: NewName, settings: Assignments = None) -> CommandOutput:
    """Make a dataset of the items that meet conditions.

    Settings: min_turns, max_turns, speakers, contains, without_repeats, not_in, sample, seed,
    and meta.COLUMN for a column that the import kept.
    """
    from coherence.datasets.subsets import parse_filter, save_filtered
    from coherence.records.texts import shortfall
    from coherence.store.workspace import Workspace

    workspace, conditions = Workspace(), parse_filter(parse_assignments(settings))
    made = save_filtered(workspace, workspace.datasets.get(dataset), conditions, name)
    said = shortfall(conditions.sample, made.size, "items that meet the conditions")
    return {"name": made.name, "kind": made.kind, "items": made.size, "warnings": said}


def split(
    dataset: DatasetName,
    dev: Annotated[float, typer.Option(help="The share for dev.")] = 0.1,
    test: Annotated[float, typer.Option(help="The share for test.")] = 0.1,
    seed: Seed = 0,
) -> CommandOutput:
    """Split a dataset into train, dev and test, keeping related dialogues together."""
    from coherence.datasets.subsets import save_split
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    parts = save_split(workspace, workspace.datasets.get(dataset), dev, test, seed)
    total = sum(part.size for part in parts)
    return {"datasets": [{"name": p.name, "items": p.size, "share": p.size / total} for p in parts]}


def export(
    name: Annotated[str, typer.Argument(help="A dataset, a set or a run.")],
    out: Annotated[Path, typer.Option(help="The file to write.")],
    format: Annotated[
        str | None, typer.Option(help="jsonl, unless the file's ending names another.")
    ] = None,
    name_raters: Annotated[
        bool, typer.Option("--name-raters", help="In a datasheet, names in place of pseudonyms.")
    ] = False,
) -> CommandOutput:
    """Write a dataset, a set or a run to a file."""
    from coherence.evaluation.files import export_named
    from coherence.store.workspace import Workspace

    written = export_named(Workspace(), name, out, format, name_raters=name_raters)
    return {"path": str(out), "items": written}
