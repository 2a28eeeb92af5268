"""The replies that generators wrote, one context at a time, on the Results screen."""

import streamlit as st

from coherence.evaluation.listing import run_labels
from coherence.store.workspace import Workspace
from coherence.ui.results.examples import examples_view
from coherence.views.markup import verbatim


def replies_view(workspace: Workspace) -> None:
    """Step through the contexts, showing each reply and what the models read."""
    runs, key = examples_view(workspace, "generate", "Generate replies", "Context") or ([], "")
    results = {label: workspace.results.find(id, key) for id, label in run_labels(runs).items()}
    outputs = {
        label: result.output for label, result in results.items() if result and result.output
    }
    if prompts := {label: one["prompt"] for label, one in outputs.items() if one.get("prompt")}:
        with st.expander("What the models read"):
            for label, prompt in prompts.items():
                st.html(verbatim(label, prompt=prompt))
