"""Writes hints, by rule or with a model, and checks that they do not give the answer away."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from coherence.features.interview import scoring
from coherence.features.interview.clarify import clarify
from coherence.features.interview.question_generator import extract_question, hint_prompt
from coherence.features.interview.records import Generate, Hint, HintFault, HintRequest
from coherence.features.interview.settings import InterviewSettings
from coherence.records.items import Conversation, Exchange
from coherence.records.orders import seeded
from coherence.records.words import WORD, pieces, spaced

MAX_DRAFTS = 3
"""How many drafts of one hint an interviewer may offer before a neutral hint replaces it."""

_LEAK_F1 = 0.5
_TYPOGRAPHY = re.compile("[“”‘’»…]")


def _hint_tokens(text: str) -> tuple[str, ...]:
    """As `tokens`, except that curly quotation marks cannot hide a word."""
    return scoring.tokens(_TYPOGRAPHY.sub("", spaced(text, punctuation=False)))


def gives_away(hint: str, question: str, reference: str) -> bool:
    """Tell whether the best choice of the hint's words would pass for the reference.

    Function words alone tell nothing, and nor does what the question had already offered.
    """
    offered, asked, answer = _hint_tokens(hint), _hint_tokens(question), _hint_tokens(reference)
    telling = (set(answer) - scoring.FUNCTION_WORDS or set(answer)).intersection(offered)
    if not telling or not _would_pass(offered, answer):
        return False
    return bool(telling.difference(asked)) or not _would_pass(asked, answer)


def _would_pass(offered: Sequence[str], answer: Sequence[str]) -> bool:
    common = scoring.count_common(offered, answer)
    return 2 * common / (common + len(answer)) > _LEAK_F1


def find_fault(hint: Hint, request: HintRequest, *, allow_leaks: bool) -> HintFault | None:
    """Return the reason to reject a draft of a hint, or None if it may be asked."""
    if hint.by == "repeat":
        # Asking again is all that this control is for.
        return None
    if not hint.text.strip():
        return "empty"
    accepted = scoring.references(request.conversation, request.exchange)
    question = request.exchange.question
    if not allow_leaks and any(gives_away(hint.text, question, text) for text in accepted):
        return "leak"
    if _hint_tokens(hint.text) in (_hint_tokens(each.question) for each in request.attempts[1:]):
        return "repeat"
    return None


def fallback_hint(request: HintRequest) -> Hint:
    """Make the neutral hint that is given when every draft was rejected."""
    again = ", ".join(["Again"] + ["again"] * (request.place.attempt - 1))
    return Hint(text=f"{again}: {request.exchange.question}", by="fallback")


_QUOTED_WORDS = 6
_PUNCTUATION = " ,;:.!?\"'()，、；：。！？।،؟"
_UNANSWERABLE_HINTS = (
    "Does the passage really tell you? {question}",
    "Going only by what is written: {question}",
    "If the passage is silent, say so. {question}",
)


def write_hints(
    settings: InterviewSettings,
    due: Sequence[HintRequest],
    seed: int,
    generate: Generate | None = None,
) -> list[Hint]:
    """Draft a hint for each request. The protocol checks them afterwards.

    Args:
        settings: They name the interviewer.
        due: The requests.
        seed: Seeds the `mismatched` interviewer.
        generate: The interviewer's model, if it is one.
    """
    if generate is None:
        texts = [_INTERVIEWERS[settings.interviewer](request, seed) for request in due]
    else:
        written = generate([hint_prompt(settings.hint_prompt, request) for request in due])
        texts = [extract_question(text) for text in written]
    return [Hint(text=text, by=settings.interviewer) for text in texts]


def _built_in(request: HintRequest, seed: int) -> str:
    """Quote the passage around the answer. A retry blanks the references' words, and a second
    one also moves on to the next form of hint."""
    retries = len(request.rejected)
    level = request.place.attempt - 1 + max(retries - 1, 0)
    return _hint_for(request.conversation, request.exchange, level, blank=retries > 0)


def _repeat(request: HintRequest, seed: int) -> str:
    return request.exchange.question


def _mismatched(request: HintRequest, seed: int) -> str:
    conversation, own = request.conversation, request.exchange
    others = [other for other in conversation.exchanges if other.answer != own.answer]
    if not others:
        return ""
    seeded("mismatched", seed, own.id).shuffle(others)
    other = others[len(request.rejected) % len(others)]
    return _hint_for(conversation, other, request.place.attempt - 1, blank=False)


_INTERVIEWERS: dict[str, Callable[[HintRequest, int], str]] = {
    "clarify": clarify,
    "built-in": _built_in,
    "repeat": _repeat,
    "mismatched": _mismatched,
}


def _hint_for(conversation: Conversation, exchange: Exchange, level: int, *, blank: bool) -> str:
    """Three forms take turns, and each later set of three quotes more."""
    cycle, form = divmod(level, 3)
    question, span = exchange.question, _span(conversation, exchange)
    if span is None:
        return _UNANSWERABLE_HINTS[form].format(question=question)
    length = _QUOTED_WORDS + 3 * cycle
    blanked = scoring.references(conversation, exchange) if blank else ()
    hidden = set(_hint_tokens(" ".join(blanked)))
    left, right = _pieces_around(conversation.passage, *span)
    before, after = _quoted(left[-length:], hidden), _quoted(right[:length], hidden)
    if form == 0:
        return f"{question} " + (f'What follows "{before}"?' if before else "How does it begin?")
    if form == 1:
        return f"{question} " + (f'What leads up to "{after}"?' if after else "How does it end?")
    return f'What fills the gap in "{f"{before} ___ {after}".strip()}"?'


@lru_cache(maxsize=256)
def _pieces_around(passage: str, start: int, end: int) -> tuple[list[str], list[str]]:
    return pieces(passage[:start]), pieces(passage[end:].lstrip(_PUNCTUATION))


def _span(conversation: Conversation, exchange: Exchange) -> tuple[int, int] | None:
    """Where the answer is. CoQA marks a rationale, which may or may not hold its words."""
    answer = scoring.target_answer(conversation, exchange)
    if answer.start is None or answer.end is None:
        return None
    passage, text = conversation.passage, re.compile(re.escape(answer.text), re.IGNORECASE)
    near = WORD.finditer(passage, passage.rfind(" ", 0, answer.start) + 1, answer.end + 1)
    inside = {k for word in near for k in range(word.start() + 1, word.end())}
    spans = (found.span() for found in text.finditer(passage, answer.start, answer.end))
    return next(filter(inside.isdisjoint, spans), (answer.start, answer.end))


def _quoted(quote: Sequence[str], hidden: set[str]) -> str:
    shown = ("... " if hidden.intersection(_hint_tokens(piece)) else piece for piece in quote)
    return " ".join("".join(shown).split()).strip(_PUNCTUATION)
