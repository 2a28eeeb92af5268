"""Measures the agreement between a set's raters, and summarises each rater's work."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from coherence.analysis.agreement import fleiss_kappa, krippendorff_alpha
from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.curation import rules
from coherence.records.base import Record
from coherence.records.curation import VERDICT_LABELS, Judgement, Judging, QuestionState, Verdict
from coherence.records.figures import Estimate
from coherence.views import numbers

AGREEMENT_LABELS = {
    "fleiss_kappa": "Fleiss' kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "fleiss_kappa_without_gold": "Fleiss' kappa, without GOLD",
    "krippendorff_alpha_without_gold": "Krippendorff's alpha, without GOLD",
    "fleiss_kappa_split_at_3": "Fleiss' kappa, split at 3 or more",
    "fleiss_kappa_split_at_4": "Fleiss' kappa, split at 4 or more",
    "krippendorff_alpha_nominal": "Krippendorff's alpha, nominal",
    "krippendorff_alpha_ordinal": "Krippendorff's alpha, ordinal",
}
SECOND_OPINION_LABELS = {
    "false_confirmed": "False candidates called wrong again",
    "gold_confirmed": "GOLDs called acceptable",
} | {name: AGREEMENT_LABELS[name] for name in ("fleiss_kappa", "fleiss_kappa_without_gold")}
_CONFIRMED = ratio("confirmed", "Confirmed", "same", "all")


class RaterSummary(Record):
    """How much one rater has judged, how fast, and how many hidden GOLDs they missed."""

    name: str
    judgements: int
    with_suggestion: int
    """Of those, how many were made with a model's suggestion on screen."""
    actions: int
    """The keys and clicks that stored something, undos among them."""
    seconds: float | None
    """The median time for one."""
    golds_seen: int
    golds_missed: int
    excluded: bool


class SecondOpinion(Record):
    """How far raters, blind, confirm the outcomes in a sample of the finished questions."""

    questions: int
    replies: int
    answered: int
    metrics: dict[str, Estimate]
    """By the keys of `SECOND_OPINION_LABELS`."""


class Agreement(Record):
    """A set's agreement coefficients, with a summary of each rater."""

    metrics: dict[str, Estimate]
    ratings: int
    ratings_needed: int
    """Of those ratings, how many settle every outcome when taken in the order they were given."""
    raters: tuple[RaterSummary, ...]
    second_opinion: SecondOpinion | None = None


class _Unit(NamedTuple):
    entries: list[Judgement]
    is_gold: bool
    cluster: str


def measure_agreement(questions: Iterable[QuestionState], judging: Judging) -> Agreement:
    """Compute Fleiss' kappa and Krippendorff's alpha, and summarise each rater.

    Where asking stops early, only the share rated in full is used: elsewhere the later ratings
    go to disputed replies alone, which would bias the figures.
    """
    units: list[_Unit] = []
    given_by: dict[str, list[tuple[Judgement, bool]]] = defaultdict(list)
    rechecked: list[_Unit] = []
    actions: dict[str, int] = Counter()
    given = needed = sampled = 0
    for question in questions:
        judged = rules.judgements_by_reply(question)
        for name, _ in _actions(question):
            actions[name] += 1
        if any(each.recheck for each in judged.values()):
            rechecked += _rechecked(question, judging)
            sampled += 1
        measured = judging.ratings == 1 or rules.is_rated_in_full(question, judging)
        for reply in question.replies:
            for entry in judged[reply.id].counted:
                given_by[entry.rater].append((entry, reply.is_gold and entry.kind == "rating"))
            ratings = judged[reply.id].ratings.values()
            entries = [entry for entry in ratings if entry.rater not in judging.excluded]
            votes = [rules.vote(entry, reply.is_gold) for entry in entries]
            given += len(votes)
            needed += rules.ratings_needed(votes, reply.is_gold, judging)
            if measured and len(entries) > 1:
                units.append(_Unit(entries, reply.is_gold, question.stem.group))
    return Agreement(
        metrics=_figures(units),
        ratings=given,
        ratings_needed=needed,
        raters=tuple(
            _rater(name, given_by[name], actions[name], judging) for name in sorted(given_by)
        ),
        second_opinion=_second_opinion(rechecked, sampled) if sampled else None,
    )


def _actions(question: QuestionState) -> set[tuple[str, str]]:
    """Each action in a question, after its author."""
    entries = (entry for entry in question.judgements if entry.kind not in ("recheck", "flag"))
    return {(entry.rater, entry.action or entry.token) for entry in entries}


def _rechecked(question: QuestionState, judging: Judging) -> Iterator[_Unit]:
    """Each sampled reply's first opinion, followed by the second if that has come."""
    judged = rules.judgements_by_reply(question, judging.excluded)
    for reply in question.replies:
        said = judged[reply.id]
        if said.recheck and (said.opinion or reply.referred):
            entries = [said.recheck, *filter(None, [said.opinion])]
            yield _Unit(entries, reply.is_gold, question.stem.group)


def _second_opinion(units: Sequence[_Unit], questions: int) -> SecondOpinion:
    answered = [unit for unit in units if len(unit.entries) > 1]

    def confirmed(is_gold: bool, verdict: Verdict) -> Estimate:
        chosen = [u for u in answered if (u.is_gold, u.entries[0].verdict) == (is_gold, verdict)]
        same = [rules.vote(unit.entries[1], is_gold) == verdict for unit in chosen]
        stats = [{"same": float(each), "all": 1.0} for each in same]
        return estimate(_CONFIRMED, stats, [unit.cluster for unit in chosen])

    metrics = {
        "false_confirmed": confirmed(False, "wrong"),
        "gold_confirmed": confirmed(True, "acceptable"),
    } | {name: each for name, each in _figures(answered).items() if name in SECOND_OPINION_LABELS}
    return SecondOpinion(
        questions=questions, replies=len(units), answered=len(answered), metrics=metrics
    )


def describe_second_opinion(found: SecondOpinion) -> list[str]:
    """State a second opinion's size and figures, in one sentence each."""
    size = (
        f"Second opinion, given blind, on {numbers.count(found.questions, 'finished question')}: "
        f"{found.answered:,} of {found.replies:,} replies have one."
    )
    return [size] + [
        f"{SECOND_OPINION_LABELS[name]}: {numbers.figure(figure, rate='kappa' not in name)}, "
        f"over {numbers.count(figure.n, 'reply', 'replies')}. {numbers.caveat(figure)}".strip()
        for name, figure in found.metrics.items()
        if figure.value is not None
    ]


def _figures(units: Sequence[_Unit]) -> dict[str, Estimate]:
    # Scores can be read as verdicts but not the reverse, so a mixture is measured on verdicts.
    numeric = bool(units) and all(e.score is not None for unit in units for e in unit.entries)
    classes = list(VERDICT_LABELS)

    def table(chosen: Sequence[_Unit]) -> tuple[list[list[int]], list[str]]:
        values = [
            [
                (e.score or 0) if numeric else classes.index(rules.vote(e, unit.is_gold))
                for e in unit.entries
            ]
            for unit in chosen
        ]
        return values, [unit.cluster for unit in chosen]

    figures = {}
    for ending, chosen in (("", units), ("_without_gold", [u for u in units if not u.is_gold])):
        values, clusters = table(chosen)
        figures[f"fleiss_kappa{ending}"] = fleiss_kappa(values, clusters)
        figures[f"krippendorff_alpha{ending}"] = krippendorff_alpha(
            values, "interval" if numeric else "nominal", clusters
        )
    if numeric:
        values, clusters = table(units)
        for least in (3, 4):
            split = [[int(score >= least) for score in scores] for scores in values]
            figures[f"fleiss_kappa_split_at_{least}"] = fleiss_kappa(split, clusters)
        figures["krippendorff_alpha_nominal"] = krippendorff_alpha(values, "nominal", clusters)
        figures["krippendorff_alpha_ordinal"] = krippendorff_alpha(values, "ordinal", clusters)
    return figures


def _rater(
    name: str, given_by: Sequence[tuple[Judgement, bool]], actions: int, judging: Judging
) -> RaterSummary:
    times = [entry.seconds for entry, _ in given_by if entry.seconds]
    golds = [rules.vote(entry, True) for entry, hidden_gold in given_by if hidden_gold]
    return RaterSummary(
        name=name,
        judgements=len(given_by),
        with_suggestion=sum(entry.suggested is not None for entry, _ in given_by),
        actions=actions,
        seconds=median(times) if times else None,
        golds_seen=len(golds),
        golds_missed=sum(verdict != "acceptable" for verdict in golds),
        excluded=name in judging.excluded,
    )
