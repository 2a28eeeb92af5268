"""Measures whether metrics rank systems, and single replies, as people do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, compress
from statistics import fmean

import numpy as np

from coherence.analysis import by_reply, ranks
from coherence.analysis.correlation_results import (
    FEWEST_SYSTEMS,
    Correlation,
    Correlations,
    MetricComparison,
    MetricCorrelation,
    ReplyCorrelation,
    SystemScores,
)
from coherence.analysis.intervals import percentiles
from coherence.analysis.metric import Floats
from coherence.analysis.paired import holm
from coherence.analysis.resampling import named_by_content, sampling_error
from coherence.analysis.system_scores import (
    MetricScores,
    RunMetric,
    ScoreMatrix,
    mean_scores,
    metric_scores,
    split_half,
)
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import RatedReply

USUAL_ASPECTS = ("appropriateness", "overall")
MOST_SYSTEMS = 1000


def aspects(replies: Sequence[RatedReply]) -> list[str]:
    """List the aspects on which some system was rated, the default one first."""
    names = dict.fromkeys(
        name
        for reply in replies
        for name, ratings in reply.ratings.items()
        if ratings and not reply.is_reference
    )
    usual = [name for aspect in USUAL_ASPECTS for name in names if name.casefold() == aspect]
    return list(dict.fromkeys([*usual, *names]))


def correlate(
    replies: Sequence[RatedReply],
    aspect: str | None = None,
    from_runs: Sequence[RunMetric] = (),
    labels: Mapping[str, str] | None = None,
) -> Correlations:
    """Correlate each metric's scores with people's ratings, leaving out the reference replies.

    Args:
        replies: The rated replies of all systems.
        aspect: Which rating to use. By default it is the first of `aspects`.
        from_runs: Further metrics, measured in runs on other items.
        labels: What to call those of the replies' own metrics that have another label.
    """
    aspect = chosen_aspect(aspect, aspects(replies))
    rated, contexts = counted_replies(replies, aspect)
    ratings = [sorted(reply.ratings[aspect]) for reply in rated]
    matrix = ScoreMatrix([reply.system for reply in rated], contexts)
    people = mean_scores(matrix, "People", [fmean(given) for given in ratings])
    scores = metric_scores(matrix, rated, from_runs)
    compared = by_reply.ReplyValues(rated, aspect)
    people = replace(people, replies=compared(people.replies))
    scores = {
        name: replace(one, label=(labels or {}).get(name, one.label), replies=compared(one.replies))
        for name, one in scores.items()
    }

    metrics = _corrected({name: _by_system(matrix, people, one) for name, one in scores.items()})
    comparisons = _comparisons(matrix, people, scores)
    systems = tuple(
        SystemScores(
            name=matrix.names[place],
            n=matrix.replies[place],
            people=people.estimates[place],
            metrics={name: score.estimates[place] for name, score in scores.items()},
        )
        for place in np.argsort(-people.systems, kind="stable").tolist()
    )
    return Correlations(
        aspect=aspect,
        systems=systems,
        metrics=metrics,
        ceiling=split_half(matrix, ratings),
        comparisons=comparisons,
        ceiling_by_reply=by_reply.one_against_the_others(
            list(compress(ratings, compared.counts)), list(compress(contexts, compared.counts))
        ),
        comparisons_by_reply=_reply_comparisons(matrix, people, scores),
    )


def _corrected(found: Mapping[str, MetricCorrelation]) -> dict[str, MetricCorrelation]:
    by_systems = holm([metric.p_permutation for metric in found.values()])
    by_replies = holm([metric.by_reply.p for metric in found.values()])
    return {
        name: metric.model_copy(
            update={"p_holm": p, "by_reply": metric.by_reply.model_copy(update={"p_holm": own})}
        )
        for (name, metric), p, own in zip(found.items(), by_systems, by_replies, strict=True)
    }


def counted_replies(
    replies: Sequence[RatedReply], aspect: str
) -> tuple[list[RatedReply], list[str]]:
    """The replies that count and their contexts' names, the same for any order of a file's rows."""
    rated = [reply for reply in replies if reply.ratings.get(aspect) and not reply.is_reference]

    def content(one: RatedReply) -> tuple[object, ...]:
        ratings, metrics = sorted(one.ratings[aspect]), sorted(one.metrics.items())
        return one.system, ratings, one.reply, sorted(one.references), metrics

    contents = list(map(content, rated))
    contexts = named_by_content([one.group or one.id for one in rated], contents)
    order = sorted(range(len(rated)), key=lambda place: (contexts[place], contents[place]))
    return [rated[place] for place in order], [contexts[place] for place in order]


def chosen_aspect(aspect: str | None, known: Sequence[str]) -> str:
    """Return the aspect as the ratings spell it or, without one, the default."""
    if not known:
        raise InputError(
            "No system's reply has a rating, so there is nothing to correlate. "
            "Import ratings of replies other than the reference."
        )
    if aspect is None:
        return known[0]
    for name in sorted(known, key=lambda name: name != aspect):
        if name.casefold() == aspect.casefold():
            return name
    raise NotFoundError("aspect", aspect, known)


def _by_system(
    matrix: ScoreMatrix, people: MetricScores, metric: MetricScores
) -> MetricCorrelation:
    from scipy.stats import spearmanr

    x, y = _known_pairs(people.systems, metric.systems)
    plain = _coefficients(x, y, "system")
    replies = _by_reply(matrix, people, metric)
    found = MetricCorrelation(**plain.model_dump(), label=metric.label, by_reply=replies)
    rho, n = plain.spearman, plain.n
    if rho is None:
        return found

    notes, systems, contexts = [], None, None
    if n < len(matrix.names):
        notes.append(f"It scores only {n} of the {len(matrix.names)} systems.")
    if len(set(x)) < n or len(set(y)) < n:
        notes.append("Tied systems share their mean rank.")
    if n < FEWEST_SYSTEMS:
        low, high = -1.0, 1.0
        notes.append(
            "With two systems a correlation can only be 1 or -1, so it shows nothing."
            if n == 2
            else f"With {n} systems even a perfect match could be chance."
        )
    else:
        draws = ranks.spearman(people.draws, metric.draws)
        low, high = ranks.interval(rho, draws, n)
        steady = ranks.spearman(matrix.drawn(people.systems), matrix.drawn(metric.systems))
        contexts = _contexts_needed(matrix, rho, draws, steady)
        systems = _practical(ranks.size_to_detect(rho))
    return found.model_copy(
        update={
            "low": low,
            "high": high,
            "p": float(spearmanr(x, y).pvalue) if n > 2 else None,
            "p_permutation": ranks.permutation_p(x, y),
            "systems_needed": systems,
            "contexts_needed": contexts,
            "note": " ".join(notes) or None,
        }
    )


def _by_reply(matrix: ScoreMatrix, people: MetricScores, metric: MetricScores) -> ReplyCorrelation:
    found = _coefficients(*_known_pairs(people.replies, metric.replies), "reply").model_dump()
    if found["spearman"] is not None:
        rho = by_reply.rho(people.replies, metric.replies, matrix.contexts)
        found |= {"spearman": rho.value, **rho.model_dump(include={"low", "high", "note", "p"})}
    return ReplyCorrelation(**found)


def _reply_comparisons(
    matrix: ScoreMatrix, people: MetricScores, scores: dict[str, MetricScores]
) -> tuple[MetricComparison, ...]:
    def compare(first: str, second: str) -> MetricComparison:
        one, other = scores[first].replies, scores[second].replies
        gap = by_reply.rho_gap(people.replies, one, other, matrix.contexts)
        if (gap.value or 0) < 0:
            return compare(second, first)
        return MetricComparison(first=first, second=second, **gap.model_dump())

    pairs = (compare(*names) for names in combinations(scores, 2))
    return _with_holm([pair for pair in pairs if pair.value is not None])


def _known_pairs(people: Floats, metric: Floats) -> tuple[Floats, Floats]:
    known = np.isfinite(people + metric)
    return ranks.rounded(people[known]), ranks.rounded(metric[known])


def _coefficients(people: Floats, metric: Floats, what: str) -> Correlation:
    from scipy.stats import kendalltau

    n = len(people)
    if n < 2:
        return Correlation(n=n, note=f"Undefined: it takes more than one {what} with both scores.")
    for who, scores in (("people give", people), ("the metric gives", metric)):
        if np.ptp(scores) == 0:
            return Correlation(n=n, note=f"Undefined: {who} every {what} the same score.")
    return Correlation(
        n=n,
        spearman=float(ranks.spearman(people, metric)),
        kendall=float(kendalltau(people, metric).statistic),
        pearson=float(np.corrcoef(people, metric)[0, 1]),
    )


def _comparisons(
    matrix: ScoreMatrix, people: MetricScores, scores: dict[str, MetricScores]
) -> tuple[MetricComparison, ...]:
    pairs = (_compare(matrix, people, scores, *names) for names in combinations(scores, 2))
    return _with_holm([pair for pair in pairs if pair is not None])


def _with_holm(found: Sequence[MetricComparison]) -> tuple[MetricComparison, ...]:
    corrected = zip(found, holm([pair.p for pair in found]), strict=True)
    return tuple(pair.model_copy(update={"p_holm": p}) for pair, p in corrected)


def _compare(
    matrix: ScoreMatrix,
    people: MetricScores,
    scores: dict[str, MetricScores],
    first: str,
    second: str,
) -> MetricComparison | None:
    """The gap between two metrics' rho, on the systems that both score."""
    one, other = scores[first], scores[second]
    value = float(_gap(people.systems, one.systems, other.systems))
    if math.isnan(value):
        return None
    if value < 0:
        return _compare(matrix, people, scores, second, first)
    n = int(np.isfinite(one.systems + other.systems).sum())
    compared = partial(MetricComparison, first=first, second=second, value=value, n=n)
    if n < FEWEST_SYSTEMS:
        note = f"No test: it takes at least {FEWEST_SYSTEMS} systems that both metrics score."
        return compared(note=note)

    draws = _gap(people.draws, one.draws, other.draws)
    draws = draws[np.isfinite(draws)]
    low, high = percentiles(value, draws)
    if max(abs(low), abs(high)) < 1e-12:
        note = "No interval: the two metrics put the systems in the same order."
        return compared(p=1.0, note=note)
    tail = (1 + min(int((draws <= 0).sum()), int((draws >= 0).sum()))) / (1 + len(draws))
    # The standard error falls with the square root of the number of systems.
    needed = n * (ranks.DETECTABLE * float(draws.std()) / value) ** 2 if value else math.inf
    steady = _gap(*(matrix.drawn(each.systems) for each in (people, one, other)))
    return compared(
        low=low,
        high=high,
        p=min(1.0, 2 * (tail + sampling_error(min(tail, 0.5), len(draws)))),
        systems_needed=_practical(needed),
        contexts_needed=_contexts_needed(matrix, value, draws, steady),
    )


def _gap(people: Floats, one: Floats, other: Floats) -> Floats:
    people = np.where(np.isnan(one + other), np.nan, people)
    return ranks.spearman(people, one) - ranks.spearman(people, other)


def _contexts_needed(
    matrix: ScoreMatrix, value: float, draws: Floats, steady: Floats
) -> int | None:
    """More contexts shrink only the variance that `draws` have beyond `steady`, in which systems
    alone are resampled. Where the rest is already too much, no number of contexts will do."""
    if not np.isfinite(steady).any():
        return None
    floor = float(np.nanvar(steady))
    room = (value / ranks.DETECTABLE) ** 2 - floor
    if room <= 0:
        return None
    needed = math.ceil(matrix.contexts.count * (float(np.nanvar(draws)) - floor) / room)
    return needed if needed > matrix.contexts.count else None


def _practical(systems: float) -> int | None:
    return max(FEWEST_SYSTEMS, math.ceil(systems)) if systems <= MOST_SYSTEMS else None
