"""The Rules view: how many rate a reply, what removes it, and what raters are told."""

import streamlit as st

from coherence.features.curation.judging import change_judging
from coherence.features.curation.rules import RULES, describe_rule
from coherence.records.curation import CuratedSet, Judging
from coherence.store.workspace import Workspace
from coherence.ui.feedback import callback
from coherence.ui.forms import settings_form


def rules_view(workspace: Workspace, curated: CuratedSet) -> None:
    st.write(describe_rule(curated.judging))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Presets", width="content")
        for name in RULES:
            st.button(name, on_click=callback(change_judging, workspace, curated, {"rule": name}))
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
