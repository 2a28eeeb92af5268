"""Data: is my file read rightly, and which public datasets can I get?"""

from coherence.ui import session, url_state
from coherence.ui.about import about
from coherence.ui.data.browse import browse_view
from coherence.ui.data.catalogue import catalogue_view
from coherence.ui.data.upload import import_view
from coherence.ui.widgets import heading

ABOUT = about(
    "Import dialogues, your systems' outputs or people's ratings, or get a public dataset. The "
    "buttons above a dataset's items lead to the screens that can use it.",
    ["Dataset", "System", "Context"],
)

workspace = session.workspace()
heading("Data", "Is my file read rightly? Which public datasets can I get?", ABOUT)

views = {"browse": "In this workspace", "import": "Import a file", "catalogue": "Public datasets"}
view = "browse"
if workspace.actor.role == "owner":
    view = url_state.view(views, default="browse" if workspace.datasets.all() else "import")
if view == "browse":
    browse_view(workspace)
elif view == "import":
    import_view(workspace)
else:
    catalogue_view(workspace)
