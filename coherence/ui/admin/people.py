"""Inviting raters and viewers, and revoking invitations."""

from datetime import datetime

import streamlit as st

from coherence.admin import access
from coherence.store.workspace import Workspace
from coherence.ui import sharing
from coherence.ui.feedback import callback, explained
from coherence.views.text import plain

_ROLES = {
    "rater": "Rater: judges in their own queue, and sees nothing else",
    "viewer": "Viewer: sees every screen, and changes nothing",
}


def people_view(workspace: Workspace) -> None:
    if not sharing.is_shared():
        st.info(
            "An invitation works only on this computer now. To let people in from others, start "
            "the app with `coherence serve --host 0.0.0.0`."
        )
    with st.form("invite"), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", help="A rater's judgements are recorded under it.")
        role = st.selectbox("Role", list(_ROLES), format_func=_ROLES.__getitem__, width=420)
        days = st.number_input("Days", 1, 3650, access.USUAL_DAYS, width=120)
        submitted = st.form_submit_button("Invite", type="primary", icon=":material/person_add:")
    if submitted:
        with explained():
            made, token = access.invite(workspace, name, access.GUEST_ROLES[role], days)
            st.success(f"Send this link to {plain(made.name)}. It is shown only now.")
            st.code(access.link(sharing.address(), token), language=None, wrap_lines=True)
    for invitation in access.invitations(workspace):
        if invitation.state != "valid":
            continue
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            until = f"{datetime.fromtimestamp(invitation.expires_at):%d %b %Y %H:%M}"
            st.markdown(f"**{plain(invitation.name)}** · {invitation.role} · until {until}")
            st.button(
                "Revoke",
                key=f"revoke-{invitation.id}",
                on_click=callback(access.revoke, workspace, invitation.id),
            )
