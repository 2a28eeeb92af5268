"""What every command shares: --json, progress on standard error, and exit codes."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer

from coherence.jobs.progress import Progress
from coherence.records.errors import InputError

CommandOutput = dict[str, Any]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; may be repeated."),
]
_AS_JSON = inspect.Parameter(
    "as_json",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[bool, typer.Option("--json", help="Print one JSON object.")],
)


def command(function: Callable[..., CommandOutput]) -> Callable[..., None]:
    """Make a command of a function that returns its reply. A reply with an `error` exits 1."""

    @functools.wraps(function)
    def run(*arguments: Any, as_json: bool = False, **options: Any) -> None:
        try:
            # Whatever a library or a user's own system prints must not spoil the JSON.
            with redirect_stdout(sys.stderr):
                reply = function(*arguments, **options)
        except InputError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None
        except Exception as error:
            # Imported only now, so that --help stays quick.
            from sqlalchemy.exc import OperationalError

            from coherence.store.database import explain_outage, find_damage

            if not (outage := error if isinstance(error, OperationalError) else find_damage()):
                raise
            reply = {"error": explain_outage(outage)}
        if as_json:
            typer.echo(json.dumps(reply, allow_nan=False))
        else:
            from coherence.cli.tables import show

            show(reply)
        if reply.get("error"):
            typer.echo(f"Error: {reply['error']}", err=True)
            raise typer.Exit(1)

    signature = inspect.signature(function)
    parameters = [*signature.parameters.values(), _AS_JSON]
    run.__dict__["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def assigned(assignments: Sequence[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"'--set {assignment}' has no value. Write it as --set KEY=VALUE.")
        settings[key.strip().replace("-", "_")] = value
    return settings


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A watcher for a job: a bar in a terminal, and otherwise a line for each tenth."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    console, said = Console(stderr=True), set()
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def watch(message: str, done: int, total: int) -> None:
            bar.update(task, description=escape(message), completed=done, total=total or None)
            stage = (message, done * 10 // total if total else 0)
            if not console.is_terminal and done and stage not in said:
                said.add(stage)
                typer.echo(f"{message}: {done:,} of {total:,}", err=True)

        yield watch


@contextmanager
def stages() -> Iterator[Progress]:
    """The same display, for work that is not a job."""
    with progress_bar() as watch:

        def progress(message: str, done: int | None = None, total: int | None = None) -> None:
            watch(message, done or 0, total or 0)

        yield progress
