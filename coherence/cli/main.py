"""The `coherence` command."""

import os
from collections.abc import Callable, Iterable, Mapping
from pkgutil import resolve_name
from typing import Any

import typer

from coherence import registry
from coherence.cli import (
    admin,
    data,
    explaining,
    exploring,
    listing,
    publishing,
    runs,
    serve,
    showing,
    training,
)
from coherence.cli.output import CommandOutput, command
from coherence.cli.runs import leaderboard

_COMMANDS: dict[str, tuple[Callable[..., CommandOutput], ...]] = {
    "Workspace": (
        serve.serve,
        serve.open_,
        showing.demo,
        listing.list_,
        admin.doctor,
        admin.rename,
        admin.remove,
        admin.undo,
        admin.backup,
        admin.restore,
    ),
    "Data": (data.import_, data.add_metric, data.pull, data.filter_, data.split, data.export),
    "Runs": (runs.run, runs.score, runs.resume, runs.cancel),
    "Training": (training.train,),
    "Results": (runs.compare, leaderboard, exploring.slices, exploring.examples, exploring.mark),
    "Examples": (explaining.why, explaining.what_if, explaining.save_edits),
    "Showing": (showing.pin, showing.unpin, showing.report, publishing.publish),
    "Sharing": (admin.invite, admin.revoke, admin.worker),
}

app = typer.Typer(
    help="A workbench for evaluating dialogue models.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
)


def _by_name(panels: Mapping[str, Iterable[Callable[..., CommandOutput]]]) -> dict[str, Any]:
    return {
        function.__name__.rstrip("_").replace("_", "-"): (panel, function)
        for panel, functions in panels.items()
        for function in functions
    }


def _added(feature: registry.Feature) -> dict[str, Any]:
    return _by_name(resolve_name(feature.commands) if feature.commands else {})


for name, (panel, function) in registry.extended(_by_name(_COMMANDS), "commands", _added).items():
    app.command(name, rich_help_panel=panel)(command(function))


def main() -> None:
    """Run the command line."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or "LOCAL_RANK" not in os.environ:
        app()
        return
    # Under `accelerate launch`, one process does the command and the others help it to train.
    from coherence.training import distributed

    if not distributed.is_main_process():
        distributed.follow()
        return
    try:
        app()
    except SystemExit as ended:
        if not ended.code:
            distributed.broadcast(None)
        raise
