"""What the server has besides its pages: the gate, the workers and the features' routes."""

import getpass
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Lock, Thread

import streamlit as st
from starlette.middleware import Middleware

from coherence import registry
from coherence.admin import access, owner
from coherence.jobs.supervisor import Supervisor
from coherence.store.workspace import Workspace
from coherence.ui import explorer_routes, progress, session
from coherence.ui.demo import DemoMiddleware
from coherence.ui.gate import AuthMiddleware
from coherence.ui.proxy import ProxyMiddleware
from coherence.ui.why.routes import ROUTES as WHY_ROUTES

SHELL = Path(__file__).with_name("shell.py")
MIDDLEWARE = [Middleware(ProxyMiddleware), Middleware(AuthMiddleware), Middleware(DemoMiddleware)]
ROUTES = [
    route
    for routes in (*registry.loaded("routes"), progress.ROUTES, explorer_routes.ROUTES, WHY_ROUTES)
    for route in routes
]

_WELCOME = """
  Coherence is serving {folder}
  Open it with this link, which signs you in as the owner. Keep it to yourself.

  {link}

  `coherence open` gets the link again. Ctrl-C stops the server.
"""
_TUNNEL = """\
  You are connected by SSH. For the link to work on your own computer, first run this there:

  ssh -N -L {port}:{host}:{port} {user}@{computer}
"""
_supervisors: dict[Path, Supervisor] = {}
"""By workspace folder: the real one's while the server is up, and then the demo's."""
_supervising = Lock()


def _announce(folder: Path) -> None:
    link = access.link(session.address(), owner.token(folder))
    print(_WELCOME.format(folder=folder, link=link), flush=True)
    if "SSH_CONNECTION" in os.environ and not session.is_shared():
        host, _, port = session.address().partition("://")[2].rpartition(":")
        user, computer = getpass.getuser(), socket.gethostname()
        print(_TUNNEL.format(host=host, port=port, user=user, computer=computer), flush=True)
    if not st.get_option("server.headless"):
        Thread(target=owner.open_in_browser, args=(folder, link), daemon=True).start()


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Run the workers, and print the owner's link, for as long as the server is up."""
    workspace = Workspace()
    _supervise(workspace)
    try:
        with owner.serving(workspace.folder, session.address()):
            _announce(workspace.folder)
            yield
    finally:
        while _supervisors:
            _supervisors.popitem()[1].stop()


def _supervise(workspace: Workspace) -> None:
    _supervisors[workspace.folder] = Supervisor(workspace)
    _supervisors[workspace.folder].start()


def keep_workers(workspace: Workspace) -> None:
    """Give the demo workers of its own, in place of those of an earlier copy."""
    with _supervising:
        if _supervisors and workspace.folder not in _supervisors:
            for folder in list(_supervisors)[1:]:
                _supervisors.pop(folder).stop()
            _supervise(workspace)


def expect_live_work() -> None:
    """Warm the live worker, because the screen in view may soon have a person waiting on it."""
    workspace = session.workspace()
    if workspace.actor.is_owner and (supervisor := _supervisors.get(workspace.folder)):
        supervisor.expect("live")
