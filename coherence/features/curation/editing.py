"""What a curator can do to a question besides judging it."""

import secrets

from coherence.features.curation.candidates import as_replies, objection
from coherence.features.curation.form import uniform
from coherence.features.curation.judging import settle
from coherence.features.curation.retrieval.hits import Hit
from coherence.features.curation.words import is_near_copy, words
from coherence.records.curation import CandidateReply, CuratedSet, Judgement, QuestionState
from coherence.records.errors import InputError
from coherence.records.texts import checked
from coherence.store.ledger import Ledger
from coherence.store.workspace import Workspace


def _sheet(ledger: Ledger, position: int) -> QuestionState:
    for sheet in ledger.sheets([position]):
        return sheet
    raise InputError(f"'{ledger.set.name}' has no question {position + 1}. Reload the page.")


def _reply(sheet: QuestionState, key: str) -> CandidateReply:
    for reply in sheet.current:
        if reply.key == key:
            return reply
    raise InputError("That reply has been edited since this page was drawn. Reload the page.")


def _checked(
    text: str, sheet: QuestionState, curated: CuratedSet, old: CandidateReply | None = None
) -> str:
    text = uniform(checked("reply", text), curated.mining)
    others = [reply.text for reply in sheet.current if reply != old and not reply.is_gold]
    if not words(text):
        raise InputError("A reply needs at least one word.")
    if old is not None and old.is_gold:
        reason = "a candidate, or nearly" if any(is_near_copy(text, o) for o in others) else None
    else:
        reason = objection(text, sheet, others)
    if reason:
        raise InputError(f"That is {reason}. Make it differ by more.")
    return text


def add_candidate(
    workspace: Workspace, curated: CuratedSet, position: int, text: str, origin: str, author: str
) -> None:
    """`origin` is 'written', or 'search' for one that was picked from the repository."""
    workspace.actor.require("add candidates")
    with workspace.sets.editing(curated.id) as ledger:
        sheet = _sheet(ledger, position)
        hit = Hit(_checked(text, sheet, curated), origin)
        ledger.add_replies({position: as_replies(sheet, [hit], author)})
        settle(ledger, [position])


def edit_reply(
    workspace: Workspace, curated: CuratedSet, position: int, key: str, text: str, author: str
) -> None:
    """The old reply keeps its judgements, and the new one has to be judged afresh."""
    workspace.actor.require("edit replies")
    with workspace.sets.editing(curated.id) as ledger:
        sheet = _sheet(ledger, position)
        old = _reply(sheet, key)
        text = _checked(text, sheet, curated, old)
        if text == old.text:
            return
        number = sum(reply.is_gold == old.is_gold for reply in sheet.replies) + 1
        new = CandidateReply(
            key=f"gold{number}" if old.is_gold else f"c{number}",
            rank=old.rank,
            text=text,
            origin="edited",
            replaces=old.key,
            author=author,
        )
        ledger.add_replies({position: [new]})
        settle(ledger, [position])


def second_question_id(sheet: QuestionState, reply: CandidateReply) -> str:
    return f"{sheet.stem.id}+{reply.key}"


def reuse_as_gold(
    workspace: Workspace, curated: CuratedSet, position: int, key: str, author: str
) -> int:
    """Make a second question on the same context, and return its position.

    False candidates that the first question does not need come along; any more are retrieved.
    """
    workspace.actor.require("add questions")
    with workspace.sets.editing(curated.id) as ledger:
        sheet = _sheet(ledger, position)
        reply = _reply(sheet, key)
        if reply.is_gold or reply.outcome != "acceptable":
            raise InputError("Only a candidate that was judged acceptable can become a GOLD.")
        new_id = second_question_id(sheet, reply)
        if (existing := workspace.sets.position_of(curated.id, new_id)) is not None:
            return existing
        false = [each for each in sheet.current if each.outcome == "wrong" and not each.is_gold]
        spare = false[ledger.set.judging.false_needed :]
        barred = (*sheet.stem.dialogue, *(r.text for r in sheet.current if r.outcome != "pending"))
        stem = sheet.stem.model_copy(update={"id": new_id, "gold": reply.text, "dialogue": barred})
        (new,) = ledger.add_questions([stem], exhausted=not curated.repositories)
        hits = [Hit(each.text, each.origin, each.similarity) for each in spare]
        ledger.add_replies({new: as_replies(_sheet(ledger, new), hits)})
        ledger.append(
            [
                Judgement(
                    token=secrets.token_hex(12),
                    candidate_id=each.id,
                    rater=author,
                    kind="ruling",
                    verdict="acceptable" if each.is_gold else "wrong",
                    note=f"As judged in question {position + 1}",
                )
                for each in _sheet(ledger, new).replies
            ]
        )
        settle(ledger, [new])
    return new
