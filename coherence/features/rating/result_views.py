"""Builds the tables and charts of what ratings say of systems: means, strengths, differences."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coherence.analysis.correlation_results import SIGNIFICANT
from coherence.analysis.prediction_powered import PoweredDifference, PoweredEstimate, PoweredMean
from coherence.analysis.preferences import HeadToHead, SystemStrength
from coherence.features.rating.fewer_ratings import FewerRatings
from coherence.features.rating.methods import POWERED, STRENGTHS
from coherence.features.rating.results import AspectResults
from coherence.records.figures import Estimate
from coherence.views import numbers
from coherence.views.charts import error_bars, new_figure
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.markup import BASELINE, system_colours
from coherence.views.methods import JACKKNIFE, of_differences
from coherence.views.tables import Table, TableRow
from coherence.views.text import chart_text

_LONGEST_NAME = 42


def _spelt(aspect: str) -> str:
    return aspect.replace("_", " ")


def _notes(figures: Sequence[Estimate]) -> str:
    return "".join(f" {note}" for note in dict.fromkeys(one.note for one in figures) if note)


def _columns(name: str, figure: Estimate) -> dict[str, float | None]:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}


def _finding(gap: PoweredDifference) -> str:
    if gap.low is None or gap.high is None or gap.low <= 0 <= gap.high:
        return "Not settled"
    return f"{gap.first if gap.low > 0 else gap.second} is higher"


def means_table(means: Sequence[PoweredMean], aspect: str) -> Table:
    """Tabulate each system's mean rating by people."""
    rows = [
        TableRow(
            [one.system, f"{one.n:,}", short_estimate(one, rate=False)],
            {"system": one.system, "n": one.n, **_columns("mean", one)},
        )
        for one in means
    ]
    caption = f"People's mean {_spelt(aspect)} rating of each system, with 95% intervals."
    return Table(caption + _notes(means), ["System", "n", "Mean rating"], rows, [JACKKNIFE])


def differences_table(differences: Sequence[PoweredDifference], aspect: str) -> Table:
    """Tabulate the difference between each two systems' mean ratings."""
    rows = [
        TableRow(
            [gap.first, gap.second, gap_text(gap, rate=False), _finding(gap)],
            {"first": gap.first, "second": gap.second, **_columns("difference", gap)},
        )
        for gap in differences
    ]
    return Table(
        f"Differences in people's mean {_spelt(aspect)} rating. Each 95% interval stands alone, "
        "without a correction for their number.",
        ["First", "Second", "First minus second", "Finding"],
        rows,
        [JACKKNIFE],
    )


def _both(figure: PoweredEstimate, write: Callable[[Estimate, bool], str]) -> list[str]:
    is_helped = (figure.low, figure.high) != (figure.people.low, figure.people.high)
    return [write(figure.people, False), write(figure, False) if is_helped else "From people alone"]


def _powered_values(figure: PoweredEstimate) -> dict[str, object]:
    counts = {"rated": figure.n, "unrated": figure.unrated, "replies_saved": figure.replies_saved}
    return {**_columns("people", figure.people), **_columns("with_judge", figure), **counts}


def powered_means_table(found: FewerRatings) -> Table:
    """Tabulate each system's mean from people alone, and with a judge's help."""
    means, what, judge = found.systems, _spelt(found.figure), found.judge

    def row(one: PoweredMean) -> TableRow:
        figures = _both(one, short_estimate)
        cells = [one.system, f"{one.n:,}", f"{one.unrated:,}", *figures, f"{one.replies_saved:,}"]
        return TableRow(cells, {"system": one.system} | _powered_values(one))

    return Table(
        f"Each system's {what}, with 95% intervals. The prediction-powered figure estimates "
        f"people's mean too, helped by the scores of {judge}. Saved is how many further "
        "replies, pairs or dialogues people would have to rate for an interval as narrow."
        + _notes(means),
        ["System", "Rated", "Only judged", "People alone", "Prediction-powered", "Saved"],
        [row(one) for one in means],
        [POWERED],
    )


def powered_differences_table(found: FewerRatings) -> Table:
    """Tabulate the differences between systems, as `powered_means_table` does their means."""
    gaps, what, judge = found.differences, _spelt(found.figure), found.judge

    def row(gap: PoweredDifference) -> TableRow:
        figures = _both(gap, gap_text)
        cells = [gap.first, gap.second, *figures, f"{gap.replies_saved:,}", _finding(gap)]
        return TableRow(cells, {"first": gap.first, "second": gap.second} | _powered_values(gap))

    return Table(
        f"Differences in the {what}, first minus second, from people alone and helped by the "
        f"scores of {judge}. Each 95% interval stands alone, without a "
        f"correction for their number.{_notes(gaps)}",
        ["First", "Second", "People alone", "Prediction-powered", "Saved", "Finding"],
        [row(gap) for gap in gaps],
        [POWERED],
    )


POWERED_TABLES = {"powered": powered_means_table, "powered-differences": powered_differences_table}


def strengths_table(found: Sequence[SystemStrength], aspect: str) -> Table:
    """Tabulate each system's Bradley-Terry strength and its win rate."""

    def row(one: SystemStrength) -> TableRow:
        figures = short_estimate(one.strength, rate=False), short_estimate(one.win_rate)
        values = _columns("strength", one.strength) | _columns("win_rate", one.win_rate)
        cells = [one.name, f"{one.win_rate.n:,}", *figures]
        return TableRow(cells, {"system": one.name, "n": one.win_rate.n, **values})

    return Table(
        f"Bradley-Terry strengths from people's choices ({_spelt(aspect)}), with 95% intervals. "
        "The average system has 0, and one that is stronger by 1 wins 73% of pairs. A tie is half "
        f"a win.{_notes([one.strength for one in found])}",
        ["System", "Pairs", "Strength", "Win rate"],
        [row(one) for one in found],
        [STRENGTHS],
    )


def head_to_head_table(found: Sequence[HeadToHead], aspect: str) -> Table:
    """Tabulate the wins, ties and losses of each two systems, with a test."""

    def row(one: HeadToHead) -> TableRow:
        is_settled = one.p_holm is not None and one.p_holm < SIGNIFICANT
        counts = (f"{count:,}" for count in (one.wins, one.ties, one.losses))
        cells = [one.first, one.second, *counts, gap_text(one, True), numbers.p_value(one.p_holm)]
        finding = f"{one.first} is chosen more" if is_settled else "Not settled"
        values = {"first": one.first, "second": one.second} | one.model_dump(exclude={"note"})
        return TableRow([*cells, finding], values)

    return Table(
        f"How often people chose the first system over the second ({_spelt(aspect)}), by each "
        "pair's majority. The margin is the share of choices won minus that lost, with its 95% "
        "interval, a permutation test and Holm's correction.",
        ["First", "Second", "Wins", "Ties", "Losses", "Margin", "p (Holm)", "Finding"],
        [row(one) for one in found],
        of_differences(found),
    )


def round_tables(results: AspectResults) -> dict[str, Table]:
    """Return the tables of what a round shows on one aspect, without any that is empty."""
    tables = {
        "means": means_table(results.means, results.name),
        "differences": differences_table(results.differences, results.name),
        "strengths": strengths_table(results.strengths, results.name),
        "head-to-head": head_to_head_table(results.head_to_head, results.name),
    }
    return {name: table for name, table in tables.items() if table.rows}


def intervals_chart(
    figures: Mapping[str, Estimate], title: str, before: Mapping[str, Estimate] | None = None
) -> Any:
    """Draw each system's figure as a point with its interval.

    Args:
        before: People's figures alone, which are drawn in grey above the others.
    """
    colours = system_colours(list(figures))
    figure = new_figure(110 + (46 if before else 36) * len(figures), showlegend=bool(before))
    series = {"People alone": before, "Prediction-powered": figures} if before else {"": figures}
    for name, own in series.items():
        shift = 0.0 if not before else -0.16 if own is before else 0.16
        for row, (system, found) in enumerate(own.items()):
            colour = BASELINE if own is before else colours[system]
            figure.add_scatter(
                x=[found.value],
                y=[row + shift],
                error_x=error_bars([found]) | {"color": colour},
                mode="markers",
                marker={"size": 10, "color": colour, "symbol": "square" if shift < 0 else "circle"},
                name=name,
                showlegend=row == 0,
                hovertext=chart_text(f"{system}: {numbers.figure(found, False)}, n = {found.n:,}"),
                hoverinfo="text",
            )
    names = (n if len(n) <= _LONGEST_NAME else n[: _LONGEST_NAME - 1] + "…" for n in figures)
    figure.update_layout(legend={"itemclick": False, "itemdoubleclick": False})
    figure.update_xaxes(title=f"{chart_text(title)}, with 95% interval", showgrid=True)
    return figure.update_yaxes(
        tickvals=list(range(len(figures))),
        ticktext=[*map(chart_text, names)],
        range=[len(figures) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )
