"""One question at a time, with every system's losses."""

from typing import Any

import streamlit as st

from coherence.features.responses.screen.shown import ShownRuns
from coherence.features.responses.selection import diagnosis
from coherence.features.responses.selection.views import losses_html, token_losses_html
from coherence.ui import on_screen, screens, url_state
from coherence.ui.pickers import step_through
from coherence.ui.widgets import show_error
from coherence.views.markup import Html, dialogue_html, system_names, tag, verbatim

_OUTCOMES = {
    "all": "All questions",
    "some-wrong": "Some system is wrong",
    "all-wrong": "Every system is wrong",
    "disagree": "The systems disagree",
}
_FACETS: tuple[diagnosis.TagKind, ...] = ("reason", "origin")


def browse(shown: ShownRuns) -> None:
    """Step through the questions that match the filters."""
    with st.container(horizontal=True, vertical_alignment="center"):
        keys = _filtered(shown)
        if not keys:
            st.text("No question matches.")
            st.button("Show all", on_click=url_state.put, kwargs={"show": None, "tag": None})
            return
        key = step_through(keys, "Question", *map(shown.results, shown.runs))
        if (curated := shown.dataset.source.details.get("set")) is not None:
            screens.link("curate", "Send back to curation", set=curated, view="board", item=key)

    question = shown.workspace.datasets.item(shown.dataset, key)
    assert question is not None
    names = system_names({shown.labels[run.id]: run.spec.system for run in shown.runs})
    results = {
        names[shown.labels[run.id]]: result
        for run in shown.runs
        if (result := shown.results(run).get(key))
    }
    on_screen.offer_example(shown.workspace, shown.runs, key, rule=shown.rule)
    context, losses = st.columns([2, 3], gap="medium")
    context.html(tag("div", "", tag("div", "co-label", "Context"), dialogue_html(question.context)))
    losses.html(losses_html(question, results, shown.rule))
    losses.caption("Each system chooses the candidate to which it gives the lowest loss.")
    for name, result in results.items():
        _details(name, result)


def _filtered(shown: ShownRuns) -> list[str]:
    systems = [shown.results(run) for run in shown.runs]
    look: dict[str, Any] = {"resets": ["item"], "label_visibility": "collapsed", "width": 210}
    outcome = url_state.choose("Show", "show", _OUTCOMES, **look)
    tags = {
        f"{kind}:{name}": (kind, name)
        for kind in _FACETS
        for results in systems
        for result in results.values()
        for candidate in result.case.question.candidates
        for name in diagnosis.tags_of(candidate, kind)
    }
    chosen = "any"
    if tags:
        labels = {key: f"{kind.capitalize()}: {name}" for key, (kind, name) in tags.items()}
        options = {"any": "Any false candidate", **dict(sorted(labels.items()))}
        chosen = url_state.choose("With", "tag", options, **look)
    return diagnosis.questions_where(systems, outcome, shown.rule, tags.get(chosen))


def _details(name: Html, result: diagnosis.QuestionResult) -> None:
    tokens = token_losses_html(result)
    if tokens or result.error:
        st.html(tag("div", "", tag("div", "co-label", name), tokens))
    if result.error:
        show_error(result.error)
    if result.losses and result.losses.prompt is not None:
        cut = ", cut from the left to fit" if result.losses.truncated else ""
        with st.expander(f"What the model read{cut}"):
            st.html(verbatim("", prompt=result.losses.prompt))
