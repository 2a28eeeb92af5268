"""Writes turns and orders as text for a model, and reads an order from its reply."""

import re
from collections.abc import Sequence

from coherence.backends.models import TrainedWith
from coherence.backends.replies import without_reasoning
from coherence.records.items import Turn
from coherence.records.orders import Order

_LIST = re.compile(r"\[\s*\d[\d\s,]*(?:\]|$)")
_BARE_LIST = re.compile(r"\d+(?:[, ]+\d+)+")
_NUMBER = re.compile(r"\d{1,6}")


def numbered_lines(turns: Sequence[Turn], usage: TrainedWith | None = None) -> list[str]:
    """Return a line for each turn, such as '3) A: text', or as a trained model read it."""
    usage, lines = usage or TrainedWith(), []
    for place, turn in enumerate(turns, 1):
        said = _ends(turn.text, usage.turn_words)
        said = f"{turn.speaker}: {said}" if turn.speaker else said
        lines.append(f"{said} {place}" if usage.numbers_last else f"{place}) {said}")
    return lines


def _ends(text: str, most_words: int | None) -> str:
    words = text.split()
    if most_words is None or len(words) <= most_words:
        return text
    half = most_words // 2
    return " ".join([*words[: most_words - half], "…", *words[-half:]])


def format_order(order: Sequence[int]) -> str:
    """Write an order as a model should, such as '[2, 3, 1]'."""
    return f"[{', '.join(map(str, order))}]"


def read_order(output: str) -> Order:
    """Read the first list in square brackets, even an unfinished one, or else a bare list.

    Numbers elsewhere are no answer: a model that copies the numbered turns has given none.
    """
    answer = without_reasoning(output)
    found = _LIST.search(answer) or _BARE_LIST.search(answer)
    return tuple(map(int, _NUMBER.findall(found[0]))) if found else ()


def has_complete_list(output: str) -> bool:
    """Tell whether the first list in square brackets has been closed."""
    found = _LIST.search(without_reasoning(output))
    return found is not None and found[0].endswith("]")
