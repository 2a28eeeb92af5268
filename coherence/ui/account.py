"""The line that says who is signed in, with the button that signs out."""

import streamlit as st

from coherence.records.actors import OWNER, Actor
from coherence.ui import session
from coherence.ui.sign_in import SIGN_OUT
from coherence.views.markup import tag


def show_account(actor: Actor) -> None:
    """Show the person's name and role. A form signs out, since only a request can end a cookie."""
    role = "" if actor == OWNER else f", a {actor.role}"
    who = tag("span", "", "Signed in as ", tag("b", "", actor.name, dir="auto"), role)
    is_trying = session.is_trying_invitation(st.context.cookies)
    button = tag("button", "", "Back to owner" if is_trying else "Sign out")
    st.html(tag("form", "co-account", who, button, method="post", action=f".{SIGN_OUT}"))
