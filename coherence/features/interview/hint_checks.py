"""The checks that every hint must pass."""

import re
from collections.abc import Sequence

from coherence.features.interview.references import references
from coherence.features.interview.requests import HintRequest
from coherence.features.interview.transcript import HintFault, Hint
from coherence.features.interview.words import FUNCTION_WORDS, count_common, tokens

MAX_DRAFTS = 3
"""How many drafts of one hint an interviewer may offer before a neutral hint replaces it."""

_LEAK_F1 = 0.5
_TYPOGRAPHY = re.compile("[“”‘’«»…]")


def _hint_tokens(text: str) -> tuple[str, ...]:
    """As `tokens`, except that curly quotation marks cannot hide a word."""
    return tokens(_TYPOGRAPHY.sub("", text))


def gives_away(hint: str, question: str, reference: str) -> bool:
    """Whether the best choice of the hint's words would pass for the reference.

    Function words alone tell nothing, and nor does what the question had already offered.
    """
    offered, asked, answer = _hint_tokens(hint), _hint_tokens(question), _hint_tokens(reference)
    telling = (set(answer) - FUNCTION_WORDS or set(answer)).intersection(offered)
    if not telling or not _would_pass(offered, answer):
        return False
    return bool(telling.difference(asked)) or not _would_pass(asked, answer)


def _would_pass(offered: Sequence[str], answer: Sequence[str]) -> bool:
    common = count_common(offered, answer)
    return 2 * common / (common + len(answer)) > _LEAK_F1


def find_fault(hint: Hint, request: HintRequest, *, allow_leaks: bool) -> HintFault | None:
    if hint.by == "repeat":
        # Asking again is all that this control is for.
        return None
    if not hint.text.strip():
        return "empty"
    accepted = references(request.conversation, request.exchange)
    question = request.exchange.question
    if not allow_leaks and any(gives_away(hint.text, question, text) for text in accepted):
        return "leak"
    if any(_hint_tokens(hint.text) == _hint_tokens(earlier.question) for earlier in request.attempts[1:]):
        return "repeat"
    return None


def fallback_hint(request: HintRequest) -> Hint:
    """A hint that tells nothing, and differs from one attempt to the next."""
    again = ", ".join(["Again"] + ["again"] * (request.place.attempt - 1))
    return Hint(text=f"{again}: {request.exchange.question}", by="fallback")
