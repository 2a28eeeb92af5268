"""Computes and draws the charts: gains, success by attempt, F1 by turn, and ranking by protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import Metric
from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import can_vary, runs_differing_only_in
from coherence.evaluation.figures import comparable_scores, paired_difference
from coherence.evaluation.listing import system_label
from coherence.evaluation.runner import result_of
from coherence.evaluation.task import default_settings, task_named
from coherence.features.interview.metrics import SUCCESS, f1_at_turn, success_within
from coherence.features.interview.settings import CONTROLS, InterviewSettings
from coherence.features.interview.task import INTERVIEW
from coherence.records.base import parse_settings
from coherence.records.figures import Difference, Estimate
from coherence.records.jobs import Run, RunSpec, Score
from coherence.records.systems import SystemSpec
from coherence.store.workspace import Workspace
from coherence.views import numbers
from coherence.views.charts import error_bars, new_figure
from coherence.views.markup import BASELINE, system_colours
from coherence.views.text import chart_text

_STYLES = (("solid", "circle"), ("dash", "square"), ("dot", "diamond"), ("dashdot", "x"))
_LEGEND = {"yref": "container", "y": 1, "yanchor": "top"}
_SPREAD = 0.04
UNMEASURED = Estimate(value=None)

GAINS = {"repeat": "Gain over asking again", "mismatched": "Gain over another question's hint"}
Gains = dict[str, Difference]
"""Success with hints minus success under a control, by the control's name."""


@dataclass(frozen=True)
class Curve:
    """One line of a chart, with an interval at each point."""

    label: str
    points: Sequence[Estimate]
    system: str | None = None
    """Decides the colour; a baseline has none."""
    links: Sequence[str] = ()
    """One for each point. It comes back, as `customdata[0]`, when the point is clicked."""


def _traces(curves: Sequence[Curve], *, legend: bool = True) -> list[Any]:
    """Curves differ in dash and marker as well as in colour, and are set a little apart, so that
    equal figures do not hide each other."""
    import plotly.graph_objects as go

    traces = []
    colours = system_colours({curve.label: curve.system for curve in curves if curve.system})
    for order, curve in enumerate(curves):
        colour = colours[curve.label] if curve.system else BASELINE
        dash, symbol = _STYLES[order % len(_STYLES)]
        name = chart_text(curve.label) + ("" if curve.system else " (baseline)")
        shift = (order - (len(curves) - 1) / 2) * _SPREAD
        trace = go.Scatter(
            x=[k + shift for k in range(1, len(curve.points) + 1)],
            y=[point.value for point in curve.points],
            name=name,
            legendgroup=name,
            showlegend=legend,
            mode="lines+markers",
            connectgaps=True,
            line={"color": colour, "dash": dash, "width": 2.5 if curve.system else 1.5},
            marker={"symbol": symbol, "size": 8},
            error_y=error_bars(curve.points) | {"color": colour, "thickness": 0.8, "width": 0},
            customdata=[[link] for link in curve.links or [""] * len(curve.points)],
            hovertext=[
                f"{name}<br>{chart_text(numbers.figure(point))}, n = {point.n:,}"
                for point in curve.points
            ],
            hoverinfo="text",
        )
        traces.append(trace)
    return traces


def _figure(height: int = 440) -> Any:
    figure = new_figure(height)
    return figure.update_layout(legend=_LEGEND, margin={"t": 80})


def attempts_chart(panels: Mapping[str, Sequence[Curve]]) -> Any:
    """Draw success by attempt. `panels` holds the curves for each kind of question."""
    titles = [f"{name} (n = {curves[0].points[0].n:,})" for name, curves in panels.items()]
    figure = _figure().set_subplots(
        1, len(panels), shared_yaxes=True, subplot_titles=titles, horizontal_spacing=0.03
    )
    for column, curves in enumerate(panels.values(), 1):
        figure.add_traces(_traces(curves, legend=column == 1), rows=1, cols=column)
    figure.update_annotations(font_size=13).update_xaxes(title="Attempts", dtick=1)
    figure.update_yaxes(tickformat=".0%", range=[-0.04, 1.04])
    return figure.update_yaxes(title="Success, with 95% interval", row=1, col=1)


def turns_chart(curves: Sequence[Curve]) -> Any:
    """Draw the F1 of first attempts at each turn of the conversation."""
    figure = _figure().add_traces(_traces(curves))
    turns = list(range(1, len(curves[0].points) + 1))
    ticks = [f"{turn}<br>n = {point.n:,}" for turn, point in enumerate(curves[0].points, 1)]
    figure.update_xaxes(title="Turn", tickvals=turns, ticktext=ticks)
    title = "F1 of the first attempt, with 95% interval"
    return figure.update_yaxes(title=title, tickformat=".0%", rangemode="tozero")


def ranking_chart(protocols: Sequence[Sequence[str]], curves: Sequence[Curve]) -> Any:
    """Draw each system's figure under each protocol, labelled with its rank there."""
    traces = _traces(curves)
    for trace, curve in zip(traces, curves, strict=True):
        ranks = [
            _rank(point, [c.points[k] for c in curves]) for k, point in enumerate(curve.points)
        ]
        trace.update(mode="lines+markers+text", text=ranks, textposition="top right")
    figure = _figure(460).add_traces(traces)
    figure.update_xaxes(
        tickvals=list(range(1, len(protocols) + 1)),
        ticktext=["<br>".join(map(chart_text, phrases)) for phrases in protocols],
        range=[0.5, len(protocols) + 0.5],
    )
    title = "Headline figure, with 95% interval"
    return figure.update_yaxes(title=title, tickformat=".0%", rangemode="tozero")


def _rank(own: Estimate, rivals: Sequence[Estimate]) -> str:
    if own.value is None:
        return ""
    return f"#{1 + sum(rival.value is not None and rival.value > own.value for rival in rivals)}"


_LAST_TURN = 15


def baseline_scores(workspace: Workspace, spec: RunSpec, name: str) -> list[Score]:
    """Score a baseline under a run's protocol, as the run stores only its totals."""
    task, cases = task_named(spec.task), cases_of(workspace, spec)
    settings = task.baseline_settings(parse_settings(task.settings_type, spec.settings))
    system = task.load(SystemSpec(text=name, kind="builtin", target=name), settings).system
    outputs = task.predict(system, cases, settings, spec.seed)
    results = (result_of(task, k, cases[k], each, None) for k, each in enumerate(outputs))
    return [Score(**each.model_dump(exclude={"case", "output"})) for each in results]


def _estimate(metric: Metric, scores: Sequence[Score], counted: str) -> Estimate:
    found = estimate(metric, [s.stats for s in scores], [s.cluster for s in scores])
    return found.model_copy(update={"n": total(scores, counted)})


def total(scores: Sequence[Score], statistic: str) -> int:
    """Sum a count, such as `hints`, over the conversations."""
    return round(sum(score.stats.get(statistic, 0) for score in scores))


def success_curve(scores: Sequence[Score], attempts: int, kind: str | None) -> list[Estimate]:
    """Estimate success within 1, 2, ... attempts, on all questions or on one `kind`."""
    metrics = [success_within(k, kind) for k in range(1, attempts + 1)]
    return [_estimate(metric, scores, metric.columns[0]) for metric in metrics]


def f1_by_turn(scores: Sequence[Score]) -> list[Estimate]:
    """Estimate the F1 of first attempts at each turn."""
    longest = min(max(score.size for score in scores), _LAST_TURN)
    metrics = [f1_at_turn(turn) for turn in range(1, longest + 1)]
    return [_estimate(metric, scores, metric.columns[1]) for metric in metrics]


def runs_by_interviewer(runs: Sequence[Run], run: Run) -> dict[str, Run]:
    """Find `run` and the runs that differ from it only in their interviewer.

    Of two with the same interviewer, the earlier in `runs` is taken.
    """
    found = {run.spec.settings["interviewer"]: run}
    for variant in runs_differing_only_in(runs, run, "interviewer"):
        if variant.job.active or variant.job.status == "done":
            found.setdefault(variant.spec.settings["interviewer"], variant)
    return found


def missing_controls(runs: Sequence[Run], run: Run) -> list[RunSpec]:
    """Specify the controls that this run's system has yet to face, if the app can run it."""
    done = runs_by_interviewer(runs, run)
    missing = [name for name in CONTROLS if name not in done and can_vary(run)]
    return [_with_interviewer(run.spec, name) for name in missing]


def _with_interviewer(spec: RunSpec, name: str) -> RunSpec:
    settings = default_settings(spec.task) | spec.settings | {"interviewer": name}
    return spec.model_copy(update={"settings": settings})


def has_hints(run: Run) -> bool:
    """Say whether an interview gave hints, and is no control."""
    return run.spec.task == INTERVIEW.name and run.spec.settings["interviewer"] not in CONTROLS


def gains(workspace: Workspace, runs: Sequence[Run], run: Run) -> Gains:
    """Test a run's success minus that under each control, where `runs` has that control."""
    others, own = runs_by_interviewer(runs, run), comparable_scores(workspace, run)
    return {
        name: paired_difference(SUCCESS, own, comparable_scores(workspace, others[name]))
        for name in CONTROLS
        if name in others and others[name].has_figures
    }


def baseline_gains(workspace: Workspace, run: Run, baseline: str) -> Gains:
    """Test what a baseline gains over each control, with a run's passages and protocol."""
    own = baseline_scores(workspace, run.spec, baseline)
    controls = (_with_interviewer(run.spec, name) for name in CONTROLS)
    scores = (baseline_scores(workspace, spec, baseline) for spec in controls)
    return dict(zip(CONTROLS, (paired_difference(SUCCESS, own, s) for s in scores), strict=True))


def protocol_of(run: Run) -> tuple[str, ...]:
    """Describe a run's protocol in a few short phrases."""
    settings = run.spec.settings
    history = f"{settings['history']} history"
    if run.spec.task != INTERVIEW.name:
        sources = filter(None, (settings["rewrites"], settings.get("rewriter")))
        replaced = [f"{settings['replace']}: {system_label(source)}" for source in sources]
        return ("Plain answering (F1)", history, *replaced)
    usual = InterviewSettings().model_dump()
    unusual = [
        f"{name} {settings[name]}"
        for name in ("preset", "hints", "threshold")
        if settings[name] != usual[name]
    ]
    interviewer = f"{system_label(settings['interviewer'])} interviewer"
    return ("Interview (success)", history, interviewer, *unusual)


@dataclass(frozen=True)
class RankingEntry:
    """A system's headline figure under one protocol, and the run that it comes from."""

    estimate: Estimate
    run: Run | None
    """None for a baseline that was only measured beside another run."""


def ranking_table(
    runs: Sequence[Run], like: Run
) -> dict[tuple[str, ...], Mapping[str, RankingEntry]]:
    """Collect each system's headline figure under each protocol.

    Args:
        runs: The runs to choose from. Of two with one system and protocol, the earlier counts.
        like: Only finished runs on the same passages as this one count, and it wins any tie.
    """
    table: dict[tuple[str, ...], dict[str, RankingEntry]] = {}
    ranked = (run for run in runs if run.has_figures and run.is_ranked)
    comparable = [run for run in ranked if _passage_range(run) == _passage_range(like)]
    comparable.sort(key=lambda run: run.id != like.id)
    for run in comparable:
        column = table.setdefault(protocol_of(run), {})
        headline = task_named(run.spec.task).metrics[0].name
        column.setdefault(run.spec.system, RankingEntry(run.metrics[headline], run))
    for run in comparable:
        headline = task_named(run.spec.task).metrics[0].name
        for name, metrics in run.baselines.items():
            table[protocol_of(run)].setdefault(name, RankingEntry(metrics[headline], None))
    order = sorted(table, key=lambda phrases: (not phrases[0].startswith("Plain"), phrases))
    return {protocol: table[protocol] for protocol in order}


def _passage_range(run: Run) -> tuple[int, int]:
    """Where the run's passages begin, and how many questions they hold."""
    return run.spec.settings["start_i"], run.job.total
