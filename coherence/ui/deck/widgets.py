"""What every screen with a deck shares: its scripts, the rater's name and the outbox."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import streamlit as st

from coherence.datasets.rater_sheets import RowCounts
from coherence.records.actors import LONGEST_NAME
from coherence.records.jobs import Json
from coherence.records.texts import LONGEST
from coherence.store.workspace import Workspace
from coherence.ui import session, url_state
from coherence.ui.components import run_script
from coherence.views import numbers

_HERE = Path(__file__).parent
JUDGING = (_HERE / "judging.css", _HERE / "outbox.js", _HERE / "judging.js")
DECK = (*JUDGING, _HERE / "deck.js")
_NAME_KEPT_SECONDS = 365 * 24 * 3600


Queues = dict[str, tuple[str, Callable[[str], None]]]
"""By key in the address: a name, and what draws the deck for a rater."""


def _remembered(cookie: str) -> str:
    try:
        return bytes.fromhex(st.context.cookies.get(cookie, "")).decode()
    except ValueError:
        return ""


def pick_rater(workspace: Workspace, label: str = "Judging as") -> str:
    """Return the name to judge under. The owner may type another."""
    if workspace.actor.role != "owner":
        return workspace.actor.name
    cookie = f"{session.guest_cookie(workspace.folder)}-name"
    # The board and the deck read the name from this container.
    with st.container(key="co-rater", width=150):
        usual = st.session_state.get("rater") or _remembered(cookie) or workspace.actor.name
        hint = "Every judgement is recorded under this name."
        typed = url_state.text(label, "rater", default=usual, max_chars=LONGEST_NAME, help=hint)
    rater = " ".join(typed.split())[:LONGEST_NAME] or workspace.actor.name
    # Kept for the session and in the browser, or following a link would quietly change the name.
    st.session_state["rater"] = rater
    kept = f"{cookie}={rater.encode(errors='replace').hex()}; samesite=strict"
    run_script(f'document.cookie = "{kept}; max-age={_NAME_KEPT_SECONDS}";')
    if rater != workspace.actor.name:
        url_state.put(rater=rater)
    return rater


def outbox_settings(api: str, rater: str, *owner: object) -> Json:
    """Return the settings of the browser's queue of unsent judgements.

    Args:
        api: The prefix of the routes that it sends to.
        owner: Values that identify the set or round, and that differ between workspaces.
    """
    actor = session.workspace().actor
    whose = repr([*owner, actor]) + session.demo_copy()
    return {
        "api": api,
        # Another workspace served on the same port, or another guest, must not send this outbox.
        "identity": hashlib.sha256(whose.encode()).hexdigest()[:16],
        "rater": rater,
        "actor": actor.name,
        "longestNote": LONGEST["note"],
    }


def describe_added(added: RowCounts, noun: str) -> str:
    """Say what reading a filled sheet added. `noun` is what its rows are."""
    text = (
        f"Added {numbers.count(added.added, noun)}; {added.unchanged:,} were here already, and "
        f"{numbers.count(added.blank, 'row')} had no answer."
    )
    if added.outdated:
        text += f" Left out {numbers.count(added.outdated, 'row')} whose answer was changed later."
    return text
