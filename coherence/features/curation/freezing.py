"""Freezes a set into numbered, unchangeable datasets, and builds their random twins."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from coherence.backends.reply_prompts import next_speaker
from coherence.features.curation.datasheet import datasheet, sections_of, tally_of
from coherence.features.curation.raters import measure_agreement
from coherence.features.curation.retrieval.candidates import eligible_hits
from coherence.features.curation.retrieval.repository import open_repository
from coherence.features.curation.retrieval.retrievers import Hit
from coherence.features.curation.rules import judgements_by_reply
from coherence.judges.loading import as_systems
from coherence.records.curation import CandidateReply, CuratedSet, Judging, Outcome, QuestionState
from coherence.records.datasets import Dataset, DatasheetSection, Source
from coherence.records.errors import InputError
from coherence.records.items import Candidate, Question
from coherence.records.orders import seeded
from coherence.registry import NextStep
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace
from coherence.views.numbers import count


class FreezeResult(NamedTuple):
    """A frozen version, with the numbers of questions that were left out of it."""

    dataset: Dataset
    short: int
    """Questions left out for too few false candidates, the unjudged among them."""
    dropped: int
    is_new: bool


def _question(
    question: QuestionState, replies: Iterable[CandidateReply], judging: Judging
) -> Question:
    judged = judgements_by_reply(question, judging.excluded)
    candidates = tuple(
        Candidate(
            id=reply.key,
            text=reply.text,
            origin=reply.origin,
            reasons=judged[reply.id].reasons,
        )
        for reply in replies
    )
    stem = question.stem
    return Question(
        id=stem.id,
        group=stem.group,
        context=stem.context,
        speaker=stem.speaker or None,
        gold=question.gold,
        candidates=candidates,
    )


def _candidates(question: QuestionState, *outcomes: Outcome) -> list[CandidateReply]:
    return [reply for reply in question.current if not reply.is_gold and reply.outcome in outcomes]


def working_questions(workspace: Workspace, curated: CuratedSet) -> Iterator[Question]:
    """Yield the set's questions, each with the candidates that have not been removed."""
    for question in workspace.sets.questions(curated.id):
        if question.state != "dropped":
            left = _candidates(question, "wrong", "pending")
            yield _question(question, left, curated.judging)


def ready_questions(
    workspace: Workspace, curated: CuratedSet, last: int | None = None
) -> list[Question]:
    """Return the questions that a version frozen now would hold, or the `last` of them."""
    ready, judging = workspace.sets.positions(curated.id, "ready")[-(last or 0) :], curated.judging
    return [
        _question(question, _candidates(question, "wrong")[: judging.false_needed], judging)
        for question in workspace.sets.questions(curated.id, ready)
    ]


def require_ready(workspace: Workspace, curated: CuratedSet) -> list[Question]:
    """Return the questions that are ready to freeze, or explain why there are none."""
    questions = ready_questions(workspace, curated)
    if not questions:
        raise InputError(
            f"No question of '{curated.name}' has {curated.judging.false_needed} false candidates "
            "yet. Judge some as wrong replies, on the Curate screen or with `coherence judge`."
        )
    if not all(question.gold for question in questions):
        raise InputError(
            f"'{curated.name}' has ratings but no text. Put Sato et al.'s TSV beside "
            "human_scores.jsonl, and import it again."
        )
    return questions


def versions(workspace: Workspace, curated: CuratedSet) -> list[Dataset]:
    """Return a set's frozen versions, oldest first."""
    frozen = workspace.datasets.all("selection")
    return [dataset for dataset in frozen if dataset.source.details.get("set") == curated.id]


def next_steps(workspace: Workspace) -> Iterator[NextStep]:
    """Yield, for Home, the sets that have questions to judge or have never been frozen."""
    for curated in reversed(workspace.sets.all()):
        states = workspace.sets.states(curated.id)
        ready = states.get("ready", 0)
        left = sum(states.get(state, 0) for state in ("waiting", "open", "refill"))
        said = f"{curated.name} has {count(ready, 'question')} ready"
        if left:
            said += f", and {left:,} to judge."
            yield NextStep(said, "Go on curating", "curate", {"set": curated.id})
        elif ready and not versions(workspace, curated):
            yield NextStep(f"{said}.", "Freeze it", "curate", {"set": curated.id, "view": "freeze"})


def freeze(workspace: Workspace, curated: CuratedSet) -> FreezeResult:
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
        return FreezeResult(earlier[-1], short, dropped, is_new=False)
    agreement = measure_agreement(workspace.sets.questions(curated.id), curated.judging)
    tally = tally_of(workspace, curated)
    with workspace.versions.next("set", curated.id) as number:
        name = workspace.free_name(f"{curated.name[:70]}-v{number}")
        text = datasheet(name, digest, curated, questions, states, agreement, tally, changes)
        source = Source(
            description=f"Version {number} of the set {curated.name}",
            licence="; ".join(dict.fromkeys(s.licence for s in curated.sources if s.licence))
            or None,
            model_written=any(each.model_written for each in curated.sources),
            details={"set": curated.id, "version": number, "changes": changes, "datasheet": text}
            | _helped_by(curated),
        )
        dataset = workspace.datasets.add(name, "selection", questions, source)
        return FreezeResult(dataset, short, dropped, is_new=True)


def _helped_by(curated: CuratedSet) -> dict[str, list[str]]:
    """The systems whose runs on a version are marked as biased."""
    return {"helped_by": as_systems(curated.helper.name)} if curated.helper else {}


def _with_speaker(question: Question) -> Question:
    """Naming the speaker whom every prompt named already changes nothing."""
    return question.model_copy(update={"speaker": next_speaker(question.context, question.speaker)})


def changes_between(before: Iterable[Question], after: Sequence[Question]) -> Iterator[str]:
    """Describe each question that was added, changed or left out, in one sentence each."""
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


_DRAWS_PER_CANDIDATE = 20


def twin_of(workspace: Workspace, version: Dataset) -> Dataset | None:
    """Return the random twin of a frozen version, if it has been built."""
    frozen = workspace.datasets.all("selection")
    return next((d for d in frozen if d.source.details.get("twin_of") == version.id), None)


def datasheet_sections(workspace: Workspace, dataset: Dataset) -> Iterator[DatasheetSection]:
    """Yield what a report says of a frozen version: its datasheet, and its random twin."""
    yield from sections_of(dataset)
    if twin := twin_of(workspace, dataset):
        said = (
            f"{twin.name} has the same questions, with false candidates that were drawn at random "
            "from the same repository and that nobody judged."
        )
        yield DatasheetSection(title="Random baseline set", lines=(said,))


def random_twin(
    workspace: Workspace, curated: CuratedSet, questions: Sequence[Question]
) -> list[Question]:
    """Return the same questions with false candidates drawn at random from the repository."""
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to draw from.")
    texts = open_repository(workspace, curated.repositories, curated.mining).texts
    by_id = {question.id: question for question in questions}
    twins = []
    for stored in workspace.sets.questions(curated.id):
        if question := by_id.get(stored.stem.id):
            wanted, rng = len(question.candidates), seeded("twin", curated.mining.seed, question.id)
            drawn = rng.sample(texts, min(wanted * _DRAWS_PER_CANDIDATE, len(texts)))
            stem = stored.stem.model_copy(update={"gold": question.gold})
            bare, offered = QuestionState(position=0, stem=stem), (Hit(t, "random") for t in drawn)
            hits = eligible_hits(offered, bare, curated.mining, wanted)
            candidates = tuple(
                Candidate(id=f"c{k}", text=hit.text, origin="random")
                for k, hit in enumerate(hits, 1)
            )
            twins.append(question.model_copy(update={"candidates": candidates}))
    return twins


def build_twin(workspace: Workspace, curated: CuratedSet, version: Dataset) -> Dataset:
    """Store a version's random twin as a dataset, unless it exists, and return it."""
    workspace.actor.require("freeze sets")
    if existing := twin_of(workspace, version):
        return existing
    twins = random_twin(workspace, curated, list(workspace.datasets.items(version)))
    # The twin's candidates are random, but its questions passed the same screening.
    helped = _helped_by(curated) if curated.mining.screens else {}
    description = f"{version.name} with random, unjudged false candidates"
    source = version.source.model_copy(
        update={"description": description, "details": {"twin_of": version.id, **helped}}
    )
    name = workspace.free_name(f"{version.name}-random")
    return workspace.datasets.add(name, "selection", twins, source)
