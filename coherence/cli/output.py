"""What every command shares: --json, tables for people, progress bars and exit codes."""

import functools
import inspect
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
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
    """Make a command of a function that returns its output. Output with an `error` exits 1.

    A function that has a parameter `workspace` is given the open workspace.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def run(*, as_json: bool = False, **options: Any) -> None:
        try:
            # Whatever a library or a user's own system prints must not spoil the JSON.
            with redirect_stdout(sys.stderr):
                if "workspace" in signature.parameters:
                    from coherence.store.workspace import Workspace

                    options["workspace"] = Workspace()
                reply = function(**options)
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
            print_output(reply)
        if reply.get("error"):
            typer.echo(f"Error: {reply['error']}", err=True)
            raise typer.Exit(1)

    parameters = [*(p for p in signature.parameters.values() if p.name != "workspace"), _AS_JSON]
    run.__dict__["__signature__"] = signature.replace(parameters=parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, str]:
    """Parse KEY=VALUE options into a dictionary."""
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


_MOST_ROWS = 200
_JSON_ONLY = {
    "people_alone",
    "url",
    "homepage",
    "file",
    "sha256",
    "size",
    "part",
    "citation",
    "won",
    "slices",
    "trials",
}


def print_output(reply: Mapping[str, Any]) -> None:
    """Print a command's output for a person: single values as lines, and lists as tables."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    tables = {}
    for key, value in reply.items():
        if key in _JSON_ONLY:
            continue
        if rows := _rows(value):
            tables[key] = rows
        elif value not in (None, [], {}) and key != "error":
            console.print(f"{key}: {_cell(value)}", soft_wrap=True)
    for key, rows in tables.items():
        console.print(_table(key, rows))


def _rows(value: Any) -> list[Mapping[str, Any]]:
    """The rows of a list of objects, or of objects nested under names."""
    if isinstance(value, list):
        return [row for row in value if isinstance(row, dict)]
    rows: list[Mapping[str, Any]] = []
    if isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values()):
        for name, entry in value.items():
            inner = [{**row, "": f"{name}: {row['']}"} for row in _rows(entry)]
            rows += inner or [{"": name, **entry}]
    return rows


def _table(title: str, rows: Sequence[Mapping[str, Any]]) -> Any:
    from rich.table import Table
    from rich.text import Text

    columns = [
        key
        for key in rows[0]
        if key not in _JSON_ONLY and any(row.get(key) is not None for row in rows)
    ]
    more = f"and {len(rows) - _MOST_ROWS:,} more: use --json" if len(rows) > _MOST_ROWS else None
    table = Table(title=f"\n{title}", title_justify="left", caption=more, box=None)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(_cell(row.get(column))) for column in columns))
    return table


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_cell(entry)}" for key, entry in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(map(_cell, value))
    return "-" if value is None else str(value)
