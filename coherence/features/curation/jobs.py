"""Runs retrieval as jobs, so that raters get candidates while the index is still being built."""

from coherence.backends.embeddings import ENGLISH_MODEL, load_encoder
from coherence.backends.hub import is_downloaded
from coherence.evaluation.engines import embedding_on_ray, engine_named, on_ray
from coherence.features.curation import growing, mining
from coherence.features.curation.guidance import learning
from coherence.features.curation.guidance.model import outside_a_job
from coherence.features.curation.retrieval.candidates import eligible_hits
from coherence.features.curation.retrieval.repository import open_repository
from coherence.jobs.execution import JobContext
from coherence.jobs.progress import Progress, ignore_progress
from coherence.judges.loading import load_judge
from coherence.judges.reply_fit import ENCODER
from coherence.judges.reply_fit import NAME as REPLY_FIT
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Json, Lane
from coherence.store.workspace import Workspace

_KEPT_AHEAD = 20
_AT_A_TIME = 4
_SEARCH_DEPTH = 200
_SEARCH_RESULTS = 8
_ADDED_AT_ONCE = 100
"""More questions than this are screened in the background, where nobody waits for the worker."""
_LEARNT_EVERY = 12
_IN_VIEW = 3
"""The question on screen, and those that the browser may have fetched."""


def start_set(workspace: Workspace, plan: mining.SetPlan) -> Job:
    """Queue the job that makes a set. Once the set exists, its id is `set` in the job's summary."""
    workspace.actor.require("make sets")
    spec, by = plan.model_dump(mode="json"), workspace.actor.name
    return workspace.jobs.add("new set", f"Making {plan.name}", spec, lane="live", by=by)


def create_set_now(
    workspace: Workspace,
    plan: mining.SetPlan,
    progress: Progress = ignore_progress,
    engine: str = "local",
) -> CuratedSet:
    """Make a set in this process. With the engine 'ray', a cluster embeds the repository."""
    workspace.actor.require("make sets")
    if engine_named(engine) is on_ray and plan.mining.needs_model:
        repository = open_repository(workspace, plan.repository_ids, plan.mining)
        with embedding_on_ray(repository.embedder, plan.mining.model):
            repository.build_index(repository.embedder, progress)
    with outside_a_job(workspace):
        return mining.create_set(workspace, plan, progress)


def refill_now(
    workspace: Workspace, curated: CuratedSet, progress: Progress = ignore_progress
) -> int:
    """Do in this process what the workers would, and count the questions that got candidates."""
    if curated.helper:
        learning.reorder(workspace, curated)
    with outside_a_job(workspace):
        return mining.retrieve_missing(workspace, curated, progress)


def load_models() -> None:
    """Load the default models while a person fills in the form. Nothing is downloaded."""
    if is_downloaded(ENGLISH_MODEL):
        load_encoder(ENGLISH_MODEL)
    if is_downloaded(ENCODER):
        load_judge(REPLY_FIT)


def begin(context: JobContext) -> None:
    """Run the job 'new set': make the set, with candidates for its first question."""
    plan = mining.SetPlan.model_validate(context.job.spec)
    curated = context.workspace.sets.find(plan.name) if context.job.summary.get("begun") else None
    context.summarise(begun=True)
    curated = curated or mining.create_set(context.workspace, plan, context.progress, first=1)
    context.progress("", 0, 0)
    context.summarise(set=curated.id)
    keep_supplied(context.workspace, curated, 0)
    if plan.mining.screens:
        _queue_growth(context.workspace, curated, plan.dataset_id, plan.mining.limit)


def _queue(workspace: Workspace, curated: CuratedSet, kind: str, lane: Lane, **spec: object) -> Job:
    titles = {
        "mine": "Indexing for",
        "supply": "Finding candidates for",
        "search": "Searching for",
        "grow": "Adding questions to",
        "reorder": "Learning from the verdicts in",
    }
    details: Json = {"set": curated.id, **spec}
    title, by = f"{titles[kind]} {curated.name}", workspace.actor.name
    return workspace.jobs.add(kind, title, details, lane=lane, by=by, subject=curated.subject)


def _queue_growth(
    workspace: Workspace, curated: CuratedSet, dataset_id: int, size: int | None
) -> None:
    soon = growing.size_of(workspace, curated) + _ADDED_AT_ONCE
    _queue(workspace, curated, "grow", "live", dataset=dataset_id, size=min(size or soon, soon))
    if size is None or size > soon:
        _queue(workspace, curated, "grow", "background", dataset=dataset_id, size=size)


def start_growing(
    workspace: Workspace, curated: CuratedSet, count: int, dataset: Dataset | None = None
) -> None:
    """Queue the jobs that add `count` questions, by default from the set's own dialogues."""
    dataset = growing.checked_source(workspace, curated, count, dataset)
    _queue_growth(workspace, curated, dataset.id, growing.size_of(workspace, curated) + count)


def grow(context: JobContext) -> None:
    """Run the job 'grow': add questions until the set has its size, or the dialogues run out."""
    workspace, spec = context.workspace, context.job.spec
    curated, dataset = workspace.sets.get(spec["set"]), workspace.datasets.get(spec["dataset"])
    growing.grow_to(workspace, curated, dataset, spec["size"], context.progress)
    keep_supplied(workspace, curated, 0)


def _keep_learning(workspace: Workspace, curated: CuratedSet, start: int) -> None:
    count = workspace.sets.judgement_count(curated.id)
    last = workspace.jobs.all("reorder", subject=curated.subject, most=1)
    if count >= (last[0].spec["judgements"] if last else 0) + _LEARNT_EVERY:
        _queue(workspace, curated, "reorder", "live", start=start + _IN_VIEW, judgements=count)


def reorder(context: JobContext) -> None:
    """Run the job 'reorder': learn from the verdicts, for the questions that come next."""
    curated = context.workspace.sets.get(context.job.spec["set"])
    learning.reorder(context.workspace, curated, context.job.spec["start"], _KEPT_AHEAD)


def _needing_candidates(workspace: Workspace, curated: CuratedSet, start: int) -> list[int]:
    """The questions that a person at `start` will soon need candidates for."""
    soon = workspace.sets.positions(curated.id, "open", "waiting", start=start, most=_KEPT_AHEAD)
    waiting = workspace.sets.positions(curated.id, "waiting", start=start, most=_AT_A_TIME)
    if not soon:
        waiting = workspace.sets.positions(curated.id, "waiting", most=_AT_A_TIME)
    refills = workspace.sets.positions(curated.id, "refill", most=_AT_A_TIME)
    return refills + [position for position in waiting if position in soon or not soon]


def keep_supplied(workspace: Workspace, curated: CuratedSet, start: int) -> bool:
    """Queue retrieval if a person at `start` will soon need it. Says whether any is under way."""
    workspace.actor.require("judge", "rater")
    if curated.helper:
        _keep_learning(workspace, curated, start)
    if not curated.repositories or not _needing_candidates(workspace, curated, start):
        return False
    last = workspace.jobs.all("supply", subject=curated.subject, most=1)
    # After a failure the screen shows why; trying again by itself would only repeat that.
    if not last or last[0].status in ("done", "cancelled"):
        _queue(workspace, curated, "supply", "live", start=start)
        return True
    return last[0].active


def _require_repository(workspace: Workspace, curated: CuratedSet) -> None:
    workspace.actor.require("retrieve candidates")
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to search.")


def fetch_more(workspace: Workspace, curated: CuratedSet, position: int) -> Job:
    """Queue one more round of retrieval for the question at `position`."""
    _require_repository(workspace, curated)
    return _queue(workspace, curated, "supply", "live", position=position)


def start_search(workspace: Workspace, curated: CuratedSet, position: int, query: str) -> Job:
    """Queue a search of the repository. The job's summary will list the texts as `found`."""
    _require_repository(workspace, curated)
    return _queue(workspace, curated, "search", "live", position=position, query=query)


def supply(context: JobContext) -> None:
    """Run the job 'supply': retrieve candidates for the questions that come next."""
    workspace, spec = context.workspace, context.job.spec
    curated = workspace.sets.get(spec["set"])
    repository = open_repository(workspace, curated.repositories, curated.mining)
    finder = mining.finder_for(workspace, curated, context.progress, wait=False)
    if "position" in spec:
        mining.retrieve_more(workspace, curated, finder, [spec["position"]])
        return
    while positions := _needing_candidates(workspace, curated, spec["start"]):
        context.progress("Retrieving candidates")
        mining.retrieve_more(workspace, curated, finder, positions)
    unserved = workspace.sets.positions(curated.id, "waiting", most=1)
    unindexed = curated.mining.needs_model and not repository.is_indexed()
    last = workspace.jobs.all("mine", subject=curated.subject, most=1)
    # An index that was finished, and has been damaged or deleted since, is built again.
    if (unindexed and last[0].status == "done") if last else (unindexed or unserved):
        _queue(workspace, curated, "mine", "background")


def mine(context: JobContext) -> None:
    """Run the job 'mine': finish the index, and retrieve all missing candidates."""
    curated = context.workspace.sets.get(context.job.spec["set"])
    mining.retrieve_missing(context.workspace, curated, context.progress)


def search(context: JobContext) -> None:
    """Run the job 'search': find texts in the repository that a question could take."""
    workspace, spec = context.workspace, context.job.spec
    curated = workspace.sets.get(spec["set"])
    repository = open_repository(workspace, curated.repositories, curated.mining)
    # Someone who types words expects to find those words, whatever the set retrieves by.
    (hits,) = repository.bm25.search([spec["query"]], _SEARCH_DEPTH)
    found = [
        hit.text
        for question in workspace.sets.questions(curated.id, [spec["position"]])
        for hit in eligible_hits(hits, question, curated.mining, _SEARCH_RESULTS)
    ]
    context.summarise(found=found)
