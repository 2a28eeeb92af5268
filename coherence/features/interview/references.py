"""What counts as the answer to a question."""

from typing import Literal

from coherence.features.interview.words import tokens
from coherence.records.items import Answer, Conversation, Exchange

QuestionKind = Literal["span", "yesno", "unanswerable"]
KIND_LABELS: dict[QuestionKind, str] = {
    "span": "Span",
    "yesno": "Yes or no",
    "unanswerable": "Unanswerable",
}


def abstains(conversation: Conversation, text: str) -> bool:
    if conversation.style == "quac":
        return text == conversation.abstention
    return tokens(text) == (conversation.abstention,)


def references(conversation: Conversation, exchange: Exchange) -> tuple[str, ...]:
    """In QuAC the annotators vote on whether there is an answer, and a tie means there is none."""
    if conversation.style == "coqa":
        return exchange.references
    spans = tuple(text for text in exchange.references if not abstains(conversation, text))
    return spans if 2 * len(spans) > len(exchange.references) else (conversation.abstention,)


def locate_answer(passage: str, text: str) -> Answer:
    """`text` with the offsets of its first occurrence, if it has one."""
    start = passage.find(text) if text else -1
    return Answer(text=text) if start < 0 else Answer(text=text, start=start, end=start + len(text))


def target_answer(conversation: Conversation, exchange: Exchange) -> Answer:
    """The reference that hints lead to: the dialogue's own answer, unless it lost the vote."""
    accepted = references(conversation, exchange)
    if abstains(conversation, exchange.answer.text) == abstains(conversation, accepted[0]):
        return exchange.answer
    return locate_answer(conversation.passage, accepted[0])


def question_kind(conversation: Conversation, exchange: Exchange) -> QuestionKind:
    text = target_answer(conversation, exchange).text
    if abstains(conversation, text):
        return "unanswerable"
    return "yesno" if exchange.yesno != "x" or tokens(text) in (("yes",), ("no",)) else "span"
