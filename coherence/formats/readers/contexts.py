"""The context and references of a reply, in tables of outputs and of ratings."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from coherence.formats.fields import Row, as_text, labelled, unpacked
from coherence.formats.names import snake, squashed
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.formats.readers.turns import alternating, tagged, turns_of
from coherence.records.items import Turn

HISTORY = ("context", "history", "dialogue_history", "chat_history", "input_context")
PROMPT = ("instruction", "prompt", "question", "query", "input", "user_message", "user_input")
ITEM = (
    *roles.DIALOGUE_ID,
    *("context_id", "item_id", "question_id", "prompt_id", "example_id", "sample_id", "item"),
    "qid",
)
"""Names of the column that rows about one context share."""

_TURN_SEPARATOR = re.compile(r"\|{3,}|<\|endoftext\|>|</s>|\[SEP\]")
_REFERENCE_SEPARATOR = re.compile(r"\t|\|{3,}")
_REFERENCE = re.compile(
    r"(all|human)?(references?|refs?|gold|groundtruth|target|expected|ideal)"
    r"(reply|replies|responses?|answers?|outputs?|text)?\d*"
)


def context_columns(row: Row) -> list[str]:
    """Return the columns that together hold the context: the history, and then the prompt."""
    numbered = [name for name in row.raw if roles.CONTEXT_COLUMN.fullmatch(squashed(name))]
    history = row.first_of((*HISTORY, *roles.WHOLE_DIALOGUE))
    prompts = [name for name in PROMPT if row.has(name)]
    return [*labelled(row, "context")] or [*(numbered or filter(None, [history])), *prompts]


def reference_columns(row: Row) -> list[str]:
    """Return the columns that hold reference replies, as chosen or going by their names."""
    found = [name for name in row.raw if _REFERENCE.fullmatch(squashed(name))]
    return [*labelled(row, "reference")] or found


def context_of(row: Row, out: Collector) -> tuple[Turn, ...]:
    """Read a row's context as turns, from text, lines with speakers or chat messages.

    A prompt is one turn, however many lines it has.
    """
    turns: list[Turn] = []
    prompt = None
    is_chosen = len(out.choices.columns.get("context", ())) == 1
    for name in ["context"] if is_chosen else context_columns(row):
        if (value := unpacked(row.peek(name))) in (None, "") or _is_a_number(name, value):
            continue
        row.use(name, "context")
        is_line = snake(name) in PROMPT or roles.CONTEXT_COLUMN.fullmatch(squashed(name))
        if isinstance(value, list) or not (is_line or turns) or _has_speakers(value):
            turns += _turns(value, name, out)
        elif (text := as_text(value, name)) and text not in (turn.text for turn in turns[-1:]):
            if turns and turns[-1] is prompt:
                # An instruction and its input are said together.
                text = f"{turns.pop().text}\n\n{text}"
            turns.append(Turn(speaker=_next_speaker(turns), text=text))
            prompt = turns[-1] if snake(name) in PROMPT else None
    return tuple(turns)


def references_of(row: Row, out: Collector) -> tuple[str, ...]:
    """Read the reference replies from every reference column of a row.

    A cell may list several, or part them by tabs or three vertical bars.
    """
    found: list[str] = []
    for name in reference_columns(row):
        value = unpacked(row.use(name, "reference"))
        if isinstance(value, str):
            value = _REFERENCE_SEPARATOR.split(value)
        found += (
            reply_text(each, name, out) for each in (value if type(value) is list else [value])
        )
    return tuple(filter(None, found))


def reply_text(value: Any, name: str, out: Collector) -> str:
    """Return the text of a reply given as text, as a chat message, or as a list of one of those."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict) and (message := Row(value)).has(*roles.TEXT, *roles.REPLY):
        further = len(value) - 1 - message.has(*roles.SPEAKER, *roles.SYSTEM)
        out.left_out["further fields of turns"] += further
        value = message.get(*roles.TEXT, *roles.REPLY)
    return as_text(value, name)


def compared(said: str | tuple[Turn, ...]) -> tuple[str, ...]:
    """Return a key for matching replies or contexts that ignores spacing and Unicode form."""
    texts = [said] if isinstance(said, str) else [turn.text for turn in said]
    return tuple(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)


def merged_meta(metas: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Merge several rows' meta into one item's. A column in which they differ becomes a list."""
    values: dict[str, list[Any]] = {}
    for meta in metas:
        for name, value in meta.items():
            values.setdefault(name, []).append(value)
    return {name: v[0] if v.count(v[0]) == len(v) else v for name, v in values.items()}


def _is_a_number(name: str, value: Any) -> bool:
    """A column named 'question' or 'dialogue' often holds only its number."""
    return name in ("question", *roles.WHOLE_DIALOGUE) and bool(
        re.fullmatch(r"[A-Za-z]*[-_ ]?\d+", str(value)[:40])
    )


def _has_speakers(value: Any) -> bool:
    lines = str(value).strip().splitlines()
    opened = tagged(lines)
    is_user = bool(opened and opened[0] and opened[0].speaker.lower() in ("user", "human", "a"))
    return is_user or (bool(opened and opened[0]) and any(opened[1:]))


def _turns(value: Any, name: str, out: Collector) -> tuple[Turn, ...]:
    if isinstance(value, str) and _TURN_SEPARATOR.search(value):
        value = [text for text in _TURN_SEPARATOR.split(value) if text.strip()]
    elif isinstance(value, dict):
        value = Row(value).get(*roles.WHOLE_DIALOGUE) or [value]
    elif isinstance(value, int | float):
        return alternating([str(value)])
    return turns_of(value, out, column=name)


def _next_speaker(turns: list[Turn]) -> str:
    last = turns[-1].speaker if turns else None
    earlier = (turn.speaker for turn in reversed(turns) if turn.speaker != last)
    return next(earlier, "B" if last == "A" else "A")
