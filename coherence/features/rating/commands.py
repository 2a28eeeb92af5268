"""Commands that collect people's ratings of generated replies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, assigned
from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.records.rounds import Round
    from coherence.store.workspace import Workspace

RoundName = Annotated[str, typer.Argument(metavar="ROUND", help="A round in the workspace.")]


def _describe(workspace: "Workspace", rated: "Round") -> CommandOutput:
    from coherence.features.rating.outcome import tally

    found = tally(workspace, rated)
    return {
        "name": rated.name,
        "systems": len(rated.runs),
        "contexts": found.contexts,
        "complete": found.complete,
        "replies": found.replies,
        "raters": [rater.model_dump() for rater in found.raters],
        "metrics": {"krippendorff_alpha": found.alpha.model_dump()} if found.raters else {},
    }


def round_(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs of generate.")],
    name: Annotated[str, typer.Option(help="What to call the round.")],
    settings: Assignments = None,
) -> CommandOutput:
    """Make a round, in which people rate these runs' replies to the same contexts.

    Settings: contexts, aspect, question, guidelines, seed.
    """
    from coherence.evaluation.listing import get_run
    from coherence.features.rating.rounds import create_round
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    chosen = [get_run(workspace, run) for run in runs]
    return _describe(workspace, create_round(workspace, name, chosen, assigned(settings)))


def rate(
    name: RoundName,
    file: Annotated[Path | None, typer.Option(help="Add scores: code, rater, score.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a blind sheet, .csv or .xlsx.")] = None,
    rater: Annotated[str, typer.Option(help="Whose sheet it is.")] = "",
    log: Annotated[Path | None, typer.Option(help="Write every entry, with its systems.")] = None,
) -> CommandOutput:
    """Show how far a round has come, write a rater's sheet, or add a filled one."""
    from coherence.evaluation.unread import keep_unread
    from coherence.features.rating.files import read_sheet, write_log, write_sheet
    from coherence.store.atomic import check_output
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    rated = workspace.rounds.get(name)
    reply: CommandOutput = {}
    if out and not rater.strip():
        raise InputError("A sheet is shuffled for one rater. Name them with --rater.")
    for path, other in ((out, log), (log, out)):
        if path:
            check_output(path, "csv", "xlsx", apart_from=(file, other))
            keep_unread(workspace, path)
    if file:
        reply |= read_sheet(workspace, rated, file, rater)._asdict()
    if out:
        reply["written"] = write_sheet(workspace, rated, rater, out)
    if log:
        reply["entries"] = write_log(workspace, rated, log)
    return _describe(workspace, rated) | reply


def ratings(name: RoundName) -> CommandOutput:
    """Save a round's scores so far as a dataset, for `correlate`."""
    from coherence.features.rating.outcome import save_ratings
    from coherence.store.workspace import Workspace

    workspace = Workspace()
    dataset = save_ratings(workspace, workspace.rounds.get(name))
    return {"name": dataset.name, "kind": dataset.kind, "items": dataset.size}
