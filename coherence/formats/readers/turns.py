"""Turns, from the many ways in which files spell a dialogue."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from coherence.formats.fields import RowError, unpacked
from coherence.formats.files.json_values import looks_like_json, transposed
from coherence.formats.parsed import Collector
from coherence.formats.readers.messages import (
    Message,
    as_turns,
    fields_by_turn,
    in_order,
    is_message,
    messages_in,
    speaker_named,
    spoken,
)
from coherence.records.items import Turn
from coherence.records.words import WORD

END_OF_UTTERANCE = "__eou__"
_END_OF_TURN = "__eot__"

_PERSON_TAG = re.compile(r"#person ?(\w)# ?:", re.IGNORECASE)
_DAY = r"\d{1,2}\.?"
_MONTH = r"[^\W\d]{3,9}\.?"
_DATE = (
    rf"(?:\d{{1,4}}[./-]\d{{1,2}}[./-]\d{{1,4}}\.?|(?:{_MONTH} {_DAY},|{_DAY} {_MONTH}) \d{{4}}"
    r"|Today|Yesterday)"
)
_CLOCK = (
    r"(?:(?:[上下]午|午[前後]|오[전후])\s?)?\d{1,2}[:.]\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|\+\d\d:?\d\d|(?<=:\d\d:\d\d)-\d\d:\d\d)?"
    r"(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
)
_TIME = rf"(?:{_DATE}[,T\s]\s{{0,3}}(?:at )?)?{_CLOCK}"
_TIME_FIRST = re.compile(rf"[\[(]?({_TIME}(?:, {_DATE})?)(?:[\])]\s*|\s+)(?:[-–|]\s+)?")
_TAG = re.compile(
    rf"(?:\*\*)?(?P<name>[^:：]{{1,40}}?)(?:\s?[\[(](?P<time>{_TIME})[\])])?"
    r"(?:(?:\*\*)?\s?[:：](?!//)(?:\*\*(?=\s))?|(?<=>)\s)"
)
# Meeting transcripts and chat apps put a time and a name together, with no colon after them.
_NAME, _STAMP = r"(?P<name>[^:：\t]{1,40}?)", rf"(?P<time>{_TIME})"
_STAMPED = (
    re.compile(rf"{_NAME}(?:\s{{2,9}}|,?\s[—\[(]\s?){_STAMP}[\])]?\s*$"),
    re.compile(rf"\[{_NAME}\] \[{_STAMP}\]"),
    re.compile(rf"(?={_DATE}){_STAMP} (?=\S+\s*$){_NAME}\s*$"),
    re.compile(rf"{_STAMP}\t{_NAME}\t(?=[^\t]*$)"),
    re.compile(rf"{_STAMP}\s+From\s+{_NAME}\s+to\s[^:]{{1,60}}:"),
)
_HAS_CLOCK = re.compile(r"\d[:.]\d\d")
_ATTACHMENT = re.compile(r"<[\w ]+ \w+>|\u200e.*")


def turns_of(
    value: Any,
    out: Collector,
    *,
    keep_empty: bool = False,
    meta: dict[str, Any] | None = None,
    column: str = "turns",
    last: object = None,
) -> tuple[Turn, ...]:
    """Read the turns in a list, a tree of messages, or a text.

    Args:
        value: The cell or field.
        out: Counts what is no turn.
        keep_empty: The file refers to turns by their number, so every one stays in its place.
        meta: Gets the messages' further fields, as '<column>.<field>'. Else they are left out.
        column: The name of the cell or field.
        last: The id of the message that ends the current branch of a tree.
    """
    if isinstance(value, str) and looks_like_json(value):
        value = unpacked(value)
    value = transposed(value) or value
    if is_message(value):
        value = [value]
    elif is_tree(value):
        value = [{"id": id} | node for id, node in value.items()]
    if isinstance(value, str):
        messages = _from_text(value, out)
    elif not isinstance(value, list):
        raise RowError("The turns should be a list, or text with a turn on each line.")
    elif all(isinstance(each, str) for each in value):
        opened = tagged(value)
        messages = list(filter(None, opened)) if all(opened) else _unnamed(value)
    else:
        messages = messages_in(value, out, is_history="history" in column.lower())
    for index, message in enumerate(messages):
        message.speaker = message.speaker or "AB"[index % 2]
    if not keep_empty:
        messages = spoken(in_order(messages, out, last), out)
    elif not all(message.text for message in messages):
        out.warn("A turn is empty")
    if meta is not None:
        meta |= fields_by_turn(messages, f"{column}.")
    else:
        out.left_out["further fields of turns"] += sum(len(each.rest) for each in messages)
    return as_turns(messages)


def is_tree(value: Any) -> bool:
    """Tell whether a value maps ids to messages, as a branching chat's export does."""
    if not isinstance(value, dict) or not all(isinstance(v, dict) for v in value.values()):
        return False
    return any(map(is_message, value.values()))


def is_verbatim(value: Any) -> bool:
    """Tell whether turns are written as in Coherence's exports, which are read back exactly."""
    return isinstance(value, list) and all(
        isinstance(each, dict) and each.keys() == {"speaker", "text"} for each in value
    )


def unmarked(text: str) -> str:
    """Remove the __eou__ marks that end utterances from a text."""
    return " ".join(map(str.strip, text.split(END_OF_UTTERANCE))).strip()


def alternating(texts: Iterable[str]) -> tuple[Turn, ...]:
    """Make turns of the texts, spoken by A and B in turn."""
    return as_turns(_unnamed(texts))


def tagged(lines: Sequence[str]) -> list[Message | None]:
    """Parse each line that names a speaker as a message, and give None for every other line."""
    found = [_tag(line.lstrip().lstrip("\u200e\u200f")) for line in lines]
    counts = Counter(each.speaker for each in found if each)
    return [
        each if each and (each.rest or _is_name(each.speaker, counts[each.speaker])) else None
        for each in found
    ]


def is_notice(line: str) -> bool:
    """Tell whether a line begins with a time, as a chat app's notice without a speaker does."""
    return bool(_TIME_FIRST.match(line.lstrip().lstrip("\u200e\u200f")))


def joined(lines: Sequence[str], opened: Sequence[Message | None]) -> list[Message]:
    """Join each line without a speaker to the message before it. The first line must have one."""
    groups: list[tuple[Message, list[str]]] = []
    for line, message in zip(lines, opened, strict=True):
        if message:
            groups.append((message, [message.text]))
        else:
            groups[-1][1].append(line.rstrip())
    return [Message(m.speaker, "\n".join(texts).strip(), m.rest, m.is_a) for m, texts in groups]


def _tag(line: str) -> Message | None:
    if person := _PERSON_TAG.match(line):
        return Message(speaker_named(person[0][:-1].strip()), line[person.end() :].strip())
    for pattern in _STAMPED if _HAS_CLOCK.search(line) else ():
        if (tag := pattern.match(line)) and _is_name(name := tag["name"].strip() or "?", 2):
            return Message(speaker_named(name), line[tag.end() :].strip(), {"time": tag["time"]})
    first = _TIME_FIRST.match(line)
    if not (tag := _TAG.match(line, first.end() if first else 0)):
        return None
    name, text = tag["name"].strip(), line[tag.end() :].strip()
    time = first[1] if first else tag["time"]
    is_clock = re.match(r"\d:\d\d\b", line[tag.end() - 2 :])
    if is_clock or (name.isdigit() and not line[tag.end() :].startswith(" ")):
        return None
    if name.endswith(">"):
        if not (time and name.startswith("<")):
            return None
        name = name[1:-1]
    elif time and len(name.split()) > 4:
        return None
    is_a = "service notices" if time and _ATTACHMENT.fullmatch(text) else ""
    rest = {"time": time} if time else {}
    return Message(speaker_named(name), text, rest, is_a) if name else None


def _is_name(name: str, count: int) -> bool:
    """Tell whether text before a colon is a name, as 'Dr. Lee' is and 'Note to self' is not."""
    if _PERSON_TAG.match(f"{name}:") or (len(name) == 1 and name in "123456789"):
        return True
    if not name[0].isalpha() or WORD.sub("", name).strip("_.'’ \xa0-·・"):
        return False
    words = name.split()
    if len(words) == 1 or (len(words) == 2 and (count > 1 or len(words[1]) == 1)):
        return True
    # A script without capitals shows a name only by its coming again.
    has_case = name.lower() != name.upper()
    return len(words) <= 4 and (has_case or count > 1) and not any(w[0].islower() for w in words)


def _unnamed(texts: Iterable[str]) -> list[Message]:
    return [Message("", text.strip()) for text in texts]


def _from_text(text: str, out: Collector) -> list[Message]:
    for mark in (_END_OF_TURN, END_OF_UTTERANCE):
        if mark in text:
            turns = text.strip().removesuffix(mark).split(mark)
            return _unnamed(map(unmarked, turns) if mark == _END_OF_TURN else turns)
    if _PERSON_TAG.match(text.lstrip()):
        return _from_person_tags(text, out)
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip()]
    opened = tagged(lines)
    if lines and opened[0] and (len(lines) < 2 or any(opened[1:])):
        return joined(lines, opened)
    return _unnamed(lines)


def _from_person_tags(text: str, out: Collector) -> list[Message]:
    pieces = _PERSON_TAG.split(text)
    messages: list[Message] = []
    for person, said in zip(pieces[1::2], pieces[2::2], strict=True):
        if person in "123456789":
            speaker = speaker_named(f"#Person{person}#")
        else:
            speaker = "B" if messages and messages[-1].speaker == "A" else "A"
            out.warn("A speaker's name has no number, and was read as the other speaker's")
        messages.append(Message(speaker, said.strip()))
    return messages
