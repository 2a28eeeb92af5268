"""Checks that apply to every item, whichever format it came from."""

from coherence.formats import limits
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

GOLD_REPEATED = "GOLD is also a false candidate, so no system can earn more than a tie"


def check_lengths(item: Item, label: str, place: str) -> None:
    for what, count, limit in _counts(item):
        if count > limit:
            fix = "Split it. In a transcript, an empty line begins the next dialogue"
            raise InputError(
                f"{label}, {place}: an item has {count:,} {what}, and the limit is {limit:,}. "
                f"{fix if isinstance(item, Dialogue) else 'Keep fewer'}."
            )
    longest = max(map(len, _turn_texts(item)), default=0)
    if longest > limits.TURN_CHARACTERS:
        raise InputError(
            f"{label}, {place}: a turn has {longest:,} characters, and the limit is "
            f"{limits.TURN_CHARACTERS:,}. Shorten it, or look for a missing line break."
        )
    if type(item) is Conversation and len(item.passage) > limits.PASSAGE_CHARACTERS:
        raise InputError(
            f"{label}, {place}: the passage has {len(item.passage):,} characters, and the limit "
            f"is {limits.PASSAGE_CHARACTERS:,}. Shorten it."
        )


def gold_is_repeated(item: Item) -> bool:
    question = item.question if type(item) is RatedQuestion else item
    return type(question) is Question and any(
        candidate.text == question.gold for candidate in question.candidates
    )


def _counts(item: Item) -> list[tuple[str, int, int]]:
    """What an item has many of, how many, and the limit."""
    match item:
        case Dialogue():
            return [("turns", len(item.turns), limits.TURNS)]
        case Conversation():
            return [("questions", len(item.exchanges), limits.TURNS)]
        case Question() | RatedReply() | Context():
            offered = len(item.candidates) if isinstance(item, Question) else 0
            return [
                ("turns of context", len(item.context), limits.TURNS),
                ("false candidates", offered, limits.CANDIDATES),
                ("references", len(item.references), limits.CANDIDATES),
            ]
        case RatedQuestion(question=Question() as question):
            return _counts(question)
        case RatedQuestion():
            return [("false candidates", len(item.scores) - 1, limits.CANDIDATES)]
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
