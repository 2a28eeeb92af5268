"""Formatting numbers and estimates for people. With `rate`, a value is shown as a percentage."""

from coherence.records.figures import Estimate


def number(value: float | None, rate: bool = True) -> str:
    """Format a value: '27.0%', '0.270' or 'undefined'."""
    if value is None:
        return "undefined"
    return f"{value:.1%}" if rate else f"{value:.3f}"


def interval(estimate: Estimate, rate: bool = True) -> str:
    """Format an estimate's interval, or say why it has none."""
    if estimate.low is None or estimate.high is None:
        return estimate.note or "no interval"
    return f"{number(estimate.low, rate).rstrip('%')} to {number(estimate.high, rate)}"


def figure(estimate: Estimate, rate: bool = True) -> str:
    """Format an estimate: '27.0% (23.1 to 31.2%)', or 'undefined' with the reason."""
    within = interval(estimate, rate).removeprefix("Undefined: ")
    return f"{number(estimate.value, rate)} ({within})"


def caveat(estimate: Estimate) -> str:
    """Return the note on an estimate that has an interval, which `figure` leaves out."""
    return estimate.note or "" if estimate.low is not None else ""


def p_value(p: float | None) -> str:
    """Format a p-value to three places."""
    if p is None:
        return "undefined"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def count(amount: int, noun: str, plural: str = "") -> str:
    """Format an amount with its noun: '1 run', '1,200 runs'."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"
