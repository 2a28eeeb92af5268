"""HTML for dialogues and tables, and its colours. All text that is passed in is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from coherence.records.items import Turn
from coherence.views.palette import COLOURS, RIGHT, WRONG, speaker_numbers, system_colour
from coherence.views.text import escape

SCRIPTS = Path(__file__).with_name("scripts")
"""Browser code that the screens and the report share."""


class Html(str):
    """Markup that is safe to show as it is. Any other string is escaped."""


@cache
def stylesheet() -> str:
    """Return the palette's rules and every file in styles/, as one style sheet."""
    rules = [f":root, :host {{ --co-right: {RIGHT}; --co-wrong: {WRONG}; }}"]
    rules += [f".co-speaker-{k} {{ --co-speaker: {colour}; }}" for k, colour in enumerate(COLOURS)]
    files = sorted(Path(__file__).with_name("styles").glob("*.css"))
    return "\n".join([*rules, *(path.read_text(encoding="utf-8") for path in files)])


def join(children: Iterable[object]) -> Html:
    """Concatenate markup and text, escaping the text and skipping None."""
    return Html("".join(c if isinstance(c, Html) else escape(c) for c in children if c is not None))


def tag(name: str, classes: str, *children: object, **attributes: object) -> Html:
    """Make an HTML element. Underscores in attribute names become hyphens."""
    named = {"class": classes or None} | {k.replace("_", "-"): v for k, v in attributes.items()}
    written = "".join(f' {k}="{escape(v)}"' for k, v in named.items() if v is not None)
    return Html(f"<{name}{written}>{join(children)}</{name}>")


def badge(text: str, tone: str = "") -> Html:
    """Make a small label. `tone` is 'right', 'wrong' or nothing, and only colours it."""
    return tag("span", f"co-badge co-{tone}" if tone else "co-badge", text)


def turn_html(turn: Turn, speaker_number: int, *after: object, classes: str = "") -> Html:
    """Draw one turn in its speaker's colour, followed by `after`."""
    return tag(
        "div",
        f"co-turn co-speaker-{speaker_number} {classes}".strip(),
        tag("span", "co-who", turn.speaker) if turn.speaker else None,
        tag("span", "co-text", turn.text, dir="auto"),
        *after,
    )


def dialogue_html(turns: Sequence[Turn], classes: Mapping[int, str] | None = None) -> Html:
    """Draw a dialogue. `classes` adds a CSS class, such as 'co-marked', to turns by index."""
    numbers = speaker_numbers(turn.speaker for turn in turns)
    drawn = (
        turn_html(turn, numbers[turn.speaker], classes=(classes or {}).get(index, ""))
        for index, turn in enumerate(turns)
    )
    return tag("div", "co-dialogue", *drawn)


def table_html(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    """Draw a table of text or markup."""
    head = tag("tr", "", *(tag("th", "", cell, scope="col") for cell in header))
    body = (tag("tr", "", *(tag("td", "", cell, dir="auto") for cell in row)) for row in rows)
    table = tag("table", "co-table", tag("thead", "", head), tag("tbody", "", *body))
    return tag("div", "co-scroll", table)


def system_name(label: str, system: str) -> Html:
    """Draw a label beside the colour of its system."""
    swatch = tag("span", "co-swatch", style=f"background: {system_colour(system)}")
    return tag("span", "co-system", swatch, label)
