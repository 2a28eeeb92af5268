"""Workspace: who may come in, and is everything kept?"""

from coherence.ui import session
from coherence.ui.admin.housekeeping import backup_view, housekeeping_view, people_view
from coherence.ui.toolbar import title_row

VIEWS = {"people": "People", "tidy": "Rename and remove", "backup": "Backup"}

workspace = session.workspace()
views = {name: title for name, title in VIEWS.items() if name != "people" or not session.in_demo()}
match title_row("Workspace", "Who may come in, and is everything kept?", views):
    case "people":
        people_view(workspace)
    case "tidy":
        housekeeping_view(workspace)
    case "backup":
        backup_view(workspace)
