"""Any dataset's item, drawn so that a person can check it was read rightly."""

from coherence.records.items import (
    Claim,
    Conversation,
    Dialogue,
    Item,
    Question,
    RatedQuestion,
    RatedReply,
    Rewrite,
    Utterance,
)
from coherence.views.markup import Html, badge, dialogue_html, join, table_html, tag


def _line(label: str, text: str, tone: str = "") -> Html:
    return tag("div", "co-line", badge(label, tone), tag("span", "co-text", text, dir="auto"))


def _question(item: Question) -> Html:
    false = (_line("False", candidate.text) for candidate in item.candidates)
    gold = _line(f"GOLD, by {item.speaker}" if item.speaker else "GOLD", item.gold, "right")
    return join([dialogue_html(item.context), gold, *false])


def _body(item: Item) -> Html:
    match item:
        case Claim():
            label, tone = ("Follows", "right") if item.label else ("Does not follow", "wrong")
            return join([dialogue_html(item.turns), _line(label, item.hypothesis, tone)])
        case Dialogue():
            return dialogue_html(item.turns)
        case Utterance():
            return tag("div", "co-text", item.text, dir="auto")
        case Question():
            return _question(item)
        case Conversation():
            rows = ((exchange.question, exchange.answer.text) for exchange in item.exchanges)
            passage = tag("p", "co-text co-muted", item.passage, dir="auto")
            return join([passage, table_html(("Question", "Answer"), rows)])
        case Rewrite():
            return join([_line("Asked", item.question), _line("Rewritten", item.rewrite)])
        case RatedReply():
            scores = ((k, ", ".join(f"{s:g}" for s in v)) for k, v in item.ratings.items())
            reply = _line(item.system, item.reply)
            return join(
                [dialogue_html(item.context), reply, table_html(("Aspect", "Ratings"), scores)]
            )
        case RatedQuestion():
            ratings = (
                (f"False candidate {k}" if k else "GOLD", ", ".join(map(str, scores)))
                for k, scores in enumerate(item.scores)
            )
            text = _question(item.question) if item.question else None
            return join([text, table_html(("Reply", "Ratings"), ratings)])
    raise TypeError(f"{type(item).__name__} is not a kind of item")


def items_html(items: list[Item]) -> Html:
    """Draw each item of a dataset as a card."""
    cards = (
        tag("div", "co-card", tag("div", "co-label", item.id), _body(item), tabindex=0)
        for item in items
    )
    return tag("div", "co-cards", *cards)
