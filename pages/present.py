"""Present: what do I show my collaborators?"""

from coherence.report.pins import pins
from coherence.ui import session, url_state
from coherence.ui.about import about
from coherence.ui.present import pin_list, slides, unpinned_list, ways_to_show
from coherence.ui.widgets import heading, show_empty

ABOUT = about(
    "Show your pins as slides, or send them. The report is one file with the pins and the methods "
    "behind them. A site also lets its reader search every example. Neither needs Coherence.",
    ["Pin", "Signature"],
)

workspace = session.workspace()
pinned = pins(workspace)

if pinned and url_state.get("view") == "slides":
    slides(pinned)
else:
    heading("Present", "What do I show my collaborators?", ABOUT)
    ways_to_show(workspace, pinned)
    unpinned_list(workspace)
    if pinned:
        pin_list(workspace, pinned)
    else:
        remedy = "On any chart, table or example, press **Pin** in the sidebar."
        show_empty(workspace, "Nothing is pinned yet.", remedy)
