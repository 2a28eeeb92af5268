"""The button that publishes a site, and its dialog."""

import streamlit as st

from coherence.evaluation.leaderboard import leaderboards
from coherence.evaluation.listing import run_labels
from coherence.records.texts import LONGEST
from coherence.report.pins import pins
from coherence.report.site.contents import Contents, choose_contents, statement
from coherence.report.site.publishing import DEFAULT_TITLE, zipped_site
from coherence.store.workspace import Workspace
from coherence.ui.command_lines import command
from coherence.ui.widgets import open_dialog, showing_errors
from coherence.views.markup import tag
from coherence.views.text import plain


def publish_button(workspace: Workspace) -> None:
    """Offer the owner to make a site, if there is anything to put on one."""
    if workspace.actor.role != "owner" or not (leaderboards(workspace) or pins(workspace)):
        return
    hint = "The pins, the leaderboards and every example, as pages that need no server."
    if st.button("Publish a site", icon=":material/public:", help=hint):
        open_dialog("Publish a site", _dialog, workspace)


def _dialog(workspace: Workspace) -> None:
    choices = _choices(workspace)
    names = st.multiselect(
        "Datasets and runs", list(choices), format_func=choices.__getitem__, placeholder="All"
    )
    title = st.text_input("Title of the site", DEFAULT_TITLE, LONGEST["title"])
    with st.container(horizontal=True):
        notes = st.checkbox("With the notes on examples")
        name_raters = st.checkbox("With raters' names")
    with showing_errors():
        contents = choose_contents(workspace, names, notes=notes, name_raters=name_raters)
        for heading, lines in statement(workspace, contents).items():
            listed = tag("ul", "", *(tag("li", "", line) for line in lines))
            st.html(tag("div", "", tag("b", "", heading), listed))
        making = st.container()
        with st.expander("The same, as a command"):
            options = ["--title", title] * (title != DEFAULT_TITLE)
            options += ["--notes"] * notes + ["--name-raters"] * name_raters
            st.code(command("publish", "--out", "site", *names, *options), "bash", wrap_lines=True)
        with making:
            _make(workspace, contents, title)


def _choices(workspace: Workspace) -> dict[str, str]:
    """By name, the label of each dataset that has a finished run, and then of each such run."""
    boards = leaderboards(workspace)
    choices = {board.dataset.name: board.dataset.name for board in boards}
    for board in boards:
        labels = run_labels(board.runs)
        for run in board.runs:
            choices[run.name] = f"{labels[run.id]} on {board.dataset.name} ({run.name})"
    return choices


def _make(workspace: Workspace, contents: Contents, title: str) -> None:
    place = st.empty()
    if not place.button("Make the site", type="primary"):
        return

    def progress(message: str, done: int | None = None, total: int | None = None) -> None:
        place.progress(done / total if done and total else 0.0, plain(message))

    site = zipped_site(workspace, contents, title, progress)
    with place.container():
        label = f"Download the site ({len(site) / 1e6:.1f} MB)"
        icon = ":material/download:"
        st.download_button(label, site, "site.zip", type="primary", icon=icon, on_click="ignore")
        st.caption("Unpack it and open `index.html`, or copy its folder to any static host.")
