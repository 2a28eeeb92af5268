"""The Entail screen: does turn order change what a system concludes?"""

from coherence.features.entailment.screen.conditions import conditions_view
from coherence.features.entailment.screen.selection import choose_system, runs_to_explore
from coherence.ui import on_screen, session, url_state
from coherence.ui.about import about
from coherence.ui.explorer import explore_runs
from coherence.ui.toolbar import title_row
from coherence.ui.training_view import training_view

VIEWS = {"conditions": "Conditions", "examples": "Examples", "train": "Train"}

ABOUT = about(
    "A system says whether a hypothesis follows from a dialogue. If it does as well when the turns "
    "are shuffled, it makes no use of their order.",
    ["Hypothesis", "Condition", "System", "Baseline", "Interval"],
    task="entail",
    source="Storks and Chai (2021). Beyond the Tip of the Iceberg: Assessing Coherence of Text "
    "Classifiers. Findings of EMNLP.",
)

workspace = session.workspace()
default = "examples" if url_state.get("item") else "conditions"
view = title_row("Entail", "Does turn order change what a system concludes?", VIEWS, default, ABOUT)

if view == "train":
    training_view(workspace, "entail")
elif selection := choose_system(workspace):
    if view == "conditions":
        with on_screen.showing(selection.runs.values()):
            conditions_view(selection)
    else:
        explore_runs(workspace, runs_to_explore(selection))
