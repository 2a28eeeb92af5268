"""Commands for showing results to others: the demo, pins and the report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import CommandOutput, progress_bar

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace


def demo(
    workspace: "Workspace",
) -> CommandOutput:
    """Add the demo's model-written data to this workspace, and run models on it.

    To look at recorded results without adding anything, press Open the demo in the app.
    """
    from coherence.demo.loading import load_demo

    with progress_bar() as watch:
        jobs = load_demo(workspace, watch)
    # A job is refused when its model cannot be fetched, and the demo is made to work without one.
    left = [job.name for job in jobs if job.status not in ("done", "refused")]
    return {
        "jobs": [{"name": job.name, "title": job.title, "status": job.status} for job in jobs],
        "error": f"{', '.join(left)} did not finish. See `coherence resume`." if left else None,
    }


def pin(
    workspace: "Workspace",
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Of one task.")],
    item: Annotated[str | None, typer.Option(help="An item's id; else the runs' chart.")] = None,
    note: Annotated[str, typer.Option(help="What people should notice.")] = "",
) -> CommandOutput:
    """Keep an example or a chart for the Present screen and the report.

    Runs on several datasets make one table of their systems across those datasets.
    """
    from coherence.evaluation.listing import get_run
    from coherence.report.exhibits import exhibit_of
    from coherence.report.pins import add_pin

    exhibit = exhibit_of(workspace, [get_run(workspace, run) for run in runs], item)
    return {"name": add_pin(workspace, exhibit, note).id, "title": exhibit.title}


def unpin(
    workspace: "Workspace",
    name: Annotated[str, typer.Argument(help="See `coherence list pins`.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back instead.")] = False,
) -> CommandOutput:
    """Take a pin away."""
    from coherence.report import pins

    (pins.repin if undo else pins.unpin)(workspace, name)
    return {"name": name} | ({} if undo else {"undo": f"coherence unpin {name} --undo"})


def report(
    workspace: "Workspace",
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    title: Annotated[str, typer.Option(help="Its heading.")] = "Evaluation report",
    everything: Annotated[
        bool, typer.Option("--all", help="Add every leaderboard, as is done without pins.")
    ] = False,
) -> CommandOutput:
    """Write the pins, with signatures and methods, to one file that opens without a network."""
    from coherence.report.page import write_report

    return {"path": str(out), "items": write_report(workspace, out, title, everything=everything)}
