"""Draws the breakdowns of Select: most fooling, by reason, by origin, and against random."""

import streamlit as st

from coherence.features.responses.screen.shown import ShownRuns
from coherence.features.responses.selection import diagnosis, results
from coherence.features.responses.selection.metrics import ACCURACY
from coherence.features.responses.selection.task import TASK
from coherence.features.responses.selection.views import fooling_candidates_html
from coherence.records.jobs import Run
from coherence.ui import on_screen, screens, url_state
from coherence.ui.about import P_VALUES
from coherence.ui.charts import chart, show_rows
from coherence.ui.launch import follow_runs
from coherence.ui.toolbar import link, open_link
from coherence.ui.widgets import owner_button, showing_errors
from coherence.views import methods, numbers
from coherence.views.charts import Bar, bar_chart
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.markup import tag
from coherence.views.tables import Table, TableRow
from coherence.views.text import plain

_PAGE = 25
_UNTAGGED = {
    "reason": "These false candidates have no reasons. Raters can give them while they curate.",
    "origin": "These false candidates do not say where they came from. A curated set's do.",
}


def most_fooling(shown: ShownRuns) -> None:
    """List the false candidates that fool the most systems."""
    by_system = {shown.labels[run.id]: shown.counted(run) for run in shown.runs}
    found = diagnosis.fooling_candidates(by_system, shown.rule)
    if not found:
        st.info("None of these systems prefers any false candidate to GOLD.")
        return
    most = url_state.number("most") or _PAGE
    size = numbers.count(len(found), "false candidate")
    st.caption(
        f"{size} got a lower loss than GOLD from some system. One that fools every system may in "
        "fact be an acceptable reply: open it to see its question."
    )
    st.html(fooling_candidates_html(found[:most], lambda question: shown.address(item=question.id)))
    if len(found) > most:
        st.button("Show more", on_click=url_state.put, kwargs={"most": most + _PAGE})


def accuracy_by(shown: ShownRuns, kind: diagnosis.TagKind) -> None:
    """Chart how often GOLD beats the false candidates of each reason or origin."""
    charts = _bars(shown, kind)
    if not charts:
        st.info(_UNTAGGED[kind])
        curated = shown.dataset.source.details.get("set")
        screens.link("curate", "Go to Curate", **({} if curated is None else {"set": curated}))
        return
    st.caption(
        f"How often GOLD gets a lower loss than one false candidate with this {kind}, so chance "
        "is 50%; n counts such pairs. Click a bar for the questions."
    )
    columns = st.columns(2, gap="medium")
    for number, (name, bars) in enumerate(charts.items()):
        with columns[number % 2], on_screen.showing(shown.runs):
            st.html(tag("div", "co-label", f"{name} (n = {max(b.estimate.n for b in bars):,})"))
            chart(
                bar_chart(bars, "GOLD preferred").update_xaxes(range=[0, 1.15], dtick=0.25),
                f"{kind}-{number}",
                lambda mark: open_link(mark, "questions"),
                title=f"How often GOLD beats a false candidate with the {kind} “{name}”",
            )


def _bars(shown: ShownRuns, kind: diagnosis.TagKind) -> dict[str, list[Bar]]:
    def having(name: str) -> str:
        return link(**{f"where.{kind}": name})

    charts: dict[str, list[Bar]] = {}
    for run in shown.runs:
        if run.spec.system not in TASK.baselines:
            figures = diagnosis.accuracy_by_tag(shown.counted(run).values(), kind, shown.rule)
            for name, figure in figures.items():
                bar = Bar(shown.labels[run.id], figure, run.spec.system, link=having(name))
                charts.setdefault(name, []).append(bar)
    widest = max(shown.runs, key=lambda run: (not run.spec.settings["origin"], run.job.done))
    for baseline in TASK.baselines:
        answers = results.baseline_results(baseline, widest, shown.counted(widest)).values()
        for name, figure in diagnosis.accuracy_by_tag(answers, kind, shown.rule).items():
            bar = Bar(baseline, figure, kind="baseline", link=having(name))
            charts.setdefault(name, []).append(bar)
    return charts


def curated_against_random(shown: ShownRuns) -> None:
    """Compare each system's accuracy on a frozen set and on its random twin."""
    workspace, metric = shown.workspace, ACCURACY[shown.rule]
    twins = results.twins_of(workspace, shown.dataset)
    if twins is None:
        _no_twin(shown)
        return
    other = twins.random if shown.dataset == twins.curated else twins.curated
    follow_runs(workspace, other, "select")
    if missing := results.missing_on_twin(workspace, twins, shown.runs):
        label = f"Run {numbers.count(len(missing), 'system')} on {plain(other.name)} too"
        if owner_button(workspace, label, type="primary", icon=":material/play_arrow:"):
            with showing_errors():
                results.run_on_twin(workspace, twins, missing)
                st.rerun()
    st.caption(
        f"{plain(twins.random.name)} has the questions of {plain(twins.curated.name)} with false "
        "candidates drawn at random. If curation worked, accuracy is lower on the curated ones."
    )
    pairs = results.twin_runs(workspace, twins, shown.runs, metric)
    if not pairs:
        return

    def sides(curated: Run, random: Run) -> list[tuple[str, Run]]:
        return [("curated set", curated), ("random baseline set", random)]

    bars = [
        Bar(
            run.marked(f"{run.label}, {side}"),
            run.metrics[metric.name],
            run.spec.system,
            link=link(runs=run.id),
        )
        for pair in pairs
        for side, run in sides(pair.curated, pair.random)
    ]
    bars += [
        Bar(f"{name}, {side}", run.baselines[name][metric.name], "", "baseline", link(runs=run.id))
        for name in pairs[0].curated.baselines
        for side, run in sides(pairs[0].curated, pairs[0].random)
    ]
    rows = (
        [
            pair.curated.marked(pair.curated.label),
            f"{pair.gap.n:,}",
            *(short_estimate(run.metrics[metric.name]) for run in (pair.curated, pair.random)),
            gap_text(pair.gap, rate=True),
            numbers.p_value(pair.gap.p),
        ]
        for pair in pairs
    )
    header = ["System", "n", "Curated", "Random", "Curated minus random", "p (Holm)"]
    title = f"{metric.label} on the curated set and its random baseline set"
    listed = [TableRow(row, {"n": pair.gap.n}) for row, pair in zip(rows, pairs, strict=True)]
    table = Table(
        f"{title}, with 95% intervals.",
        header,
        listed,
        methods.of_differences([pair.gap for pair in pairs]),
    )
    with on_screen.showing(run for pair in pairs for run in (pair.curated, pair.random)):
        show_rows(table, f"{title}: paired tests")
        st.caption(P_VALUES)
        chart(
            bar_chart(bars, metric.label),
            "curated-against-random",
            lambda mark: open_link(mark, "questions", "dataset"),
            title=title,
        )


def _no_twin(shown: ShownRuns) -> None:
    st.info(
        "This compares a frozen set with its random baseline set: the same questions with random "
        "false candidates. This dataset has none. If it has random candidates of its own, as "
        "DailyDialog++ does, see By origin."
    )
    if not shown.workspace.actor.is_owner:
        return
    curated = shown.dataset.source.details.get("set")
    if curated is None:
        screens.link("curate", "Curate a set")
    else:
        screens.link("curate", "Build one on the Curate screen", set=curated, view="freeze")
