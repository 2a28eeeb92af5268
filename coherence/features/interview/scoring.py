"""The official QuAC and CoQA scores of one answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

from coherence.features.interview.references import references
from coherence.features.interview.words import tokens, word_f1
from coherence.records.items import Conversation, Exchange

MIN_HUMAN_F1 = 0.4

Measure = Callable[[str, str], float]


@dataclass(frozen=True)
class AnswerScores:
    f1: float
    em: float
    human_f1: float
    human_em: float
    counted: bool
    """False where QuAC leaves the question out, because its annotators agree too little."""


def score_answer(conversation: Conversation, exchange: Exchange, answer: str | None) -> AnswerScores:
    """`answer` is None when there is no prediction, which scores 0 and is never left out."""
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
    return _mean(
        [
            max(measure(one, other) for j, other in enumerate(accepted) if j != k)
            for k, one in enumerate(accepted)
        ]
    )


def _mean(scores: Sequence[float]) -> float:
    # `sum` rounds differently from Python 3.12 on, which would move ties between model and human.
    return reduce(add, scores) / len(scores)
