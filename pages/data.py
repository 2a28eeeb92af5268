"""Data: is my file read rightly, and which public sets can I get?"""

from coherence.ui import session, url_state
from coherence.ui.data.browse import browse_view
from coherence.ui.data.catalogue import catalogue_view
from coherence.ui.data.upload import import_view
from coherence.ui.widgets import heading

workspace = session.workspace()
heading("Data", "Is my file read rightly? Which public sets can I get?")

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
