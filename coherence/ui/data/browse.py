"""A dataset in the workspace: what it holds, what can be done with it, and its export."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from coherence import formats
from coherence.admin import housekeeping
from coherence.datasets.metric_columns import JoinedMetrics, join_metrics, save_metrics
from coherence.datasets.subsets import (
    DIALOGUE_KINDS,
    Filter,
    filtered,
    meta_values,
    parse_filter,
    save_filtered,
    save_split,
)
from coherence.evaluation.files import export_any
from coherence.evaluation.listing import list_runs
from coherence.records.datasets import Dataset
from coherence.records.errors import ColumnsNeededError
from coherence.records.items import Kind
from coherence.records.texts import shortfall
from coherence.store.workspace import Workspace
from coherence.ui import screens, url_state
from coherence.ui.admin.housekeeping import removal_form, rename_form
from coherence.ui.cache import cached
from coherence.ui.forms import settings_form
from coherence.ui.pickers import pick_dataset
from coherence.ui.reading import on_disk, read_as_html, show_remarks
from coherence.ui.widgets import download, open_dialog, owner_button, showing_errors
from coherence.views.markup import items_html
from coherence.views.text import plain

_PAGE = 6
_MOST_VALUES = 500
_REMOVED = "data-removed"
_FIRST_USES = ("results", "curate")


def browse_view(workspace: Workspace) -> None:
    """Show a dataset's source and items, with buttons that use, change and export it."""
    with st.container():
        _offer_undo(workspace)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset = pick_dataset(workspace, get_args(Kind), resets=["page"])
        if dataset is None:
            return
        if workspace.actor.role == "owner":
            _tidy_buttons(workspace, dataset)
    source = dataset.source
    with st.container(gap="xsmall"):
        licence = source.licence and f"Licence: {source.licence}"
        st.caption(
            " · ".join(plain(p) for p in (source.description, licence, source.citation) if p)
        )
        _relatives(workspace, dataset)
        show_remarks(source.details.get("warnings", []), source.details.get("skipped", []))
    _actions(workspace, dataset)
    _pages(workspace, dataset)
    if read_as := source.details.get("read_as"):
        with st.expander("How the file was read"):
            st.html(read_as_html(formats.ReadAs(**read_as)))


def _tidy_buttons(workspace: Workspace, dataset: Dataset) -> None:
    def removed(removal: str) -> None:
        st.session_state[_REMOVED] = (removal, dataset.id)
        url_state.put(dataset=None, page=None)

    entry = housekeeping.WorkspaceEntry("datasets", dataset.id, dataset.name)
    if st.button("Rename", icon=":material/edit:"):
        open_dialog("Rename the dataset", rename_form, workspace, entry, width="small")
    if st.button("Remove", icon=":material/delete:"):
        open_dialog("Remove the dataset", removal_form, workspace, entry, removed)


def _offer_undo(workspace: Workspace) -> None:
    if _REMOVED not in st.session_state:
        return
    name, dataset = st.session_state[_REMOVED]
    for removal in (one for one in housekeeping.removals(workspace) if one.name == name):
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            st.markdown(f"{plain(removal.contents[0])} was removed.")
            undo = st.button("Undo", icon=":material/undo:")
            st.button("Dismiss", type="tertiary", on_click=st.session_state.pop, args=[_REMOVED])
        if undo:
            with showing_errors():
                housekeeping.undo(workspace, removal)
                del st.session_state[_REMOVED]
                url_state.put(dataset=dataset, page=None)
                st.rerun()


def _relatives(workspace: Workspace, dataset: Dataset) -> None:
    """Link the parts that were made of this dataset, and of the one that it is a part of."""
    every = workspace.datasets.all()
    for whole in (d for d in every if d.id in (dataset.source.details.get("parent"), dataset.id)):
        if parts := [d for d in every if d.source.details.get("parent") == whole.id]:
            with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
                for one in (whole, *parts):
                    share = "whole" if one is whole else f"{one.size / whole.size:.0%}"
                    st.button(
                        f"{plain(one.name)} · {one.size:,} ({share})",
                        key=f"part-{whole.id}-{one.id}",
                        icon=f":material/radio_button_{'un' * (one.id != dataset.id)}checked:",
                        type="tertiary",
                        on_click=url_state.put,
                        kwargs={"dataset": one.id, "page": None},
                    )


def _actions(workspace: Workspace, dataset: Dataset) -> None:
    uses = sorted(screens.uses_of(dataset.kind), key=lambda use: use[0].name not in _FIRST_USES)
    if not workspace.actor.is_owner:
        # The others lead to a form that makes something.
        uses = [(screen, label, where) for screen, label, where in uses if not screen.first_view]
    elif dataset.kind == "contexts" and not list_runs(workspace, dataset=dataset):
        # There are no replies to compare or rate yet.
        uses = [(screen, "Generate replies", where) for screen, _, where in uses[:1]]
    with st.container(horizontal=True):
        for place, (screen, label, where) in enumerate(uses):
            icon = f":material/{screen.icon}:"
            if st.button(label, icon=icon, type="secondary" if place else "primary"):
                screens.go(screen.name, dataset=dataset.id, **where)
        st.space("stretch")
        if dataset.kind == "ratings" and owner_button(
            workspace, "Add a metric", icon=":material/add:"
        ):
            open_dialog("Add a metric's scores", _add_metric, workspace, dataset)
        if owner_button(workspace, "Filter", icon=":material/filter_alt:"):
            open_dialog("Filter into a new dataset", _filter, workspace, dataset)
        if owner_button(workspace, "Split", icon=":material/call_split:"):
            open_dialog("Split into train, dev and test", _split, workspace, dataset, width="small")
        export = partial(export_any, workspace, dataset)
        download("JSON Lines", f"{dataset.name}.jsonl", export)
        if dataset.kind in (*DIALOGUE_KINDS, "ratings"):
            download("Excel", f"{dataset.name}.xlsx", export)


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


def _meta_conditions(workspace: Workspace, dataset: Dataset) -> dict[str, list[str]]:
    found = cached(("meta", dataset.hash), lambda: meta_values(workspace.datasets.items(dataset)))
    columns = st.multiselect("By the file's other columns", list(found)) if found else []
    chosen = {
        column: st.multiselect(
            f"{plain(column)} is one of",
            [value for value, _ in found[column].most_common(_MOST_VALUES)],
            key=f"filter-meta-{column}",
            accept_new_options=True,
        )
        for column in columns
    }
    return {column: values for column, values in chosen.items() if values}


def _filter(workspace: Workspace, dataset: Dataset) -> None:
    meta = _meta_conditions(workspace, dataset)
    only = None if dataset.kind in DIALOGUE_KINDS else ["sample", "seed"]
    values = settings_form(Filter, "filter", only=only, skip=["not_in", "meta"])
    if only is None:
        others = [d.name for d in workspace.datasets.all(*DIALOGUE_KINDS) if d.id != dataset.id]
        field = Filter.model_fields["not_in"]
        values["not_in"] = st.selectbox(str(field.title), others, None, help=field.description)
    name = st.text_input("Name", workspace.free_name(f"{dataset.name}-filtered"))
    with showing_errors():
        conditions = parse_filter(values | {"meta": meta})
        kept = len(filtered(workspace, dataset, conditions))
        for said in shortfall(conditions.sample, kept, "items that meet the conditions"):
            st.caption(said)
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


def _add_metric(workspace: Workspace, dataset: Dataset) -> None:
    st.write(
        "Add a column of scores to this dataset's **Excel** export, or bring any table whose rows "
        "name a reply by its id, or by its system and text."
    )
    if not (upload := st.file_uploader("A table or JSON file of scores")):
        return
    with showing_errors():
        if not (joined := _joined(workspace, dataset, upload)):
            return
        by = plain(", ".join(joined.matched_by))
        for metric, scored in joined.scored.items():
            st.write(f"**{plain(metric)}** scores {scored:,} of {dataset.size:,} replies, by {by}.")
        for what, amount in joined.left_out.items():
            st.write(f"Left out: {what} ({amount:,}).")
        show_remarks(joined.warnings, [])
        name = st.text_input(
            "Name of the new dataset", workspace.free_name(f"{dataset.name}-scored")
        )
        if st.button("Add and plot against people", type="primary"):
            made = save_metrics(workspace, dataset, joined, name.strip())
            screens.go("results", view="people", dataset=made.id, metric=next(iter(joined.scored)))


def _joined(workspace: Workspace, dataset: Dataset, upload: Any) -> JoinedMetrics | None:
    """The file's scores, in the columns that the person leaves chosen."""
    with on_disk(upload) as path:
        try:
            joined = join_metrics(workspace, dataset, path)
            offered, found = joined.numeric, joined.columns
        except ColumnsNeededError as error:
            if not error.header:
                raise
            joined, offered, found = None, error.header, ()
        chosen = tuple(st.multiselect("Columns to add", offered, found, key=upload.file_id))
        if not chosen:
            return None
        return joined if chosen == found else join_metrics(workspace, dataset, path, chosen)
