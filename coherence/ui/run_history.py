"""The parts of the Runs screen."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial

import streamlit as st

from coherence.evaluation import control
from coherence.evaluation.files import export_run
from coherence.evaluation.leaderboard import metric_named
from coherence.evaluation.listing import as_run
from coherence.evaluation.task import task_names
from coherence.records.jobs import Job, Run
from coherence.records.texts import duration
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.progress import show_unfinished, status_line
from coherence.ui.toolbar import show_caveats
from coherence.ui.widgets import download
from coherence.views import numbers
from coherence.views.markup import Html, badge, table_html, tag

_MOST_LISTED = 200
_TONES = {"done": "right", "failed": "wrong", "interrupted": "wrong"}


def _headline(job: Job) -> Html | str:
    if job.kind != "run" or not (run := as_run(job)).has_figures:
        return ""
    if run.spec.task not in task_names():
        return "Its task is not installed"
    metric = metric_named(run.spec.task, None, [run])
    figure = numbers.figure(run.metrics[metric.name], metric.is_rate)
    return tag("span", "", run.marked(f"{metric.label}: {figure}"), title=metric.description)


def history(jobs: Sequence[Job]) -> None:
    """Show a table of jobs, with each run's headline metric."""
    rows = [
        (
            tag("a", "", job.name, href=screens.address("runs", run=job.id)),
            job.title,
            badge(status_line(job), "wrong" if job.failed else _TONES.get(job.status, "")),
            _headline(job),
            f"{datetime.fromtimestamp(job.created_at):%d %b %H:%M}",
        )
        for job in jobs[:_MOST_LISTED]
    ]
    st.html(table_html(("Run", "What", "State", "Result (95% interval)", "Started"), rows))
    if len(jobs) > _MOST_LISTED:
        st.caption(f"The newest {_MOST_LISTED} are listed; `coherence list runs` gives them all.")


def details(workspace: Workspace, jobs: Sequence[Job]) -> None:
    """Show one chosen job in full: at first the newest that went wrong, else the newest."""
    # A job that is resumed stays in the panel while it works.
    chosen = url_state.number("run")
    by_id = {str(job.id): job for job in jobs if not job.active or job.id == chosen}
    if not by_id:
        return
    troubled = next((key for key, job in by_id.items() if control.can_resume(job)), None)
    labels = {key: f"{job.name} · {job.title}" for key, job in by_id.items()}
    with st.container(border=True):
        job = by_id[url_state.choose("Run", "run", labels, default=troubled)]
        show_unfinished(workspace, job)
        if job.kind == "run" and job.done:
            _run(workspace, as_run(job))
        if job.kind == "run":
            _requests_and_failures(workspace, as_run(job))


def _run(workspace: Workspace, run: Run) -> None:
    show_caveats([run])
    with st.expander("Signature: how this run was made"):
        st.code(run.signature, language=None, wrap_lines=True)
    if run.spec.task not in task_names():
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("See its examples", icon=":material/visibility:", type="primary"):
            screens.go(screens.screen_of(run.spec.task), dataset=run.spec.dataset_id, runs=run.id)
        download("Its outputs", f"{run.name}.jsonl", partial(export_run, workspace, run))
        st.caption(f"{numbers.count(run.job.done, 'item')} in {duration(run.job.seconds)}")


def _requests_and_failures(workspace: Workspace, run: Run) -> None:
    if usage := Counter(run.usage):
        st.caption(
            f"{numbers.count(usage['requests'], 'request')} to the model server, "
            f"{usage['retries']:,} of them retries. It read {usage['prompt_tokens']:,} tokens "
            f"and wrote {usage['completion_tokens']:,}."
        )
    if failures := workspace.results.failures(run.id):
        st.html(table_html(("Failed item", "Why"), ((f.key, f.error) for f in failures)))
    if run.unanswered and run.is_incomplete:
        st.html(table_html(("Unanswered item", "Why"), run.unanswered.items()))
