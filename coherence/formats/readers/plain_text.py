"""Text without a header: transcripts, DailyDialog, ParlAI's layouts, an utterance on each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any

from coherence.formats.fields import RowError
from coherence.formats.files.json_values import Entry
from coherence.formats.files.tables import delimited_rows
from coherence.formats.limits import check_lengths
from coherence.formats.parsed import Collector
from coherence.formats.readers.messages import Message, as_turns, fields_by_turn, spoken
from coherence.formats.readers.turn_rows import read_turn_rows
from coherence.formats.readers.turns import END_OF_UTTERANCE, is_notice, joined, tagged, turns_of
from coherence.records.items import Dialogue, Utterance

_RULE = re.compile(r"\s*+([-=*_#]{3,}+\s*+|```\w*+\s*+)?")
_NUMBERED = re.compile(r"([0-9]{1,4})[.)]?[ \xa0](.*)")
_PERSONA = re.compile(r"((?:your|partner's)\spersona):\s?(.*)")
_SILENCE = ("__SILENCE__", "<SILENCE>")


def first_lines(text: str, count: int = 200) -> list[str]:
    """Return up to `count` lines from the start of the text, leaving out blank ones."""
    return [match[0] for match in islice(re.finditer(r"[^\n]+", text), count) if match[0].strip()]


def numbered_lines(text: str) -> Iterator[Entry]:
    """Yield each line that is not blank, with its place, such as 'line 7'."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", line


def is_dailydialog(text: str) -> bool:
    """Tell whether at least half of the first lines end in DailyDialog's __eou__ mark."""
    lines = first_lines(text, 20)
    ends = sum(line.rstrip().endswith(END_OF_UTTERANCE) for line in lines)
    return 2 * ends >= len(lines) > 0


def read_dailydialog(text: str, out: Collector) -> None:
    """Read a dialogue from each line, ending a turn at each __eou__."""

    def build(line: str, number: str) -> Dialogue:
        if END_OF_UTTERANCE not in line:
            raise RowError(f"The line has no {END_OF_UTTERANCE}, which ends every turn.")
        return Dialogue(id=number, turns=turns_of(line, out))

    out.each(numbered_lines(text), build)


def read_utterances(text: str, out: Collector) -> None:
    """Read an utterance from each line that is not blank.

    A repository can have millions of lines, so only the longest is checked against the limit.
    """
    lines = [line.strip() for line in text.split("\n")]
    longest = max(lines, key=len)
    check_lengths(Utterance(id="", text=longest), out.label, f"line {lines.index(longest) + 1}")
    out.items += (Utterance(id=str(n), text=line) for n, line in enumerate(filter(None, lines)))


def is_transcript(text: str) -> bool:
    """Tell whether enough lines begin with a recurring speaker for the text to be a transcript."""
    lines = first_lines(text)
    opened = list(filter(None, tagged(lines)))
    speakers = [message.speaker for message in opened]
    recur = len(set(speakers)) <= max(2, 0.8 * len(speakers))
    recur |= sum(bool(message.rest) for message in opened) > 1
    recur |= {"user", "assistant"} <= {speaker.lower() for speaker in speakers}
    return len(speakers) > 1 and recur and len(speakers) >= 0.4 * len(lines)


def read_transcript(text: str, out: Collector) -> None:
    """Read lines of 'Speaker: text' as dialogues, which empty lines separate."""
    lines = text.split("\n")
    opened = tagged(lines)
    named = list(filter(None, opened))
    has_speakers = len(named) > 1 or 2 * len(named) > len(first_lines(text))
    is_log = 2 * sum(bool(message.rest) for message in named) > len(named)
    if is_log:
        # A chat app stamps every message, so any other line belongs to the message above.
        opened = [
            m
            if m and m.rest
            else Message("", line, is_a="service notices")
            if is_notice(line)
            else None
            for line, m in zip(lines, opened, strict=True)
        ]
    blocks = _blocks(lines, gap=1)
    if has_speakers and all(sum(bool(opened[k]) for k in block) <= 1 for block in blocks):
        # The file is double-spaced, so only a wider gap ends a dialogue.
        blocks = _blocks(lines, gap=1 if out.choices.grouping == "empty-lines" else 2)
    out.grouping = "none" if out.choices.grouping == "none" else "empty-lines"
    dialogues: list[list[int]] = []
    for block in blocks:
        if dialogues and (out.grouping == "none" or (is_log and not opened[block[0]])):
            dialogues[-1] += block
        else:
            dialogues.append(block)
    for block in dialogues:
        start = next((n for n, k in enumerate(block) if opened[k] or not has_speakers), len(block))
        for k in block[:start]:
            out.skip(f"line {k + 1}", "The line has no speaker, and follows no turn.")
        if block := block[start:]:
            said = [lines[k] for k in block]
            messages = [Message("", line.strip()) for line in said]
            if has_speakers:
                messages = joined(said, [opened[k] for k in block])
            if len(messages) < len(said) and not is_log:
                place = f"line {block[0] + 1}"
                out.warn("A line without a speaker was joined to the turn before it", place)
            _add(f"line {block[0] + 1}", messages, {}, out)


def _blocks(lines: list[str], gap: int) -> list[list[int]]:
    """The indices of filled lines, parted wherever `gap` lines are empty or only a rule."""
    blocks: list[list[int]] = []
    for index, line in enumerate(lines):
        if not _RULE.fullmatch(line):
            if not blocks or index - blocks[-1][-1] > gap:
                blocks.append([])
            blocks[-1].append(index)
    return blocks


def _add(place: str, messages: list[Message], meta: dict[str, Any], out: Collector) -> None:
    with out.at(place):
        messages = spoken(messages, out)
        meta = meta | fields_by_turn(messages)
        out.roles |= dict.fromkeys(meta, "meta")
        out.add(Dialogue(id=str(len(out.items)), turns=as_turns(messages), meta=meta))


def is_speaker_tab_text(text: str) -> bool:
    """Tell whether the lines hold a speaker, a tab and a turn."""
    return has_speaker_shape([line.rstrip().split("\t") for line in first_lines(text)])


def has_speaker_shape(lines: list[list[str]]) -> bool:
    """Tell whether rows begin with a few short names that take turns, each before a text."""
    rows = [cells for cells in lines if len(cells) > 1]
    names = [cells[0].strip().casefold() for cells in rows]
    if len(rows) < max(2, 0.6 * len(lines)) or (names.count(names[0]) < 2 < len(names)):
        return False
    changes = sum(a != b for a, b in pairwise(names))
    return (
        all(name[:1].isalpha() and len(name) <= 30 and name[-1] not in ".?!" for name in names)
        and len(set(names)) <= max(2, len(names) / 2)
        and 2 * changes > len(names) - 1
        and 2 * sum(bool(re.search(r"[ .?!。？！]", cells[1])) for cells in rows) > len(rows)
    )


def read_speaker_tab_text(text: str, out: Collector) -> None:
    """Read dialogues from lines that hold a speaker, a tab and a turn."""
    read_speaker_rows(delimited_rows(text, "\t"), out)


def read_speaker_rows(rows: Iterable[Entry], out: Collector) -> None:
    """Read dialogues from rows without a header, whose first cells are a speaker and a text."""

    def entries() -> Iterator[Entry]:
        for place, cells in rows:
            further = (f"column {number}" for number in range(3, len(cells) + 1))
            yield place, dict(zip(("speaker", "text", *further), cells, strict=False))

    read_turn_rows(entries(), out)


def is_parlai(text: str) -> bool:
    """Tell whether most of the first lines have ParlAI's tab-separated 'text:' field."""
    lines = first_lines(text, 20)
    keyed = [re.search(r"(?:^|\t)text:", line) and "\t" in line for line in lines]
    return 2 * sum(map(bool, keyed)) > len(lines)


def read_parlai(text: str, out: Collector) -> None:
    """Read dialogues from ParlAI's text format.

    Each line is an exchange, of `key:value` fields. `episode_done` ends the dialogue.
    """
    out.grouping = "episode_done"
    start, messages, meta = "", [], dict[str, Any]()
    for place, line in numbered_lines(text):
        pairs = (cell.partition(":") for cell in line.split("\t") if cell.strip())
        fields = {key.strip(): value.strip() for key, _, value in pairs}
        start, done = start or place, fields.pop("episode_done", "").lower() in ("true", "1")
        said = fields.pop("text", "").split("\\n")
        said = [line for line in said if not _is_persona(line, meta)]
        reply, *others = (fields.pop("labels", "") or fields.pop("eval_labels", "")).split("|")
        reply = reply.replace("\\n", "\n").replace("__PIPE__", "|")
        rest: dict[str, Any] = {**fields, "labels": others} if others else fields
        messages += _exchange("\n".join(said).replace("__PIPE__", "|"), reply, rest)
        if done:
            _add(start, messages, meta, out)
            start, messages, meta = "", [], {}
    if messages:
        _add(start, messages, meta, out)


def is_numbered(text: str) -> bool:
    """Tell whether the lines are dialogue turns numbered from 1, as in PersonaChat and bAbI."""
    lines = first_lines(text)
    numbers = [int(match[1]) for line in lines if (match := _NUMBERED.fullmatch(line.strip()))]
    steps = sum(after in (1, before + 1) for before, after in pairwise(numbers))
    is_counted = numbers[:1] == [1] and 2 in numbers and steps + 1 >= 0.8 * len(lines)
    return is_counted and (
        1 in numbers[1:]
        or any("\t" in line.strip() for line in lines)
        or is_transcript("\n".join(_NUMBERED.sub(r"\2", line, count=1) for line in lines))
    )


def read_numbered(text: str, out: Collector) -> None:
    """Read dialogues from the numbered lines of PersonaChat and bAbI.

    A line has a number, then a turn, its reply, a reward and candidates.
    """
    out.grouping = "turn-numbers"
    dialogues: list[tuple[str, list[str]]] = []
    for place, line in numbered_lines(text):
        if not (match := _NUMBERED.fullmatch(line.strip())):
            out.skip(place, "The line does not begin with its number.")
            continue
        if not dialogues or (match[1] == "1" and out.choices.grouping != "none"):
            dialogues.append((place, []))
        dialogues[-1][1].append(match[2])
    for place, lines in dialogues:
        meta: dict[str, Any] = {}
        lines = [line for line in lines if not _is_persona(line, meta)]
        messages = []
        for line in lines:
            said, reply, *further = [cell.strip() for cell in f"{line}\t".split("\t")]
            rest = {f"column {number}": cell for number, cell in enumerate(further, 3) if cell}
            if "\t" in line:
                messages += _exchange(said, reply, rest)
            elif any("\t" in each for each in lines):
                meta.setdefault("background", []).append(said)
        opened = tagged(lines)
        plain = list(filter(None, opened)) if all(opened) else [Message("", each) for each in lines]
        _add(place, messages or plain, meta, out)


def _is_persona(line: str, meta: dict[str, Any]) -> bool:
    """Whether the line describes a speaker; if so, it is added to `meta`."""
    if persona := _PERSONA.fullmatch(line):
        meta.setdefault(persona[1], []).append(persona[2])
    return bool(persona)


def _exchange(said: str, reply: str, rest: dict[str, Any]) -> list[Message]:
    sides = [Message("A", said), Message("B", reply)]
    messages = [each for each in sides if each.text and each.text not in _SILENCE] or sides[1:]
    messages[-1].rest = rest
    return messages
