"""How often a language model was shown only the end of a context."""

import numpy as np

from coherence.analysis.metric import Floats, Metric


def truncation_rate(items: str) -> Metric:
    """`items` is the statistic that counts every item. Where nothing was cut, nothing is shown."""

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
