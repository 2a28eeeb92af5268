"""The interviewers: a model, the built-in one and the two controls."""

import re
from collections.abc import Callable, Sequence

from coherence.features.interview.hint_checks import _hint_tokens
from coherence.features.interview.prompts import hint_prompt, extract_question
from coherence.features.interview.references import references, target_answer
from coherence.features.interview.requests import HintRequest, Generate
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.transcript import Hint
from coherence.records.items import Conversation, Exchange
from coherence.records.orders import seeded

_QUOTED_WORDS = 6
_PUNCTUATION = " ,;:.!?\"'()"
_UNANSWERABLE_HINTS = (
    "Does the passage really tell you? {question}",
    "Going only by what is written: {question}",
    "If the passage is silent, say so. {question}",
)


def write_hints(
    settings: InterviewSettings, due: Sequence[HintRequest], seed: int, generate: Generate | None = None
) -> list[Hint]:
    """`write` is the model that the settings name, if they name one."""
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
    hidden = set(_hint_tokens(" ".join(references(conversation, exchange)))) if blank else set()
    before = _quoted(conversation.passage[: span[0]].split()[-length:], hidden)
    after = _quoted(conversation.passage[span[1] :].lstrip(_PUNCTUATION).split()[:length], hidden)
    if form == 0:
        return f"{question} " + (f'What follows "{before}"?' if before else "How does it begin?")
    if form == 1:
        return f"{question} " + (f'What leads up to "{after}"?' if after else "How does it end?")
    return f'What fills the gap in "{f"{before} ___ {after}".strip()}"?'


def _span(conversation: Conversation, exchange: Exchange) -> tuple[int, int] | None:
    """Where the answer is. CoQA marks a rationale, which may or may not hold its words."""
    answer = target_answer(conversation, exchange)
    if answer.start is None or answer.end is None:
        return None
    words = re.compile(rf"(?<!\w){re.escape(answer.text)}(?!\w)", re.IGNORECASE)
    found = words.search(conversation.passage, answer.start, answer.end)
    return found.span() if found else (answer.start, answer.end)


def _quoted(words: Sequence[str], hidden: set[str]) -> str:
    shown = ("..." if hidden.intersection(_hint_tokens(word)) else word for word in words)
    return " ".join(shown).strip(_PUNCTUATION)
