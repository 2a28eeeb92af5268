"""Describes an answer in words that are near its own in meaning, and nowhere in the passage."""

from difflib import SequenceMatcher
from functools import cache

from coherence.features.interview.scoring import content_words
from coherence.records.resources import MODELS
from coherence.records.words import WORD, words

TABLE = MODELS / "related-words" / "words.txt"
"""Each line has a word, and then its related words, from the nearest."""
_STEM_LETTERS = 4
_MOST_LIKENESS = 0.7


@cache
def _related() -> dict[str, list[str]]:
    lines = map(str.split, TABLE.read_text("utf-8").splitlines())
    return {word: related for word, *related in lines}


def spelt_alike(first: str, second: str) -> bool:
    """Tell whether two words may be forms of one, as 'become' and 'became' are."""
    letters = SequenceMatcher(None, first, second)
    return letters.find_longest_match().size >= _STEM_LETTERS or letters.ratio() > _MOST_LIKENESS


def related_words(answer: str, passage: str) -> list[str]:
    """Return a related word for each of an answer's words that has one. Names have none."""
    taken, own, found = set(words(passage)), content_words(answer), []
    for word in dict.fromkeys(WORD.findall(answer)):
        for other in _related().get(word, ()):
            if other not in taken and not any(spelt_alike(other, each) for each in own):
                found.append(other)
                taken.add(other)
                break
    return found
