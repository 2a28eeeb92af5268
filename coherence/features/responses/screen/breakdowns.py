"""Which false candidates fool the systems: one by one, and by their tags."""

import streamlit as st

from coherence.features.responses.screen.shown import Shown
from coherence.features.responses.selection.diagnosis import Facet, by_tag, decoys
from coherence.features.responses.selection.results import baseline_attempts
from coherence.features.responses.selection.task import TASK
from coherence.features.responses.selection.views import decoys_html
from coherence.ui import screens, url_state
from coherence.ui.charts import chart
from coherence.views.bars import Bar, bar_chart
from coherence.views.markup import tag
from coherence.views.numbers import count

_PAGE = 25
_UNTAGGED = {
    "reason": "These false candidates have no reasons. Raters can give them while they curate.",
    "origin": "These false candidates do not say where they came from. A curated set's do.",
}


def most_fooling(shown: Shown) -> None:
    found = decoys({shown.labels[run.id]: shown.attempts(run) for run in shown.runs}, shown.rule)
    if not found:
        st.info("None of these systems prefers any false candidate to GOLD.")
        return
    most = url_state.number("most") or _PAGE
    st.caption(
        f"{count(len(found), 'false candidate')} got a lower loss than GOLD from some system. One "
        "that fools every system may in fact be an acceptable reply: open it to see its question."
    )
    st.html(decoys_html(found[:most], lambda question: shown.address(item=question.id)))
    if len(found) > most:
        st.button("Show more", on_click=url_state.put, kwargs={"most": most + _PAGE})


def accuracy_by(shown: Shown, facet: Facet) -> None:
    charts = _bars(shown, facet)
    if not charts:
        st.info(_UNTAGGED[facet])
        curated = shown.dataset.source.details.get("set")
        screens.link("curate", "Go to Curate", **({} if curated is None else {"set": curated}))
        return
    st.caption(
        f"How often GOLD gets a lower loss than one false candidate with this {facet}, so chance "
        "is 50%; n counts such pairs. Click a bar for the questions."
    )
    columns = st.columns(2, gap="medium")
    for number, (name, bars) in enumerate(charts.items()):
        with columns[number % 2]:
            st.html(tag("div", "co-label", f"{name} (n = {max(b.estimate.n for b in bars):,})"))
            chart(
                bar_chart(bars, "GOLD preferred").update_xaxes(range=[0, 1.15], dtick=0.25),
                f"{facet}-{number}",
                lambda data: url_state.put(view="questions", tag=data[0], item=None, show=None),
            )


def _bars(shown: Shown, facet: Facet) -> dict[str, list[Bar]]:
    charts: dict[str, list[Bar]] = {}
    for run in shown.runs:
        if run.spec.system not in TASK.baselines:
            for name, figure in by_tag(shown.attempts(run).values(), facet, shown.rule).items():
                bar = Bar(shown.labels[run.id], figure, run.spec.system, link=f"{facet}:{name}")
                charts.setdefault(name, []).append(bar)
    widest = max(shown.runs, key=lambda run: (not run.spec.settings["origin"], run.job.done))
    for baseline in TASK.baselines:
        attempts = baseline_attempts(baseline, widest, shown.attempts(widest))
        for name, figure in by_tag(attempts.values(), facet, shown.rule).items():
            bar = Bar(baseline, figure, kind="baseline", link=f"{facet}:{name}")
            charts.setdefault(name, []).append(bar)
    return charts
