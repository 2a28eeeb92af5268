"""Builds the sentences, tables and chart that show how far to trust a judge."""

from collections.abc import Callable, Mapping
from typing import Any

from coherence.analysis.correlation_results import FEWEST_SYSTEMS, Correlations
from coherence.analysis.preferences import TIE
from coherence.analysis.trust import Disagreement
from coherence.features.rating.checks import JudgeCheck
from coherence.features.rating.methods import BY_REPLY, BY_SYSTEM
from coherence.features.rating.views import rho_of
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.views import numbers
from coherence.views.charts import new_figure
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.markup import BASELINE, system_colours
from coherence.views.tables import Table, TableRow
from coherence.views.text import chart_text

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star", "triangle-down")
_MOST_POINTS = 3000
_QUOTED = 80


def _side(found: Estimate, neutral: float) -> int:
    """1 if the whole interval is above `neutral`, -1 if it is below, and otherwise 0."""
    if found.low is None or found.high is None:
        return 0
    return (found.low > neutral) - (found.high < neutral)


def _length_finding(check: JudgeCheck) -> str:
    if check.trust.length.bias.value is None:
        return "These replies cannot show a bias for length"
    return {
        1: "It favours long replies more than people do",
        -1: "It favours short replies more than people do",
        0: "No bias for length is shown",
    }[_side(check.trust.length.bias, 0.0)]


def _position_finding(first_shown: Estimate) -> str:
    if first_shown.value is None:
        return "It scores each reply alone, so it has no bias for position"
    return {
        1: "It favours the reply that it reads first",
        -1: "It favours the reply that it reads second",
        0: "No bias for position is shown",
    }[_side(first_shown, TIE)]


def trust_summary(found: Correlations, check: JudgeCheck) -> str:
    """Say how far a judge agrees with people, beginning at the level that the data support."""
    metric, pairs = found.metrics[check.name], check.trust.pairs

    def sentence(what: str, own: Estimate, people: Estimate, peers: str, rate: bool) -> str:
        if own.value is None:
            return f"Over {what}, its agreement with people is undefined."
        verb = "makes the same choice as people in" if rate else "agrees with people at rho"
        beside = "" if people.value is None else f"; {peers} {short_estimate(people, rate)}"
        return f"Over {own.n:,} {what}, it {verb} {short_estimate(own, rate)}{beside}."

    peers = "one rater agrees with the others at"
    levels = [sentence("replies", rho_of(metric.by_reply), found.ceiling_by_reply, peers, False)]
    if pairs:
        peers = "two people do in"
        levels = [sentence("pairs", pairs.with_people, pairs.among_people, peers, True)]
    if metric.n >= FEWEST_SYSTEMS:
        peers = "half of the raters agree with the other half at"
        systems = sentence("systems", rho_of(metric), found.ceiling, peers, False)
        levels.insert(0 if metric.is_settled else 1, systems)
    biases = [_length_finding(check), *([_position_finding(pairs.first_shown)] if pairs else ())]
    said = [*levels, *(f"{finding}." for finding in biases)]
    if metric.n < FEWEST_SYSTEMS:
        said.append(
            f"Whether it ranks systems as people do takes {FEWEST_SYSTEMS} systems to show."
        )
    return " ".join(said)


def _values(**estimates: Estimate) -> dict[str, Any]:
    return {
        name + suffix: value
        for name, one in estimates.items()
        for suffix, value in (("", one.value), ("_low", one.low), ("_high", one.high))
    }


def agreement_table(found: Correlations, check: JudgeCheck) -> Table:
    """Tabulate a judge's agreement with people at each level, beside people's with each other."""

    def row(level: str, own: Estimate, people: Estimate, *, rate: bool = False) -> TableRow:
        cells = [level, f"{own.n:,}", short_estimate(own, rate), short_estimate(people, rate)]
        return TableRow(cells, {"level": level, "n": own.n} | _values(judge=own, people=people))

    metric = found.metrics[check.name]
    rows = [row("By reply: rho", rho_of(metric.by_reply), found.ceiling_by_reply)]
    if pairs := check.trust.pairs:
        rows.insert(
            0, row("By pair: same choice", pairs.with_people, pairs.among_people, rate=True)
        )
    by_system = row("By system: rho", rho_of(metric), found.ceiling)
    rows.insert(0 if metric.is_settled else len(rows), by_system)
    return Table(
        f"Agreement of {check.label} with people's {found.aspect} ratings, with 95% intervals. "
        "Among people it is one rater against the others by reply, and half of the raters against "
        "the other half by system." + " People's ties are left out by pair." * bool(pairs),
        ["Level", "n", "Judge with people", "People with each other"],
        rows,
        [BY_SYSTEM, BY_REPLY],
    )


def bias_table(check: JudgeCheck) -> Table:
    """Tabulate a judge's bias for length and, in pairs, for position."""

    def row(name: str, found: Estimate, shown: str) -> TableRow:
        return TableRow([name, f"{found.n:,}", shown], {"measure": name, **dict(found)})

    length = check.trust.length
    rows = [
        row("Rho with length: the judge", length.judge, short_estimate(length.judge, rate=False)),
        row("Rho with length: people", length.people, short_estimate(length.people, rate=False)),
        row("Bias for length: the difference", length.bias, gap_text(length.bias, False)),
    ]
    if (pairs := check.trust.pairs) and pairs.first_shown.value is not None:
        first, flips = pairs.first_shown, pairs.reversed
        rows += [
            row("Preference for the first", first, short_estimate(first)),
            row("Choice changes with the order", flips, short_estimate(flips)),
        ]
    return Table(
        f"Biases of {check.label}, with 95% intervals. Length is in words."
        + " Without a bias for position, the preference is 50%." * (len(rows) > 3),
        ["Measure", "n", "Value"],
        rows,
        [BY_REPLY],
    )


def replies_table(check: JudgeCheck, replies: Mapping[str, RatedReply]) -> Table:
    """Tabulate each reply's rating, score and reason, furthest from people first."""

    def row(one: Disagreement) -> TableRow:
        reply = replies[one.id]
        texts = {"system": reply.system, "reply": reply.reply, "judge_reason": check.reason(one.id)}
        cells = [reply.system, reply.reply, f"{one.people:.2f}", f"{one.judge:.2f}"]
        scores = {"people": one.people, "judge": check.label, "judge_score": one.judge}
        return TableRow(cells, {"id": one.id, **texts, **scores, "rank_gap": one.gap})

    return Table(
        f"The replies that {check.label} ranks furthest from where people do.",
        ["System", "Reply", "People", "Model judge"],
        list(map(row, check.trust.replies)),
    )


TABLES: dict[str, Callable[[Correlations, JudgeCheck, Mapping[str, RatedReply]], Table]] = {
    "agreement": lambda found, check, replies: agreement_table(found, check),
    "bias": lambda found, check, replies: bias_table(check),
    "replies": lambda found, check, replies: replies_table(check, replies),
}
"""By the name that `--table` gives each."""


def coverage(check: JudgeCheck) -> list[str]:
    """Say what the judge could not score, or read only in part."""
    if check.column is None:
        return ["These scores came with the file. They count as a metric, and never as people's."]
    job, scores = check.column.job, check.column.scores.values()
    said = [f"It could not score {job.failed:,} of {job.total:,}, which are left out."]
    cut = sum(one.truncated for one in scores)
    said = said * bool(job.failed) + [f"It read only the end of {cut:,} contexts."] * bool(cut)
    if check.column.rubric:
        weighted = sum(bool(one.probabilities) for one in scores)
        said.append(
            f"Of its {len(scores):,} scores, {weighted:,} are weighted by its probabilities"
            + (", and the others are as it wrote them." if weighted < len(scores) else ".")
        )
    return said


def scores_chart(check: JudgeCheck, replies: Mapping[str, RatedReply], aspect: str) -> Any:
    """Plot each reply by its score and by people's mean rating. A click gives the reply's id."""
    every = check.trust.replies
    shown = sorted(every, key=lambda one: one.id)[:: 1 + len(every) // _MOST_POINTS]
    colours = system_colours(sorted({replies[one.id].system for one in shown}))
    is_crowded = len(colours) > len(_SYMBOLS)
    figure = new_figure(400, showlegend=not is_crowded)
    for number, (system, colour) in enumerate(colours.items()):
        own = [one for one in shown if replies[one.id].system == system]
        marker = (
            {"color": BASELINE} if is_crowded else {"color": colour, "symbol": _SYMBOLS[number]}
        )
        figure.add_scatter(
            x=[one.judge for one in own],
            y=[one.people for one in own],
            name=chart_text(system),
            mode="markers",
            marker=marker | {"opacity": 0.6},
            customdata=[[one.id] for one in own],
            hovertext=[_hover(replies[one.id], one) for one in own],
            hoverinfo="text",
        )
    figure.update_xaxes(title=chart_text(check.label), zeroline=False)
    rating = "share who prefer it" if check.trust.pairs else f"mean {aspect.replace('_', ' ')}"
    return figure.update_yaxes(title=f"People: {chart_text(rating)}", zeroline=False)


def _hover(reply: RatedReply, found: Disagreement) -> str:
    people, judge = (numbers.number(value, rate=False) for value in (found.people, found.judge))
    lines = reply.system, reply.reply[:_QUOTED], f"People {people}, model judge {judge}"
    return "<br>".join(map(chart_text, filter(None, lines)))
