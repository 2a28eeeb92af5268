"""The replies that generators wrote, on the Results screen."""

from coherence.store.workspace import Workspace
from coherence.ui.results.examples import examples_view


def replies_view(workspace: Workspace) -> None:
    """Show the explorer on the runs of `generate`."""
    examples_view(workspace, "generate", "Generate replies")
