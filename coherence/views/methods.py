"""How figures were made, in the sentences that charts and tables hand to a report's methods."""

from collections.abc import Iterable, Iterator, Sequence

from coherence.analysis.metric import Metric
from coherence.records.figures import Difference, Estimate

JACKKNIFE = "Intervals are 95%, from the jackknife over whole dialogues."
PERMUTATION = (
    "Differences are on the items that count on both sides, and were tested by paired permutation "
    "of whole dialogues."
)
HOLM = "The p-values of one table have Holm's correction for their number."


def of_estimates(estimates: Iterable[Estimate]) -> list[str]:
    """Say how the intervals were made, if there are any."""
    return [JACKKNIFE] * any(each.low is not None for each in estimates)


def of_differences(gaps: Sequence[Difference]) -> list[str]:
    """Say how a table's differences were tested. One test alone needs no correction."""
    tested = sum(gap.p is not None for gap in gaps)
    return [*of_estimates(gaps), *[PERMUTATION] * (tested > 0), *[HOLM] * (tested > 1)]


def of_metrics(metrics: Iterable[Metric]) -> Iterator[str]:
    """Define each metric that has a description."""
    return (f"{metric.label}: {metric.description}" for metric in metrics if metric.description)
