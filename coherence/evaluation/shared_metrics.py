"""Metrics that several tasks share: embedding similarity, and the rate of truncated contexts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coherence.analysis.metric import Floats, Metric, ratio
from coherence.backends.embeddings import Embedder

SIMILARITY = ratio(
    "similarity",
    "Embedding similarity",
    "similarity",
    "embedded",
    settings=("embedding_model",),
    description="The cosine between the reply's embedding and that of the closest reference.",
    bounds=(-1.0, 1.0),
)


def similarity(embedder: Embedder, reply: str, references: Sequence[str]) -> float | None:
    """Return the cosine to the closest reference: None without one, and 0 for an empty reply."""
    references = [reference for reference in references if reference.strip()]
    if not references:
        return None
    if not reply.strip():
        return 0.0
    vectors = embedder.embed([reply, *references])
    return min(float((vectors[1:] @ vectors[0]).max()), 1.0)


def occasional_rate(name: str, label: str, items: str, **fields: Any) -> Metric:
    """Make the metric of how often something rare happened. It is undefined if it never did.

    Args:
        name: The metric's, and that of the statistic that counts the occasions.
        items: The name of the statistic that counts every item.
        fields: Other fields of `Metric`.
    """

    def share(sums: Floats) -> Floats:
        return np.asarray(sums[..., 0] / np.where(sums[..., 0] > 0, sums[..., 1], np.nan))

    return Metric(name, label, (name, items), share, higher_is_better=False, **fields)


def truncation_rate(items: str) -> Metric:
    """Make the metric of how often a context was too long. `items` counts every item."""
    return occasional_rate(
        "truncated",
        "Contexts cut",
        items,
        description="Items whose context was too long for the model, which read only its end.",
        undefined="no context was cut",
    )
