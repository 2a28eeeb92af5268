"""Draws the board (Choose candidates), the deck (Rate blind) and the Rules view."""

from functools import partial
from pathlib import Path

import streamlit as st

from coherence.features.curation.judging import change_judging
from coherence.features.curation.routes import PREFIX
from coherence.features.curation.rules import RULES, describe_rule
from coherence.features.curation.screen.new_set import RULE_LABELS
from coherence.records.curation import DROP_REASONS, REASONS, CuratedSet, Judging
from coherence.records.jobs import Json
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.components import component
from coherence.ui.deck.widgets import DECK, JUDGING, Queues, outbox_settings
from coherence.ui.forms import settings_form
from coherence.ui.widgets import callback

_HERE = Path(__file__).parent
_BOARD = [
    _HERE / name
    for name in ("board.css", "board_state.js", "board_rows.js", "board_navigation.js", "board.js")
]


def _settings(curated: CuratedSet, rater: str) -> Json:
    return {
        **outbox_settings(f"{PREFIX}/{curated.id}", rater, "set", curated.id, curated.created_at),
        "scale": curated.judging.scale,
        "needed": curated.judging.false_needed,
        "guidelines": curated.judging.guidelines,
        "reasons": REASONS,
        "excluded": rater in curated.judging.excluded,
    }


def deck(curated: CuratedSet, rater: str) -> None:
    """Draw the deck, which shows a rater one reply at a time."""
    component("deck", *DECK, _HERE / "set_deck.js")(data=_settings(curated, rater), key="deck")


@st.fragment
def board(curated: CuratedSet, rater: str) -> None:
    """Draw the board, which shows the curator one question with all its replies."""

    def moved() -> None:
        url_state.put(**st.session_state["board"].place)

    data = _settings(curated, rater) | {
        "searchable": bool(curated.repositories),
        "dropReasons": DROP_REASONS,
        "helper": curated.helper and curated.helper.name,
    }
    component("candidates", *JUDGING, *_BOARD)(data=data, key="board", on_place_change=moved)


def queues(workspace: Workspace) -> Queues:
    """Return each set's deck, for the page that invited raters see."""
    sets = reversed(workspace.sets.all())
    return {f"set-{one.id}": (one.name, partial(deck, one)) for one in sets}


def rules_view(workspace: Workspace, curated: CuratedSet) -> None:
    """Draw the form for how many rate a reply, what removes it, and what raters are told."""
    st.write(describe_rule(curated.judging))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Presets", width="content")
        for name in RULES:
            choose = callback(change_judging, workspace, curated, {"rule": name})
            st.button(RULE_LABELS[name], on_click=choose)
    shown = curated.judging.model_dump(exclude={"excluded"})
    key = f"rules-{curated.id}-{hash(curated.judging)}"

    def save() -> None:
        # Only what was edited here, since another tab may have changed the rest.
        typed = {name: st.session_state[f"{key}-{name}"] for name in shown}
        edited = {name: value for name, value in typed.items() if value != shown[name]}
        with st.spinner("Working out the outcomes again"):
            change_judging(workspace, curated, edited)

    with st.form(key, width=900):
        settings_form(Judging, key, values=shown, skip=["excluded"], columns=3)
        st.form_submit_button("Save", type="primary", on_click=callback(save))
    st.caption("A change touches no judgement and no frozen version.")
