"""Clusters a dataset's items into topics by their embeddings, as a job."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from coherence.backends.embeddings import Embedder, embedding_model_for
from coherence.evaluation.listing import dataset_subject
from coherence.jobs.execution import JobContext, ProgressCallback, run_job_now
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import texts_of
from coherence.records.jobs import Job, Lane
from coherence.records.words import words
from coherence.store.folders import cache_folder
from coherence.store.workspace import Workspace

FEWEST_ITEMS = 20
_MOST_TOPICS = 30
_CHARACTERS = 600
"""An item's opening tells its topic, and is quick to embed."""
_BATCH = 64
_WORDS_IN_A_NAME = 3
_CONTRACTION = re.compile(r"\w*n ?['’] ?t\b")


def topics_job(workspace: Workspace, dataset: Dataset) -> Job | None:
    """Return the latest job that looks for a dataset's topics."""
    return next(iter(workspace.jobs.all("topics", subject=dataset_subject(dataset), most=1)), None)


def topics_of(workspace: Workspace, dataset: Dataset) -> dict[str, str]:
    """Return each item's topic by its id, or nothing if the topics have not been found."""
    job = topics_job(workspace, dataset)
    if job is None or job.status != "done":
        return {}
    names = map(job.summary["names"].__getitem__, job.summary["numbers"])
    return dict(zip(workspace.datasets.keys(dataset), names, strict=True))


def start_topics(workspace: Workspace, dataset: Dataset, lane: Lane = "background") -> Job:
    """Queue the search for a dataset's topics, unless it is done or a worker has it."""
    job = topics_job(workspace, dataset)
    if job and (job.status == "done" or (job.active and lane != "foreground")):
        return job
    workspace.actor.require("find topics")
    if dataset.size < FEWEST_ITEMS:
        raise InputError(
            f"Topics need at least {FEWEST_ITEMS} items, and '{dataset.name}' has {dataset.size}."
        )
    return workspace.jobs.add(
        "topics",
        f"Finding the topics of {dataset.name}",
        {"dataset_id": dataset.id},
        lane=lane,
        by=workspace.actor.name,
        subject=dataset_subject(dataset),
        total=dataset.size,
    )


def find_topics_now(
    workspace: Workspace, dataset: Dataset, watch: ProgressCallback | None = None
) -> None:
    """Find a dataset's topics in this process, unless they are known."""
    job = start_topics(workspace, dataset, "foreground")
    if job.active and (error := run_job_now(workspace, job, watch).error):
        raise InputError(error)


def find_topics(context: JobContext) -> None:
    """Do a job of the kind 'topics': k-means on the items' embeddings, with a fixed seed."""
    from sklearn.cluster import KMeans

    datasets = context.workspace.datasets
    items = datasets.items(datasets.get(context.job.spec["dataset_id"]))
    texts = [" ".join(texts_of(item))[:_CHARACTERS] for item in items]
    context.progress("Loading the embedding model")
    model = embedding_model_for(texts)
    embedder, batches = Embedder(model, cache_folder("embeddings")), []
    for first in range(0, len(texts), _BATCH):
        context.progress("Embedding", first)
        batches.append(embedder.embed(texts[first : first + _BATCH]))
    context.progress("Clustering", len(texts))
    wanted = min(round(math.sqrt(len(texts) / 5)), _MOST_TOPICS, len(set(texts)))
    found = KMeans(wanted, n_init=4, random_state=0).fit_predict(np.concatenate(batches)).tolist()
    by_size = {cluster: k for k, (cluster, _) in enumerate(Counter(found).most_common())}
    numbers = [by_size[cluster] for cluster in found]
    context.summarise(model=model, numbers=numbers, names=topic_names(texts, numbers))


def topic_names(texts: Sequence[str], numbers: Sequence[int]) -> list[str]:
    """Name each topic, from number 0, by the words that most set its texts apart."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    held: list[Counter[str]] = [Counter() for _ in range(max(numbers) + 1)]
    for text, number in zip(texts, numbers, strict=True):
        said = (
            word for word in words(_CONTRACTION.sub("", text.casefold())) if len(word.encode()) > 2
        )
        held[number].update({word for word in said if word.isalpha()} - ENGLISH_STOP_WORDS)
    everywhere, sizes, names = sum(held, Counter()), Counter(numbers), []
    for number, own in enumerate(held):
        usual = sizes[number] / len(texts)
        apart = {w: n * math.log(n / (everywhere[w] * usual)) for w, n in sorted(own.items())}
        best = sorted(apart, key=apart.__getitem__, reverse=True)[:_WORDS_IN_A_NAME]
        names.append(f"{number + 1}. {', '.join(best)}")
    return names
