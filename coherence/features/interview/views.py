"""Renders a passage with its answers highlighted, and the conversation about it, as HTML."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from coherence.features.interview import scoring
from coherence.features.interview.live_steps import FREE_ABSTENTION
from coherence.features.interview.records import (
    FAULTS,
    AnswerAttempt,
    Hint,
    QuestionRound,
    Transcript,
)
from coherence.features.interview.review import replay_of
from coherence.features.interview.task import INTERVIEW
from coherence.records.datasets import Dataset
from coherence.records.items import Answer, Conversation
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults, side_by_side
from coherence.views.markup import Html, badge, join, tag

_HINT_LABELS = {
    "person": "Your hint",
    "repeat": "Asked again",
    "mismatched": "Another's hint",
    "fallback": "Neutral hint",
    "rewrite": "Asked as",
}


def passage_html(
    passage: str,
    reference: Answer | None = None,
    answers: Sequence[tuple[str, Answer]] = (),
    about: Conversation | None = None,
) -> Html:
    """Render a passage with answers highlighted in it.

    Args:
        passage: The text.
        reference: The right answer, if it may be shown.
        answers: Up to three systems' names, each with its answer.
        about: The conversation whose title and background are shown.
    """
    marks = [("co-qa-reference", "Reference", reference)] if reference else []
    marks += [(f"co-qa-span-{k}", name, answer) for k, (name, answer) in enumerate(answers)]
    spans = [
        (style, name, answer.start, answer.end)
        for style, name, answer in marks
        if answer.start is not None and answer.end is not None
    ]
    edges = sorted({0, len(passage), *(edge for *_, start, end in spans for edge in (start, end))})
    pieces: list[object] = []
    for left, right in pairwise(edges):
        piece: object = passage[left:right]
        for style, name, start, end in spans:
            if start <= left and right <= end:
                piece = tag("mark", style, piece, title=name)
        pieces.append(piece)
    legend = tag("div", "co-qa-legend", *(tag("mark", style, name) for style, name, _ in marks))
    title = " · ".join(filter(None, (about.title, about.section))) if about else ""
    background = None
    if about and about.background:
        background = tag("details", "co-muted", tag("summary", "", "Background"), about.background)
    head = tag("div", "co-qa-head", tag("strong", "", title or "Passage"), legend)
    text = tag("div", "co-text", *pieces, dir="auto")
    return join([head, tag("div", "co-qa-passage", background, text, tabindex=0)])


def live_html(
    conversation: Conversation | None,
    transcript: Transcript,
    pending: Hint | str | None,
    hidden_question: int | None = None,
) -> Html:
    """Render a live interview so far, scrolled to its end.

    Args:
        conversation: None if the questions are typed freely.
        transcript: What has happened.
        pending: The hint or question that awaits an answer.
        hidden_question: The index of a question whose answer must not be given away.
    """
    blocks = []
    for index, round_ in enumerate(transcript.rounds):
        heading = _question(index, round_.attempts[0].question)
        if index == hidden_question:
            attempts = (each.model_copy(update={"rejected": ()}) for each in round_.attempts)
            round_ = QuestionRound(attempts=tuple(attempts))
        elif conversation:
            heading = _question_with_references(conversation, index)
        blocks.append(tag("div", "co-qa-round", heading, _round(conversation, index, round_)))
    if isinstance(pending, Hint):
        blocks.append(_line("hint", _HINT_LABELS.get(pending.by, "Hint"), pending.text))
    elif pending:
        blocks.append(tag("div", "co-qa-round", _question(len(blocks), pending)))
    empty = tag("div", "co-muted", "Nothing has been asked yet.")
    return tag("div", "co-qa-talk co-qa-live", tag("div", "", *(blocks or [empty])), tabindex=0)


def replay_html(
    conversation: Conversation, transcripts: Mapping[str, Transcript | None], focus: int
) -> Html:
    """Render each question above the systems' attempts, highlighting question `focus`."""
    names = tag("div", "co-qa-sides co-qa-head", *(tag("strong", "", name) for name in transcripts))
    blocks = []
    for index in range(len(conversation.exchanges)):
        sides = (
            _round(conversation, index, each.rounds[index] if each else QuestionRound())
            for each in transcripts.values()
        )
        style = "co-qa-round co-qa-focus" if index == focus else "co-qa-round"
        heading = _question_with_references(conversation, index)
        blocks.append(tag("div", style, heading, tag("div", "co-qa-sides", *sides)))
    return join([names, tag("div", "co-qa-talk", *blocks, tabindex=0)])


def _question(index: int, text: str, *after: object) -> Html:
    return _line("question", f"Question {index + 1}", text, *after)


def _question_with_references(conversation: Conversation, index: int) -> Html:
    exchange = conversation.exchanges[index]
    kind = scoring.question_kind(conversation, exchange)
    accepted = dict.fromkeys(scoring.references(conversation, exchange))
    shown = " | ".join(_answer_text(conversation, text) for text in accepted)
    label = None if kind == "span" else badge(scoring.KIND_LABELS[kind])
    aside = _line("aside", "Reference" if len(accepted) == 1 else "References", shown)
    return join([_question(index, exchange.question, label), aside])


def _round(conversation: Conversation | None, index: int, round_: QuestionRound) -> Html:
    lines = [line for attempt in round_.attempts for line in _attempt(conversation, attempt)]
    if not round_.attempts:
        lines.append(_line("aside", "", "This run has no answer here."))
    if conversation and (round_.revealed or round_.supplied):
        given = _answer_text(conversation, conversation.exchanges[index].answer.text)
        lines.append(_line("aside", "Revealed" if round_.revealed else "Also given", given))
    return tag("div", "", *lines)


def _attempt(conversation: Conversation | None, attempt: AnswerAttempt) -> list[Html]:
    lines = [
        _line("aside", "Turned down", each.hint.text, badge(FAULTS[each.fault]))
        for each in attempt.rejected
    ]
    if attempt.by:
        lines.append(_line("hint", _HINT_LABELS.get(attempt.by, "Hint"), attempt.question))
    reply = attempt.reply
    cut = badge("passage cut short") if reply.truncated else None
    text = _answer_text(conversation, reply.text)
    lines.append(_line("answer", "Answer", text, cut, _verdict(attempt)))
    if reply.raw is not None and reply.raw.strip() != reply.text:
        lines.append(_line("aside", "It wrote", reply.raw))
    if (found := reply.judge) and found.reason:
        lines.append(_line("aside", "Judge", f"{found.by}: {found.reason}"))
    return lines


def _verdict(attempt: AnswerAttempt) -> Html | None:
    if attempt.right is None:
        return None
    word = "Right" if attempt.accepted else "Wrong"
    judged = attempt.reply.judge and attempt.reply.judge.right is not None
    why = "by a model judge" if judged else f"F1 {attempt.f1:.2f}"
    why = "overruled" if attempt.overruled else why
    return badge(f"{word} · {why}", word.lower())


def _answer_text(conversation: Conversation | None, text: str) -> str:
    declined = scoring.abstains(conversation, text) if conversation else text == FREE_ABSTENTION
    return "(cannot answer)" if declined else text or "(not recorded)"


def _line(style: str, who: str, text: str, *after: object) -> Html:
    said = tag("span", "co-text", text, dir="auto")
    return tag("div", f"co-qa-line co-qa-{style}", tag("span", "co-qa-who", who), said, *after)


def example(
    workspace: Workspace,
    dataset: Dataset,
    found: LabelledResults,
    item: Conversation | None = None,
    question: int = 0,
) -> list[Block]:
    """Show one passage beside its transcripts, for the explorer, pins and the report."""
    transcripts = {}
    for label, run, result in found:
        case, transcripts[label] = INTERVIEW.unpack(result)
        # People's verdicts are on the run's own answers, and not on those to an edit.
        if item is None and (replay := replay_of(workspace, run, result.key)):
            transcripts[label] = replay.transcript
    conversation = case.conversation
    answers = [
        (label if len(found) > 1 else "Last answer", attempts[-1].reply)
        for label, transcript in transcripts.items()
        if transcript and (attempts := transcript.rounds[question].attempts)
    ]
    reference = scoring.target_answer(conversation, conversation.exchanges[question])
    passage = passage_html(conversation.passage, reference, answers[:3], conversation)
    return [side_by_side(passage, replay_html(conversation, transcripts, question))]
