"""A leaderboard, its paired tests and the papers' figures, as charts and tables."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, Literal

from coherence.analysis.correlation_results import join_with_and
from coherence.analysis.intervals import IS_EXACT
from coherence.analysis.metric import Metric
from coherence.analysis.paired import holm
from coherence.evaluation.leaderboard import (
    Leaderboard,
    LeaderboardRow,
    PairedTest,
    ReportedFigure,
    ReportedStudy,
)
from coherence.evaluation.task import task_named
from coherence.records.figures import Difference, Estimate
from coherence.records.jobs import Run
from coherence.records.texts import redacted
from coherence.views import methods, numbers
from coherence.views.charts import Bar, bar_chart
from coherence.views.tables import Table, TableRow

_MOST_COLUMNS = 4


def short_estimate(estimate: Estimate, rate: bool = True) -> str:
    """Format an estimate for a crowded table, leaving out the reason if it is undefined."""
    if estimate.value is None:
        return "undefined"
    note = "exact" if estimate.note == IS_EXACT else None
    return numbers.figure(estimate.model_copy(update={"note": note}), rate)


def gap_text(gap: Estimate, rate: bool) -> str:
    """Format a difference with its interval: '+4.0 (-1.2 to +9.1) points'."""
    if gap.value is None:
        return gap.note or "undefined"
    value, low, high = (
        None if end is None else f"{end * 100:+.1f}" if rate else f"{end:+.3f}"
        for end in (gap.value, gap.low, gap.high)
    )
    unit = " points" if rate else ""
    return f"{value} ({low} to {high}){unit}" if low and high else f"{value}{unit} (no interval)"


def leaderboard_chart(rows: Sequence[LeaderboardRow], metric: Metric) -> Any:
    """Draw the rows as bars. A click gives the run's id, a colon, and any baseline's name."""
    bars = []
    for row in rows:
        kind: Literal["baseline", "measured"] = "baseline" if row.is_baseline else "measured"
        link = f"{row.run.id}:{row.stored_baseline}"
        bars.append(Bar(row.marked_label, row.figure(metric), row.run.spec.system, kind, link))
    return bar_chart(bars, metric.label, rate=metric.is_rate)


def ranking_notes(rows: Sequence[LeaderboardRow], metric: Metric) -> list[str]:
    """Say so if the metric's rival would put some of the ranked systems in another order."""
    metrics = task_named(rows[0].run.spec.task).metrics if rows else ()
    rival = next((each for each in metrics if each.name == metric.rival), None)
    if rival is None:
        return []
    figures = [
        (row.label, own, other)
        for row in rows
        if row.is_ranked and not row.is_baseline
        if (own := row.figure(metric).value) is not None
        if (other := row.figure(rival).value) is not None
    ]
    swapped = [
        (a, b) for a, b in combinations(figures, 2) if (a[1] - b[1]) * (a[2] - b[2]) < -1e-12
    ]
    if not swapped:
        return []
    ((ahead, *_), (behind, *_)), more = swapped[0], len(swapped) - 1
    others = f", and so for {numbers.count(more, 'more pair')}" if more else ""
    return [
        f"The ranking depends on the metric: {ahead} is ahead of {behind} on '{metric.label}', and "
        f"behind it on '{rival.label}'{others}. Report both."
    ]


def leaderboard_table(
    board: Leaderboard,
    rows: Sequence[LeaderboardRow],
    ranked_by: Metric,
    link: Callable[[Run], str] = lambda run: "",
) -> Table:
    """Tabulate the rows. The screen shows `ranked_by` and a few more metrics; a file has all.

    Args:
        link: Gives the address to which a run's name leads.
    """
    task = task_named(board.task)
    measured = (m for m in task.metrics if any(row.figure(m).value is not None for row in rows))
    shown = [ranked_by, *(metric for metric in measured if metric != ranked_by)][:_MOST_COLUMNS]

    def values(row: LeaderboardRow) -> dict[str, Any]:
        found = {
            "system": row.label,
            "baseline": row.is_baseline,
            "n": row.figure(ranked_by).n,
            "failed": None if row.stored_baseline else row.run.job.failed,
            **row.coverage,
        }
        for metric in task.metrics:
            figure, name = row.figure(metric), metric.name
            found |= {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}
        if row.stored_baseline:
            return found
        return found | {"run": row.run.name, "signature": redacted(row.run.signature)}

    def table_row(row: LeaderboardRow) -> TableRow:
        failed = 0 if row.stored_baseline else row.run.job.failed - row.run.server_faults
        cells = [
            row.marked_label + (" (baseline)" if row.is_baseline else ""),
            f"{row.figure(ranked_by).n:,}" + (f" ({failed:,} failed)" if failed else ""),
            *(short_estimate(row.figure(metric), metric.is_rate) for metric in shown),
        ]
        return TableRow(cells, values(row), "" if row.stored_baseline else link(row.run))

    figures = (row.figure(metric) for metric in shown for row in rows)
    notes = dict.fromkeys(figure.note for figure in figures if figure.low is None and figure.note)
    runs = (row for row in rows if not row.stored_baseline)
    caveats = (f"{row.label}: {said}" for row in runs for said in row.run.caveats.values())
    title = f"{task.title} on {board.dataset.name}, with 95% intervals."
    return Table(
        " ".join([title, *ranking_notes(rows, ranked_by), *notes, *caveats]),
        ["System", "n", *(metric.label for metric in shown)],
        [table_row(row) for row in rows],
        methods=[
            *methods.of_metrics(shown),
            *baseline_methods(rows),
            *methods.of_estimates(row.figure(metric) for metric in shown for row in rows),
        ],
    )


def baseline_methods(rows: Sequence[LeaderboardRow]) -> list[str]:
    """Describe the baselines among the rows that have no run of their own."""
    stored = {row.stored_baseline: row.run.spec.task for row in rows if row.stored_baseline}
    described = ((name, task_named(task).builtins.get(name)) for name, task in stored.items())
    return [f"The baseline {name}: {said}" for name, said in described if said]


def _verdict(test: PairedTest, metric: Metric) -> str:
    if test.gap.value is None:
        return "No test"
    if test.is_settled:
        # On the items that both have, the run that is lower on the board can be the better one.
        first_wins = (test.gap.value > 0) == metric.higher_is_better
        return f"{test.first if first_wins else test.second} is better"
    if test.gap.value == 0:
        return "No difference on these items"
    needed = test.items_needed
    return "Not settled" + (f"; needs about {float(f'{needed:.2g}'):,.0f} items" if needed else "")


def differences_table(rows: Sequence[tuple[str, str, Difference]]) -> Table:
    """Tabulate differences in rates, with Holm's correction over all of them.

    Args:
        rows: For each difference, the label of its pair of runs, that of its metric, and itself.
    """

    def points(gap: Difference) -> str:
        if gap.value is None:
            return numbers.figure(gap)
        return gap_text(gap, rate=True).removesuffix(" points").replace("-", "−")

    cells = (
        [pair, metric, points(gap), numbers.p_value(p), f"{gap.n:,}"]
        for (pair, metric, gap), p in zip(rows, holm([gap.p for *_, gap in rows]), strict=True)
    )
    header = ["Paired difference", "Metric", "Points, with 95% interval", "p (Holm)", "n"]
    return Table(
        f"Paired differences in {join_with_and(dict.fromkeys(row[1] for row in rows))}.",
        header,
        [TableRow(said, {"n": gap.n}) for said, (*_, gap) in zip(cells, rows, strict=True)],
        methods=methods.of_differences([gap for *_, gap in rows]),
    )


def tests_table(tests: Sequence[PairedTest], metric: Metric) -> Table:
    """Tabulate paired tests, each with its finding in words."""

    def row(test: PairedTest) -> TableRow:
        gap, p = gap_text(test.gap, metric.is_rate), numbers.p_value(test.p_holm)
        cells = [test.first, test.second, f"{test.gap.n:,}", gap, p, _verdict(test, metric)]
        names = {"first": test.first, "second": test.second, "metric": metric.name}
        finding = {"p_holm": test.p_holm, "items_needed": test.items_needed}
        return TableRow(cells, names | test.gap.model_dump(exclude={"note"}) | finding)

    return Table(
        f"{metric.label}: paired permutation tests on the items that count in both runs, with "
        "95% intervals and Holm's correction.",
        ["First", "Second", "n", "First minus second", "p (Holm)", "Finding"],
        [row(test) for test in tests],
        methods=methods.of_differences([test.gap for test in tests]),
    )


def figures_table(figures: Sequence[ReportedFigure], metrics: Sequence[Metric]) -> Table:
    """Tabulate the papers' figures for a task, marked as reported."""
    shown = [metric for metric in metrics if any(metric.name in one.metrics for one in figures)]

    def cell(figure: ReportedFigure, metric: Metric) -> str:
        value = figure.metrics.get(metric.name)
        if value is None:
            return "not reported"
        # As many digits as the paper gives.
        return f"{value * 100:g}%" if metric.is_rate else f"{value:g}"

    def row(figure: ReportedFigure) -> TableRow:
        system = figure.system + (f", {figure.condition}" if figure.condition else "")
        values = figure.model_dump(exclude={"metrics"}) | {"reported": True, **figure.metrics}
        return TableRow(
            [system, figure.dataset, *(cell(figure, metric) for metric in shown)], values
        )

    sources = "; ".join(dict.fromkeys(figure.source for figure in figures))
    return Table(
        f"Reported, not measured here, and without intervals. From {sources}.",
        ["System", "The paper's data", *(f"{metric.label} (reported)" for metric in shown)],
        [row(figure) for figure in figures],
    )


def study_table(study: ReportedStudy) -> Table:
    """Tabulate a paper's correlations between metrics and ratings, marked as reported."""
    origin, rows = {"n": study.systems, "reported": True, "source": study.source}, []
    for metric in study.metrics:
        cells = [metric.name, str(study.systems), f"{metric.spearman:g}", f"{metric.p:.2f}"]
        rows.append(TableRow(cells, metric.model_dump() | origin))
    return Table(
        f"Reported, not measured here, on other systems and ratings. From {study.source}.",
        ["Metric", "n", "Spearman's rho (reported)", "p (reported)"],
        rows,
    )
