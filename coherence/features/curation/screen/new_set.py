"""Draws the form that makes a set."""

from typing import Any

import streamlit as st

from coherence.backends.embeddings import ENGLISH_MODEL
from coherence.backends.hub import is_downloaded
from coherence.datasets.subsets import DIALOGUE_KINDS
from coherence.features.curation.growing import describe_power
from coherence.features.curation.jobs import start_set
from coherence.features.curation.mining import plan_set
from coherence.features.curation.retrieval.repository import REPOSITORY_KINDS, model_for
from coherence.features.curation.rules import RULES
from coherence.judges.reply_fit import ENCODER
from coherence.judges.reply_fit import NAME as REPLY_FIT
from coherence.records.curation import Mining
from coherence.records.datasets import Dataset
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.forms import settings_form
from coherence.ui.judge_picker import pick_judge
from coherence.ui.pickers import dataset_label, pick_dataset
from coherence.ui.progress import show_progress
from coherence.ui.widgets import showing_errors
from coherence.views.text import plain

_USUAL_SIZE = 100
RULE_LABELS = {
    "one-rater": "One person",
    "three-raters": "Three raters, by majority",
    "five-raters": "Five raters, on Sato et al.'s scale",
}


def new_set(workspace: Workspace) -> None:
    """Draw the form, or the progress of the set that it started, which then opens."""
    started = workspace.jobs.find(url_state.number("making") or 0)
    if started and "set" in started.summary:
        st.query_params.from_dict({"set": str(started.summary["set"])})
        st.rerun()
    if started and started.status == "failed":
        st.error("The set could not be made. The Runs screen has the cause.")
    awaited = [started] if started else []
    if not awaited and not url_state.get("view"):
        awaited = workspace.jobs.all("new set", active=True)
    show_progress(workspace, awaited)
    if any(job.active for job in awaited):
        return
    st.subheader("Make a set", anchor=False)
    st.caption(
        "Each question is a few turns of context and the reply that really followed, GOLD. "
        "Coherence retrieves utterances that resemble GOLD or the context, and you say which are "
        "wrong replies."
    )
    with st.container(width=820):
        _form(workspace)


def _what_it_can_tell(dataset: Dataset, limit: int, gold: str) -> str:
    if gold == "every" or limit <= dataset.size:
        return f"{describe_power(limit)} You can add questions later."
    return (
        f"A dialogue gives one question, so there will be at most {dataset.size:,}. "
        f"{describe_power(dataset.size)} You can add questions later, from other dialogues."
    )


def _form(workspace: Workspace) -> None:
    asked = workspace.datasets.find(url_state.number("dataset") or 0)
    if asked and asked.kind in REPOSITORY_KINDS and asked.kind not in DIALOGUE_KINDS:
        url_state.put(repository=asked.id, dataset=None)
    dataset = pick_dataset(workspace, DIALOGUE_KINDS, label="Questions from")
    if dataset is None:
        return
    offered = {d.id: d for d in workspace.datasets.all(*REPOSITORY_KINDS)}
    repositories = st.multiselect(
        "Candidates from",
        list(offered),
        [key for key in offered if key == url_state.number("repository")] or [dataset.id],
        format_func=lambda key: dataset_label(offered[key]),
        help="The repository. The larger it is, the closer the candidates come to GOLD.",
    )
    left, middle, right = st.columns([3, 2, 3])
    name = left.text_input("Name", workspace.free_name(f"{dataset.name}-set"))
    limit = middle.number_input("Questions, at most", min_value=1, value=_USUAL_SIZE)
    rule = right.selectbox("Judged by", list(RULES), format_func=RULE_LABELS.__getitem__)
    power = st.empty()
    with st.expander("How questions are cut and candidates found"):
        own = ["limit", "judge", "rubric"]
        settings: dict[str, Any] = settings_form(Mining, "mining", skip=own, columns=3)
        if settings["method"] in ("auto", "guided"):
            label = "The model that screens questions and orders candidates"
            settings["judge"], settings["rubric"] = pick_judge(workspace, "mining", label=label)
    power.caption(_what_it_can_tell(dataset, limit, settings["gold"]))
    chosen = [offered[key] for key in repositories]
    model = model_for(workspace, [dataset, *chosen], settings["model"])
    needed = [model] if Mining(method=settings["method"]).needs_model else []
    needed += [ENCODER] if model == ENGLISH_MODEL and settings.get("judge") == REPLY_FIT else []
    if lacking := " and ".join(name for name in needed if not is_downloaded(name)):
        st.caption(
            f"This first downloads {plain(lacking)} from Hugging Face. To go without, "
            "choose the retrieval bm25 in the settings above."
        )
    if st.button("Find candidates", type="primary", icon=":material/search:"):
        with showing_errors():
            values = settings | {"limit": limit, "rule": rule}
            job = start_set(workspace, plan_set(workspace, name.strip(), dataset, chosen, values))
            url_state.put(making=job.id)
            st.rerun()
