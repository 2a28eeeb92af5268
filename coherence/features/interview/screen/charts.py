"""The charts of interviews and plain answering. A click on a mark opens its examples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from coherence.analysis.paired import holm
from coherence.evaluation.control import start_run
from coherence.evaluation.cost import cost_of_runs
from coherence.evaluation.figures import counted_scores
from coherence.evaluation.listing import label_of, list_runs, system_label
from coherence.features.interview import charts
from coherence.features.interview.charts import UNMEASURED, Curve, Gains
from coherence.features.interview.scoring import KIND_LABELS
from coherence.features.interview.screen.controls import choose_runs, labels_of
from coherence.features.interview.settings import CONTROLS, DEFAULT_INTERVIEWER, RULE_INTERVIEWERS
from coherence.features.interview.task import INTERVIEW
from coherence.records.figures import Estimate
from coherence.records.jobs import Run, RunSpec, Score
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import chart, show_rows
from coherence.ui.launch import show_cost
from coherence.ui.toolbar import link, open_link, toolbar
from coherence.ui.widgets import showing_errors
from coherence.views import methods, numbers
from coherence.views.charts import Bar, bar_chart
from coherence.views.markup import table_html
from coherence.views.tables import Table, TableRow
from coherence.views.text import plain

_CHARTS = {
    "gain": "Gain from hints",
    "attempts": "Success by attempt",
    "measures": "Other measures",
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
_NO_MODEL = "overlap"
_MOST_RUNS = 6


def show_charts(workspace: Workspace, runs: Sequence[Run]) -> None:
    """Draw the chosen chart for a dataset's runs."""
    with toolbar("qa-charts"):
        which = url_state.view(_CHARTS, "chart")
        finished = [run for run in runs if run.has_figures]
        usable = [
            r for r in finished if r.spec.task == "interview" or which in ("turns", "ranking")
        ]
        usable = [run for run in usable if which != "gain" or charts.has_hints(run)]
        if which in ("attempts", "ranking") and usable:
            chosen = [_choose_one(usable)]
        else:
            chosen = choose_runs(usable, _MOST_RUNS, _MOST_RUNS) if usable else []
    if not chosen:
        needed = "a finished interview" + " with hints" * (which == "gain")
        st.info("Choose a system." if usable else f"This chart needs {needed}.")
    elif which == "gain":
        _gain(workspace, chosen, runs)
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
    score = partial(charts.baseline_scores, workspace, run.spec)
    with st.spinner("Measuring the baselines"):
        found = cached(
            ("baselines", cache_key(run)), lambda: {n: score(n) for n in INTERVIEW.baselines}
        )
    systems = {each.spec.system for each in shown}
    interviewer = run.spec.settings.get("interviewer", DEFAULT_INTERVIEWER)
    note = "" if interviewer in RULE_INTERVIEWERS else f", {DEFAULT_INTERVIEWER} hints"
    note = ", not rewritten" if run.spec.settings.get("rewriter") else note
    return {name + note: scores for name, scores in found.items() if name not in systems}


def _gains(workspace: Workspace, runs: Sequence[Run], run: Run) -> Gains:
    key = ("gains", *map(cache_key, charts.runs_by_interviewer(runs, run).values()))
    return cached(key, partial(charts.gains, workspace, runs, run))


def show_gain_line(workspace: Workspace, shown: Sequence[Run], runs: Sequence[Run]) -> None:
    """Say what each of the `shown` runs gains over asking again, where that was run too."""
    labels = labels_of(runs)
    said = [
        f"{numbers.figure(gain)} for {plain(labels[str(run.id)])}, n = {gain.n:,}"
        for run in shown
        if charts.has_hints(run) and run.has_figures
        if (gain := _gains(workspace, runs, run).get("repeat"))
    ]
    if said:
        st.markdown(f"**{charts.GAINS['repeat']}:** {' · '.join(said)}")


def _gain(workspace: Workspace, chosen: Sequence[Run], runs: Sequence[Run]) -> None:
    found = ((run, _gains(workspace, runs, run)) for run in chosen)
    if measured := [(run, gains) for run, gains in found if "repeat" in gains]:
        _draw_gains(workspace, measured, runs)
    else:
        st.info("The gain is measured against a run that only asks again, and none has finished.")
    _offer_controls(workspace, chosen, runs)


def _draw_gains(
    workspace: Workspace, measured: Sequence[tuple[Run, Gains]], runs: Sequence[Run]
) -> None:
    labels, first = labels_of(runs), measured[0][0]
    rows, bars, note = {}, [], ""
    behind: dict[int, Run] = {}
    for run, gains in measured:
        label, variants = labels[str(run.id)], charts.runs_by_interviewer(runs, run)
        rows[label] = gains
        examples = link(runs=run.id, show="hinted")
        bars.append(Bar(label, gains["repeat"], run.spec.system, link=examples))
        behind |= {each.id: each for each in (run, *(variants[name] for name in gains))}
    if all(run.spec.system != _NO_MODEL for run, _ in measured):
        measure = partial(charts.baseline_gains, workspace, first, _NO_MODEL)
        gains = cached(("baseline-gains", cache_key(first)), measure)
        rows[f"{_NO_MODEL} (baseline)"] = gains
        bars.append(Bar(_NO_MODEL, gains["repeat"], kind="baseline"))
        note = f" The baseline follows the protocol and passages of {plain(labels[str(first.id)])}."
    _draw(bar_chart(bars, charts.GAINS["repeat"]), "gain", charts.GAINS["repeat"], behind.values())
    with on_screen.showing(behind.values()):
        show_rows(_gain_table(rows))
    st.caption(
        "A gain is the share of questions answered with hints, minus the share under a control. "
        f"{methods.HOLM} {_NO_MODEL} only matches words, so its gain shows how far the hints tell "
        f"where to look.{note}"
    )


def _gain_table(rows: Mapping[str, Gains]) -> Table:
    gaps = [gains[name] for gains in rows.values() for name in charts.GAINS if name in gains]
    corrected = map(numbers.p_value, holm([gap.p for gap in gaps]))
    listed = []
    for label, gains in rows.items():
        cells = [label, f"{gains['repeat'].n:,}"]
        for gap in map(gains.get, charts.GAINS):
            cells += [_cell(gap, True), next(corrected)] if gap else ["not run", ""]
        listed.append(TableRow(cells, {}))
    header = ["System", "n", *(cell for title in charts.GAINS.values() for cell in (title, "p"))]
    caption = "Gains in success, with 95% intervals and paired p-values."
    return Table(caption, header, listed, methods.of_differences(gaps))


def _offer_controls(workspace: Workspace, chosen: Sequence[Run], runs: Sequence[Run]) -> None:
    specs: list[RunSpec] = []
    for run in chosen:
        specs += [spec for spec in charts.missing_controls(runs, run) if spec not in specs]
    if specs and workspace.actor.is_owner:
        with showing_errors():
            show_cost(cost_of_runs(workspace, specs))
            if st.button("Run the controls", icon=":material/play_arrow:"):
                for spec in specs:
                    start_run(workspace, spec)
                st.rerun()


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
    st.caption(
        "Hints help only as far as they beat the controls: repeat asks again, and mismatched "
        "gives another question's hint. Click a point to read its interviews."
    )
    _offer_controls(workspace, [run], siblings)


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
    header = ["System", "n", "Success", *(metrics[name].label for name in _EXAMPLES)]
    said = [*methods.of_metrics(columns), methods.JACKKNIFE]
    with on_screen.showing(runs):
        listed = [TableRow(row, {}) for row in cells]
        show_rows(Table("Success with hints, with 95% intervals.", header, listed, said))
    if any(found[metric.name].value is None for _, found in rows for metric in columns):
        st.caption("A figure is undefined where no answer was right, or no abstention wrong.")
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
