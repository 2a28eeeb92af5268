"""Present: what do I show my collaborators?"""

import streamlit as st

from coherence.report.pins import pins
from coherence.ui import session, url_state
from coherence.ui.present import pin_list, report_row, slides
from coherence.ui.publish import publish_button
from coherence.ui.widgets import heading

workspace = session.workspace()
pinned = pins(workspace)

if pinned and url_state.get("view") == "slides":
    slides(pinned)
else:
    heading("Present", "What do I show my collaborators?")
    report_row(workspace, pinned)
    publish_button(workspace)
    if pinned:
        pin_list(workspace, pinned)
    else:
        st.info("Nothing is pinned yet. On any chart or example, press **Pin** in the sidebar.")
