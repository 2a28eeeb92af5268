"""Checking metrics against people's ratings."""

from coherence.analysis import correlation
from coherence.analysis.correlation_results import Correlations
from coherence.features.rating.jobs import with_similarities
from coherence.features.rating.matching import matches, measured_elsewhere, rated_systems
from coherence.records.datasets import Dataset
from coherence.records.items import RatedReply
from coherence.store.workspace import Workspace


def rated_replies(workspace: Workspace, dataset: Dataset) -> list[RatedReply]:
    workspace.actor.require("see results", "viewer")
    dataset.require(["ratings"], "checking metrics against people")
    return list(workspace.datasets.items(dataset))


def correlations(workspace: Workspace, dataset: Dataset, aspect: str | None = None) -> Correlations:
    replies = with_similarities(workspace, dataset, rated_replies(workspace, dataset))
    matched = matches(workspace, dataset, rated_systems(replies))
    # Overlap is better measured on the very replies that people rated, where there are any.
    overlap = not any(reply.references for reply in replies)
    from_runs = measured_elsewhere(workspace, matched, overlap=overlap)
    return correlation.correlate(replies, aspect, from_runs)
