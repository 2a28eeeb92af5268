"""Metrics that several tasks share: embedding similarity, and the rate of truncated contexts."""

from collections.abc import Sequence

import numpy as np

from coherence.analysis.metric import Floats, Metric, ratio
from coherence.backends.embeddings import Embedder

SIMILARITY = ratio(
    "similarity",
    "Embedding similarity",
    "similarity",
    "embedded",
    setting="embedding_model",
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


def truncation_rate(items: str) -> Metric:
    """Make the metric of how often a context was too long. It is undefined if none was.

    Args:
        items: The name of the statistic that counts every item.
    """

    def share(sums: Floats) -> Floats:
        return np.asarray(sums[..., 0] / np.where(sums[..., 0] > 0, sums[..., 1], np.nan))

    return Metric(
        "truncated",
        "Contexts cut",
        ("truncated", items),
        share,
        description="Items whose context was too long for the model, which read only its end.",
        higher_is_better=False,
        undefined="no context was cut",
    )
