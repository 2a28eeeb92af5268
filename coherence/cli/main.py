"""The `coherence` command."""

import os
from collections.abc import Callable

import typer

from coherence.cli import (
    data,
    interviews,
    listing,
    results,
    rounds,
    runs,
    serve,
    sets,
    showing,
    training,
    upkeep,
)
from coherence.cli.output import Reply, command

_COMMANDS: dict[str, tuple[Callable[..., Reply], ...]] = {
    "Workspace": (
        serve.serve,
        serve.open_,
        showing.demo,
        listing.list_,
        upkeep.doctor,
        upkeep.rename,
        upkeep.remove,
        upkeep.undo,
        upkeep.backup,
        upkeep.restore,
    ),
    "Data": (data.import_, data.pull, data.filter_, data.split, data.export),
    "Runs": (interviews.run, interviews.score, runs.resume, runs.cancel),
    "Training": (training.train, training.train_ten),
    "Results": (runs.compare, results.leaderboard, results.correlate, results.match),
    "Curation": (
        sets.mine,
        sets.judge,
        sets.refill,
        sets.rule,
        sets.agreement,
        sets.audit,
        sets.freeze,
    ),
    "Rating": (rounds.round_, rounds.rate, rounds.ratings),
    "Showing": (showing.pin, showing.unpin, showing.report),
    "Sharing": (upkeep.invite, upkeep.revoke, upkeep.worker),
}

app = typer.Typer(
    help="A workbench for evaluating dialogue models.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode="markdown",
    pretty_exceptions_enable=False,
)
for panel, functions in _COMMANDS.items():
    for function in functions:
        name = function.__name__.rstrip("_").replace("_", "-")
        app.command(name, rich_help_panel=panel)(command(function))


def main() -> None:
    if os.environ.get("WORLD_SIZE", "1") == "1" or "LOCAL_RANK" not in os.environ:
        app()
        return
    # Under `accelerate launch`, one process does the command and the others help it to train.
    from coherence.training import team

    if not team.leads():
        team.follow()
        return
    try:
        app()
    except SystemExit as ended:
        if not ended.code:
            team.shared(None)
        raise
