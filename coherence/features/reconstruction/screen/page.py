"""The Reconstruct screen: where does a system misorder a dialogue, and does it do so often?"""

from coherence.features.reconstruction.screen.human_baseline import human_baseline_view
from coherence.features.reconstruction.screen.pasted import pasted_view
from coherence.features.reconstruction.screen.patterns import patterns_view
from coherence.features.reconstruction.screen.selection import choose_dataset, choose_runs
from coherence.features.reconstruction.screen.variations import variations_view
from coherence.ui import on_screen, session
from coherence.ui.about import about
from coherence.ui.explorer import explore_runs
from coherence.ui.toolbar import title_row, toolbar
from coherence.ui.training_view import training_view

VIEWS = {
    "inspect": "Inspect",
    "patterns": "Patterns",
    "variations": "Speakers and shuffles",
    "order": "Your turn",
    "paste": "Paste",
    "train": "Train",
}

ABOUT = about(
    "A dialogue's turns are shuffled, and a system puts them back in order. That takes following "
    "the conversation, and needs no labels: the original order is the answer.",
    ["System", "Orderer", "Baseline", "Link", "Interval", "Slice", "Tag"],
    task="reconstruct",
)

workspace = session.workspace()
views = {k: v for k, v in VIEWS.items() if workspace.actor.is_owner or k not in ("order", "paste")}
view = title_row("Reconstruct", "Where does a system misorder a dialogue?", views, about=ABOUT)

if view == "train":
    training_view(workspace, "reconstruct")
elif view == "paste":
    pasted_view(workspace)
elif view == "order":
    with toolbar("selection"):
        dataset = choose_dataset(workspace)
    if dataset:
        human_baseline_view(workspace, dataset)
elif selection := choose_runs(workspace):
    if view == "inspect":
        explore_runs(workspace, selection.runs)
    elif view == "patterns":
        with on_screen.showing(selection.runs):
            patterns_view(selection)
    else:
        variations_view(selection)
