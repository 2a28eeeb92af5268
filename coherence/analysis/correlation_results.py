"""What a check of metrics against people finds, and the sentences that sum it up."""

from collections.abc import Iterable, Sequence
from typing import Literal

from coherence.records.base import Record
from coherence.records.figures import Difference, Estimate

# With fewer, even identical rankings arise by chance more than 5% of the time.
FEWEST_SYSTEMS = 5
SIGNIFICANT = 0.05


class SystemScores(Record):
    """One system's mean rating by people, and its score by each metric."""

    name: str
    n: int
    """Its rated replies."""
    people: Estimate
    metrics: dict[str, Estimate]


class Correlation(Record):
    """One metric against people. `low` and `high` bound `spearman`."""

    n: int
    spearman: float | None = None
    low: float | None = None
    high: float | None = None
    kendall: float | None = None
    pearson: float | None = None
    note: str | None = None


class ReplyCorrelation(Correlation):
    """The correlation over single replies, with its test against zero."""

    p: float | None = None
    p_holm: float | None = None
    """Corrected for the number of metrics."""

    @property
    def is_settled(self) -> bool:
        """Whether the interval, and the corrected test where there is one, rule out zero."""
        if self.low is None or self.high is None or (self.p_holm or 0.0) >= SIGNIFICANT:
            return False
        return not self.low <= 0 <= self.high


class MetricCorrelation(Correlation):
    """The correlation over systems, with its tests."""

    label: str
    p: float | None = None
    """scipy's approximation."""
    p_permutation: float | None = None
    p_holm: float | None = None
    """`p_permutation`, corrected for the number of metrics."""
    systems_needed: int | None = None
    """Roughly how many in all would tell this rho from zero; None if no practical number would."""
    contexts_needed: int | None = None
    """The same for contexts, with these systems; None if more contexts alone would not do."""
    by_reply: ReplyCorrelation

    @property
    def is_settled(self) -> bool:
        """Whether both the corrected test and the interval rule out zero."""
        if self.p_holm is None or self.low is None or self.high is None:
            return False
        return self.p_holm < SIGNIFICANT and not self.low <= 0 <= self.high


class MetricComparison(Difference):
    """The rho of metric `first` minus that of `second`; the higher one is named first."""

    first: str
    second: str
    p_holm: float | None = None
    systems_needed: int | None = None
    contexts_needed: int | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the corrected test finds that the two metrics differ."""
        return self.p_holm is not None and self.p_holm < SIGNIFICANT


class Correlations(Record):
    """All that `correlate` finds for one aspect."""

    aspect: str
    systems: tuple[SystemScores, ...]
    """People's favourite first."""
    metrics: dict[str, MetricCorrelation]
    ceiling: Estimate
    """Spearman's rho over systems between two halves of the raters."""
    comparisons: tuple[MetricComparison, ...]
    ceiling_by_reply: Estimate
    """Spearman's rho over replies between one rater and the mean of the others."""
    comparisons_by_reply: tuple[MetricComparison, ...]

    @property
    def _has_replies(self) -> bool:
        """With one score for each system, the two levels are the same."""
        found = (metric.by_reply for metric in self.metrics.values())
        return any(one.low is not None and one.n > len(self.systems) for one in found)

    @property
    def level(self) -> Literal["system", "reply"]:
        """The level that leads: systems if they settle anything, and otherwise single replies."""
        settled = any(metric.is_settled for metric in self.metrics.values())
        return "reply" if self._has_replies and not settled else "system"

    @property
    def summary(self) -> str:
        """What the correlations do and do not show: a sentence for each level."""
        systems = _over_systems(self.metrics, self.comparisons)
        if not self._has_replies:
            return systems
        replies = _over_replies(self)
        return f"{replies} {systems}" if self.level == "reply" else f"{systems} {replies}"


def _over_replies(found: Correlations) -> str:
    shown = {name: one for name, one in found.metrics.items() if one.by_reply.low is not None}
    name = max(shown, key=lambda name: shown[name].by_reply.spearman or 0.0)
    best = shown[name].by_reply
    figure = f"{shown[name].label} (rho {best.spearman:.2f}, {best.low:.2f} to {best.high:.2f})"
    if not (best.is_settled and (best.spearman or 0.0) > 0):
        clauses = [f"no metric is shown to agree with people, the highest being {figure}"]
    elif len(shown) == 1:
        clauses = [f"{figure} agrees with people beyond chance"]
    else:
        won = (pair for pair in found.comparisons_by_reply if pair.first == name)
        beaten = [found.metrics[pair.second].label for pair in won if pair.is_settled]
        lead = (
            f"and beats {join_with_and(beaten)}" if beaten else "but is not shown to beat another"
        )
        lead = "and beats every other metric" if len(beaten) == len(shown) - 1 > 1 else lead
        clauses = [f"{figure} agrees best with people, {lead}"]
    if (ceiling := found.ceiling_by_reply.value) is not None:
        clauses.append(f"one rater agrees with the others at {ceiling:.2f}")
    return f"Over {best.n:,} replies, {'; '.join(clauses)}."


def _over_systems(
    metrics: dict[str, MetricCorrelation], comparisons: Sequence[MetricComparison]
) -> str:
    if not metrics:
        return (
            "No metric can be checked, because the replies have neither references nor scores. "
            "Add a judge, which needs neither."
        )
    defined = [metric for metric in metrics.values() if metric.spearman is not None]
    if not defined:
        return (
            "These ratings cannot show whether any metric ranks systems as people do: that takes "
            "at least two systems that both people and the metric tell apart."
        )
    size = max(metric.n for metric in defined)
    if size < FEWEST_SYSTEMS:
        return (
            f"With only {size} systems even a perfect match could be chance, so these ratings "
            "cannot show whether any metric ranks systems as people do: that takes at least "
            f"{FEWEST_SYSTEMS}."
        )

    defined.sort(key=lambda metric: -(metric.spearman or 0.0))
    agreeing = [one for one in defined if one.is_settled and (one.spearman or 0.0) > 0]
    opposed = [one for one in defined if one.is_settled and (one.spearman or 0.0) < 0]
    unsettled = [one for one in defined if not one.is_settled]
    clauses = []
    if agreeing:
        verb = "agrees" if len(agreeing) == 1 else "agree"
        clauses.append(f"{_listed(agreeing, figures=True)} {verb} with people beyond chance")
    if opposed:
        verb = "runs" if len(opposed) == 1 else "run"
        clauses.append(f"{_listed(opposed, figures=True)} {verb} opposite to people")
    hinted = [one for one in unsettled if one.p_holm is not None and one.p_holm < SIGNIFICANT]
    if not clauses and hinted:
        verb = "passes" if len(hinted) == 1 else "pass"
        clauses.append(
            f"{_listed(hinted, figures=True)} {verb} the test against chance, but with other "
            "systems and contexts the correlation could still be zero"
        )
    elif not clauses:
        highest = _listed(defined[:1], figures=True)
        clauses.append(f"no metric is shown to agree with people, the highest being {highest}")
    elif unsettled:
        clauses.append(f"the data do not settle it for {_listed(unsettled)}")
    if settled := [comparison for comparison in comparisons if comparison.is_settled]:
        widest = max(settled, key=lambda comparison: comparison.value or 0.0)
        clauses.append(f"{metrics[widest.first].label} beats {metrics[widest.second].label}")
    elif comparisons:
        clauses.append("no metric is shown to beat another")
    return f"Over {size} systems, {'; '.join(clauses)}."


def _listed(metrics: Sequence[MetricCorrelation], *, figures: bool = False) -> str:
    return join_with_and(
        f"{one.label} (rho {one.spearman:.2f}, {one.low:.2f} to {one.high:.2f})"
        if figures
        else one.label
        for one in metrics
    )


def join_with_and(parts: Iterable[str]) -> str:
    """Write a list as prose: 'a, b and c'."""
    *others, last = list(parts) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
