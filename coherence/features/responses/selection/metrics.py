"""Defines accuracy and perplexity, and works out which options a system chose."""

import math

import numpy as np

from coherence.analysis.metric import EXACT, Floats, Metric, ratio
from coherence.evaluation.shared_metrics import truncation_rate
from coherence.features.responses.selection.records import Losses, LossReduction
from coherence.records.items import Question
from coherence.records.jobs import Stats


def _perplexity(sums: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.exp(sums[..., 0] / sums[..., 1])


def _accuracy_by_mean(sums: Floats) -> Floats:
    credit, questions, only_summed = np.moveaxis(sums, -1, 0)
    return np.asarray(credit / np.where((questions > 0) & (only_summed == 0), questions, np.nan))


ACCURACY: dict[LossReduction, Metric] = {
    "mean": Metric(
        "accuracy",
        "Accuracy",
        ("credit", "questions", "only_summed"),
        _accuracy_by_mean,
        description="How often a system finds the true reply (GOLD) the likeliest, by mean loss "
        "per token. A tie among k earns 1/k.",
        undefined="scores without token_counts have no mean loss. See accuracy by summed loss, "
        "accuracy_sum",
        stand_in="accuracy_sum",
        rival="accuracy_sum",
    ),
    "sum": ratio(
        "accuracy_sum",
        "Accuracy by summed loss",
        "credit_sum",
        "questions",
        description="How often a system finds the true reply (GOLD) the likeliest, by summed loss, "
        "which favours short replies.",
        rival="accuracy",
    ),
}
METRICS = (
    *ACCURACY.values(),
    Metric(
        "perplexity",
        "Perplexity of GOLD",
        ("gold_loss", "gold_tokens"),
        _perplexity,
        description="How surprised a model is by the true reply; lower is better. It is per token, "
        "so it compares only models that share a tokenizer.",
        bounds=(1.0, None),
        per="gold_tokens",
        higher_is_better=False,
    ),
    truncation_rate("questions"),
)


def option_losses(question: Question, losses: Losses, rule: LossReduction) -> list[float]:
    """Return each option's loss. Copies of one text all take its lowest, so that they tie."""
    lowest: dict[str, float] = {}
    for text, option in zip(question.options, losses.options, strict=True):
        lowest[text.strip()] = min(option.by(rule), lowest.get(text.strip(), math.inf))
    return [lowest[text.strip()] for text in question.options]


def choice_shares(question: Question, losses: Losses, rule: LossReduction) -> list[float]:
    """Return each option's share of the choice: 1/k for the k with the lowest loss, else 0."""
    values = option_losses(question, losses, rule)
    lowest = min(values)
    chosen = [math.isclose(value, lowest, rel_tol=1e-12) for value in values]
    share = 1 / sum(chosen)
    return [is_chosen * share for is_chosen in chosen]


def question_stats(question: Question, losses: Losses | None) -> Stats:
    """Return the statistics of one question, which the metrics sum. No losses earn no credit."""
    stats = {"questions": 1.0}
    for rule, metric in ACCURACY.items():
        earned = choice_shares(question, losses, rule)[question.gold_position] if losses else 0.0
        stats[metric.columns[0]] = earned
    if losses and losses.kind != "own":
        stats[EXACT if losses.kind == "chance" else "only_summed"] = 1.0
    if losses and losses.truncated:
        stats["truncated"] = 1.0
    if losses and (gold := losses.options[question.gold_position]).length:
        stats |= {"gold_loss": gold.total, "gold_tokens": gold.length}
    return stats
