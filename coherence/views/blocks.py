"""Charts, tables and dialogue columns in a form that the app, a pin and the report can all draw."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from coherence.records.base import Record
from coherence.records.items import Turn
from coherence.records.jobs import Result, Run
from coherence.views.markup import Html, speaker_numbers, tag
from coherence.views.tables import Table


class Block(Record):
    """One storable part of what is shown: markup, a chart, or columns of a dialogue."""

    kind: Literal["html", "chart", "board"]
    content: Any
    """Our own markup, a Plotly figure as JSON, or the board's data."""
    methods: tuple[str, ...] = ()
    """How its figures were made, in sentences for a report."""
    n: tuple[int, ...] = ()
    """How many items its figures rest on, where it knows."""


def html_block(markup: Html) -> Block:
    """Make a block of markup."""
    return Block(kind="html", content=str(markup))


def chart_block(figure: Any, *methods: str) -> Block:
    """Make a block of a Plotly figure. `methods` say how its figures were made."""
    drawn = json.loads(figure.to_json())
    # Whoever shows it supplies the theme.
    drawn["layout"].pop("template", None)
    sizes = drawn["layout"].get("meta", {}).get("n", ())
    return Block(kind="chart", content=drawn, methods=methods, n=sizes)


def table_block(table: Table) -> Block:
    """Make a block of a table and its caption, without the links that work only in the app."""
    unlinked = replace(table, rows=[replace(row, link="") for row in table.rows])
    markup = tag("div", "", unlinked.html(), tag("p", "co-muted", table.caption))
    sizes = sorted({row.values["n"] for row in table.rows if row.values.get("n")})
    return Block(kind="html", content=str(markup), methods=tuple(table.methods), n=tuple(sizes))


LabelledResults = Sequence[tuple[str, Run, Result]]
"""One item's result in each of several runs, with the run's label."""


def side_by_side(left: Html, right: Html) -> Block:
    """Make a block of two pieces of markup, next to each other."""
    return html_block(tag("div", "co-pair", tag("div", "", left), tag("div", "", right)))


State = Literal["", "right", "shifted", "wrong", "evidence"]


@dataclass(frozen=True)
class Cell:
    """One turn in a column."""

    position: int | None
    """The turn's position in the original. Cells that share it light up together, and cells
    whose positions follow each other form a block."""
    number: str
    speaker: str
    colour: int
    text: str
    state: State = ""


@dataclass(frozen=True)
class Badge:
    """A short verdict above a column."""

    text: str
    tone: Literal["", "right", "wrong"] = ""


@dataclass(frozen=True)
class Column:
    """A dialogue's turns in one order, under a title."""

    title: str
    cells: Sequence[Cell]
    verdict: Badge | None = None
    remark: str = ""
    colour: str = ""


def cells_of(
    turns: Sequence[Turn], positions: Sequence[int], states: Sequence[State] | None = None
) -> list[Cell]:
    """Make a column's cells.

    Args:
        positions: For each turn, its position in the original, which also numbers it.
        states: For each turn, how it is highlighted.
    """
    colours = speaker_numbers(turn.speaker for turn in turns)
    marks: Sequence[State] = states or [""] * len(turns)
    return [
        Cell(position, str(position + 1), turn.speaker, colours[turn.speaker], turn.text, state)
        for turn, position, state in zip(turns, positions, marks, strict=True)
    ]


def board_data(columns: Sequence[Column], original: int = 1) -> dict[str, Any]:
    """Return the data from which the browser draws columns side by side.

    Args:
        original: The index of the column in the original order.
    """
    return {"columns": [asdict(column) for column in columns], "original": original}
