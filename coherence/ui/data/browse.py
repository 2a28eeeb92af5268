"""A dataset in the workspace: what it holds, what can be done with it, and its export."""

from functools import partial
from typing import get_args

import streamlit as st

from coherence.datasets.subsets import DIALOGUE_KINDS, Filter, filtered, save_filtered, save_split
from coherence.evaluation.files import export_any
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.items import Kind
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.data.upload import show_remarks
from coherence.ui.forms import settings_form
from coherence.ui.pickers import pick_dataset
from coherence.ui.widgets import download, open_dialog, showing_errors
from coherence.views.markup import items_html
from coherence.views.text import plain

_PAGE = 6


def browse_view(workspace: Workspace) -> None:
    """Show a dataset's source and items, with buttons that use, filter, split and export it."""
    dataset = pick_dataset(workspace, get_args(Kind), resets=["page"])
    if dataset is None:
        return
    source = dataset.source
    about = (source.description, source.licence and f"Licence: {source.licence}", source.citation)
    st.caption(" · ".join(plain(part) for part in about if part))
    show_remarks(source.details.get("warnings", []), source.details.get("skipped", []))
    with st.container(horizontal=True):
        for screen, label, where in screens.uses_of(dataset.kind):
            if st.button(label, icon=f":material/{screen.icon}:"):
                screens.go(screen.name, dataset=dataset.id, **where)
        if st.button("Filter", icon=":material/filter_alt:"):
            open_dialog("Filter into a new dataset", _filter, workspace, dataset)
        if st.button("Split", icon=":material/call_split:"):
            open_dialog("Split into train, dev and test", _split, workspace, dataset, width="small")
        export = partial(export_any, workspace, dataset)
        download("JSON Lines", f"{dataset.name}.jsonl", export)
        if dataset.kind in DIALOGUE_KINDS:
            download("Excel", f"{dataset.name}.xlsx", export)
    _pages(workspace, dataset)


def _pages(workspace: Workspace, dataset: Dataset) -> None:
    last = (dataset.size - 1) // _PAGE
    page = min(url_state.number("page") or 0, last)
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, target in (("Previous", page - 1), ("Next", page + 1)):
            disabled = not 0 <= target <= last
            st.button(label, disabled=disabled, on_click=url_state.put, kwargs={"page": target})
        first, stop = page * _PAGE, min((page + 1) * _PAGE, dataset.size)
        st.text(f"{first + 1:,} to {stop:,} of {dataset.size:,}")
    st.html(items_html(list(workspace.datasets.items(dataset, first, stop))))


def _filter(workspace: Workspace, dataset: Dataset) -> None:
    only = None if dataset.kind in DIALOGUE_KINDS else ["sample", "seed"]
    values = settings_form(Filter, "filter", only=only, skip=["not_in"])
    if only is None:
        others = [d.name for d in workspace.datasets.all(*DIALOGUE_KINDS) if d.id != dataset.id]
        field = Filter.model_fields["not_in"]
        values["not_in"] = st.selectbox(str(field.title), others, None, help=field.description)
    name = st.text_input("Name", workspace.free_name(f"{dataset.name}-filtered"))
    with showing_errors():
        conditions = parse_settings(Filter, values)
        kept = len(filtered(workspace, dataset, conditions))
        if st.button(f"Keep {kept:,} of {dataset.size:,}", type="primary", disabled=not kept):
            url_state.put(
                dataset=save_filtered(workspace, dataset, conditions, name.strip()).id, page=None
            )
            st.rerun()


def _split(workspace: Workspace, dataset: Dataset) -> None:
    st.caption("Copies, and items from one conversation or article, stay in the same part.")
    left, middle, right = st.columns(3)
    dev = left.number_input("Dev, %", 0, 98, 10)
    test = middle.number_input("Test, %", 0, 98, 10)
    seed = right.number_input("Seed", 0)
    if st.button("Split", type="primary"):
        with showing_errors(), st.spinner("Looking for related items"):
            parts = save_split(workspace, dataset, dev / 100, test / 100, seed)
            url_state.put(dataset=parts[0].id, page=None)
            st.rerun()
