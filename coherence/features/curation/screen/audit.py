"""The Audit view: can the questions be answered without understanding them?"""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from coherence.evaluation.systems import presets
from coherence.features.curation.audit import (
    Shortcut,
    audit,
    findings,
    no_context_trials,
    start_no_context_trial,
)
from coherence.features.curation.freezing import ready_questions
from coherence.features.curation.screen.large_sets import read_on_request
from coherence.records.curation import CuratedSet
from coherence.records.items import Question
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, screens, url_state
from coherence.ui.charts import chart
from coherence.ui.progress import show_progress
from coherence.ui.widgets import owner_button, showing_errors
from coherence.views import numbers
from coherence.views.charts import Bar, bar_chart
from coherence.views.markup import table_html, tag
from coherence.views.text import plain

_MOST_LISTED = 100


def read_ready(workspace: Workspace, curated: CuratedSet) -> Sequence[Question] | None:
    """Return the ready questions, once read. If there are none, say so and offer to judge some."""
    read = partial(ready_questions, workspace, curated)
    questions = read_on_request(workspace, curated, "ready", read)
    if questions is not None and not questions:
        st.write(f"No question has its {curated.judging.false_needed} false candidates yet.")
        to = {"view": "deck" if curated.judging.ratings > 1 else "board"}
        owner_button(
            workspace, "Judge candidates", type="primary", on_click=url_state.put, kwargs=to
        )
    return questions


def audit_summary(shortcuts: Sequence[Shortcut]) -> str:
    """Say in one sentence whether any shortcut differs from chance."""
    scope = f"On the {numbers.count(shortcuts[0].accuracy.n, 'question')} ready to freeze"
    if found := len(findings(shortcuts)):
        return f"{scope}, the audit found {numbers.count(found, 'shortcut')}."
    return f"{scope}, no shortcut is surely better or worse than chance."


def audit_view(workspace: Workspace, curated: CuratedSet) -> None:
    """Draw each shortcut's accuracy, and the questions that it wins."""
    if not (questions := read_ready(workspace, curated)):
        return
    show_progress(workspace, no_context_trials(workspace, curated, questions))
    shortcuts = audit(workspace, curated, questions)
    st.text(audit_summary(shortcuts))
    st.caption(
        "A shortcut picks a reply without understanding it. Each bar is how often one picks GOLD, "
        "the true reply. In a fair set, every bar is near chance."
    )
    for finding in findings(shortcuts):
        st.warning(plain(finding), icon=":material/warning:")
    left, right = st.columns(2, gap="large")
    with left, on_screen.showing(remark=f"The ready questions of the set {curated.name}."):
        bars = [
            Bar(s.label, s.accuracy, s.system, "measured" if k else "baseline", link=s.system)
            for k, s in enumerate(shortcuts)
        ]
        chart(
            bar_chart(bars, "Accuracy"),
            "audit",
            lambda data: url_state.put(shortcut=data[0]),
            title=f"Shortcuts on {curated.name}",
        )
        if workspace.actor.is_owner:
            _no_context_form(workspace, curated, questions)
    with right:
        _questions_won(curated, shortcuts[1:], questions)


def _no_context_form(
    workspace: Workspace, curated: CuratedSet, questions: Sequence[Question]
) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        system = st.selectbox(
            "A language model that is not shown the context",
            [offer.name for offer in presets("select")],
            accept_new_options=True,
        )
        tried = st.button("Try it", icon=":material/play_arrow:")
    if tried and system:
        with showing_errors():
            start_no_context_trial(workspace, curated, questions, system)
            st.rerun()


def _questions_won(
    curated: CuratedSet, shortcuts: Sequence[Shortcut], questions: Sequence[Question]
) -> None:
    labels = {s.system: f"{s.label} ({len(s.won):,})" for s in shortcuts}
    best = max(shortcuts, key=lambda shortcut: len(shortcut.won)).system
    chosen = url_state.choose("Questions won by", "shortcut", labels, default=best)
    won = set(next(s.won for s in shortcuts if s.system == chosen))
    rater = url_state.get("rater")
    stay = {"set": curated.id, "view": "board"} | ({"rater": rater} if rater else {})
    rows = [
        (tag("a", "", q.id, href=screens.address("curate", **stay, item=q.id)), q.gold)
        for q in questions
        if q.id in won
    ]
    if rows:
        st.html(table_html(("Open the question", "GOLD"), rows[:_MOST_LISTED]))
    if len(rows) > _MOST_LISTED:
        st.caption(f"The first {_MOST_LISTED} are listed; `coherence audit --json` gives them all.")
