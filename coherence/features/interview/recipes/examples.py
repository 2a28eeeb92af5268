"""Turns a conversation into training examples, each with reference history and a target span."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import regex

from coherence.features.interview.records import AnswerRequest, AttemptIndex, Span, span_of
from coherence.features.interview.scoring import abstains, tokens, word_f1
from coherence.records.items import Conversation, Exchange
from coherence.records.words import WORD

_COMPOUND = regex.compile(rf"(?:{WORD.pattern})(?:[-'’.,_](?:{WORD.pattern}))*")
_LONGEST_RATIONALE = 120


@dataclass(frozen=True)
class TrainingExample:
    """One question to train on. `kind` is 'span', 'unknown', 'yes' or 'no'."""

    request: AnswerRequest
    exchange: Exchange
    kind: str
    span: Span | None


def examples_of(conversation: Conversation) -> list[TrainingExample]:
    """Make a training example of each question in a conversation."""
    exchanges = conversation.exchanges
    history = tuple((each.question, each.answer.text) for each in exchanges)
    spans = tuple(span_of(each.answer) for each in exchanges)
    passage, abstention = conversation.passage, conversation.abstention
    examples = []
    for k, each in enumerate(exchanges):
        place, question = AttemptIndex(k, 0), each.question
        asked = AnswerRequest(place, passage, history[:k], question, abstention, spans=spans[:k])
        kind, span = _target(conversation, each)
        examples.append(TrainingExample(asked, each, kind, span))
    return examples


def _target(conversation: Conversation, exchange: Exchange) -> tuple[str, Span | None]:
    """CoQA's answers are free text, so the part of the rationale most like one stands for it."""
    answer, span = exchange.answer, span_of(exchange.answer)
    if abstains(conversation, answer.text):
        return "unknown", None
    if span and conversation.passage[span[0] : span[1]] == answer.text:
        return "span", span
    if (answer_tokens := tokens(answer.text)) in (("yes",), ("no",)):
        return answer_tokens[0], None
    if span is None:
        return "span", None

    def similarity(part: Span) -> tuple[float, int]:
        found = word_f1(tokens(conversation.passage[part[0] : part[1]]), answer_tokens)
        return found, (part[0] - part[1]) * (1 if found else -1)

    words = list(_COMPOUND.finditer(conversation.passage, *span))[:_LONGEST_RATIONALE]
    parts = ((a.start(), b.end()) for a, b in combinations_with_replacement(words, 2))
    return "span", max(parts, key=similarity, default=span)
