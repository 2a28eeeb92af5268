"""The command that writes a static site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli.output import CommandOutput, stages

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace


def publish(
    workspace: "Workspace",
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="A new or empty folder, or a site to replace.")
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Datasets or runs; else every run that finished."),
    ] = None,
    title: Annotated[str, typer.Option(help="Its heading.")] = "Evaluation results",
    notes: Annotated[bool, typer.Option("--notes", help="Include the notes on examples.")] = False,
    name_raters: Annotated[
        bool, typer.Option("--name-raters", help="Say who wrote each tag and note.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would hold, and write nothing.")
    ] = False,
) -> CommandOutput:
    """Write a static site with the pins, the leaderboards and the explorer."""
    from coherence.report.site.contents import choose_contents
    from coherence.report.site.publishing import announce, write_site

    contents = choose_contents(workspace, names or (), notes=notes, name_raters=name_raters)
    announce(workspace, contents, out)
    if not dry_run:
        with stages() as progress:
            write_site(workspace, contents, out, title, progress)
    return {
        "path": None if dry_run else str(out),
        "open": None if dry_run else (out.resolve() / "index.html").as_uri(),
        "pins": len(contents.pins),
        "runs": [run.name for run in contents.runs],
        "datasets": [{"name": d.name, "licence": d.source.licence} for d in contents.datasets],
    }
