"""The views of the Workspace screen: invitations, renaming and removing, and backups."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial

import streamlit as st

from coherence.admin import access, housekeeping
from coherence.records.actors import OWNER
from coherence.store.removals import Removal
from coherence.store.workspace import Workspace
from coherence.ui import session, url_state
from coherence.ui.widgets import callback, download, showing_errors
from coherence.views.markup import table_html
from coherence.views.numbers import count
from coherence.views.text import plain

_ROLES = {
    "rater": "Rater: judges in their own queue, and sees nothing else",
    "viewer": "Viewer: sees every screen, and changes nothing",
}


def housekeeping_view(workspace: Workspace) -> None:
    """Show the controls that rename and remove entries, and undo removals."""
    entries = housekeeping.list_entries(workspace)
    if known := {f"{entry.table}-{entry.id}": entry for entry in entries}:
        labels = {key: str(entry) for key, entry in known.items()}
        entry = known[url_state.choose("Dataset, set, round or run", "thing", labels)]
        left, right = st.columns(2, border=True)
        with left:
            rename_form(workspace, entry)
        with right:
            removal_form(workspace, entry)
    else:
        st.write("The workspace holds nothing yet.")
    if removals := housekeeping.removals(workspace):
        st.subheader("Removed", anchor=False)
    for removal in removals:
        _removed(workspace, removal)


def rename_form(workspace: Workspace, entry: housekeeping.WorkspaceEntry) -> None:
    """Show a field and a button that rename an entry."""
    name = st.text_input("New name", key=f"name-{entry}")
    if st.button("Rename", icon=":material/edit:", key="rename"):
        with showing_errors():
            housekeeping.rename(workspace, entry, name)
            st.rerun()


def removal_form(
    workspace: Workspace,
    entry: housekeeping.WorkspaceEntry,
    then: Callable[[str], None] = lambda _: None,
) -> None:
    """Show what removing an entry takes, and the button. `then` is given the removal's name."""
    removed = (entry, *housekeeping.dependents(workspace, entry))
    rows = ([housekeeping.described(workspace, each)] for each in removed)
    st.html(table_html(["Removing takes these, and can be undone"], rows))
    # The key keeps a late click from landing on the thing that takes this one's place.
    if st.button("Remove", icon=":material/delete:", key=f"remove-{entry.table}-{entry.id}"):
        with showing_errors(), st.spinner("Removing"):
            then(housekeeping.remove(workspace, entry).name)
            st.rerun()


def _removed(workspace: Workspace, removal: Removal) -> None:
    first, *others = removal.contents
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(plain(first) + (f", and {len(others)} that depended on it" if others else ""))
        undo = st.button("Undo", key=f"undo-{removal.name}", icon=":material/undo:")
        with st.popover("Delete for good"):
            st.write("This cannot be undone.")
            forget = st.button("Delete", key=f"forget-{removal.name}", type="primary")
    if undo or forget:
        with showing_errors():
            (housekeeping.undo if undo else housekeeping.forget)(workspace, removal)
            st.rerun()


def backup_view(workspace: Workspace) -> None:
    """Show the button that downloads a backup, and how to restore one."""
    st.write(
        "A backup is one file with every dataset, judgement, run, pin and trained system, as they "
        "were at one moment. People can go on working while it is made."
    )
    name = f"coherence-{time.strftime('%Y-%m-%d')}.zip"
    download("Back up the workspace", name, partial(housekeeping.back_up, workspace))
    st.write("To restore it, name an empty workspace, on SQLite or PostgreSQL:")
    st.code(f"COHERENCE_WORKSPACE=restored coherence restore {name}", language=None)


def people_view(workspace: Workspace) -> None:
    """Show the form that invites a person, and the invitations that can be revoked."""
    if not session.is_shared():
        st.info(
            "An invitation works only on this computer now. To let people in from others, start "
            "the app with `coherence serve --host 0.0.0.0`."
        )
    with st.form("invite"), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", help="A rater's judgements are recorded under it.")
        role = st.selectbox("Role", list(_ROLES), format_func=_ROLES.__getitem__, width=420)
        days = st.number_input("Days that it lasts", 1, 3650, access.DEFAULT_DAYS, width=140)
        submitted = st.form_submit_button("Invite", type="primary", icon=":material/person_add:")
    if submitted:
        with showing_errors():
            made, token = access.invite(workspace, name, access.GUEST_ROLES[role], days)
            st.success(f"Send this link to {plain(made.name)}. It is shown only now.")
            st.code(access.link(session.address_for_links(), token), language=None, wrap_lines=True)
    valid = [each for each in access.invitations(workspace) if each.state == "valid"]
    _owner_row(workspace, sum(each.role == "owner" for each in valid))
    for invitation in (each for each in valid if each.role != "owner"):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            until = f"{datetime.fromtimestamp(invitation.expires_at):%d %b %Y %H:%M}"
            st.markdown(f"**{plain(invitation.name)}** · {invitation.role} · until {until}")
            revoke = callback(access.revoke, workspace, invitation.id)
            st.button("Revoke", key=f"revoke-{invitation.id}", on_click=revoke)


def _owner_row(workspace: Workspace, older_links: int) -> None:
    """It has no Revoke, which would lock out whoever pressed it."""
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f"**{OWNER.name}** · you · `coherence open` signs you in on any browser")
        if older_links and session.has_owner_token(st.context.cookies):
            st.button(
                f"End {count(older_links, 'older link')}",
                help="An earlier version made an owner's link at each start. You stay signed in.",
                on_click=callback(access.revoke_older_owner_links, workspace),
            )
