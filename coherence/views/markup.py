"""HTML for dialogues and tables, and its colours. All text that is passed in is escaped."""

import colorsys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from coherence.records.items import (
    Claim,
    Context,
    Conversation,
    Dialogue,
    Item,
    Question,
    RatedQuestion,
    RatedReply,
    Rewrite,
    Turn,
    Utterance,
)
from coherence.views.text import escape

SCRIPTS = Path(__file__).with_name("scripts")
"""Browser code that the screens and the report share."""
COLOURS = ("#3b7ddd", "#e08a1e", "#1f9e89", "#9a6fe0", "#d9598c", "#2aa3c7", "#8a9a2b", "#b5714a")
BASELINE = "#8b93a1"
RIGHT = "#2e9e5b"
WRONG = "#dc4c4c"

# These are so often side by side that chance must not give two of them one colour.
_BUILT_IN = {
    "orderer": 0,
    "orderer-large": 1,
    "turn-taking": 2,
    "bert-tokens": 3,
    "bart-head": 4,
    "bart-generation": 5,
    "decoder-lora": 6,
    "random": 6,
    "as-shown": 7,
    "overlap": 2,
    "abstain": 7,
}


def speaker_numbers(speakers: Iterable[str]) -> dict[str, int]:
    """Give each speaker a colour's number, by name, so that a shuffle changes no colour."""
    names = sorted(set(speakers))
    if all(len(name) == 1 and "A" <= name <= "H" for name in names):
        return {name: ord(name) - ord("A") for name in names}
    return {name: index % len(COLOURS) for index, name in enumerate(names)}


def system_colour(system: str) -> str:
    """Return a system's usual colour. Where several are shown, use `system_colours`."""
    return COLOURS[_BUILT_IN.get(system, zlib.crc32(system.encode()) % len(COLOURS))]


def system_colours(shown: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    """Give each label a colour of its own: its system's usual one, unless another has taken that.

    Args:
        shown: Each label's system, or the names of systems. Their order changes no colour.
    """
    systems = shown if isinstance(shown, Mapping) else {name: name for name in shown}
    labels = sorted(systems, key=lambda label: (systems[label] not in _BUILT_IN, label))
    holders: dict[str, str] = {}
    for label in labels:
        holders.setdefault(system_colour(systems[label]), label)
    colours = {label: colour for colour, label in holders.items()}
    free = (colour for colour in map(_nth_colour, count()) if colour not in holders)
    return {label: colours.get(label) or next(free) for label in labels}


def _nth_colour(number: int) -> str:
    """The palette, and then dark and pale hues in turn, each far from those just before it."""
    if number < len(COLOURS):
        return COLOURS[number]
    hue = (number - len(COLOURS)) * 0.382 % 1
    parts = colorsys.hls_to_rgb(hue, 0.7 if number % 2 else 0.36, 0.65)
    return "#" + bytes(round(255 * part) for part in parts).hex()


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
    who = tag("span", "co-who", turn.speaker) if turn.speaker else None
    text = tag("span", "co-text", turn.text, dir="auto")
    return tag("div", f"co-turn co-speaker-{speaker_number} {classes}".strip(), who, text, *after)


def dialogue_html(turns: Sequence[Turn], classes: Mapping[int, str] | None = None) -> Html:
    """Draw a dialogue. `classes` adds a CSS class, such as 'co-marked', to turns by index."""
    numbers = speaker_numbers(turn.speaker for turn in turns)
    drawn = (
        turn_html(turn, numbers[turn.speaker], classes=(classes or {}).get(index, ""))
        for index, turn in enumerate(turns)
    )
    return tag("div", "co-dialogue", *drawn)


def table_html(
    header: Sequence[object], rows: Iterable[Sequence[object]], *, stacks: bool = False
) -> Html:
    """Draw a table of text or markup. If it `stacks`, each row wraps in a narrow window."""

    def cell(column: int, value: object) -> Html:
        return tag("td", "", value, dir="auto", data_label=header[column] if stacks else None)

    head = tag("tr", "", *(tag("th", "", heading, scope="col") for heading in header))
    body = (tag("tr", "", *(cell(*each) for each in enumerate(row))) for row in rows)
    classes = "co-table co-stacks" if stacks else "co-table"
    return tag(
        "div", "co-scroll", tag("table", classes, tag("thead", "", head), tag("tbody", "", *body))
    )


def system_names(systems: Mapping[str, str]) -> dict[str, Html]:
    """Draw each label beside a colour of its own. `systems` has each label's system."""
    return {
        label: tag("span", "co-system", tag("span", "co-swatch", style=f"background: {own}"), label)
        for label, own in system_colours(systems).items()
    }


def verbatim(title: str, **texts: str | None) -> Html:
    """Draw prompts or raw outputs exactly as they were, each under its argument's name."""
    parts = [tag("strong", "", title)]
    for name, text in texts.items():
        if text:
            parts.append(tag("div", "co-label", name.replace("_", " ").capitalize()))
            parts.append(tag("div", "co-verbatim", text, tabindex=0))
    return tag("div", "", *parts)


def _line(label: str, text: str, tone: str = "") -> Html:
    return tag("div", "co-line", badge(label, tone), tag("span", "co-text", text, dir="auto"))


def _question(item: Question) -> Html:
    false = (_line("False", candidate.text) for candidate in item.candidates)
    gold = _line(f"GOLD, by {item.speaker}" if item.speaker else "GOLD", item.gold, "right")
    return join([dialogue_html(item.context), gold, *false])


def _body(item: Item) -> Html:
    match item:
        case Claim():
            label, tone = ("Follows", "right") if item.label else ("Does not follow", "wrong")
            return join([dialogue_html(item.turns), _line(label, item.hypothesis, tone)])
        case Dialogue():
            return dialogue_html(item.turns)
        case Utterance():
            return tag("div", "co-text", item.text, dir="auto")
        case Question():
            return _question(item)
        case Context():
            references = (_line("Reference", text, "right") for text in item.references)
            return join([dialogue_html(item.context), *references])
        case Conversation():
            rows = ((exchange.question, exchange.answer.text) for exchange in item.exchanges)
            passage = tag("p", "co-text co-muted", item.passage, dir="auto")
            return join([passage, table_html(("Question", "Answer"), rows)])
        case Rewrite():
            return join([_line("Asked", item.question), _line("Rewritten", item.rewrite)])
        case RatedReply():
            scores = ((k, ", ".join(f"{s:g}" for s in v)) for k, v in item.ratings.items())
            reply = _line(item.system, item.reply)
            table = table_html(("Aspect", "Ratings"), scores)
            metrics = _named_values({name: f"{value:g}" for name, value in item.metrics.items()})
            return join([dialogue_html(item.context), reply, metrics, table])
        case RatedQuestion():
            ratings = (
                (f"False candidate {k}" if k else "GOLD", ", ".join(map(str, scores)))
                for k, scores in enumerate(item.scores)
            )
            text = _question(item.question) if item.question else None
            return join([text, table_html(("Reply", "Ratings"), ratings)])
    raise TypeError(f"{type(item).__name__} is not a kind of item")


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_in_words(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return "–" if value is None else str(value)


def _named_values(values: Mapping[str, object]) -> Html | None:
    shown = (
        tag("span", "co-role", tag("b", "", name), " ", text[:200] + "…" * (len(text) > 200))
        for name, text in zip(values, map(_in_words, values.values()), strict=True)
    )
    return tag("div", "co-meta co-muted", *shown) if values else None


def items_html(items: list[Item], outputs: Mapping[str, Mapping[str, str]] | None = None) -> Html:
    """Draw each item as a card, with its `meta`. `outputs` has each system's replies by id."""

    def card(item: Item) -> Html:
        replies = (_line(k, own[item.id]) for k, own in (outputs or {}).items() if item.id in own)
        label, meta = tag("div", "co-label", item.id), _named_values(item.meta)
        return tag("div", "co-card", label, _body(item), *replies, meta, tabindex=0)

    return tag("div", "co-cards", *map(card, items))
