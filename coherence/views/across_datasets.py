"""One table of a task's systems across several datasets."""

from collections.abc import Sequence
from typing import Any

from coherence.analysis.metric import Metric
from coherence.evaluation.leaderboard import Leaderboard, LeaderboardRow, rank_runs
from coherence.evaluation.task import task_named
from coherence.records.jobs import Run
from coherence.views import methods
from coherence.views.leaderboard import baseline_methods, short_estimate
from coherence.views.tables import Table, TableRow


def tabulated_runs(boards: Sequence[Leaderboard]) -> list[Run]:
    """Return each system's newest run on each dataset, and a ranked one before any other."""
    chosen: dict[tuple[int, str], Run] = {}
    for board in boards:
        for run in sorted(board.runs, key=lambda run: (run.is_ranked, run.id), reverse=True):
            chosen.setdefault((board.dataset.id, run.label), run)
    return list(chosen.values())


def across_table(boards: Sequence[Leaderboard], metric: Metric) -> Table:
    """Tabulate one metric, with a row for each system and a column for each board's dataset."""
    systems: dict[str, dict[str, LeaderboardRow]] = {}
    for board in boards:
        for row in rank_runs(tabulated_runs([board]), metric):
            label = row.label + " (baseline)" * row.is_baseline
            systems.setdefault(label, {})[board.dataset.name] = row
    names = [board.dataset.name for board in boards]

    def cell(row: LeaderboardRow) -> str:
        figure = row.figure(metric)
        said = f"{short_estimate(figure, metric.is_rate)}, n = {figure.n:,}"
        return said if row.stored_baseline else row.run.marked(said)

    def table_row(label: str, own: dict[str, LeaderboardRow]) -> TableRow:
        values: dict[str, Any] = {"system": label}
        for name, row in own.items():
            figure = row.figure(metric).model_dump(exclude={"note"})
            values |= {f"{name} {part}": value for part, value in figure.items()}
        return TableRow([label, *(cell(own[n]) if n in own else "not run" for n in names)], values)

    rows = [row for own in systems.values() for row in own.values()]
    repeated = len(tabulated_runs(boards)) < sum(len(board.runs) for board in boards)
    baselines_last = sorted(systems, key=lambda label: label.endswith(" (baseline)"))
    return Table(
        f"{task_named(boards[0].task).title} across datasets: {metric.label}, with 95% intervals."
        + " Of a system's runs on one dataset, the newest is shown." * repeated,
        ["System", *names],
        [table_row(label, systems[label]) for label in baselines_last],
        methods=[
            *methods.of_metrics([metric]),
            *baseline_methods(rows),
            *methods.of_estimates(row.figure(metric) for row in rows),
        ],
    )
