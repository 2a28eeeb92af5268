"""Normalises the spacing and case of replies, and finds content words and near copies."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache

from coherence.analysis.spacing import detokenised, has_loose_tokens, sentence_cased
from coherence.records.curation import Mining
from coherence.records.words import words

_SPELT_OUT = {"m": "am", "re": "are", "s": "is", "ve": "have", "ll": "will", "okay": "ok"}
_NOT = re.compile(r"n ?['’] ?t\b")
_SAME_WORDS = 0.8
_SAME_LETTERS = 0.9
_FEWEST_LETTERS = 16


@cache
def _stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return frozenset(STOPWORDS_EN_PLUS)


def content_words(text: str) -> list[str]:
    """Return a text's words without English stop words."""
    stop_words = _stop_words()
    return [word for word in words(text) if word not in stop_words]


@lru_cache(maxsize=4096)
def _spelt_out(text: str) -> tuple[str, ...]:
    return tuple(_SPELT_OUT.get(word, word) for word in words(_NOT.sub(" not", text.casefold())))


def _is_similar(first: str | tuple[str, ...], second: str | tuple[str, ...], least: float) -> bool:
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
    if our_letters == their_letters or _is_similar(ours, theirs, _SAME_WORDS):
        return True
    long_enough = min(len(our_letters), len(their_letters)) >= _FEWEST_LETTERS
    return long_enough and _is_similar(our_letters, their_letters, _SAME_LETTERS)


# French sets a space before ? and !, so those do not show that a whole source is tokenised.
_LOOSE_STOP = re.compile(r"\w [.,](?:\s|$)")
_CASED_SHARE = 0.05
_TOKENISED_SHARE = 0.3


def resolve_case_and_spacing(mining: Mining, sources: Iterable[Iterable[str]]) -> Mining:
    """Return `mining` with each 'auto' decided from a sample of every source's texts."""
    samples = [list(texts) for texts in sources]
    chosen = {
        "case": "lower" if any(map(_has_one_case, samples)) else "keep",
        "spacing": "mend" if any(map(_is_tokenised, samples)) else "keep",
    }
    return mining.model_copy(
        update={name: value for name, value in chosen.items() if getattr(mining, name) == "auto"}
    )


def normalise(text: str, mining: Mining) -> str:
    """Detokenise a text and set its case as `mining` says, so that form cannot give GOLD away."""
    mend = mining.spacing != "keep" and has_loose_tokens(text)
    text = detokenised(text) if mend else text.strip()
    if mining.case == "lower":
        return text.lower()
    if mend or mining.case == "sentence":
        return sentence_cased(text)
    return text


def _is_tokenised(texts: Sequence[str]) -> bool:
    stopped = [bool(_LOOSE_STOP.search(text)) for text in texts if "." in text or "," in text]
    return sum(stopped) > _TOKENISED_SHARE * len(stopped)


def _has_one_case(texts: Sequence[str]) -> bool:
    """Whether a source has lost its case. Names could then not be given their capitals back."""
    lettered = [text for text in texts if text.lower() != text.upper()]
    alike = max(sum(map(str.islower, lettered)), sum(map(str.isupper, lettered)))
    return alike > (1 - _CASED_SHARE) * len(lettered)
