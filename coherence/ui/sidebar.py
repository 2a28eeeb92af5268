"""What every view has in the sidebar: its link, its command, and pinning."""

import shlex
from collections.abc import Callable
from functools import partial
from urllib.parse import urlencode

import streamlit as st

from coherence.report.pins import add_pin
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, session
from coherence.ui.command_lines import commands_for
from coherence.ui.widgets import open_dialog, showing_errors
from coherence.views.text import plain

Opener = Callable[[Workspace, str], None]
"""Given the screen's name, once the screen has been drawn."""


def share_buttons(workspace: Workspace) -> Opener | None:
    """Show the sidebar's buttons. If one was pressed, return what opens its dialog."""
    dialogs: list[tuple[str, str, Opener]] = [
        ("Copy link", "link", _link),
        ("Show the command", "terminal", _commands),
    ]
    if workspace.actor.role == "owner":
        dialogs.append(("Pin", "keep", _pin))
    asked: Opener | None = None
    with st.sidebar.container(gap=None, key="co-share"):
        for title, icon, draw in dialogs:
            if st.button(title, icon=f":material/{icon}:", type="tertiary"):
                asked = partial(open_dialog, title, draw)
    return asked


def _query() -> str:
    # A link must not make a colleague judge under the sender's name.
    kept = {name: value for name, value in st.query_params.items() if name != "rater"}
    return f"?{urlencode(kept, safe=',')}" if kept else ""


def _link(workspace: Workspace, screen: str) -> None:
    st.code(f"{st.context.url}{_query()}", language=None, wrap_lines=True)
    st.caption(
        "It opens this view, for anyone who can use this workspace. To show someone who cannot, "
        "pin it and send the report from the Present screen."
    )


def _commands(workspace: Workspace, screen: str) -> None:
    with showing_errors():
        lines = commands_for(workspace, screen)
        if session.in_demo():
            place = f"export COHERENCE_WORKSPACE={shlex.quote(str(workspace.folder))}"
            lines = [f"{place} COHERENCE_DATABASE_URL=", *lines]
        st.code("\n".join(lines), language="bash", wrap_lines=True)
        st.caption("Every command takes `--json`, and works on this same workspace.")


def _pin(workspace: Workspace, screen: str) -> None:
    offers = on_screen.offers()
    if not offers:
        st.write(
            "This view has no chart, table or example. Open one that has, and press **Pin** there."
        )
        return
    chosen = st.radio("What to pin", list(offers), format_func=plain)
    note = st.text_area("Note", offers[chosen].note, placeholder="What should people notice?")
    if st.button("Pin it", type="primary"):
        with showing_errors():
            add_pin(workspace, offers[chosen].make(), note, f"{screen}{_query()}")
            st.toast("Pinned. It is on the Present screen.", icon=":material/keep:")
            st.rerun()
