"""The runs on screen, and the line of figures above every view."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from coherence.evaluation.leaderboard import rank_runs
from coherence.evaluation.listing import run_labels
from coherence.features.responses.selection.diagnosis import QuestionResults
from coherence.features.responses.selection.metrics import ACCURACY
from coherence.features.responses.selection.records import LossReduction
from coherence.features.responses.selection.results import counted_results
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.cache import cache_key, cached, metrics_of
from coherence.views.leaderboard import ranking_notes, short_estimate
from coherence.views.markup import system_names, tag
from coherence.views.text import plain


@dataclass(frozen=True)
class ShownRuns:
    """The dataset and runs on screen, and whether mean or summed losses are compared."""

    workspace: Workspace
    dataset: Dataset
    runs: Sequence[Run]
    rule: LossReduction

    @property
    def labels(self) -> dict[int, str]:
        return run_labels(self.runs)

    def counted(self, run: Run) -> QuestionResults:
        """Return the results that breakdowns may use: those behind the run's headline figures."""
        return cached(("counted", cache_key(run)), lambda: counted_results(self.workspace, run))

    def address(self, **changes: object) -> str:
        runs = ",".join(str(run.id) for run in self.runs)
        here = {"dataset": self.dataset.id, "runs": runs, "loss": self.rule}
        return screens.address("select", **(here | changes))


def pick_rule(workspace: Workspace, runs: Sequence[Run]) -> LossReduction:
    """Offer the choice of mean or summed loss, unless a run has no mean."""
    for run in runs:
        if run.job.done and metrics_of(workspace, run)[ACCURACY["mean"].name].value is None:
            st.caption(
                "By summed loss",
                help="A file of scores here has no token counts, and so no mean loss.",
                width="content",
            )
            return "sum"
    options = {"mean": "By mean loss", "sum": "By summed loss"}
    return "sum" if url_state.choose("Loss", "loss", options, width=170) == "sum" else "mean"


def accuracies(shown: ShownRuns) -> None:
    """Draw the line of accuracies, best first."""
    metric = ACCURACY[shown.rule]
    runs = [
        run.model_copy(update={"metrics": metrics_of(shown.workspace, run)}) for run in shown.runs
    ]
    parts = []
    rows = rank_runs(runs, metric)
    names = system_names(
        {row.marked_label: row.run.spec.system for row in rows if not row.is_baseline}
    )
    for row in rows:
        figure = row.figure(metric)
        name = f"{row.marked_label} (baseline)" if row.is_baseline else names[row.marked_label]
        partial = " so far" if row.run.job.active else ""
        size = tag("span", "co-muted", f" n = {figure.n:,}{partial}")
        parts.append(tag("span", "", name, " ", tag("b", "", short_estimate(figure)), size))
    figures = tag("div", "co-figures", tag("span", "", f"{metric.label}:"), *parts)
    st.html(tag("div", "", figures, tag("div", "co-muted", metric.description)))
    for note in ranking_notes(rows, metric):
        st.warning(plain(note), icon=":material/swap_vert:")
