"""The charts of interviews and plain answering. A click on a mark opens its examples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.control import can_vary
from coherence.evaluation.figures import counted_scores
from coherence.evaluation.listing import label_of, list_runs, system_label
from coherence.features.interview import charts
from coherence.features.interview.charts import UNMEASURED, Curve
from coherence.features.interview.scoring import KIND_LABELS
from coherence.features.interview.screen.controls import choose_runs, labels_of
from coherence.features.interview.settings import CONTROLS, RULE_INTERVIEWERS
from coherence.features.interview.task import INTERVIEW
from coherence.records.figures import Estimate
from coherence.records.jobs import Run, Score
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import chart, show_rows
from coherence.ui.toolbar import link, open_link, toolbar
from coherence.ui.widgets import owner_button, showing_errors
from coherence.views import methods, numbers
from coherence.views.charts import Bar, bar_chart
from coherence.views.markup import table_html
from coherence.views.tables import Table, TableRow
from coherence.views.text import plain

_CHARTS = {
    "attempts": "Success by attempt",
    "measures": "QPR, PFR and ACR",
    "turns": "F1 by turn",
    "ranking": "Ranking",
}
_EXAMPLES = {"pfr": "never", "qpr": "hinted", "acr": "abstained"}
"""For each measure, the outcome that shows what is behind it."""
_HINTS = {
    "hints": "Hints given",
    "drafts_leak": "Drafts that gave the answer away",
    "drafts_repeat": "Drafts that repeated a hint",
    "hints_replaced": "Replaced by a neutral hint",
}
_MOST_RUNS = 6


def show_charts(workspace: Workspace, runs: Sequence[Run]) -> None:
    """Draw the chosen chart for a dataset's runs."""
    with toolbar("qa-charts"):
        which = url_state.view(_CHARTS, "chart")
        finished = [run for run in runs if run.has_figures]
        usable = [
            r for r in finished if r.spec.task == "interview" or which in ("turns", "ranking")
        ]
        if which in ("attempts", "ranking") and usable:
            chosen = [_choose_one(usable)]
        else:
            chosen = choose_runs(usable, _MOST_RUNS, _MOST_RUNS) if usable else []
    if not chosen:
        st.info("Choose a system." if usable else "This chart needs a finished interview.")
    elif which == "attempts":
        _success_by_attempt(workspace, chosen[0])
    elif which == "measures":
        _hint_metrics(workspace, chosen, labels_of(runs))
    elif which == "turns":
        _f1_by_turn(workspace, chosen, labels_of(runs))
    else:
        _ranking(finished, chosen[0])


def _choose_one(runs: Sequence[Run]) -> Run:
    """The first of the runs in the URL, until another is chosen."""
    labels = labels_of(runs)
    first = next((key for key in url_state.get("runs").split(",") if key in labels), None)
    key = url_state.choose("System", "run", labels, default=first)
    return next(run for run in runs if str(run.id) == key)


def _draw(figure: Any, key: str, title: str, runs: Iterable[Run]) -> None:
    def examples(mark: list[Any]) -> None:
        if mark[0]:
            open_link(mark, "replay", "question")

    with on_screen.showing(runs):
        chart(figure, key, examples, title=title)


def _scores(workspace: Workspace, run: Run) -> list[Score]:
    return cached(("scores", cache_key(run)), lambda: counted_scores(workspace, run))


def _baselines(workspace: Workspace, run: Run, shown: Sequence[Run]) -> dict[str, list[Score]]:
    """Score the baselines that are not on the chart already as runs of their own."""
    score = partial(charts.baseline_scores, workspace, run)
    with st.spinner("Measuring the baselines"):
        found = cached(("baselines", cache_key(run)), score)
    systems = {each.spec.system for each in shown}
    interviewer = run.spec.settings.get("interviewer", "built-in")
    note = "" if interviewer in RULE_INTERVIEWERS else ", built-in hints"
    note = ", not rewritten" if run.spec.settings.get("rewriter") else note
    return {name + note: scores for name, scores in found.items() if name not in systems}


def _success_by_attempt(workspace: Workspace, run: Run) -> None:
    siblings = list_runs(workspace, "interview", workspace.datasets.get(run.spec.dataset_id))
    variants = charts.runs_by_interviewer(siblings, run)
    finished = {name: variant for name, variant in variants.items() if variant.has_figures}
    own, baselines = _scores(workspace, run), _baselines(workspace, run, [run])
    attempts = run.spec.settings["hints"] + 1
    kinds: dict[str | None, str] = {None: "All"}
    kinds |= {k: label for k, label in KIND_LABELS.items() if charts.total(own, f"{k}_questions")}
    panels = {}
    for kind, title in kinds.items():
        panels[title] = [
            Curve(
                f"{name} (control)" if name in CONTROLS else f"{system_label(name)} hints",
                charts.success_curve(_scores(workspace, variant), attempts, kind),
                variant.spec.system,
                [link(runs=variant.id, show=kind)] * attempts,
            )
            for name, variant in finished.items()
        ] + [
            Curve(name, charts.success_curve(scores, attempts, kind))
            for name, scores in baselines.items()
        ]
    _draw(
        charts.attempts_chart(panels),
        "success-by-attempt",
        f"Success of {run.label} after each hint",
        finished.values(),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "Hints help only as far as they beat the controls: repeat asks again, and mismatched "
            "gives another question's hint. Click a point to read its interviews."
        )
        incomplete = not set(RULE_INTERVIEWERS) <= set(variants) and can_vary(run)
        if incomplete and owner_button(
            workspace, "Run the other interviewers", icon=":material/play_arrow:"
        ):
            with showing_errors():
                charts.start_controls(workspace, siblings, run)
                st.rerun()


def _hint_metrics(workspace: Workspace, runs: Sequence[Run], labels: Mapping[str, str]) -> None:
    metrics = {metric.name: metric for metric in INTERVIEW.metrics}
    metric = metrics[url_state.view({name: metrics[name].label for name in _EXAMPLES}, "measure")]
    systems = {run.spec.system for run in runs}
    baselines = {name: found for name, found in runs[0].baselines.items() if name not in systems}
    bars = []
    for run in runs:
        figure = run.metrics[metric.name]
        examples = link(runs=run.id, show=_EXAMPLES[metric.name])
        bars.append(Bar(labels[str(run.id)], figure, run.spec.system, link=examples))
    bars += [Bar(name, found[metric.name], kind="baseline") for name, found in baselines.items()]
    _draw(
        bar_chart(bars, metric.label, rate=metric.is_rate),
        f"interview-{metric.name}",
        f"{metric.label} by system",
        runs,
    )
    st.caption(
        f"{metric.description} {'Higher' if metric.higher_is_better else 'Lower'} is better. "
        f"The baselines follow the protocol and passages of {plain(labels[str(runs[0].id)])}."
    )
    rows = [(labels[str(run.id)], run.metrics) for run in runs]
    rows += [(f"{name} (baseline)", found) for name, found in baselines.items()]
    columns = [metrics[name] for name in ("success", *_EXAMPLES)]
    cells = (
        [label, f"{found['success'].n:,}", *(_cell(found[m.name], m.is_rate) for m in columns)]
        for label, found in rows
    )
    header = ["System", "n", "Success", *map(str.upper, _EXAMPLES)]
    said = [*methods.of_metrics(columns), methods.JACKKNIFE]
    with on_screen.showing(runs):
        listed = [TableRow(row, {}) for row in cells]
        show_rows(Table("Success with hints, with 95% intervals.", header, listed, said))
    if any(found[metric.name].value is None for _, found in rows for metric in columns):
        st.caption("ACR is undefined without a wrong abstention, and QPR without a right answer.")
    counts = (
        [labels[str(run.id)], *(f"{charts.total(_scores(workspace, run), k):,}" for k in _HINTS)]
        for run in runs
    )
    st.html(table_html(["System", *_HINTS.values()], counts))


def _cell(estimate: Estimate, rate: bool) -> str:
    return "undefined" if estimate.value is None else numbers.figure(estimate, rate)


def _f1_by_turn(workspace: Workspace, runs: Sequence[Run], labels: Mapping[str, str]) -> None:
    curves = []
    for run in runs:
        points = charts.f1_by_turn(_scores(workspace, run))
        links = [link(runs=run.id, question=turn) for turn in range(1, len(points) + 1)]
        curves.append(Curve(labels[str(run.id)], points, run.spec.system, links))
    baselines = _baselines(workspace, runs[0], runs)
    curves += [Curve(name, charts.f1_by_turn(scores)) for name, scores in baselines.items()]
    _draw(charts.turns_chart(curves), "f1-by-turn", "F1 by the turn of the conversation", runs)
    st.caption(
        "A fall in later turns with predicted history, and none with reference history, means that "
        "the system is misled by its own answers. n and the baselines follow the first system."
    )


def _ranking(runs: Sequence[Run], like: Run) -> None:
    table = charts.ranking_table(runs, like)
    curves = []
    systems = dict.fromkeys(name for column in table.values() for name in column)
    for system in systems:
        entries = [column.get(system) for column in table.values()]
        points = [each.estimate if each else UNMEASURED for each in entries]
        links = [link(runs=each.run.id) if each and each.run else "" for each in entries]
        coloured_as = None if system in INTERVIEW.baselines else system
        own = (each.run for each in entries if each and each.run)
        renamed = (run.label for run in own if run.label != label_of(run.spec))
        curves.append(Curve(next(renamed, system_label(system)), points, coloured_as, links))
    # Two models can end in the same short name.
    labels = [curve.label for curve in curves]
    for place, system in enumerate(systems):
        if labels.count(labels[place]) > 1:
            curves[place] = replace(curves[place], label=system)
    ranked = [each.run for column in table.values() for each in column.values() if each.run]
    figure = charts.ranking_chart(list(table), curves)
    _draw(figure, "ranking-by-protocol", "The systems' ranking under each protocol", ranked)
    st.caption(
        f"Every finished run on the same {like.job.total:,} questions as the chosen one. Where "
        "lines cross, the protocol changes the ranking. A rank counts only the systems measured "
        "under that protocol; run plain answering or other interviewers to add columns."
    )
