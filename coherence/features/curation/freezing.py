"""Frozen versions of a set: numbered, unchangeable datasets for the select task."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from coherence.backends.transcripts import next_speaker
from coherence.features.curation.datasheet import datasheet
from coherence.features.curation.raters import measure_agreement
from coherence.features.curation.rules import standings
from coherence.records.curation import CandidateReply, CuratedSet, Judging, QuestionState
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError
from coherence.records.items import Candidate, Question
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace


class Frozen(NamedTuple):
    dataset: Dataset
    short: int
    """Questions left out for too few false candidates, the unjudged among them."""
    dropped: int
    is_new: bool


def _question(
    sheet: QuestionState, replies: Iterable[CandidateReply], judging: Judging
) -> Question:
    standing = standings(sheet, judging.excluded)
    candidates = tuple(
        Candidate(
            id=reply.key,
            text=reply.text,
            origin=reply.origin,
            reasons=tuple(
                sorted({r for entry in standing[reply.id].counted for r in entry.reasons})
            ),
        )
        for reply in replies
    )
    stem = sheet.stem
    return Question(
        id=stem.id,
        group=stem.group,
        context=stem.context,
        speaker=stem.speaker or None,
        gold=sheet.gold,
        candidates=candidates,
    )


def working_questions(workspace: Workspace, curated: CuratedSet) -> Iterator[Question]:
    """The set as it stands: each question with the candidates that have not been removed."""
    for sheet in workspace.sets.sheets(curated.id):
        if sheet.state != "dropped":
            left = (r for r in sheet.current if not r.is_gold and r.outcome in ("wrong", "pending"))
            yield _question(sheet, left, curated.judging)


def ready_questions(workspace: Workspace, curated: CuratedSet) -> list[Question]:
    """What a version frozen now would hold."""
    found = []
    for sheet in workspace.sets.sheets(curated.id, workspace.sets.positions(curated.id, "ready")):
        false = [r for r in sheet.current if not r.is_gold and r.outcome == "wrong"]
        found.append(_question(sheet, false[: curated.judging.false_needed], curated.judging))
    return found


def require_ready(workspace: Workspace, curated: CuratedSet) -> list[Question]:
    questions = ready_questions(workspace, curated)
    if not questions:
        raise InputError(
            f"No question of '{curated.name}' has {curated.judging.false_needed} false candidates "
            "yet. Judge some as wrong replies, on the Curate screen or with `coherence judge`."
        )
    if not all(question.gold for question in questions):
        raise InputError(
            f"'{curated.name}' has ratings but no text. Put the published TSV beside "
            "human_scores.jsonl, and import it again."
        )
    return questions


def versions(workspace: Workspace, curated: CuratedSet) -> list[Dataset]:
    """Oldest first."""
    frozen = workspace.datasets.all("selection")
    return [dataset for dataset in frozen if dataset.source.details.get("set") == curated.id]


def freeze(workspace: Workspace, curated: CuratedSet) -> Frozen:
    """Make the next version, unless it would be the same as the last."""
    workspace.actor.require("freeze sets")
    questions, states = require_ready(workspace, curated), workspace.sets.states(curated.id)
    dropped = states.get("dropped", 0)
    short = sum(states.values()) - len(questions) - dropped
    earlier, digest = versions(workspace, curated), content_hash(questions)
    changes = (
        list(changes_between(workspace.datasets.items(earlier[-1]), questions)) if earlier else []
    )
    if earlier and not changes:
        return Frozen(earlier[-1], short, dropped, is_new=False)
    agreement = measure_agreement(workspace.sets.sheets(curated.id), curated.judging)
    with workspace.versions.next("set", curated.id) as number:
        name = workspace.free_name(f"{curated.name[:70]}-v{number}")
        sheet = datasheet(name, digest, curated, questions, states, agreement, changes)
        source = Source(
            description=f"Version {number} of the set {curated.name}",
            licence="; ".join(dict.fromkeys(s.licence for s in curated.sources if s.licence))
            or None,
            model_written=any(each.model_written for each in curated.sources),
            details={"set": curated.id, "version": number, "changes": changes, "datasheet": sheet},
        )
        return Frozen(
            workspace.datasets.add(name, "selection", questions, source), short, dropped, True
        )


def _with_speaker(question: Question) -> Question:
    """Naming the speaker whom every prompt named already changes nothing."""
    return question.model_copy(update={"speaker": next_speaker(question.context, question.speaker)})


def changes_between(before: Iterable[Question], after: Sequence[Question]) -> Iterator[str]:
    old = {question.id: question for question in before}
    for question in after:
        was = old.pop(question.id, None)
        if was is None:
            yield f"Question {question.id}: added."
        elif (was := _with_speaker(was)) != (question := _with_speaker(question)):
            had, has = ([c.text for c in each.candidates] for each in (was, question))
            parts = [f'GOLD is now "{question.gold}"'] if was.gold != question.gold else []
            parts += [f"{question.speaker} replies"] if was.speaker != question.speaker else []
            parts += [f'removed "{text}"' for text in had if text not in has]
            parts += [f'added "{text}"' for text in has if text not in had]
            yield f"Question {question.id}: {'; '.join(parts) or 'reason tags changed'}."
    yield from (f"Question {key}: left out." for key in old)
