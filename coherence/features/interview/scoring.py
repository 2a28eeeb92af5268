"""Compares an answer with its references: the official QuAC and CoQA scores, and the verdict."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import product
from operator import add
from typing import Literal

from coherence.features.interview.settings import InterviewSettings
from coherence.records.items import Answer, Conversation, Exchange
from coherence.records.words import pieces, spaced, words

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_FUNCTION_WORDS = """
    a about after all also an and any are as at be been before but by can could did do does for
    from had has have he her him his how i if in into is it its just me my of on or our s she so
    than that the their them then there these they this those to up was we were what when where
    which who whom whose why will with would you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())


@lru_cache(maxsize=8192)
def tokens(text: str) -> tuple[str, ...]:
    """Split text as the official scorers do: lower-cased, without punctuation or articles."""
    bare = spaced(text, punctuation=False).translate(_NO_PUNCTUATION)
    return tuple(_ARTICLES.sub(" ", bare).split())


def content_words(text: str) -> set[str]:
    """Return the words that are not function words, splitting at any punctuation."""
    return set(words(text)) - FUNCTION_WORDS


def count_common(first: Sequence[str], second: Sequence[str]) -> int:
    """Count the tokens that two texts share, with repeats."""
    return (Counter(first) & Counter(second)).total()


def word_f1(answer: Sequence[str], reference: Sequence[str]) -> float:
    """Compute the F1 of an answer's tokens against a reference's."""
    if not (common := count_common(answer, reference)):
        return 0.0
    # HEQ compares two of these for equality, so the arithmetic is in the official order.
    precision, recall = common / len(answer), common / len(reference)
    return 2 * precision * recall / (precision + recall)


QuestionKind = Literal["span", "yesno", "unanswerable"]
KIND_LABELS: dict[QuestionKind, str] = {
    "span": "Span",
    "yesno": "Yes or no",
    "unanswerable": "Unanswerable",
}


def abstains(conversation: Conversation, text: str) -> bool:
    """Tell whether `text` is the dataset's word for "the passage has no answer"."""
    if conversation.style == "quac":
        return text == conversation.abstention
    return tokens(text) == (conversation.abstention,)


def references(conversation: Conversation, exchange: Exchange) -> tuple[str, ...]:
    """Return the answers that count as right for a question.

    In QuAC the annotators vote on whether there is an answer, and a tie means there is none.
    """
    if conversation.style == "coqa":
        return exchange.references
    spans = tuple(text for text in exchange.references if not abstains(conversation, text))
    return spans if 2 * len(spans) > len(exchange.references) else (conversation.abstention,)


def locate_answer(passage: str, text: str) -> Answer:
    """Make an answer of `text`, with the offsets of its first occurrence if it has one."""
    start = passage.find(text) if text else -1
    return Answer(text=text) if start < 0 else Answer(text=text, start=start, end=start + len(text))


def target_answer(conversation: Conversation, exchange: Exchange) -> Answer:
    """Return the reference that hints lead to: the dialogue's own, unless it lost the vote."""
    accepted = references(conversation, exchange)
    if abstains(conversation, exchange.answer.text) == abstains(conversation, accepted[0]):
        return exchange.answer
    return locate_answer(conversation.passage, accepted[0])


def question_kind(conversation: Conversation, exchange: Exchange) -> QuestionKind:
    """Classify a question by its answer: a span, yes or no, or unanswerable."""
    text = target_answer(conversation, exchange).text
    if abstains(conversation, text):
        return "unanswerable"
    return "yesno" if exchange.yesno != "x" or tokens(text) in (("yes",), ("no",)) else "span"


MIN_HUMAN_F1 = 0.4

Measure = Callable[[str, str], float]


@dataclass(frozen=True)
class AnswerScores:
    """The official scores of one answer, and those of the references against each other."""

    f1: float
    em: float
    human_f1: float
    human_em: float
    counted: bool
    """False where QuAC leaves the question out, because its annotators agree too little."""


def score_answer(
    conversation: Conversation, exchange: Exchange, answer: str | None
) -> AnswerScores:
    """Score an answer by the official rules. None, for no answer, scores 0 and always counts."""
    accepted, f1 = references(conversation, exchange), partial(_f1, conversation)
    human_f1 = _human_score(f1, accepted)
    return AnswerScores(
        f1=0.0 if answer is None else _leaving_one_out(f1, answer, accepted),
        em=0.0 if answer is None else _leaving_one_out(_exact, answer, accepted),
        human_f1=human_f1,
        human_em=_human_score(_exact, accepted),
        counted=answer is None or conversation.style == "coqa" or human_f1 >= MIN_HUMAN_F1,
    )


def _f1(conversation: Conversation, answer: str, reference: str) -> float:
    if conversation.style == "quac" and reference == conversation.abstention:
        return float(answer == reference)
    if conversation.style == "coqa" and not (tokens(answer) and tokens(reference)):
        return _exact(answer, reference)
    return word_f1(tokens(answer), tokens(reference))


def _exact(answer: str, reference: str) -> float:
    return float(tokens(answer) == tokens(reference))


def _leaving_one_out(measure: Measure, answer: str, accepted: Sequence[str]) -> float:
    scores = [measure(answer, reference) for reference in accepted]
    if len(scores) == 1:
        return scores[0]
    return _mean([max(scores[:k] + scores[k + 1 :]) for k in range(len(scores))])


def _human_score(measure: Measure, accepted: Sequence[str]) -> float:
    if len(accepted) == 1:
        return 1.0
    others = ([*accepted[:k], *accepted[k + 1 :]] for k in range(len(accepted)))
    pairs = zip(accepted, others, strict=True)
    return _mean([max(measure(one, other) for other in rest) for one, rest in pairs])


def _mean(scores: Sequence[float]) -> float:
    # `sum` rounds differently from Python 3.12 on, which would move ties between model and human.
    return reduce(add, scores) / len(scores)


def judge_answer(
    conversation: Conversation, answer: str, accepted: Iterable[str], settings: InterviewSettings
) -> tuple[bool, float]:
    """Return whether an interview takes an answer for right, and its best F1.

    Args:
        conversation: It supplies the dataset's word for abstaining.
        answer: The answer's text.
        accepted: The references.
        settings: They give the F1 threshold and the preset.
    """
    declined = abstains(conversation, answer)
    comparable = [text for text in accepted if abstains(conversation, text) == declined]
    if any(tokens(answer) == tokens(text) for text in comparable):
        return True, 1.0
    parts = partial(_parts, halves=settings.preset == "published")
    pairs = (pair for text in comparable for pair in product(parts(answer), parts(text)))
    best = max((word_f1(*pair) for pair in pairs), default=0.0)
    # Rounding can lift an F1 of exactly the threshold above it.
    return best > settings.threshold + 1e-9, best


def _parts(text: str, *, halves: bool) -> list[tuple[str, ...]]:
    whole = pieces(text)
    cut = (whole[: len(whole) // 2], whole[len(whole) // 2 :]) if halves else ()
    return [tokens(text), *(tokens("".join(half)) for half in cut)]
