"""Making a set, and giving its questions candidates. Nothing that it has is ever replaced."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from coherence.features.curation.candidates import Found, as_replies, retrieve
from coherence.features.curation.form import fitted
from coherence.features.curation.judging import judging_from, settle
from coherence.features.curation.questions import make_stems
from coherence.features.curation.retrieval.hits import Retriever
from coherence.features.curation.retrieval.repository import (
    REPOSITORY_KINDS,
    open_repository,
    texts_of,
)
from coherence.jobs.progress import Progress, unwatched
from coherence.records.base import Record
from coherence.records.curation import (
    CuratedSet,
    Judging,
    Mining,
    QuestionBase,
    QuestionState,
    SetSource,
)
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.settings import parse_settings
from coherence.store.ledger import Ledger
from coherence.store.workspace import Workspace

BATCH = 64
_FORM_SAMPLE = 300


class Plan(Record):
    """A set that has been asked for, and checked."""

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
) -> Plan:
    """`settings` holds fields of Mining and Judging, and perhaps a `rule`."""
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
    mining = fitted(mining, samples)
    one = mining.model_copy(update={"limit": 1, "sample": False})
    if not make_stems(workspace.datasets.items(dataset), one):
        speaker = f" by '{mining.speaker}'" if mining.speaker else ""
        raise InputError(
            f"No dialogue of '{dataset.name}' has {mining.context_turns} turns followed by a reply"
            f"{speaker} of {mining.min_words} to {mining.max_words} words. Ask for fewer turns of "
            "context (`context_turns`), or wider limits."
        )
    ids = tuple(dict.fromkeys(repository.id for repository in repositories))
    return Plan(
        name=name, dataset_id=dataset.id, repository_ids=ids, mining=mining, judging=judging
    )


def create_set(
    workspace: Workspace, plan: Plan, progress: Progress = unwatched, *, first: int | None = None
) -> CuratedSet:
    """Make the set, with candidates for every question or, without waiting for an index, for the
    `first` few. It is stored last, so a failure on the way leaves nothing behind."""
    workspace.actor.require("make sets")
    progress("Reading the repository")
    dataset = workspace.datasets.get(plan.dataset_id)
    stems = make_stems(workspace.datasets.items(dataset), plan.mining)
    repository = open_repository(workspace, plan.repository_ids, plan.mining)
    retriever = repository.retriever(plan.mining.method, progress, wait=first is None)
    found = _first_candidates(retriever, stems[:first], plan.mining, progress)
    sources = [_source("questions", dataset)]
    sources += [_source("repository", workspace.datasets.get(i)) for i in plan.repository_ids]
    with workspace.sets.creating(plan.name, plan.mining, plan.judging, sources) as ledger:
        ledger.add_questions(stems)
        _store(ledger, found)
    return ledger.set


def _first_candidates(
    retriever: Retriever, stems: Sequence[QuestionBase], mining: Mining, progress: Progress
) -> list[Found]:
    found: list[Found] = []
    sheets = (QuestionState(position=position, stem=stem) for position, stem in enumerate(stems))
    while batch := list(islice(sheets, BATCH)):
        progress("Retrieving candidates", len(found), len(stems))
        found += retrieve(retriever, batch, mining)
    return found


def _source(role: Literal["questions", "repository"], dataset: Dataset) -> SetSource:
    credit = dataset.source.model_dump(include={"licence", "citation", "model_written"})
    return SetSource(
        role=role, name=dataset.name, dataset_id=dataset.id, hash=dataset.hash, **credit
    )


def fill(
    workspace: Workspace, curated: CuratedSet, retriever: Retriever, positions: Sequence[int]
) -> None:
    """Give each of these questions one more round of candidates."""
    found = retrieve(retriever, list(workspace.sets.sheets(curated.id, positions)), curated.mining)
    with workspace.sets.editing(curated.id) as ledger:
        _store(ledger, found)


def fill_all(workspace: Workspace, curated: CuratedSet, progress: Progress = unwatched) -> int:
    """Finish the index, then serve every question that lacks candidates. Returns how many."""
    workspace.actor.require("retrieve candidates")
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to retrieve from.")
    repository = open_repository(workspace, curated.repositories, curated.mining)
    retriever = repository.retriever(curated.mining.method, progress, wait=True)
    states = workspace.sets.states(curated.id)
    served, total = 0, states.get("waiting", 0) + states.get("refill", 0)
    while positions := workspace.sets.positions(curated.id, "waiting", "refill", most=BATCH):
        progress("Retrieving candidates", served, max(total, served))
        fill(workspace, curated, retriever, positions)
        served += len(positions)
    progress("Retrieving candidates", served, served)
    return served


def _store(ledger: Ledger, found: Sequence[Found]) -> None:
    now = {sheet.position: sheet for sheet in ledger.sheets(f.sheet.position for f in found)}
    for before, hits in found:
        sheet = now[before.position]
        # Another worker, or the curator, may have added to it since the search began.
        if (sheet.rounds, len(sheet.replies)) == (before.rounds, len(before.replies)):
            ledger.add_replies({sheet.position: as_replies(sheet, hits)})
            exhausted = len(hits) < ledger.set.mining.k
            settle(ledger, [sheet.position], rounds=sheet.rounds + 1, exhausted=exhausted)
