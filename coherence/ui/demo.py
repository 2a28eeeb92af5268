"""The demo in the app: the path /demo/ at which it is served, its banner and its tour.

A path, unlike a cookie, belongs to one tab. So the demo and the real workspace can be open side by
side, and neither receives the other's judgements.
"""

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from coherence.demo import workspace as demo
from coherence.store.workspace import Workspace
from coherence.ui import screens, session, url_state
from coherence.views.markup import tag
from coherence.views.text import plain

_PREFIX = f"/{session.DEMO_PATH}"
_ACTIONS = {
    f"{_PREFIX}/reset": (demo.reset, "./?reset=done"),
    f"{_PREFIX}/undo-reset": (demo.undo_reset, "./"),
}
"""Each loads the page anew, since the browser holds some of the old copy too."""


class DemoMiddleware:
    """Take the demo's prefix off a request, and mark the request as the demo's."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "http" and scope["path"] == _PREFIX:
            return await RedirectResponse(f".{_PREFIX}/")(scope, receive, send)
        if scope.get("method") == "POST" and scope["path"] in _ACTIONS:
            act, destination = _ACTIONS[scope["path"]]
            await run_in_threadpool(act)
            return await RedirectResponse(destination, 303)(scope, receive, send)
        scope = dict(scope)
        headers = MutableHeaders(scope=scope)
        del headers[session.DEMO_HEADER]
        if scope["path"].startswith(f"{_PREFIX}/"):
            scope["path"] = scope["path"].removeprefix(_PREFIX)
            headers[session.DEMO_HEADER] = "yes"
        return await self._app(scope, receive, send)


def demo_button(*, primary: bool) -> None:
    """Show the link that opens the demo, in this tab."""
    classes = "co-button co-primary" if primary else "co-button"
    st.html(tag("a", classes, "Open the demo", href=f".{_PREFIX}/"), width="content")


def banner() -> None:
    """Say that this is the demo, and offer to reset it, to undo a reset just made, or to leave."""
    said = "Model-written and model-labelled, and apart from your own workspace."
    action, label = "./reset", "Reset the demo"
    if url_state.get("reset"):
        said, action, label = "It is as it was recorded again.", "./undo-reset", "Undo the reset"
    about = tag("span", "", tag("b", "", "Demo. "), said)
    parts = (about, tag("button", "", label), tag("a", "", "Leave the demo", href="../"))
    st.html(tag("form", "co-account co-demo", *parts, method="post", action=action))


def show_tour(workspace: Workspace) -> None:
    """Show each paper's finding beside the demo's own, with links to the screens that show it."""
    if not (stops := demo.tour(workspace)):
        return
    st.subheader("A tour of three papers", anchor=False)
    for cell, stop in zip(st.container(key="co-tour").columns(len(stops)), stops, strict=True):
        with cell.container(border=True, height="stretch", gap="xsmall"):
            st.write(f"**{plain(stop['title'])}**")
            st.caption(f"{plain(stop['paper'])}. {plain(stop['finding'])}")
            st.write(plain(stop["here"]))
            for link in stop["links"]:
                screens.link(link["screen"], plain(link["label"]), **link["address"])
