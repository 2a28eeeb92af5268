"""Makes a set, and retrieves candidates for its questions. No candidate is ever replaced."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, Literal

from coherence.features.curation.guidance.guide import Guide
from coherence.features.curation.guidance.learning import weights_of
from coherence.features.curation.guidance.model import judge_source, resolve_method
from coherence.features.curation.guidance.ordering import PRIOR
from coherence.features.curation.guidance.screening import screen
from coherence.features.curation.judging import judging_from, update_outcomes
from coherence.features.curation.questions import cut_questions, every_question
from coherence.features.curation.retrieval.candidates import Finder, Retrieved, as_replies, retrieve
from coherence.features.curation.retrieval.repository import (
    REPOSITORY_KINDS,
    model_for,
    open_repository,
    texts_of,
)
from coherence.features.curation.text import resolve_case_and_spacing
from coherence.jobs.progress import Progress, ignore_progress
from coherence.judges.loading import check_judge, load_judge
from coherence.records.base import Record, parse_settings
from coherence.records.curation import (
    CuratedSet,
    Judging,
    Mining,
    QuestionBase,
    QuestionState,
    SetAsideQuestion,
    SetSource,
)
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.store.sets import SetEditor
from coherence.store.workspace import Workspace

BATCH = 64
_FORM_SAMPLE = 300
_FIRST_SCREENED = 4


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
    *,
    allow_code: bool = False,
) -> SetPlan:
    """Check a request for a set, without storing anything.

    Args:
        dataset: The dialogues to cut questions from.
        repositories: The datasets to retrieve candidates from.
        settings: Fields of `Mining` and `Judging`, and perhaps a preset as `rule`.
        allow_code: Accept a 'py:' judge. Only the command line and Python may.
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
    check_judge(workspace, mining.judge, mining.rubric, allow_code=allow_code)
    samples = [sample_of(workspace, each) for each in (dataset, *repositories)]
    model = model_for(workspace, (dataset, *repositories), mining.model)
    mining = resolve_case_and_spacing(mining, samples).model_copy(update={"model": model})
    mining = mining.model_copy(update={"method": resolve_method(mining, samples)})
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


def sample_of(workspace: Workspace, dataset: Dataset) -> list[str]:
    """Return enough of a dataset's texts to tell their form and their language."""
    return list(texts_of(workspace, dataset, stop=_FORM_SAMPLE))


def screened(
    mining: Mining, stems: Iterable[QuestionBase], wanted: int | None
) -> Iterable[QuestionBase | SetAsideQuestion]:
    """Yield the first `wanted` questions that are fit to judge, and those passed over for them."""
    if mining.screens:
        return screen(load_judge(mining.judge, mining.rubric), stems, wanted)
    return islice(stems, wanted)


def split_screened(
    found: Iterable[QuestionBase | SetAsideQuestion],
) -> tuple[list[QuestionBase], list[SetAsideQuestion]]:
    """Part the questions that passed from those that were set aside."""
    listed = list(found)
    passed = [each for each in listed if isinstance(each, QuestionBase)]
    return passed, [each for each in listed if isinstance(each, SetAsideQuestion)]


def finder_for(
    workspace: Workspace, made: SetPlan | CuratedSet, progress: Progress, *, wait: bool
) -> Finder:
    """Return what finds a set's candidates. With `wait`, a missing index is built first."""
    ids = made.repositories if isinstance(made, CuratedSet) else made.repository_ids
    repository, mining = open_repository(workspace, ids, made.mining), made.mining
    retriever = repository.retriever(mining.method, progress, wait=wait)
    if mining.method != "guided":
        return partial(retrieve, retriever, mining)
    weights = weights_of(workspace, made) if isinstance(made, CuratedSet) else PRIOR
    judge = load_judge(mining.judge, mining.rubric)
    return Guide(judge, repository, retriever, mining, made.judging.false_needed, weights)


def create_set(
    workspace: Workspace,
    plan: SetPlan,
    progress: Progress = ignore_progress,
    *,
    first: int | None = None,
) -> CuratedSet:
    """Make and store a set. A failure on the way leaves nothing behind.

    Args:
        first: Retrieve only for this many questions, without waiting for an index. A set that
            screens its questions then gets only its first few, and `growing` adds the rest.
    """
    workspace.actor.require("make sets")
    progress("Reading the repository")
    dataset = workspace.datasets.get(plan.dataset_id)
    finder = finder_for(workspace, plan, progress, wait=first is None)
    stems, aside = _first_questions(workspace, plan, dataset, progress, few=first is not None)
    found = _first_candidates(finder, stems[:first], progress)
    sources = [source_of("questions", dataset)]
    sources += [source_of("repository", workspace.datasets.get(i)) for i in plan.repository_ids]
    if isinstance(finder, Guide):
        sources.append(judge_source(finder.model, plan.mining))
    with workspace.sets.creating(plan.name, plan.mining, plan.judging, sources) as editor:
        editor.add_questions(stems)
        editor.set_aside(aside)
        _store(editor, found)
    return editor.set


def _first_questions(
    workspace: Workspace, plan: SetPlan, dataset: Dataset, progress: Progress, *, few: bool
) -> tuple[list[QuestionBase], list[SetAsideQuestion]]:
    wanted = plan.mining.limit
    if few and plan.mining.screens:
        wanted = min(wanted or _FIRST_SCREENED, _FIRST_SCREENED)
    found: list[QuestionBase | SetAsideQuestion] = []
    cut = every_question(workspace.datasets.items(dataset), plan.mining)
    for each in screened(plan.mining, cut, wanted):
        if len(found) % BATCH == 0:
            progress("Choosing the questions", len(found), max(wanted or dataset.size, len(found)))
        found.append(each)
    stems, aside = split_screened(found)
    # A screening that leaves nothing says more about the judge than about the questions.
    return (stems, aside) if stems else ([each.stem for each in aside[: plan.mining.limit]], [])


def _first_candidates(
    finder: Finder, stems: Sequence[QuestionBase], progress: Progress
) -> list[Retrieved]:
    found: list[Retrieved] = []
    questions = (QuestionState(position=position, stem=stem) for position, stem in enumerate(stems))
    while batch := list(islice(questions, BATCH)):
        progress("Retrieving candidates", len(found), len(stems))
        found += finder(batch)
    return found


def source_of(role: Literal["questions", "repository"], dataset: Dataset) -> SetSource:
    """Describe a dataset for a set's sources."""
    credit = dataset.source.model_dump(include={"licence", "citation", "model_written"})
    return SetSource(
        role=role, name=dataset.name, dataset_id=dataset.id, hash=dataset.hash, **credit
    )


def retrieve_more(
    workspace: Workspace, curated: CuratedSet, finder: Finder, positions: Sequence[int]
) -> None:
    """Give each of these questions one more round of candidates."""
    found = finder(list(workspace.sets.questions(curated.id, positions)))
    with workspace.sets.editing(curated.id) as editor:
        _store(editor, found)


def retrieve_missing(
    workspace: Workspace, curated: CuratedSet, progress: Progress = ignore_progress
) -> int:
    """Finish the index, retrieve for every question that lacks candidates, and count those."""
    workspace.actor.require("retrieve candidates")
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to retrieve from.")
    finder = finder_for(workspace, curated, progress, wait=True)
    states = workspace.sets.states(curated.id)
    served, total = 0, states.get("waiting", 0) + states.get("refill", 0)
    while positions := workspace.sets.positions(curated.id, "waiting", "refill", most=BATCH):
        progress("Retrieving candidates", served, max(total, served))
        retrieve_more(workspace, curated, finder, positions)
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
