"""The two baselines, the wrapper for a user's own answerer, and the parsing of free text."""

import re
from collections.abc import Callable, MutableMapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from coherence.backends.replies import without_reasoning
from coherence.features.interview.records import AnswerRequest, SystemAnswer
from coherence.features.interview.scoring import content_words, locate_answer, tokens

T = TypeVar("T")
Answerer = Callable[[Sequence[AnswerRequest]], list[SystemAnswer]]

# A full stop after a lone capital or a title does not end a sentence.
_SENTENCE = re.compile(
    r"\S.*?(?:(?<!\b[A-Z])(?<!\b[MD]r)(?<!\bMrs)(?<!\bSt)[.!?]+[\"'”’)]*(?=\s|$)"
    r"|[。！？।؟۔]+[”’」』）]*|(?<=\S)(?=\s*$))",
    re.MULTILINE,
)
_ABSTENTIONS = (("cannotanswer",), ("unknown",), ("unanswerable",))


def abstain(requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
    """Say of every question that the passage has no answer."""
    return [SystemAnswer(text=request.abstention) for request in requests]


def overlap(requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
    """Answer with the first sentence that shares most content words with the question."""
    return [_closest(request) for request in requests]


BASELINES: dict[str, Answerer] = {"overlap": overlap, "abstain": abstain}


def _closest(request: AnswerRequest) -> SystemAnswer:
    asked = content_words(request.question)
    sentences = _sentences(request.passage) or [(SystemAnswer(text=request.abstention), set())]
    return max(sentences, key=lambda sentence: len(sentence[1] & asked))[0]


@lru_cache(maxsize=256)
def _sentences(passage: str) -> list[tuple[SystemAnswer, set[str]]]:
    return [
        (SystemAnswer(text=found[0], start=found.start(), end=found.end()), content_words(found[0]))
        for found in _SENTENCE.finditer(passage)
    ]


def parse_answer(request: AnswerRequest, text: str) -> SystemAnswer:
    """Turn free text into an answer, located in the passage if it occurs there.

    Empty text abstains, and so does either dataset's word for it. Reasoning that comes to no answer
    is unusable.
    """
    raw, text = text, without_reasoning(text).strip()
    if raw.strip() and not text:
        return SystemAnswer(text="", raw=raw, unusable=True)
    if not text or tokens(text) in _ABSTENTIONS:
        return SystemAnswer(text=request.abstention)
    found = locate_answer(request.passage, text)
    return SystemAnswer(text=text, start=found.start, end=found.end)


def wrap_user_answerer(own: Any) -> Answerer:
    """Make an answerer of an object with `answer(passage, history, question)`."""

    def reply(request: AnswerRequest) -> SystemAnswer:
        match own.answer(request.passage, list(request.history), request.question):
            case None:
                return parse_answer(request, "")
            case str(text):
                return parse_answer(request, text)
            case (str(text), int(start), int(end)):
                if text and start >= 0 and request.passage[start:end] == text:
                    return SystemAnswer(text=text, start=start, end=start + len(text))
                return parse_answer(request, text)
            case other:
                raise TypeError(
                    f"answer() returned {other!r:.60}. Return the answer's text, "
                    "(text, start, end), or None to abstain."
                )

    return lambda requests: [reply(request) for request in requests]


def remembered(
    cache: MutableMapping[object, T],
    keys: Sequence[object],
    requests: Sequence[AnswerRequest],
    compute: Callable[[Sequence[AnswerRequest]], Sequence[T]],
) -> list[T]:
    """Return a result for each request, and compute only those whose key the cache lacks."""
    found = {key: cache[key] for key in keys if key in cache}
    new = {key: each for key, each in zip(keys, requests, strict=True) if key not in found}
    found.update(zip(new, compute(list(new.values())), strict=True))
    cache.update(found.items())
    return [found[key] for key in keys]
