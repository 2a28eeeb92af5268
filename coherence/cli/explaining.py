"""Commands that ask a system why, and try it on an edited example."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coherence.cli.output import CommandOutput, parse_assignments
from coherence.cli.runs import DatasetName, RunName
from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace

ItemId = Annotated[str, typer.Option(help="An example's id, as in the run's export.")]


def why(workspace: "Workspace", run: RunName, item: ItemId) -> CommandOutput:
    """Ask a run's system why it gave its output for one example."""
    from coherence.evaluation.listing import get_run
    from coherence.evaluation.why import explain_now

    found = explain_now(workspace, get_run(workspace, run), item)
    return found.model_dump(mode="json", exclude={"formats"})


def what_if(
    workspace: "Workspace",
    runs: Annotated[list[str], typer.Argument(help="Runs of one task on one dataset.")],
    item: ItemId,
    changes: Annotated[
        list[str],
        typer.Option(
            "--set", metavar="FIELD=VALUE", help="A field's new text, or a list or label as JSON."
        ),
    ],
) -> CommandOutput:
    """Run the runs' systems on an edited example, and show both results."""
    from coherence.datasets.editing import editable
    from coherence.evaluation.listing import get_run
    from coherence.evaluation.what_if import edit_rows, item_of, try_edit

    found = [get_run(workspace, name) for name in runs]
    fields = editable(item_of(workspace, found, item)[1])
    values = {
        name: text if isinstance(fields.get(name, ""), str) else _from_json(name, text)
        for name, text in parse_assignments(changes).items()
    }
    edit = try_edit(workspace, found, item, values, "foreground")
    return {"results": edit_rows(workspace, found, item, edit)}


def _from_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise InputError(
            f"""Give the {name} as JSON, such as true, or [["A", "Tea?"], ["B", "Please."]]."""
        ) from None


def save_edits(
    workspace: "Workspace",
    dataset: DatasetName,
    name: Annotated[str, typer.Option(help="What to call the new dataset.")],
) -> CommandOutput:
    """Save every edited example of a dataset that was tried, as a new dataset."""
    from coherence.evaluation.what_if import save_edits as save

    saved = save(workspace, workspace.datasets.get(dataset), name)
    return {"name": saved.name, "kind": saved.kind, "items": saved.size}
