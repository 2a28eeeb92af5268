"""Words as the official QuAC and CoQA scorers see them."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_WORD = re.compile(r"\w+")
_FUNCTION_WORDS = """
    a about after all also an and any are as at be been before but by can could did do does for
    from had has have he her him his how i if in into is it its just me my of on or our s she so
    than that the their them then there these they this those to up was we were what when where
    which who whom whose why will with would you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


@lru_cache(maxsize=8192)
def tokens(text: str) -> tuple[str, ...]:
    """Lower-cased words, without ASCII punctuation and articles."""
    return tuple(_ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split())


def content_words(text: str) -> set[str]:
    """Unlike `tokens`, this splits at every kind of punctuation."""
    return set(_WORD.findall(text.lower())) - FUNCTION_WORDS


def count_common(first: Sequence[str], second: Sequence[str]) -> int:
    return (Counter(first) & Counter(second)).total()


def word_f1(answer: Sequence[str], reference: Sequence[str]) -> float:
    if not (common := count_common(answer, reference)):
        return 0.0
    # HEQ compares two of these for equality, so the arithmetic is in the official order.
    precision, recall = common / len(answer), common / len(reference)
    return 2 * precision * recall / (precision + recall)
