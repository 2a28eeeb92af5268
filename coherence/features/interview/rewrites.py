"""Auto-Rewrite (Li, Gao, Goenka and Chen 2022): mends questions that a wrong answer has left
without the thing that they refer to.

A rewriting model stands in for the coreference model. What it puts in a mention's place is what
the mention resolves to.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from coherence.backends.prompts import fill
from coherence.features.interview.question_generator import extract_question
from coherence.features.interview.records import Generate, Pair, RewriteRequest, format_history
from coherence.features.interview.scoring import FUNCTION_WORDS, content_words
from coherence.features.interview.settings import AnswerSettings
from coherence.records.items import Conversation

EARLIER_TURNS = 2
NO_ANSWER = "I don't know."
"""How an abstention reads in a rewriter's history, as it does in CANARD."""

_PIECE = re.compile(r"\w+|[^\w\s]")
_PRONOUNS = {
    *("he", "him", "his", "she", "her", "hers", "it", "its", "they", "them", "their", "theirs"),
    *("this", "that", "these", "those"),
}
_DETERMINERS = {"the", "this", "that", "these", "those"}

Mention = tuple[int, int]
"""The first of a question's pieces that belongs to it, and the one after its last."""
Edit = tuple[int, int, str]
"""Likewise a run of pieces, which may be empty, and the text that a rewrite has there."""


def mentions(question: str) -> list[Mention]:
    """Find the pronouns and the definite phrases, such as 'that album'. Names are passed over."""
    pieces, found = _PIECE.findall(question), []
    for first, piece in enumerate(pieces):
        end = first + 1
        while piece.lower() in _DETERMINERS and end < len(pieces) and _is_content(pieces[end]):
            end += 1
        is_name = any(word[0].isupper() for word in pieces[first + 1 : end])
        if not is_name and (end > first + 1 or piece.lower() in _PRONOUNS):
            found.append((first, end))
    return found


def _is_content(piece: str) -> bool:
    return piece.isalnum() and piece.lower() not in FUNCTION_WORDS


def _edits(question: str, rewrite: str) -> Iterator[Edit]:
    asked, written = (list(_PIECE.finditer(text)) for text in (question, rewrite))
    old, new = ([piece[0].lower() for piece in each] for each in (asked, written))
    for kind, first, end, start, stop in SequenceMatcher(None, old, new, False).get_opcodes():
        if kind != "equal" and start < stop:
            yield first, end, rewrite[written[start].start() : written[stop - 1].end()]


def resolutions(question: str, rewrite: str) -> dict[Mention, list[Edit]]:
    """Return, for each mention that a rewrite resolves, the edits that do so."""
    edits = [edit for edit in _edits(question, rewrite) if _entity(question, [edit])]

    def touches(mention: Mention, edit: Edit) -> bool:
        (first, end), (start, stop, _) = mention, edit
        # A phrase can also be resolved by words that follow it: 'the album' + 'Freak Out'.
        extends = start == stop == end and end - first > 1
        return extends or (start < end and first < stop)

    found = {each: [edit for edit in edits if touches(each, edit)] for each in mentions(question)}
    return {mention: own for mention, own in found.items() if own}


def _entity(question: str, edits: Iterable[Edit]) -> set[str]:
    return content_words(" ".join(text for _, _, text in edits)) - content_words(question)


def is_invalid(question: str, by_references: str, by_own_answers: str) -> bool:
    """Say whether the rewrites under the two histories resolve a mention to things that share no
    word."""
    own = resolutions(question, by_own_answers)
    return any(
        _entity(question, edits).isdisjoint(_entity(question, own.get(mention, ())))
        for mention, edits in resolutions(question, by_references).items()
    )


def with_mentions_resolved(question: str, rewrite: str) -> str:
    """Take from a rewrite what resolves the question's mentions, and leave the rest as it was."""
    pieces = list(_PIECE.finditer(question))
    edits = {edit for own in resolutions(question, rewrite).values() for edit in own}
    for first, end, text in sorted(edits, reverse=True):
        stop = pieces[end - 1].end()
        start = pieces[first].start() if first < end else stop
        space = " " if first == end and text[0].isalnum() else ""
        question = question[:start] + space + text + question[stop:]
    return question


def rewrite_prompt(template: str, topic: Iterable[str], history: Sequence[Pair], asked: str) -> str:
    """Fill in the prompt that asks a model to make a question self-contained."""
    title, earlier = ", ".join(filter(None, topic)), format_history(history[-EARLIER_TURNS:])
    return fill(template, title=title, history=earlier, question=asked)


def reference_history(conversation: Conversation, index: int) -> tuple[Pair, ...]:
    """Return what the author of question `index` had seen."""
    return tuple((each.question, each.answer.text) for each in conversation.exchanges[:index])


def rewrite(
    generate: Generate, template: str, asked: Sequence[tuple[Conversation, int, Sequence[Pair]]]
) -> list[str]:
    """Have a model make each conversation's question of that index self-contained, by a history."""
    prompts, questions = [], [each.exchanges[index].question for each, index, _ in asked]
    for (conversation, _, history), question in zip(asked, questions, strict=True):
        said = [(q, NO_ANSWER if a == conversation.abstention else a) for q, a in history]
        topic = (conversation.title, conversation.section)
        prompts.append(rewrite_prompt(template, topic, said, question))
    written = map(extract_question, generate(prompts))
    # A reply that asks nothing is an answer or a remark, and no rewrite.
    return [
        new if set("?？؟") & set(new) else old for new, old in zip(written, questions, strict=True)
    ]


def replacement(
    request: RewriteRequest, settings: AnswerSettings, generate: Generate | None
) -> str:
    """Return the question to ask: as it is, from the dataset of rewrites, or from the model."""
    conversation, index = request.case.conversation, request.place.question
    exchange, references = conversation.exchanges[index], reference_history(conversation, index)
    question, known = exchange.question, request.case.rewrites.get(exchange.id)

    def under(history: Sequence[Pair]) -> str:
        assert generate is not None
        return rewrite(generate, settings.rewriter_prompt, [(conversation, index, history)])[0]

    if settings.replace == "always":
        return known or (under(references) if generate and index else question)
    if generate is None or not (known or settings.rewriter):
        return question
    same = request.history[-EARLIER_TURNS:] == references[-EARLIER_TURNS:]
    if same or not mentions(question) or not resolutions(question, meant := under(references)):
        return question
    if not is_invalid(question, meant, under(request.history)):
        return question
    return known or with_mentions_resolved(question, meant)
