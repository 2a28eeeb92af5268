"""The papers' figures as tables of their own, each marked as reported."""

from collections.abc import Sequence

from coherence.analysis.metric import Metric
from coherence.evaluation.reported import ReportedFigure, ReportedStudy
from coherence.views.tables import Row, Table


def figures_table(figures: Sequence[ReportedFigure], metrics: Sequence[Metric]) -> Table:
    """Tabulate the papers' figures for a task, marked as reported."""
    shown = [metric for metric in metrics if any(metric.name in one.metrics for one in figures)]

    def cell(figure: ReportedFigure, metric: Metric) -> str:
        value = figure.metrics.get(metric.name)
        if value is None:
            return "not reported"
        # As many digits as the paper gives.
        return f"{value * 100:g}%" if metric.is_rate else f"{value:g}"

    def row(figure: ReportedFigure) -> Row:
        system = figure.system + (f", {figure.condition}" if figure.condition else "")
        values = figure.model_dump(exclude={"metrics"}) | {"reported": True, **figure.metrics}
        return Row([system, figure.dataset, *(cell(figure, metric) for metric in shown)], values)

    sources = "; ".join(dict.fromkeys(figure.source for figure in figures))
    return Table(
        f"Reported, not measured here, and without intervals. From {sources}.",
        ["System", "The paper's data", *(f"{metric.label} (reported)" for metric in shown)],
        [row(figure) for figure in figures],
    )


def study_table(study: ReportedStudy) -> Table:
    """Tabulate a paper's correlations between metrics and ratings, marked as reported."""
    return Table(
        f"Reported, not measured here, on other systems and ratings. From {study.source}.",
        ["Metric", "n", "Spearman's rho (reported)", "p (reported)"],
        [
            Row(
                [metric.name, str(study.systems), f"{metric.spearman:g}", f"{metric.p:.2f}"],
                metric.model_dump()
                | {"n": study.systems, "reported": True, "source": study.source},
            )
            for metric in study.metrics
        ],
    )
