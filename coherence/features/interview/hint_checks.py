"""The checks that every hint must pass."""

import re
from collections.abc import Sequence

from coherence.features.interview.references import references
from coherence.features.interview.requests import HintWanted
from coherence.features.interview.transcript import Fault, Hint
from coherence.features.interview.words import FUNCTION_WORDS, shared, tokens

DRAFTS = 3
"""How many drafts of one hint an interviewer may offer before a neutral hint replaces it."""

_GIVEN_AWAY = 0.5
_TYPOGRAPHY = re.compile("[“”‘’«»…]")


def spoken(text: str) -> tuple[str, ...]:
    """As `tokens`, except that curly quotation marks cannot hide a word."""
    return tokens(_TYPOGRAPHY.sub("", text))


def gives_away(hint: str, question: str, reference: str) -> bool:
    """Whether the best choice of the hint's words would pass for the reference.

    Function words alone tell nothing, and nor does what the question had already offered.
    """
    offered, asked, wanted = spoken(hint), spoken(question), spoken(reference)
    telling = (set(wanted) - FUNCTION_WORDS or set(wanted)).intersection(offered)
    if not telling or not _suffices(offered, wanted):
        return False
    return bool(telling.difference(asked)) or not _suffices(asked, wanted)


def _suffices(offered: Sequence[str], wanted: Sequence[str]) -> bool:
    common = shared(offered, wanted)
    return 2 * common / (common + len(wanted)) > _GIVEN_AWAY


def fault_of(hint: Hint, wanted: HintWanted, *, allow_leaks: bool) -> Fault | None:
    if hint.by == "repeat":
        # Asking again is all that this control is for.
        return None
    if not hint.text.strip():
        return "empty"
    accepted = references(wanted.conversation, wanted.exchange)
    question = wanted.exchange.question
    if not allow_leaks and any(gives_away(hint.text, question, text) for text in accepted):
        return "leak"
    if any(spoken(hint.text) == spoken(earlier.question) for earlier in wanted.attempts[1:]):
        return "repeat"
    return None


def fallback(wanted: HintWanted) -> Hint:
    """A hint that tells nothing, and differs from one attempt to the next."""
    again = ", ".join(["Again"] + ["again"] * (wanted.place.attempt - 1))
    return Hint(text=f"{again}: {wanted.exchange.question}", by="fallback")
