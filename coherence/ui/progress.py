"""Jobs on screen: progress and time left while they work, and what to do when they stop.

The browser polls a route for progress. A rerun on a timer would replay old widgets and addresses.
"""

import secrets
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from sqlalchemy.exc import OperationalError
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from coherence.evaluation import control
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Json
from coherence.records.texts import duration
from coherence.store.workspace import Workspace
from coherence.ui import links, url_state
from coherence.ui.components import component
from coherence.ui.deck.routes import error_response
from coherence.ui.session import workspace_of
from coherence.ui.widgets import owner_button, show_error, showing_errors
from coherence.views.text import plain

_API = "/api/jobs"
_FILES = (Path(__file__).with_suffix(".css"), Path(__file__).with_suffix(".js"))
_MOST_ROWS = 3


def status_line(job: Job) -> str:
    """Describe a job's state, progress and time left in one line."""
    if job.status == "queued":
        return "Waiting for the worker"
    amount = f"{job.done / job.total:.0%}" if job.kind == "pull" and job.total else None
    parts = [
        job.message if job.status == "running" else job.status.capitalize(),
        amount or (f"{job.done:,} of {job.total:,}" if job.total else None),
        f"{job.failed:,} failed" if job.failed else None,
        f"about {duration(job.seconds_left)} left" if job.seconds_left else None,
    ]
    return " · ".join(filter(None, parts)) or "Starting"


def _row(job: Job) -> Json:
    share = min(job.done / job.total, 1.0) if job.total else 0.0
    shown = {"line": status_line(job), "share": share, "active": job.active}
    return job.model_dump(include={"id", "title", "done"}) | shown


def _endpoint(request: Request) -> JSONResponse:
    try:
        workspace = workspace_of(request)
        workspace.actor.require("follow jobs", "viewer")
        if request.method == "POST":
            jobs = [control.cancel(workspace, workspace.jobs.get(request.path_params["id"]))]
        else:
            ids = url_state.ids_in(request.query_params.get("ids", ""))
            jobs = [job for job in map(workspace.jobs.find, ids) if job]
        return JSONResponse([_row(job) for job in jobs], headers={"Cache-Control": "no-store"})
    except (InputError, OperationalError) as error:
        return error_response(error)


ROUTES = [Route(_API, _endpoint), Route(f"{_API}/{{id:int}}/cancel", _endpoint, methods=["POST"])]


def show_progress(
    workspace: Workspace,
    jobs: Sequence[Job],
    *,
    partial: bool = False,
    stepwise: bool = False,
    most: int = _MOST_ROWS,
    stop: str = "Cancel",
) -> None:
    """Show those of `jobs` that are working or went wrong. When one ends, the screen is drawn
    again, as soon as that disturbs nobody.

    Args:
        partial: The screen can show an unfinished job's results, so offer that.
        stepwise: A person waits for each step of the job, so treat a step like its end.
        most: How many get a bar.
        stop: The label of the button that cancels.
    """
    # One container, whatever it holds, so that what follows keeps its place and its state.
    with st.container():
        for job in jobs:
            if job.status == "refused":
                _refusal(workspace, job)
        if active := sorted((job for job in jobs if job.active), key=lambda job: job.id):
            data = {
                "api": _API,
                "jobs": [_row(job) for job in active],
                "partial": partial,
                "stepwise": stepwise,
                "most": most,
                "stop": stop if workspace.actor.role == "owner" else "",
                "drawing": secrets.token_hex(4),
            }
            _working(data, f"progress-{active[0].id}")


@st.fragment
def _working(data: Json, key: str) -> None:
    """A fragment, whose request waits its turn: any other would stop a click's work halfway."""
    asked = component("progress", *_FILES)(data=data, key=key, on_redraw_change=lambda: None)
    # A request from an earlier drawing has been met already.
    if asked.redraw == data["drawing"]:
        st.rerun()


def _refusal(workspace: Workspace, job: Job) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_error(f"{job.title}. {job.error}")
        if owner_button(workspace, "Dismiss", key=f"dismiss-{job.id}"):
            control.dismiss(workspace, job)
            links.forget_job(job.id)
            st.rerun()


def show_unfinished(workspace: Workspace, job: Job) -> None:
    """Say that a job stopped early or lost items, and offer to go on."""
    if job.active or (job.status == "done" and not job.failed):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        cause = job.error or next((r.error for r in workspace.results.failures(job.id, 1)), "")
        st.warning(f"**{plain(job.title)}** · {plain(status_line(job))}. {plain(cause or '')}")
        label = "Retry failed" if job.done == job.total and job.failed else "Resume"
        if control.can_resume(job) and owner_button(workspace, label, key=f"resume-{job.id}"):
            with showing_errors():
                control.resume(workspace, job)
                st.rerun()
