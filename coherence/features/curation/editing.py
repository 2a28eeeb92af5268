"""Lets a curator add a candidate, edit a reply, or reuse a candidate as a new GOLD."""

import secrets
from functools import partial

from coherence.features.curation.judging import entry_about, update_outcomes
from coherence.features.curation.retrieval.candidates import as_replies, rejection_reason
from coherence.features.curation.retrieval.retrievers import Hit
from coherence.features.curation.text import is_near_copy, normalise
from coherence.records.curation import CandidateReply, CuratedSet, QuestionState
from coherence.records.errors import InputError
from coherence.records.texts import within_limit
from coherence.records.words import words
from coherence.store.sets import SetEditor
from coherence.store.workspace import Workspace


def _question_at(editor: SetEditor, position: int) -> QuestionState:
    for question in editor.questions([position]):
        return question
    raise InputError(f"'{editor.set.name}' has no question {position + 1}. Reload the page.")


def _reply(question: QuestionState, key: str) -> CandidateReply:
    for reply in question.current:
        if reply.key == key:
            return reply
    raise InputError("That reply has been edited since this page was drawn. Reload the page.")


def _validated_text(
    text: str, question: QuestionState, curated: CuratedSet, old: CandidateReply | None = None
) -> str:
    text = normalise(within_limit("reply", text), curated.mining)
    others = [reply.text for reply in question.current if reply != old and not reply.is_gold]
    if not words(text):
        raise InputError("A reply needs at least one word.")
    if old is not None and old.is_gold:
        reason = "a candidate, or nearly" if any(is_near_copy(text, o) for o in others) else None
    else:
        reason = rejection_reason(text, question, others)
    if reason:
        raise InputError(f"That is {reason}. Make it differ by more.")
    return text


def _log_addition(editor: SetEditor, position: int, key: str, author: str) -> str:
    """Log that the reply `key` was added, so that undoing the entry takes the reply back."""
    reply = _reply(_question_at(editor, position), key)
    editor.append([entry_about(reply, author, kind="added")])
    update_outcomes(editor, [position])
    return key


def add_candidate(
    workspace: Workspace, curated: CuratedSet, position: int, text: str, origin: str, author: str
) -> str:
    """Add a candidate, and return its key. `origin` is 'written', or 'search' if looked up."""
    workspace.actor.require("add candidates")
    with workspace.sets.editing(curated.id) as editor:
        question = _question_at(editor, position)
        hit = Hit(_validated_text(text, question, curated), origin)
        replies = as_replies(question, [hit], author)
        editor.add_replies({position: replies})
        return _log_addition(editor, position, next(r.key for r in replies if r.author), author)


def edit_reply(
    workspace: Workspace, curated: CuratedSet, position: int, key: str, text: str, author: str
) -> str:
    """Replace the reply `key` by one that has to be judged afresh, and return the new key."""
    workspace.actor.require("edit replies")
    with workspace.sets.editing(curated.id) as editor:
        question = _question_at(editor, position)
        old = _reply(question, key)
        text = _validated_text(text, question, curated, old)
        if text == old.text:
            return key
        number = sum(reply.is_gold == old.is_gold for reply in question.replies) + 1
        new = CandidateReply(
            key=f"gold{number}" if old.is_gold else f"c{number}",
            rank=old.rank,
            text=text,
            origin="edited",
            replaces=old.key,
            author=author,
        )
        editor.add_replies({position: [new]})
        return _log_addition(editor, position, new.key, author)


def second_question_id(question: QuestionState, reply: CandidateReply) -> str:
    """Return the id of the question that has `reply` as its GOLD."""
    return f"{question.stem.id}+{reply.key}"


def reuse_as_gold(
    workspace: Workspace, curated: CuratedSet, position: int, key: str, author: str
) -> int:
    """Make a second question on the same context, and return its position.

    False candidates that the first question does not need come along; any more are retrieved.
    """
    workspace.actor.require("add questions")
    with workspace.sets.editing(curated.id) as editor:
        question = _question_at(editor, position)
        reply = _reply(question, key)
        if reply.is_gold or reply.outcome != "acceptable":
            raise InputError("Only a candidate that was judged acceptable can become a GOLD.")
        new = workspace.sets.position_of(curated.id, second_question_id(question, reply))
        if new is not None and _question_at(editor, new).state != "withdrawn":
            return new
        if new is None:
            new = _add_second_question(editor, question, reply)
        second, action = _question_at(editor, new), secrets.token_hex(12)
        gold = next(each for each in second.replies if each.key == "gold")
        false = {each.text for each in question.current if each.outcome == "wrong"}
        logged = partial(entry_about, rater=author, action=action)
        ruled = partial(logged, kind="ruling", note=f"As judged in question {position + 1}")
        editor.append(
            [
                logged(reply, kind="reused"),
                logged(gold, kind="added"),
                ruled(gold, verdict="acceptable"),
                *(ruled(each, verdict="wrong") for each in second.replies if each.text in false),
            ]
        )
        update_outcomes(editor, [new])
    return new


def _add_second_question(editor: SetEditor, question: QuestionState, gold: CandidateReply) -> int:
    false = [each for each in question.current if each.outcome == "wrong" and not each.is_gold]
    spare = false[editor.set.judging.false_needed :]
    judged = (each.text for each in question.current if each.outcome != "pending")
    update = {
        "id": second_question_id(question, gold),
        "gold": gold.text,
        "dialogue": (*question.stem.dialogue, *judged),
    }
    stem = question.stem.model_copy(update=update)
    (new,) = editor.add_questions([stem], exhausted=not editor.set.repositories)
    hits = [Hit(each.text, each.origin, each.similarity) for each in spare]
    editor.add_replies({new: as_replies(_question_at(editor, new), hits)})
    return new
