"""How often a language model was shown only the end of a context."""

import numpy as np

from coherence.analysis.metric import Floats, Metric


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
