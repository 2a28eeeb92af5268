"""Words of a reply, and when two replies are as good as the same."""

import re
from difflib import SequenceMatcher
from functools import cache, lru_cache

# Scripts written without spaces count each character as a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SPELT_OUT = {"m": "am", "re": "are", "s": "is", "ve": "have", "ll": "will", "okay": "ok"}
_NOT = re.compile(r"n ?['’] ?t\b")
_SAME_WORDS = 0.8
_SAME_LETTERS = 0.9
_FEWEST_LETTERS = 16


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


@cache
def _stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return frozenset(STOPWORDS_EN_PLUS)


def content_words(text: str) -> list[str]:
    stop_words = _stop_words()
    return [word for word in words(text) if word not in stop_words]


def length(text: str) -> int:
    """In words, with a contraction counted as one."""
    return sum(word not in ("s", "t", "m", "d", "ll", "re", "ve") for word in words(text))


@lru_cache(maxsize=4096)
def _spelt_out(text: str) -> tuple[str, ...]:
    return tuple(_SPELT_OUT.get(word, word) for word in words(_NOT.sub(" not", text.casefold())))


def _reaches(first: str | tuple[str, ...], second: str | tuple[str, ...], least: float) -> bool:
    if 2 * min(len(first), len(second)) < least * (len(first) + len(second)):
        return False
    lower, higher = sorted((first, second))
    matcher = SequenceMatcher(None, lower, higher, autojunk=False)
    return matcher.quick_ratio() >= least and matcher.ratio() >= least


def is_near_copy(first: str, second: str) -> bool:
    """The same but for form, or for one word in five, or one letter in ten of a longer reply.

    Short pairs such as 'He is fine' and 'She is fine' are kept apart: they make the best tests.
    """
    ours, theirs = _spelt_out(first), _spelt_out(second)
    our_letters, their_letters = "".join(ours), "".join(theirs)
    if our_letters == their_letters or _reaches(ours, theirs, _SAME_WORDS):
        return True
    long_enough = min(len(our_letters), len(their_letters)) >= _FEWEST_LETTERS
    return long_enough and _reaches(our_letters, their_letters, _SAME_LETTERS)
