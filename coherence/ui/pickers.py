"""Choosing a dataset, runs, a system and an item, the same way on every screen."""

from collections.abc import Sequence

import streamlit as st

from coherence.evaluation.listing import get_run, list_runs, run_labels
from coherence.evaluation.systems import available_systems
from coherence.evaluation.task import task_named
from coherence.records.datasets import KIND_LABELS, Dataset
from coherence.records.items import Kind
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.explorer import PARAMETERS
from coherence.ui.welcome import offer_data
from coherence.views.text import plain


def dataset_label(dataset: Dataset) -> str:
    """Return a dataset's name with its size and kind."""
    written = ", model-written" if dataset.source.model_written else ""
    return f"{dataset.name} ({dataset.size:,} {dataset.noun}{written})"


def pick_dataset(
    workspace: Workspace,
    kinds: Sequence[Kind],
    *,
    task: str = "",
    label: str = "Dataset",
    resets: Sequence[str] = (),
) -> Dataset | None:
    """Let the person choose a dataset. If there is none, offer ways to get one and return None.

    Args:
        task: If the URL names no dataset or run, that of this task's latest run is chosen.
        resets: URL parameters to clear when the choice changes, besides the explorer's.
    """
    datasets = {str(dataset.id): dataset for dataset in workspace.datasets.all(*kinds)}
    if not datasets:
        offer_data(workspace, f"This screen needs {KIND_LABELS[kinds[0]]}, and there are none yet.")
        return None
    default = None
    if url_state.get("dataset") not in datasets:
        named = url_state.get("runs").split(",")[0]
        runs = [get_run(workspace, named)] if named else list_runs(workspace, task)
        newest = max(datasets.values(), key=lambda dataset: (dataset.kind == kinds[0], dataset.id))
        default = str(runs[0].spec.dataset_id if runs else newest.id)
    labels = {key: dataset_label(dataset) for key, dataset in datasets.items()}
    resets = ("runs", *PARAMETERS, *resets)
    return datasets[url_state.choose(label, "dataset", labels, default=default, resets=resets)]


def follow_system_link(runs: Sequence[Run]) -> None:
    """Turn a link's `system=NAME` into the first of `runs` by that system, or say there is none."""
    if run := next((run for run in runs if run.spec.system == url_state.get("system")), None):
        url_state.put(runs=run.id)
    else:
        url_state.note_unmet("System", "system", "It is left out.")
    url_state.put(system=None)


def pick_runs(runs: Sequence[Run], *, most: int | None = None, label: str = "Systems") -> list[Run]:
    """Let the person choose up to `most` runs, kept in the URL. At first, the newest."""
    by_id = {str(run.id): run for run in runs}
    labels = {str(key): text for key, text in run_labels(runs).items()}
    default = list(by_id)[: most or 6]
    chosen = url_state.choose_many(label, "runs", labels, default=default, max_selections=most)
    return [by_id[key] for key in chosen]


def pick_system(
    workspace: Workspace, task: str, key: str, label: str = "System", suggested: str = ""
) -> str | None:
    """Let the person choose one of a task's systems, or type a model's name.

    Args:
        suggested: The system that is listed first, and chosen at first.
    """
    known = {system.name: system for system in available_systems(workspace, task_named(task))}
    chosen = st.selectbox(
        label,
        sorted(known, key=lambda name: name != suggested),
        key=key,
        accept_new_options=True,
        help="Choose one, or type a name and press Enter: hf:NAME for any Hugging Face model or "
        "folder, openai:NAME for a model on the server that OPENAI_BASE_URL names.",
    )
    if chosen in known:
        st.text(f"{known[chosen].description} {known[chosen].download_note}".strip())
    return chosen


def step_through(keys: Sequence[str], noun: str) -> str:
    """Previous and next buttons, also on the arrow keys. Returns the current key.

    If a link names any other, the screen stops here and says so.
    """
    key = url_state.get("item")
    if key in keys:
        index = keys.index(key)
    elif url_state.is_from_link("item"):
        st.warning(
            f"This link names “{plain(key[:80])}”, which is not among the {len(keys):,} here."
        )
        url_state.button("Go to the first", {"item": None})
        st.stop()
    else:
        index, key = 0, keys[0]
    url_state.put(item=key)
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        for label, step, shortcut in (("Previous", -1, "Left"), ("Next", 1, "Right")):
            to = index + step
            place, at_end = {"item": keys[to % len(keys)]}, not 0 <= to < len(keys)
            url_state.button(label, place, shortcut=shortcut, disabled=at_end)
        st.text(f"{noun} {index + 1:,} of {len(keys):,}")
    return key
