"""The messages of a chat log or a table: which of them are turns, and in which order."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from coherence.formats.fields import Row, as_text
from coherence.formats.names import loosely, squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.readers import roles
from coherence.records.items import Turn

TIME = (
    *("time", "timestamp", "timestamp_ms", "created_at", "create_time", "created_utc"),
    *("created_date", "sent_at", "datetime", "date", "ts", "created_date_time"),
)
PARENT = (
    *("reply_to", "parent", "parent_id", "in_reply_to", "reply_to_id", "parent_message_uuid"),
    *("in_response_to_tweet_id", "in_reply_to_status_id"),
)
MESSAGE_ID = ("message_id", "id", "uuid", "utterance_id", "tweet_id")
FILE_ORDER = "file order"

_SPEAKER = (*roles.SPEAKER_IN_TABLE, "agent", "creator", "from_id", "user_id")
_TEXT = (*roles.TEXT, "parts")
_USERS = {"user", "human", "prompter"}
_ASSISTANTS = {"assistant", "gpt", "chatgpt", "model", "bot", "ai"}
_SIDES = _USERS | _ASSISTANTS
_SYSTEM = {"system", "developer"}
_TOOL = re.compile(r"(tool|function)(call|use|result|response|calloutput)?s?|observation|ipython")
_NOTICE = re.compile(r"service|notice|join|leave|pinned|recipient(add|remove)", re.IGNORECASE)
_TURNS = TypeAdapter(tuple[Turn, ...], config=ConfigDict(defer_build=True))
_LABEL = re.compile(r".?|\S*\s?\d+")
_PERSON = re.compile(r"#person ?([1-9])#", re.IGNORECASE)


@dataclass(slots=True)
class Message:
    """Holds one message of a log or a table, before it is kept as a turn or left out."""

    speaker: str
    """Empty where the file names none."""
    text: str
    rest: dict[str, Any] = field(default_factory=dict)
    """Its other filled fields."""
    is_a: str = ""
    """What it is if its own fields show it to be no turn, such as 'service notices'."""


@lru_cache(maxsize=4096)
def speaker_named(name: str) -> str:
    """Normalise a speaker's name, turning DialogSum's #Person1# into A, #Person2# into B, etc."""
    name = unicodedata.normalize("NFC", name).replace("\xa0", " ")
    return "ABCDEFGHI"[int(person[1]) - 1] if (person := _PERSON.fullmatch(name)) else name


def is_message(value: Any) -> bool:
    """Tell whether an object has a speaker and a text, or holds a message that has them."""
    if not isinstance(value, dict):
        return False
    row = Row(value)
    return (row.has(*_SPEAKER) and row.has(*_TEXT)) or is_message(row.peek("message"))


def messages_in(values: Sequence[Any], out: Collector, *, is_history: bool) -> list[Message]:
    """Read the messages in a list of objects, strings, [speaker, text] pairs or exchanges.

    An exchange is a turn and its reply, as a pair or as fields such as 'user' and 'assistant'.
    """
    if _are_exchanges(values, is_history, out):
        values = [{"user": asked, "assistant": answered} for asked, answered in values]
    messages: list[Message] = []
    for value in values:
        is_plain = type(value) is dict and len(value) == 2
        if is_plain and type(who := value.get("speaker")) is type(text := value.get("text")) is str:
            messages.append(Message(speaker_named(who.strip()), text.strip()))
            continue
        if isinstance(value, list) and len(value) == 2:
            value = {"speaker": value[0], "text": value[1]}
        elif not isinstance(value, dict):
            value = {"text": value}
        elif isinstance(inner := value.get("message", ""), dict | None):
            value = (inner or {}) | {name: v for name, v in value.items() if name != "message"}
        sides = [name for name in value if name.lower() in _SIDES]
        if len(sides) == 2 and not Row(value).has(*_TEXT):
            rest = {name: cell for name, cell in value.items() if name not in sides}
            sides.sort(key=lambda name: name.lower() not in _USERS)
            messages += [Message(name, _text(value[name], out), rest) for name in sides]
        else:
            messages.append(message_from(Row(value), out))
    warn_if_unnamed(messages, out)
    return messages


def warn_if_unnamed(messages: Sequence[Message], out: Collector) -> None:
    """Warn if no message has a speaker, though one of their other fields might name one."""
    if not any(each.speaker for each in messages) and any(each.rest for each in messages):
        out.warn("No field is known to name the speaker, so the turns alternate A and B")


def _are_exchanges(values: Sequence[Any], is_history: bool, out: Collector) -> bool:
    """Whether pairs begin with something said, and not with a speaker."""
    if not values or not all(type(each) is list and len(each) == 2 for each in values):
        return False
    firsts = [str(first) for first, _ in values]
    named = [each.lower() in _SIDES | _SYSTEM or bool(_LABEL.fullmatch(each)) for each in firsts]
    said = [len(each.split()) > 3 or each.endswith((*"?!。？！",)) for each in firsts]
    recur = len(set(firsts)) < len(firsts)
    if all(named) or (recur and len(set(firsts)) <= max(2, len(firsts) / 2) and not any(said)):
        return False
    if 2 * sum(said) > len(firsts) or (
        not any(named) and (is_history or (any(said) and not recur))
    ):
        return True
    out.warn(
        "Pairs were read as a speaker and a text. If each is a turn and its reply, name their "
        "field 'history'"
    )
    return False


def message_from(row: Row, out: Collector, speakers: Sequence[str] = _SPEAKER) -> Message:
    """Read a record as a message, and mark it if it is a tool's message or a service notice."""
    who = row.get(*speakers)
    name = who
    while isinstance(name, dict):
        name = Row(name).get("role", "name", "display_name", "username", "id", "user")
    speaker = "" if isinstance(name, list) else as_text(name, "speaker")
    text = _text(row.get(*_TEXT), out)
    if row.has("sender_name") and row.has("timestamp_ms"):
        speaker, text = _from_escaped_bytes(speaker), _from_escaped_bytes(text)
    rest = row.unread() if len(row.used) < len(row.raw) else {}
    if isinstance(who, dict):
        rest |= {name: cell for name, cell in row.raw.items() if cell is who}
    message = Message(speaker_named(speaker), text, rest)
    if rest:
        kind = str(row.peek("subtype") or row.peek("type") or "")
        calls = not text and row.has("tool_calls", "function_call")
        calls |= speaker == "assistant" and row.peek("recipient") not in (None, "", "all", "user")
        if calls or _TOOL.fullmatch(squashed(kind[:40])):
            message.is_a = "tool messages"
        elif _NOTICE.search(kind) and (not text or row.has(*TIME)):
            message.is_a = "service notices"
    return message


def _text(value: Any, out: Collector) -> str:
    """Return a message's text, joining styled pieces directly and other parts by line breaks."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict):
        value = value.get("parts", value.get("content", [value]))
    if not isinstance(value, list):
        return _text([value], out) if isinstance(value, dict) else as_text(value, "text")
    texts, styled = [], False
    for piece in value:
        kind = str(piece.get("type", "text")) if isinstance(piece, dict) else "text"
        text = piece.get("text") if isinstance(piece, dict) else piece
        if isinstance(text, str):
            texts.append(text)
            styled |= not kind.endswith("text") or kind == "plain"
        else:
            is_tool = _TOOL.fullmatch(squashed(kind[:40]))
            out.left_out["tool calls" if is_tool else "parts of messages that are not text"] += 1
    return ("" if styled else "\n").join(filter(None, texts)).strip()


def _from_escaped_bytes(text: str) -> str:
    """Repair text from Meta's exports, which escape each byte of UTF-8 as a character."""
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def in_order(messages: list[Message], out: Collector, last: object = None) -> list[Message]:
    """Order messages by which replies to which, or else by their times.

    Of a tree of replies, one branch is kept: that which ends at the message `last`, or else the
    longest.
    """
    if FILE_ORDER in out.choices.keep or len(messages) < 2 or not messages[-1].rest:
        return messages
    rows = [Row(message.rest) for message in messages]
    order = list(range(len(messages)))
    times = [time for row in rows if (time := _seconds(row.get(*TIME))) is not None]
    # Small numbers in a column named 'time' may be durations.
    is_clock = not rows[0].has("time") or max(times, default=0) > 1e6
    if is_clock and len(times) == len(rows) and times != sorted(times):
        newest_first = all(a >= b for a, b in pairwise(times))
        order = order[::-1] if newest_first else sorted(order, key=times.__getitem__)
    if branch := _branch(rows, order, last):
        others = len(rows) - len(branch)
        if not others or out.leaves_out("messages on other branches", others):
            order = branch
    if order != sorted(order):
        out.warn(
            "Turns were ordered by their times or replies. To undo that, choose File order under "
            f"'Also keep', or pass --keep '{FILE_ORDER}'"
        )
    return [messages[index] for index in order]


def link(row: Row, names: Sequence[str]) -> str:
    """Return a message's id or its parent's, without Reddit's prefix t1_ or t3_."""
    value = row.peek(*names)
    return "" if isinstance(value, list | dict) else re.sub("^t[13]_", "", as_text(value, "id"))


def _branch(rows: list[Row], order: list[int], last: object) -> list[int]:
    """Return the indices of one branch, or none unless every message but one replies to another."""
    if not rows[-1].has(*PARENT) and not rows[0].has(*PARENT):
        return []
    ids = [link(row, MESSAGE_ID) for row in rows]
    places = {id: index for index, id in enumerate(ids) if id}
    parents = [places.get(link(row, PARENT)) for row in rows]
    if parents.count(None) != 1:
        return []
    children: dict[int | None, list[int]] = {}
    for index in order:
        children.setdefault(parents[index], []).append(index)
    reached = children[None]
    for index in reached:
        reached += children.get(index, ())
    if len(reached) < len(rows):
        return []
    branch = [places.get(str(last), reached[-1])]
    while (parent := parents[branch[-1]]) is not None:
        branch.append(parent)
    return branch[::-1]


def _seconds(value: object) -> float | None:
    """Return a number or an ISO date as a sortable time, and None for any other date."""
    if (number := number_or_none(value)) is not None and abs(number) > 1e6:
        return number
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(value))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return number if not isinstance(value, str) or value.isdigit() else None


def spoken(messages: list[Message], out: Collector) -> list[Message]:
    """Return the real turns, leaving out instructions, tools' messages, notices and empty ones.

    'System' is a speaker like any other where it answers a user and no assistant does.
    """
    speakers = {message.speaker for message in messages}
    if len(set(map(loosely, speakers))) < len(speakers):
        out.warn("Speakers whose names are nearly the same were kept apart")
    is_chat = any(squashed(speaker[:40]) in _SIDES for speaker in speakers)
    if not is_chat and all(message.text and not message.is_a for message in messages):
        return messages
    names = [squashed(message.speaker[:40]) for message in messages]
    opening = next((k for k, name in enumerate(names) if name not in _SYSTEM), len(names))
    instructs = not _ASSISTANTS.isdisjoint(names) or _SYSTEM.isdisjoint(names[opening:])
    kept = []
    for message, name in zip(messages, names, strict=True):
        what = message.is_a
        if is_chat and instructs and name in _SYSTEM:
            what = "system messages"
        elif is_chat and _TOOL.fullmatch(name):
            what = "tool messages"
        if not message.text:
            out.left_out["turns without text"] += 1
            if not what and not message.rest:
                out.warn("An empty turn was left out")
        elif not (what and out.leaves_out(what)):
            kept.append(message)
    return kept


def as_turns(messages: Sequence[Message]) -> tuple[Turn, ...]:
    """Convert messages to turns. One without a speaker gets A or B by its position."""
    turns = [
        {"speaker": message.speaker or "AB"[index % 2], "text": message.text}
        for index, message in enumerate(messages)
    ]
    return _TURNS.validate_python(turns)


def fields_by_turn(messages: Sequence[Message], prefix: str = "") -> dict[str, list[Any]]:
    """Map each further field of the messages to a list of its value in each of them."""
    names = dict.fromkeys(name for message in messages for name in message.rest)
    return {prefix + name: [message.rest.get(name) for message in messages] for name in names}
