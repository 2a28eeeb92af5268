"""Data: is my file read rightly, and which public sets can I get?"""

from coherence.ui import url_state
from coherence.ui.data.browse import browse_view
from coherence.ui.data.catalogue import catalogue_view
from coherence.ui.data.upload import import_view
from coherence.ui.feedback import heading
from coherence.ui.session import workspace

here = workspace()
heading("Data", "Is my file read rightly? Which public sets can I get?")

views = {"browse": "In this workspace", "import": "Import a file", "catalogue": "Public datasets"}
view = "browse"
if here.actor.role == "owner":
    view = url_state.view(views, default="browse" if here.datasets.all() else "import")
if view == "browse":
    browse_view(here)
elif view == "import":
    import_view(here)
else:
    catalogue_view(here)
