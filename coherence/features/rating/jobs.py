"""Measures the embedding similarity of rated replies to their references, as a job."""

from collections.abc import Sequence

from coherence.backends.embeddings import AUTO, Embedder, embedding_model_for
from coherence.evaluation.listing import dataset_subject, system_label
from coherence.evaluation.shared_metrics import SIMILARITY, similarity
from coherence.jobs.execution import JobContext
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import RatedReply
from coherence.records.jobs import Job, Lane
from coherence.store.workspace import Workspace

_KIND = "similarity"
_AT_A_TIME = 100


def similarity_jobs(workspace: Workspace, dataset: Dataset) -> list[Job]:
    """Return the jobs that measure similarity on this dataset."""
    return workspace.jobs.all(_KIND, subject=dataset_subject(dataset))


def start_similarity(
    workspace: Workspace,
    dataset: Dataset,
    model: str = AUTO,
    lane: Lane = "runs",
) -> Job:
    """Queue a job that measures similarity with the embedding model `model`."""
    workspace.actor.require("start runs")
    dataset.require(["ratings"], "embedding similarity")
    if (model := model.strip().removeprefix("hf:")) == AUTO:
        replies = workspace.datasets.items(dataset)
        model = embedding_model_for([text for r in replies for text in (r.reply, *r.references)])
    return workspace.jobs.add(
        _KIND,
        f"Embedding similarity for {dataset.name}",
        {"dataset": dataset.id, "model": model},
        lane=lane,
        by=workspace.actor.name,
        subject=dataset_subject(dataset),
    )


def measure(context: JobContext) -> None:
    """Run the job 'similarity', and store each reply's score in a note."""
    workspace, spec = context.workspace, context.job.spec
    items = workspace.datasets.items(workspace.datasets.get(spec["dataset"]))
    replies = [reply for reply in items if reply.references and not reply.is_reference]
    if not replies:
        raise InputError("No rated reply has a reference to be compared with. Import references.")
    context.progress("Loading the model", total=len(replies))
    embedder = Embedder(spec["model"], workspace.cache("embeddings"))
    found: dict[str, float | None] = {}
    for first in range(0, len(replies), _AT_A_TIME):
        some = replies[first : first + _AT_A_TIME]
        embedder.embed([text for reply in some for text in (reply.reply, *reply.references)])
        found |= {one.id: similarity(embedder, one.reply, one.references) for one in some}
        context.progress("Embedding", first + len(some))
    context.summarise(**embedder.provenance)
    workspace.notes.add(_KIND, f"job:{context.job.id}", found, by=context.job.created_by)


def with_similarities(
    workspace: Workspace, dataset: Dataset, replies: Sequence[RatedReply]
) -> list[RatedReply]:
    """Return the replies, with a score from each model that has measured them."""
    columns = {
        f"{SIMILARITY.label} ({system_label('hf:' + job.spec['model'])})": note.value
        for job in reversed(similarity_jobs(workspace, dataset))
        for note in workspace.notes.all(_KIND, f"job:{job.id}")
    }

    def scored(reply: RatedReply) -> RatedReply:
        own = {name: v[reply.id] for name, v in columns.items() if v.get(reply.id) is not None}
        return reply.model_copy(update={"metrics": reply.metrics | own})

    return list(map(scored, replies))
