"""Commands that do what the explorer does: list examples, slice a metric, and mark an item."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar
from coherence.cli.runs import DatasetName, warnings_of
from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.evaluation.slices import Slice
    from coherence.store.workspace import Workspace

RunNames = Annotated[list[str], typer.Argument(metavar="RUN...", help="Of one task and dataset.")]


def slices(
    workspace: "Workspace",
    runs: RunNames,
    by: Annotated[
        str | None,
        typer.Option(
            help="length, speakers, error, tag, cluster, or any other column of the explorer, such "
            "as one of meta. Without it, all are searched for weak spots.",
            metavar="KEY",
        ),
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Only this metric.")] = None,
    topics: Annotated[
        bool, typer.Option(help="Search topic clusters too, which takes an embedding model.")
    ] = True,
) -> CommandOutput:
    """Break runs' metrics down by a column, or search every column for weak spots."""
    from coherence.evaluation.listing import get_run
    from coherence.views.explorer import summaries
    from coherence.views.explorer.exploration import explore

    found = [get_run(workspace, name) for name in dict.fromkeys(runs)]
    exploration, warnings = explore(workspace, found), warnings_of(found)
    if by is None:
        exploration.metrics(name=metric)
        with progress_bar() as watch:
            warnings += exploration.add_topics(watch) if topics else []
        search = exploration.weak_spots(metric)
        spots, scope = list(summaries.spot_records(search)), summaries.search_scope(search)
        return {"weak_spots": spots, "searched": scope, "slices": [], "warnings": warnings}
    grouping, measured = exploration.slices(by, metric)
    headline = exploration.metrics(grouping, metric)[0].name
    records = summaries.slice_records(grouping, measured)
    return {
        "by": grouping.key,
        "metric": headline,
        "slices": [_slice(each, [s.name for s in grouping.table.systems]) for each in measured],
        "table": [each for each in records if each.pop("metric") == headline],
        "warnings": warnings,
    }


def _slice(found: "Slice", runs: list[str]) -> CommandOutput:
    """`metrics` are the first run's."""
    metrics = [{name: figure.model_dump() for name, figure in f.items()} for f in found.metrics]
    return {
        "name": found.name,
        "items": found.items,
        "metrics": metrics[0],
        "runs": dict(zip(runs, metrics, strict=True)),
        "differences": {
            runs[other]: {name: gap.model_dump() for name, gap in gaps.items()}
            for (_, other), gaps in found.differences.items()
        },
    }


def examples(
    workspace: "Workspace",
    runs: RunNames,
    show: Annotated[
        str,
        typer.Option(help="wrong, right, disagree, all-wrong, RUN-beats-RUN, or an error's key."),
    ] = "all",
    of: Annotated[str, typer.Option(help="The run that --show is about.", metavar="RUN")] = "any",
    text: Annotated[str, typer.Option(help="Words to search for, or an id.")] = "",
    where: Annotated[
        list[str] | None, typer.Option(help="A slice; may be repeated.", metavar="KEY=NAME")
    ] = None,
    sort: Annotated[
        str, typer.Option(help="A column, of.RUN, errors or disagreement; a - before it reverses.")
    ] = "",
    out: Annotated[Path | None, typer.Option(help="Write them as .csv, .xlsx or .jsonl.")] = None,
    save: Annotated[
        str | None, typer.Option(help="Make a dataset of them.", metavar="NAME")
    ] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Pin their table.")] = False,
    settings: Assignments = None,
) -> CommandOutput:
    """List the runs' examples that pass some filters, with their error types, tags and notes."""
    from coherence.evaluation.listing import get_run
    from coherence.report.exhibits import examples_exhibit
    from coherence.report.pins import add_pin
    from coherence.views.explorer.exploration import explore

    if bare := [each for each in where or () if "=" not in each]:
        raise InputError(f"'--where {bare[0]}' names no slice. Write it as --where KEY=NAME.")
    found = [get_run(workspace, name) for name in runs]
    exploration = explore(workspace, found, parse_assignments(settings))
    named = dict(each.split("=", 1) for each in where or ())
    address = exploration.address(named, show=show, of=of, text=text, sort=sort)
    rows, filters = exploration.rows(address), exploration.filters(address)
    reply: CommandOutput = {"items": len(rows), "warnings": warnings_of(found)}
    if out:
        reply |= {"rows": exploration.export(rows, out), "path": str(out)}
    if save is not None:
        reply["dataset"] = exploration.save(rows, save, filters).name
    if pin:
        reply["pin"] = add_pin(workspace, examples_exhibit(exploration, rows, filters)).id
    if not (out or save or pin):
        shown = ("id", "system", "result", "errors", "tags", "note")
        reply["examples"] = [{k: each[k] for k in shown} for each in exploration.records(rows)]
    return reply


def mark(
    workspace: "Workspace",
    dataset: DatasetName,
    item: Annotated[str, typer.Argument(help="The item's id.")],
    tag: Annotated[list[str] | None, typer.Option(help="A tag to add; may be repeated.")] = None,
    untag: Annotated[list[str] | None, typer.Option(help="A tag to remove.")] = None,
    note: Annotated[str | None, typer.Option(help="Replaces your note on the item.")] = None,
) -> CommandOutput:
    """Tag an item, or write a note on it."""
    from coherence.evaluation.marks import change_marks

    found = workspace.datasets.get(dataset)
    return {"id": item, **vars(change_marks(workspace, found, item, tag or (), untag or (), note))}
