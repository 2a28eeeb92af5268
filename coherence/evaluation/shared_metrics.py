"""Metrics that several tasks share: embedding similarity, and the rate of truncated contexts."""

from collections.abc import Sequence

from coherence.analysis.metric import ratio
from coherence.backends.embeddings import Embedder

USUAL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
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
