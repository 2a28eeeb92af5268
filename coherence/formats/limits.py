"""How much a reader accepts, and the checks on every item. Each limit is far above real use."""

from coherence.records.errors import InputError
from coherence.records.items import (
    Context,
    Conversation,
    Dialogue,
    Item,
    Question,
    RatedQuestion,
    RatedReply,
    Rewrite,
    Utterance,
)

MEGABYTE = 1024 * 1024

FILE_BYTES = 256 * MEGABYTE
UNPACKED_BYTES = 256 * MEGABYTE
FILES = 100_000
ROWS = 2_000_000
ARCHIVE_DEPTH = 3
JSON_DEPTH = 50
COLUMNS = 1000
TURNS = 2000
CANDIDATES = 1000
TURN_CHARACTERS = 100_000
PASSAGE_CHARACTERS = 1_000_000


def check_size(label: str, size: int, *, unpacked: bool = False) -> None:
    """Raise InputError if a file, or what it unpacks to, has more bytes than the limit."""
    limit = UNPACKED_BYTES if unpacked else FILE_BYTES
    if size > limit:
        verb = "unpacks to" if unpacked else "is"
        raise InputError(
            f"{label} {verb} more than the limit of {limit / MEGABYTE:,.0f} MB. "
            "Split it into smaller files."
        )


def check_rows(label: str, count: int, what: str) -> None:
    """Raise InputError if a file has more rows, lines or objects than the limit.

    Memory use depends on the number of rows more than on their size.
    """
    if count > ROWS:
        raise InputError(
            f"{label} has more than the limit of {ROWS:,} {what}. Split it into smaller files."
        )


GOLD_REPEATED = "GOLD is also a false candidate, so no system can earn more than a tie"


def check_lengths(item: Item, label: str, place: str) -> None:
    """Raise InputError if an item has too many turns or candidates, or too long a text."""
    for what, count, limit in _counts(item):
        if count > limit:
            fix = "Split it. In a transcript, an empty line begins the next dialogue"
            raise InputError(
                f"{label}, {place}: an item has {count:,} {what}, and the limit is {limit:,}. "
                f"{fix if isinstance(item, Dialogue) else 'Keep fewer'}."
            )
    longest = max(map(len, _turn_texts(item)), default=0)
    if longest > TURN_CHARACTERS:
        raise InputError(
            f"{label}, {place}: a turn has {longest:,} characters, and the limit is "
            f"{TURN_CHARACTERS:,}. Shorten it, or look for a missing line break."
        )
    if type(item) is Conversation and len(item.passage) > PASSAGE_CHARACTERS:
        raise InputError(
            f"{label}, {place}: the passage has {len(item.passage):,} characters, and the limit "
            f"is {PASSAGE_CHARACTERS:,}. Shorten it."
        )


def gold_is_repeated(item: Item) -> bool:
    """Tell whether a question's right reply (GOLD) is also one of its false candidates."""
    question = item.question if type(item) is RatedQuestion else item
    return type(question) is Question and any(
        candidate.text == question.gold for candidate in question.candidates
    )


def _counts(item: Item) -> list[tuple[str, int, int]]:
    """What an item has many of, how many, and the limit."""
    match item:
        case Dialogue():
            return [("turns", len(item.turns), TURNS)]
        case Conversation():
            return [("questions", len(item.exchanges), TURNS)]
        case Question() | RatedReply() | Context():
            offered = len(item.candidates) if isinstance(item, Question) else 0
            return [
                ("turns of context", len(item.context), TURNS),
                ("false candidates", offered, CANDIDATES),
                ("references", len(item.references), CANDIDATES),
            ]
        case RatedQuestion(question=Question() as question):
            return _counts(question)
        case RatedQuestion():
            return [("false candidates", len(item.scores) - 1, CANDIDATES)]
    return []


def _turn_texts(item: Item) -> list[str]:
    match item:
        case Utterance():
            return [item.text]
        case Dialogue():
            return [turn.text for turn in item.turns]
        case Question():
            return [*(turn.text for turn in item.context), *item.options, *item.references]
        case Context():
            return [*(turn.text for turn in item.context), *item.references]
        case RatedReply():
            return [*(turn.text for turn in item.context), item.reply, *item.references]
        case Conversation():
            return [text for each in item.exchanges for text in (each.question, *each.references)]
        case Rewrite():
            return [item.question, item.rewrite]
        case RatedQuestion(question=Question() as question):
            return _turn_texts(question)
    return []
