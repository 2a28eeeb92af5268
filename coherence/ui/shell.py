"""The script that runs around every screen."""

import logging

import streamlit as st
from sqlalchemy.exc import OperationalError

from coherence.store.database import explain_outage
from coherence.ui import demo, links, on_screen, screens, session, url_state
from coherence.ui.account import show_account
from coherence.ui.components import guard_clicks
from coherence.ui.server import keep_workers
from coherence.ui.sidebar import share_buttons
from coherence.ui.widgets import show_error, showing_errors
from coherence.views.markup import stylesheet
from coherence.views.text import plain

st.set_page_config(page_icon="💬", layout="wide", initial_sidebar_state=200)
workspace = session.workspace()
is_rater = workspace.actor.role == "rater"
screen = st.navigation(
    screens.pages_for(workspace.actor), position="hidden" if is_rater else "sidebar"
)
st.set_page_config(page_title=f"{screen.title} · Coherence" + " demo" * session.in_demo())
st.html(f"<style>{stylesheet()}</style>")
guard_clicks()

on_screen.clear()
open_dialog = None if is_rater else share_buttons(workspace)
if session.in_demo():
    keep_workers(workspace)
    demo.banner()
else:
    with st.container() if is_rater else st.sidebar:
        show_account(workspace.actor)
try:
    with showing_errors():
        workspace.jobs.recover()
        above = st.empty()
        if links.all_present(workspace):
            screen.run()
        if unmet := url_state.take_unmet():
            above.warning(" ".join(unmet))
        if open_dialog:
            open_dialog(workspace, screen.title.lower())
except OperationalError as error:
    show_error(explain_outage(error))
except Exception as error:
    logging.getLogger("coherence").exception("The %s screen failed", screen.title)
    st.error(
        f"This screen met a fault in Coherence ({plain(type(error).__name__)}). Your work is "
        "saved. Reload to try again; the details are in the terminal that runs the app.",
        icon=":material/bug_report:",
    )
