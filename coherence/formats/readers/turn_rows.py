"""A turn in each row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, starmap

from coherence.formats.fields import META, Row, RowError, as_text, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.names import quoted, snake, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import CREDIT, Collector, Spellings
from coherence.formats.readers import roles
from coherence.formats.readers.dialogues import Build, dialogue_from
from coherence.formats.readers.messages import (
    MESSAGE_ID,
    PARENT,
    TIME,
    Message,
    as_turns,
    fields_by_turn,
    in_order,
    link,
    message_from,
    spoken,
    warn_if_unnamed,
)
from coherence.records.errors import GroupingNeededError, InputError

GROUPINGS = {
    "column": "Rows with the same dialogue id",
    "turn-numbers": "A new dialogue begins where the turn numbers begin again",
    "empty-lines": "An empty line begins a new dialogue",
    "replies": "A message and all that reply to it",
    "none": "The whole file is one dialogue",
}

_DIALOGUE = (*roles.DIALOGUE_ID, "dialogue", "dialog", "conversation")
_CONTAINER = re.compile(
    r"(season|episode|scene|movie|film|chapter|session|ticket|thread|call|meeting|interview|"
    r"room|chat|conv|convo|dialog|dialogue|conversation|story|folder|(message)?tree)"
    r"(id|no|nr|num|number|idx|index|name|key|uuid)?"
)
_SIDES = {
    "user": (
        *("user_message", "user_input", "user_utterance", "prompt", "question", "query", "input"),
        *("user", "human"),
    ),
    "assistant": (
        *(*roles.REPLY, "bot_response", "bot_message", "assistant_message", "assistant_response"),
        *("answer", "assistant", "bot"),
    ),
}
_OWN = ("speaker", "text")
_OF_A_TURN = re.compile(
    "user|author|sender|from|agent|actor|char|line|row|msg|post|utt|tweet", re.I
)
_NAMES_NO_DIALOGUE = {
    *map(squashed, (*roles.SPEAKER_IN_TABLE, *roles.TEXT, *roles.TURN_NUMBER, *roles.ROW_INDEX)),
    *map(squashed, (*TIME, *PARENT, *MESSAGE_ID, "type", "subtype", "attachments", "reactions")),
}


@dataclass(slots=True)
class _Line:
    place: str
    row: Row
    number: float | None


def is_turn_row(row: Row) -> bool:
    """Tell whether a row holds a single turn of a dialogue, going by its columns."""
    if not row.has(*roles.TEXT):
        return False
    if row.has(*_DIALOGUE, "session", "ticket", "thread"):
        return True
    has_speaker = row.has(*roles.SPEAKER_IN_TABLE)
    if row.has("id", *roles.TURN_NUMBER):
        return has_speaker or row.has(*roles.TURN_NUMBER)
    # Any further column might be the one that names the dialogue.
    further = [n for n in row.raw if squashed(n) not in _NAMES_NO_DIALOGUE and META not in n]
    return has_speaker and bool(_containers(row) or row.has(*PARENT) or not further)


def is_exchange_row(row: Row) -> bool:
    """Tell whether a row holds a user's turn and its answer in a dialogue, as bots log them."""
    has_sides = all(row.has(*names) for names in _SIDES.values())
    return has_sides and row.has(*_DIALOGUE, "session") and not row.has("history", "context")


def read_exchange_rows(entries: Iterable[Entry], out: Collector) -> None:
    """Read dialogues from rows that each hold a user's turn and the assistant's answer."""

    def turns() -> Iterator[Entry]:
        for place, value in entries:
            with out.at(place):
                row = Row(value)
                said = {
                    who: row.use(row.first_of(names) or who, "text")
                    for who, names in _SIDES.items()
                }
                out.meta_of(row)
                rest = {META + k if snake(k) in _OWN else k: v for k, v in row.unread().items()}
                for speaker, text in said.items():
                    yield place, rest | {"speaker": speaker, "text": text}

    read_turn_rows(turns(), out)
    out.roles = {name: role for name, role in out.roles.items() if name not in ("speaker", "text")}


def read_turn_rows(entries: Iterable[Entry], out: Collector, build: Build = dialogue_from) -> None:
    """Group rows that each hold a turn into dialogues, and make an item of each with `build`."""
    lines = []
    for place, value in entries:
        with out.at(place):
            row = Row(value)
            lines.append(_Line(place, row, number_or_none(row.peek(*roles.TURN_NUMBER))))
    if not lines:
        return
    names = _id_columns(lines)
    dialogues = _grouped(lines, names, out)
    del lines
    if len(dialogues) > 2 and all(len(each) == 1 for each in dialogues.values()):
        out.warn("Every dialogue has one turn: check which column names the dialogue", "")
    noted: dict[str, str] = {}
    for id in list(dialogues):
        own = dialogues.pop(id)  # The items take the memory that their rows had.
        numbered = _by_number(id, own, out)
        messages = []
        for line in numbered or own:
            for name in names if out.grouping == "column" else ():
                line.row.use(name, "dialogue_id")
            with out.at(line.place):
                messages.append(_message(line.row, out))
            if line.row.used != noted:
                noted = line.row.used
                out.roles |= {n: role for n in line.row.raw if (role := noted.get(squashed(n)))}
        if not messages:
            continue
        with out.at(own[0].place):
            warn_if_unnamed(messages, out)
            # What holds for the whole dialogue may stand in any one of its rows.
            first = Row({k: v for m in reversed(messages) for k, v in m.rest.items()})
            messages = spoken(messages if numbered else in_order(messages, out), out)
            item = build(first, id, as_turns(messages))
            meta = {}
            for name, cells in fields_by_turn(messages).items():
                is_same = all(cell == cells[0] for cell in cells)
                is_own = squashed(name) in first.used or name in CREDIT
                if not (is_own and all(cell in (None, first.peek(name)) for cell in cells)):
                    meta[name.removeprefix(META)] = cells[0] if is_same else cells
            if isinstance(unpacked(meta.get("meta")), dict):
                meta = out.meta_of(Row({"meta": meta.pop("meta")})) | meta
            out.meta_of(first)
            out.add(item.model_copy(update={"meta": meta}) if meta else item)


def _message(row: Row, out: Collector) -> Message:
    message = message_from(row, out, roles.SPEAKER_IN_TABLE)
    if not message.text and not message.is_a:
        raise RowError(f"'{row.first_of(roles.TEXT) or 'text'}' is missing or empty.")
    if not message.speaker and row.has(*roles.SPEAKER_IN_TABLE):
        out.warn("A turn has no speaker, and was given A or B by its place")
    return message


def _by_number(id: str, lines: list[_Line], out: Collector) -> list[_Line]:
    """In the order of their turn numbers; nothing where those do not give an order."""
    numbers = [line.number for line in lines if line.number is not None]
    runs = [number for number, _ in groupby(numbers)]
    if len(runs) - len(set(runs)) > 1:
        seen: dict[float | None, _Line] = {}
        again = next(line for line in lines if seen.setdefault(line.number, line) is not line)
        problem = f"the turn numbers of dialogue {quoted(id)} begin again"
        raise GroupingNeededError(
            f"{out.label}, {again.place}: {problem}. Name every column that tells dialogues "
            "apart with --column dialogue_id=NAME, or use --grouping turn-numbers.",
            list(again.row.raw),
            problem,
        )
    if len(numbers) < len(lines) or len(runs) > len(set(runs)):
        if numbers:
            message = "A turn number is missing or repeated, so the file's order was kept"
            out.warn(message, lines[0].place)
        return []
    for line in lines:
        line.row.use(line.row.first_of(roles.TURN_NUMBER) or "", "turn_number")
    return sorted(lines, key=lambda line: line.number or 0)


def _grouped(lines: list[_Line], names: list[str], out: Collector) -> dict[str, list[_Line]]:
    grouping = out.choices.grouping
    gaps = [] if names and not grouping else list(starmap(_is_gap, pairwise(lines)))
    if grouping is None and names:
        grouping = "column"
    elif grouping is None and 3 * sum(bool(link(line.row, PARENT)) for line in lines) >= len(lines):
        grouping = "replies"
    elif grouping is None and any(line.number is not None for line in lines):
        grouping = "turn-numbers"
    elif grouping is None:
        grouping = "empty-lines" if any(gaps) and not all(gaps) else "none"
    out.grouping = grouping
    if grouping == "column":
        if not names:
            raise InputError(
                f"{out.label}: say which column names the dialogue. Mark it as Dialogue id, or "
                "pass --column dialogue_id=NAME."
            )
        return _by_columns(lines, names, out)
    if grouping == "replies":
        return _by_root(lines)
    starts = [False] * len(gaps)
    if grouping == "empty-lines":
        starts = gaps
    elif grouping == "turn-numbers":
        starts = [_restarts(above, line) for above, line in pairwise(lines)]
    groups = [[lines[0]]]
    for line, is_start in zip(lines[1:], starts, strict=True):
        if is_start:
            groups.append([])
        groups[-1].append(line)
    if len(groups) == 1 and not out.choices.grouping:
        out.warn("No column names the dialogue, so all rows were read as one", "")
    return {str(number): group for number, group in enumerate(groups)}


def _by_root(lines: list[_Line]) -> dict[str, list[_Line]]:
    from scipy.cluster.hierarchy import DisjointSet

    ids = [link(line.row, MESSAGE_ID) for line in lines]
    threads = DisjointSet(ids)
    for id, line in zip(ids, lines, strict=True):
        if (parent := link(line.row, PARENT)) and parent in threads:
            threads.merge(id, parent)
    groups: dict[str, list[_Line]] = {}
    for id, line in zip(ids, lines, strict=True):
        groups.setdefault(threads[id], []).append(line)
    return {str(number): group for number, group in enumerate(groups.values())}


def _restarts(above: _Line, line: _Line) -> bool:
    return above.number is not None and line.number is not None and line.number < above.number


def _is_gap(above: _Line, line: _Line) -> bool:
    first, second = (number_or_none(each.place.rpartition(" ")[2]) or 0 for each in (above, line))
    if second - first < 2:
        return False
    breaks = sum(cell.count("\n") for cell in above.row.raw.values() if isinstance(cell, str))
    return second - first > 1 + breaks * line.place.startswith("line")


def _containers(row: Row) -> list[str]:
    """The columns that name a scene or the like, or else the only id of anything unknown."""
    if known := [name for name in row.raw if _CONTAINER.fullmatch(squashed(name))]:
        return known
    ids = [n for n in row.raw if snake(n).endswith("_id") and not n.startswith(META)]
    ids = [n for n in ids if squashed(n) not in _NAMES_NO_DIALOGUE and not _OF_A_TURN.search(n)]
    return ids if len(ids) == 1 and not row.has("id", *_DIALOGUE) else []


def _id_columns(lines: list[_Line]) -> list[str]:
    """A dialogue's id, with its season and episode if the id alone comes round again."""
    row = max((line.row for line in lines[:25]), key=lambda row: len(row.raw))
    if not (name := row.first_of(_DIALOGUE)):
        if containers := _containers(row):
            return containers
        ids = [str(line.row.peek("id")) for line in lines]
        names_rows = len(set(ids)) == len(ids) > 1
        names_rows &= lines[0].number is not None or row.has(*PARENT, *TIME)
        return ["id"] if row.has("id") and not names_rows else []
    if not (others := [each for each in _containers(row) if squashed(each) != squashed(name)]):
        return [name]

    def count(names: Sequence[str]) -> int:
        return len({tuple(str(line.row.peek(each)) for each in names) for line in lines})

    turns = {(str(line.row.peek(name)), line.number) for line in lines}
    if len(turns) < len(lines) and count([*others, name]) > count([name]):
        return [*others, name]
    return [name]


def _by_columns(lines: list[_Line], names: list[str], out: Collector) -> dict[str, list[_Line]]:
    dialogues: dict[str, list[_Line]] = {}
    spellings = Spellings(out)
    cells, id = [""] * len(names), ""
    for line in lines:
        with out.at(line.place):
            own = [as_text(line.row.peek(name), name) for name in names]
            if not all(own):
                own = [cell or last for cell, last in zip(own, cells, strict=True)]
                if not any(own):
                    raise RowError(f"'{snake(names[0])}' is missing or empty.")
                out.warn("A row without a dialogue id was joined to the dialogue above it")
            if own != cells:
                cells, id = own, spellings.of("/".join(own))
                if id in dialogues and line.number is None and not line.row.has(*TIME, *PARENT):
                    out.warn("A dialogue's id returns after other rows, and its turns were joined")
            dialogues.setdefault(id, []).append(line)
    return dialogues
