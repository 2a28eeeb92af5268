"""Turns and orders as the text that models read and write."""

import re
from collections.abc import Sequence

from coherence.backends.replies import without_reasoning
from coherence.records.items import Turn
from coherence.records.orders import Order

_LIST = re.compile(r"\[\s*\d[\d\s,]*(?:\]|$)")
_BARE_LIST = re.compile(r"\d+(?:[, ]+\d+)+")
_NUMBER = re.compile(r"\d{1,6}")


def numbered(turns: Sequence[Turn]) -> list[str]:
    """A line for each turn, such as '3) A: text'."""
    return [
        f"{place}) {turn.speaker}: {turn.text}" if turn.speaker else f"{place}) {turn.text}"
        for place, turn in enumerate(turns, 1)
    ]


def written(order: Sequence[int]) -> str:
    return f"[{', '.join(map(str, order))}]"


def read_order(output: str) -> Order:
    """The first list in square brackets, even an unfinished one; failing that, a bare list.
    Numbers elsewhere are no answer: a model that copies the numbered turns has given none."""
    answer = without_reasoning(output)
    found = _LIST.search(answer) or _BARE_LIST.search(answer)
    return tuple(map(int, _NUMBER.findall(found[0]))) if found else ()


def has_list(output: str) -> bool:
    found = _LIST.search(without_reasoning(output))
    return found is not None and found[0].endswith("]")
