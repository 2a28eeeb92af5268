"""Second looks at finished questions: sending one back, and asking for a blind second opinion."""

from functools import partial
from itertools import islice
from typing import NamedTuple
from urllib.parse import urlencode

from coherence.features.curation.judging import entry_about, update_outcomes
from coherence.features.curation.rules import open_flags
from coherence.records.base import Record
from coherence.records.curation import CandidateReply, CuratedSet, Judgement, QuestionState
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.orders import seeded
from coherence.records.texts import within_limit
from coherence.store.sets import SetEditor
from coherence.store.workspace import Workspace
from coherence.views.explorer.examples import Action
from coherence.views.numbers import count

SAMPLE_SIZE = 30
"""The questions in a second opinion, unless another number is asked for."""


class SentBack(Record):
    """One reason for which a question waits in the queue of those sent back."""

    question: str
    reason: str
    by: str


def _gold(question: QuestionState) -> CandidateReply:
    return next(reply for reply in question.current if reply.is_gold)


def _question_named(workspace: Workspace, editor: SetEditor, id: str) -> QuestionState:
    position = workspace.sets.position_of(editor.set.id, id)
    for question in editor.questions([] if position is None else [position]):
        if not question.replies:
            raise InputError(f"Question '{id}' has no candidates yet, so nothing needs mending.")
        if question.state != "withdrawn":
            return question
    raise InputError(
        f"'{editor.set.name}' has no question '{id}'. Use the ids that "
        f"`coherence export {editor.set.name}` writes."
    )


def send_back(workspace: Workspace, curated: CuratedSet, question: str, reason: str) -> None:
    """Put the question with this id in the curator's queue. Frozen versions do not change."""
    workspace.actor.require("send questions back to curation")
    if not (reason := within_limit("note", reason)):
        raise InputError("Say what is wrong with the question, so that its curator can mend it.")
    with workspace.sets.editing(curated.id) as editor:
        found = _question_named(workspace, editor, question)
        if reason not in (flag.note for flag in open_flags(found)):
            flag = entry_about(_gold(found), workspace.actor.name, kind="flag", note=reason)
            editor.append([flag])
            update_outcomes(editor, [found.position])


def resolve(workspace: Workspace, curated: CuratedSet, question: str) -> None:
    """Take the question with this id out of the queue of those sent back."""
    workspace.actor.require("make a curator's decisions")
    with workspace.sets.editing(curated.id) as editor:
        found = _question_named(workspace, editor, question)
        if not found.flagged:
            raise InputError(f"Question '{question}' is not among those that were sent back.")
        editor.append([entry_about(_gold(found), workspace.actor.name, kind="resolved")])
        update_outcomes(editor, [found.position])


def sent_back(workspace: Workspace, curated: CuratedSet) -> list[SentBack]:
    """Return the queue of the questions that were sent back, in the set's order."""
    workspace.actor.require("see other people's judgements", "viewer")
    flagged = workspace.sets.positions(curated.id, flagged=True)
    return [
        SentBack(question=question.stem.id, reason=flag.note, by=flag.rater)
        for question in workspace.sets.questions(curated.id, flagged)
        for flag in open_flags(question)
    ]


def item_actions(workspace: Workspace, dataset: Dataset, item: str) -> list[Action]:
    """Offer the owner to send a frozen version's question back to the set that it came from."""
    set_id = dataset.source.details.get("set")
    curated = workspace.sets.find(set_id) if isinstance(set_id, int) else None
    if curated is None or workspace.actor.role != "owner":
        return []
    send = partial(send_back, workspace, curated, item)
    found = [Action("Send back to curation", do=send, asks="What is wrong with this question?")]
    if any(each.question == item for each in sent_back(workspace, curated)):
        place = urlencode({"set": curated.id, "view": "board", "shown": "flagged", "item": item})
        found.append(Action("Sent back: open it in the queue", link=f"curate?{place}"))
    return found


def ask_second_opinion(
    workspace: Workspace, curated: CuratedSet, questions: int = SAMPLE_SIZE, seed: int = 0
) -> int:
    """Put a random sample of the ready questions before raters who have not judged them.

    Args:
        questions: How many to add to the sample. None is drawn twice.
        seed: Decides which are drawn.

    Returns:
        How many were drawn, which is fewer if no more are ready.
    """
    workspace.actor.require("ask for second opinions")
    if questions < 1:
        raise InputError("A second opinion needs at least one question. Ask for more.")
    ready = workspace.sets.positions(curated.id, "ready")
    seeded("second opinion", seed).shuffle(ready)
    with workspace.sets.editing(curated.id) as editor:
        unasked = (
            question
            for question in editor.questions(ready)
            if question.state == "ready" and all(e.kind != "recheck" for e in question.judgements)
        )
        sample = list(islice(unasked, min(questions, len(ready))))
        if not sample:
            raise InputError(
                f"'{curated.name}' has no ready question that is yet to be sampled. Finish more "
                "questions first."
            )
        editor.append([e for each in sample for e in _rechecks(each, workspace.actor.name)])
        update_outcomes(editor, [question.position for question in sample])
    return len(sample)


def _rechecks(question: QuestionState, by: str) -> list[Judgement]:
    """Removed candidates go too, or a rater could agree by calling everything wrong."""
    return [
        entry_about(
            reply, by, kind="recheck", verdict="acceptable" if reply.is_gold else reply.outcome
        )
        for reply in question.current
        if reply.is_gold or reply.outcome != "pending"
    ]


class OpenPoints(NamedTuple):
    """What people have yet to settle in a set."""

    disputed: int
    """Ready questions on which people disagree."""
    sent_back: int
    """Ready questions that were sent back."""
    awaiting_rater: int
    """Replies that await a second rater."""

    def sentences(self) -> dict[str, str]:
        """Describe those that are not zero, by name."""
        awaited = count(self.awaiting_rater, "reply", "replies")
        said = {
            "disputed": f"{count(self.disputed, 'ready question')} with an open disagreement.",
            "sent_back": f"{count(self.sent_back, 'ready question')} sent back, and not mended.",
            "awaiting_rater": f"{awaited} awaiting a second rater.",
        }
        return {name: text for name, text in said.items() if getattr(self, name)}


def open_points(workspace: Workspace, curated: CuratedSet) -> OpenPoints:
    """Count what is unsettled in the questions that a version frozen now would hold."""
    return OpenPoints(
        len(workspace.sets.positions(curated.id, "ready", disputed=True)),
        len(workspace.sets.positions(curated.id, "ready", flagged=True)),
        workspace.sets.referred(curated.id),
    )
