"""The one safe renderer of dialogue text and tables. All that it is given is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from coherence.records.items import Turn
from coherence.views.palette import COLOURS, RIGHT, WRONG, speaker_numbers, system_colour
from coherence.views.text import escape

SCRIPTS = Path(__file__).with_name("scripts")
"""Browser code that the screens and the report share."""


class Html(str):
    """Markup that we made. Any other string is somebody's text."""


@cache
def stylesheet() -> str:
    """Every file in styles/, after the palette."""
    rules = [f":root, :host {{ --co-right: {RIGHT}; --co-wrong: {WRONG}; }}"]
    rules += [f".co-speaker-{k} {{ --co-speaker: {colour}; }}" for k, colour in enumerate(COLOURS)]
    files = sorted(Path(__file__).with_name("styles").glob("*.css"))
    return "\n".join([*rules, *(path.read_text(encoding="utf-8") for path in files)])


def join(children: Iterable[object]) -> Html:
    return Html("".join(c if isinstance(c, Html) else escape(c) for c in children if c is not None))


def tag(name: str, classes: str, *children: object, **attributes: object) -> Html:
    """An element. Underscores in attribute names become hyphens."""
    named = {"class": classes or None} | {k.replace("_", "-"): v for k, v in attributes.items()}
    written = "".join(f' {k}="{escape(v)}"' for k, v in named.items() if v is not None)
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def badge(text: str, tone: str = "") -> Html:
    """`tone` is 'right', 'wrong' or nothing; the words carry the meaning without it."""
    return tag("span", f"co-badge co-{tone}" if tone else "co-badge", text)


def turn_html(turn: Turn, speaker_number: int, *after: object, classes: str = "") -> Html:
    return tag(
        "div",
        f"co-turn co-speaker-{speaker_number} {classes}".strip(),
        tag("span", "co-who", turn.speaker) if turn.speaker else None,
        tag("span", "co-text", turn.text, dir="auto"),
        *after,
    )


def dialogue_html(turns: Sequence[Turn], classes: Mapping[int, str] | None = None) -> Html:
    """`classes` adds to the turns at those indexes, for example 'co-marked'."""
    numbers = speaker_numbers(turn.speaker for turn in turns)
    drawn = (
        turn_html(turn, numbers[turn.speaker], classes=(classes or {}).get(index, ""))
        for index, turn in enumerate(turns)
    )
    return tag("div", "co-dialogue", *drawn)


def table_html(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", "", *(tag("th", "", cell, scope="col") for cell in header))
    body = (tag("tr", "", *(tag("td", "", cell, dir="auto") for cell in row)) for row in rows)
    table = tag("table", "co-table", tag("thead", "", head), tag("tbody", "", *body))
    return tag("div", "co-scroll", table)


def system_name(label: str, system: str) -> Html:
    swatch = tag("span", "co-swatch", style=f"background: {system_colour(system)}")
    return tag("span", "co-system", swatch, label)
