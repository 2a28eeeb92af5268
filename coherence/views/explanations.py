"""Draws a system's explanation of one output, whatever the task."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from coherence.records.explanations import Explanation, Format
from coherence.views.markup import Html, join, tag

_DARKEST_LOSS = 12.0


def _bar(text: str, size: float, classes: str = "") -> Html:
    width = f"width: {min(abs(size), 1):.0%}"
    return tag("span", f"co-bar {classes}", tag("span", "", tag("i", "", style=width)), text)


def _share(value: float) -> Html:
    rounded = f"{value:.0%}"
    nearly = {"0%": "< 1%", "100%": "> 99%"} if 0 < value < 1 else {}
    return _bar(nearly.get(rounded, rounded), value)


def _change(value: float) -> Html:
    points = round(100 * value, 1)
    text = f"{points:+.1f}".replace("-", "−") if points else "0.0"
    return _bar(text, value, "co-against" if value < 0 else "")


def _mark(is_right: bool) -> Html:
    sign, word = ("✓", "right") if is_right else ("✗", "wrong")
    return tag("span", f"co-sign co-{word}", sign, role="img", aria_label=word)


def _tokens(pairs: Sequence[tuple[str, float]]) -> Html:
    drawn = (
        tag(
            "span",
            "co-token",
            tag("span", "co-token-text", text),
            tag("span", "co-token-loss", f"{loss:.1f}"),
            style=f"--co-heat: {min(loss / _DARKEST_LOSS, 1) * 60:.0f}%",
        )
        for text, loss in pairs
    )
    return tag("div", "co-tokens", *drawn, dir="auto")


_DRAW: dict[Format | None, Callable[[Any], object]] = {
    "share": _share,
    "change": _change,
    "number": "{:.3f}".format,
    "mark": _mark,
    "star": lambda marked: tag("span", "", "★", role="img", aria_label="yes") if marked else None,
    "losses": _tokens,
}


def _rows(explanation: Explanation, headings: Sequence[str]) -> Iterator[Html]:
    formats = explanation.formats
    grouping = next((heading for heading, kind in formats.items() if kind == "group"), "")

    def cell(heading: str, value: object) -> Html:
        kind = formats.get(heading)
        drawn = None if value is None else _DRAW.get(kind, str)(value)
        return tag("td", f"co-cell-{kind or 'text'}", drawn, dir="auto", data_label=heading)

    for group, rows in groupby(explanation.rows, lambda row: row.get(grouping)):
        if group is not None:
            yield tag("tr", "", tag("th", "co-group", group, colspan=len(headings), dir="auto"))
        for row in rows:
            yield tag("tr", "", *(cell(heading, row.get(heading)) for heading in headings))


def explanation_html(explanation: Explanation) -> Html:
    """Draw the summary, the table and how to read it."""
    summary = tag("p", "" if explanation.available else "co-muted", explanation.summary)
    named = dict.fromkeys(heading for row in explanation.rows for heading in row)
    headings = [heading for heading in named if explanation.formats.get(heading) != "group"]
    if not headings:
        return summary
    head = tag("tr", "", *(tag("th", "", heading, scope="col") for heading in headings))
    body = tag("tbody", "", *_rows(explanation, headings))
    table = tag("table", "co-table co-why co-stacks", tag("thead", "", head), body)
    note = tag("p", "co-muted", explanation.note) if explanation.note else None
    return join([summary, tag("div", "co-scroll", table, tabindex=0), note])
