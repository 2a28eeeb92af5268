"""Charts, tables and examples in a form that the app, a pin and the report can all draw."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from coherence.records.base import Record
from coherence.records.jobs import Result, Run
from coherence.views.markup import Html, tag
from coherence.views.tables import Table


class Block(Record):
    kind: Literal["html", "chart", "board"]
    content: Any
    """Our own markup, a Plotly figure as JSON, or the board's data."""


def html_block(markup: Html) -> Block:
    return Block(kind="html", content=str(markup))


def chart_block(figure: Any) -> Block:
    drawn = json.loads(figure.to_json())
    # Whoever shows it supplies the theme.
    drawn["layout"].pop("template", None)
    return Block(kind="chart", content=drawn)


def table_block(sheet: Table) -> Block:
    return html_block(tag("div", "", sheet.html(), tag("p", "co-muted", sheet.caption)))


LabelledResults = Sequence[tuple[str, Run, Result]]
"""One item's result in each of several runs, with the run's label."""


def side_by_side(left: Html, right: Html) -> Block:
    return html_block(tag("div", "co-pair", tag("div", "", left), tag("div", "", right)))
