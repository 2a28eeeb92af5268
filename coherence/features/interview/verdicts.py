"""Whether an interview takes an answer for right."""

from collections.abc import Iterable
from itertools import product

from coherence.features.interview.references import abstains
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.words import tokens, word_f1
from coherence.records.items import Conversation


def judge_answer(
    conversation: Conversation, answer: str, accepted: Iterable[str], settings: InterviewSettings
) -> tuple[bool, float]:
    """The verdict, and the best F1 against a reference."""
    declined = abstains(conversation, answer)
    comparable = [text for text in accepted if abstains(conversation, text) == declined]
    if any(tokens(answer) == tokens(text) for text in comparable):
        return True, 1.0
    parts = _with_halves if settings.preset == "published" else _whole
    pairs = (pair for text in comparable for pair in product(parts(answer), parts(text)))
    best = max((word_f1(*pair) for pair in pairs), default=0.0)
    # Rounding can lift an F1 of exactly the threshold above it.
    return best > settings.threshold + 1e-9, best


def _whole(text: str) -> list[tuple[str, ...]]:
    return [tokens(text)]


def _with_halves(text: str) -> list[tuple[str, ...]]:
    words = text.split()
    halves = (words[: len(words) // 2], words[len(words) // 2 :])
    return [tokens(text), *(tokens(" ".join(half)) for half in halves)]
