"""Makes a set, and retrieves candidates for its questions. No candidate is ever replaced."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple

from coherence.features.curation.judging import judging_from, update_outcomes
from coherence.features.curation.questions import cut_questions, fits_length_limits
from coherence.features.curation.retrieval.repository import (
    REPOSITORY_KINDS,
    model_for,
    open_repository,
    texts_of,
)
from coherence.features.curation.retrieval.retrievers import Hit, Retriever
from coherence.features.curation.text import is_near_copy, normalise, resolve_case_and_spacing
from coherence.jobs.progress import Progress, ignore_progress
from coherence.records.base import Record, parse_settings
from coherence.records.curation import (
    CandidateReply,
    CuratedSet,
    Judging,
    Mining,
    QuestionBase,
    QuestionState,
    SetSource,
)
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.orders import seeded
from coherence.store.sets import SetEditor
from coherence.store.workspace import Workspace

_FIRST_DEPTH = 5
_DEEPEST = 2000


def rejection_reason(text: str, question: QuestionState, others: Iterable[str]) -> str | None:
    """Say why `text` cannot be a candidate beside `others`, or return None if it can."""
    if is_near_copy(text, question.gold):
        return "GOLD, or nearly"
    if any(is_near_copy(text, turn) for turn in question.stem.dialogue):
        return "a turn of the same dialogue, or nearly"
    if any(is_near_copy(text, other) for other in others):
        return "already a candidate, or nearly"
    return None


def eligible_hits(
    hits: Iterable[Hit], question: QuestionState, mining: Mining, most: int
) -> list[Hit]:
    """Return the first `most` hits that may become the question's candidates, normalised."""
    taken = [reply.text for reply in question.replies if not reply.is_gold]
    admitted: list[Hit] = []
    for hit in hits:
        if len(admitted) == most:
            break
        text = normalise(hit.text, mining)
        if fits_length_limits(text, mining) and rejection_reason(text, question, taken) is None:
            taken.append(text)
            admitted.append(hit._replace(text=text))
    return admitted


class Retrieved(NamedTuple):
    """A question as it was when the search began, and the new candidates found for it."""

    question: QuestionState
    hits: list[Hit]


def retrieve(
    retriever: Retriever, questions: Sequence[QuestionState], mining: Mining
) -> list[Retrieved]:
    """Find `k` new candidates for each question, searching deeper while too many are rejected."""
    most_replies = max((len(question.replies) for question in questions), default=0)
    depth = _FIRST_DEPTH * mining.k + most_replies
    found: dict[int, list[Hit]] = {}
    lacking = list(questions)
    while lacking:
        searched = zip(lacking, retriever.search([s.gold for s in lacking], depth), strict=True)
        lacking = []
        for question, hits in searched:
            found[question.position] = eligible_hits(hits, question, mining, mining.k)
            if len(found[question.position]) < mining.k and len(hits) == depth < _DEEPEST:
                lacking.append(question)
        depth *= 4
    return [Retrieved(question, found[question.position]) for question in questions]


def as_replies(
    question: QuestionState, hits: Sequence[Hit], author: str | None = None
) -> list[CandidateReply]:
    """Turn hits into replies to store, adding GOLD if the question does not have it yet."""
    taken = sum(not reply.is_gold for reply in question.replies)
    replies = [
        CandidateReply(key=f"c{rank}", rank=rank, author=author, **hit._asdict())
        for rank, hit in enumerate(hits, taken + 1)
    ]
    if not question.replies:
        replies.append(CandidateReply(key="gold", rank=0, text=question.stem.gold, origin="gold"))
    # Ids are given out in this order, which must not tell which one is GOLD.
    seeded("ids", question.stem.id, question.stem.gold).shuffle(replies)
    return replies


BATCH = 64
_FORM_SAMPLE = 300


class SetPlan(Record):
    """The checked settings and sources of a set that is about to be made."""

    name: str
    dataset_id: int
    repository_ids: tuple[int, ...]
    mining: Mining
    judging: Judging


def plan_set(
    workspace: Workspace,
    name: str,
    dataset: Dataset,
    repositories: Sequence[Dataset],
    settings: Mapping[str, Any],
) -> SetPlan:
    """Check a request for a set, without storing anything.

    Args:
        dataset: The dialogues to cut questions from.
        repositories: The datasets to retrieve candidates from.
        settings: Fields of `Mining` and `Judging`, and perhaps a preset as `rule`.
    """
    workspace.actor.require("make sets")
    workspace.check_name(name)
    dataset.require(("dialogues", "entailment"), "a set's questions")
    if not repositories:
        raise InputError("Candidates have to come from somewhere. Choose a repository.")
    for repository in repositories:
        repository.require(REPOSITORY_KINDS, "a repository")
    known = [*Mining.model_fields, *Judging.model_fields, "rule"]
    if unknown := [key for key in settings if key not in known]:
        raise NotFoundError("setting", unknown[0], known, "`coherence mine --help` lists them.")
    mining = parse_settings(Mining, {k: v for k, v in settings.items() if k in Mining.model_fields})
    judging = judging_from({k: v for k, v in settings.items() if k not in Mining.model_fields})
    samples = (texts_of(workspace, d, stop=_FORM_SAMPLE) for d in (dataset, *repositories))
    model = model_for(workspace, (dataset, *repositories), mining.model)
    mining = resolve_case_and_spacing(mining, samples).model_copy(update={"model": model})
    one = mining.model_copy(update={"limit": 1, "sample": False})
    if not cut_questions(workspace.datasets.items(dataset), one):
        speaker = f" by '{mining.speaker}'" if mining.speaker else ""
        raise InputError(
            f"No dialogue of '{dataset.name}' has {mining.context_turns} turns followed by a reply"
            f"{speaker} of {mining.min_words} to {mining.max_words} words. Ask for fewer turns of "
            "context (`context_turns`), or wider limits."
        )
    ids = tuple(dict.fromkeys(repository.id for repository in repositories))
    return SetPlan(
        name=name, dataset_id=dataset.id, repository_ids=ids, mining=mining, judging=judging
    )


def create_set(
    workspace: Workspace,
    plan: SetPlan,
    progress: Progress = ignore_progress,
    *,
    first: int | None = None,
) -> CuratedSet:
    """Make and store a set. A failure on the way leaves nothing behind.

    Args:
        first: Retrieve only for this many questions, without waiting for an index.
    """
    workspace.actor.require("make sets")
    progress("Reading the repository")
    dataset = workspace.datasets.get(plan.dataset_id)
    stems = cut_questions(workspace.datasets.items(dataset), plan.mining)
    repository = open_repository(workspace, plan.repository_ids, plan.mining)
    retriever = repository.retriever(plan.mining.method, progress, wait=first is None)
    found = _first_candidates(retriever, stems[:first], plan.mining, progress)
    sources = [_source("questions", dataset)]
    sources += [_source("repository", workspace.datasets.get(i)) for i in plan.repository_ids]
    with workspace.sets.creating(plan.name, plan.mining, plan.judging, sources) as editor:
        editor.add_questions(stems)
        _store(editor, found)
    return editor.set


def _first_candidates(
    retriever: Retriever, stems: Sequence[QuestionBase], mining: Mining, progress: Progress
) -> list[Retrieved]:
    found: list[Retrieved] = []
    questions = (QuestionState(position=position, stem=stem) for position, stem in enumerate(stems))
    while batch := list(islice(questions, BATCH)):
        progress("Retrieving candidates", len(found), len(stems))
        found += retrieve(retriever, batch, mining)
    return found


def _source(role: Literal["questions", "repository"], dataset: Dataset) -> SetSource:
    credit = dataset.source.model_dump(include={"licence", "citation", "model_written"})
    return SetSource(
        role=role, name=dataset.name, dataset_id=dataset.id, hash=dataset.hash, **credit
    )


def retrieve_more(
    workspace: Workspace, curated: CuratedSet, retriever: Retriever, positions: Sequence[int]
) -> None:
    """Give each of these questions one more round of candidates."""
    questions = list(workspace.sets.questions(curated.id, positions))
    found = retrieve(retriever, questions, curated.mining)
    with workspace.sets.editing(curated.id) as editor:
        _store(editor, found)


def retrieve_missing(
    workspace: Workspace, curated: CuratedSet, progress: Progress = ignore_progress
) -> int:
    """Finish the index, retrieve for every question that lacks candidates, and count those."""
    workspace.actor.require("retrieve candidates")
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to retrieve from.")
    repository = open_repository(workspace, curated.repositories, curated.mining)
    retriever = repository.retriever(curated.mining.method, progress, wait=True)
    states = workspace.sets.states(curated.id)
    served, total = 0, states.get("waiting", 0) + states.get("refill", 0)
    while positions := workspace.sets.positions(curated.id, "waiting", "refill", most=BATCH):
        progress("Retrieving candidates", served, max(total, served))
        retrieve_more(workspace, curated, retriever, positions)
        served += len(positions)
    progress("Retrieving candidates", served, served)
    return served


def _store(editor: SetEditor, found: Sequence[Retrieved]) -> None:
    positions = (each.question.position for each in found)
    now = {question.position: question for question in editor.questions(positions)}
    for before, hits in found:
        question = now[before.position]
        # Another worker, or the curator, may have added to it since the search began.
        if (question.rounds, len(question.replies)) == (before.rounds, len(before.replies)):
            editor.add_replies({question.position: as_replies(question, hits)})
            rounds, exhausted = question.rounds + 1, len(hits) < editor.set.mining.k
            update_outcomes(editor, [question.position], rounds=rounds, exhausted=exhausted)
