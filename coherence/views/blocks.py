"""Charts, tables and dialogue columns in a form that the app, a pin and the report can all draw."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from coherence.records.base import Record
from coherence.records.jobs import Result, Run
from coherence.views.markup import Html, tag
from coherence.views.tables import Table


class Block(Record):
    """One storable part of what is shown: markup, a chart, or columns of a dialogue."""

    kind: Literal["html", "chart", "board"]
    content: Any
    """Our own markup, a Plotly figure as JSON, or the board's data."""


def html_block(markup: Html) -> Block:
    """Make a block of markup."""
    return Block(kind="html", content=str(markup))


def chart_block(figure: Any) -> Block:
    """Make a block of a Plotly figure."""
    drawn = json.loads(figure.to_json())
    # Whoever shows it supplies the theme.
    drawn["layout"].pop("template", None)
    return Block(kind="chart", content=drawn)


def table_block(table: Table) -> Block:
    """Make a block of a table and its caption."""
    return html_block(tag("div", "", table.html(), tag("p", "co-muted", table.caption)))


LabelledResults = Sequence[tuple[str, Run, Result]]
"""One item's result in each of several runs, with the run's label."""


def side_by_side(left: Html, right: Html) -> Block:
    """Make a block of two pieces of markup, next to each other."""
    return html_block(tag("div", "co-pair", tag("div", "", left), tag("div", "", right)))
