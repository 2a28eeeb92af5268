"""The rows of controls at the top of a screen, and the links from charts to examples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

import streamlit as st

from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.ui import url_state
from coherence.ui.explorer import PARAMETERS
from coherence.ui.launch import follow_runs
from coherence.ui.progress import show_unfinished
from coherence.ui.widgets import heading
from coherence.views.text import plain


def title_row(
    title: str, question: str, views: Mapping[str, str], default: str = "", about: str = ""
) -> str:
    """The heading, with the screen's views beside it. Returns the chosen view."""
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(title, question, about)
        return url_state.view(views, default=default)


@contextmanager
def toolbar(name: str) -> Iterator[None]:
    """A row whose widgets keep their labels for screen readers only."""
    key = f"co-toolbar-{name}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=key):
        yield


def activity(workspace: Workspace, dataset: Dataset, shown: Sequence[Run], *tasks: str) -> None:
    """Show these tasks' runs in progress, and the stops and caveats of the `shown` runs."""
    with st.container(key="co-activity"):
        follow_runs(workspace, dataset, *tasks)
        for run in shown:
            show_unfinished(workspace, run.job)
        show_caveats(shown)


def show_caveats(runs: Sequence[Run]) -> None:
    """Which items these runs' figures leave out. Runs with the same caveat share a line."""
    named: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for run in runs:
        for caveat in run.caveats.values():
            named[caveat][run.label] = None
    for caveat, labels in named.items():
        st.caption(f":material/warning: **{plain(', '.join(labels))}** · {caveat}")


def link(**parameters: object) -> str:
    """Encode the URL parameters that a click on a chart's mark will set."""
    return urlencode({name: value for name, value in parameters.items() if value is not None})


def open_link(mark: Sequence[Any], view: str, *filters: str) -> None:
    """Go to the explorer in `view`, with no filter but those in the clicked mark's link.

    Args:
        filters: The task's own parameters, which are cleared with the explorer's.
    """
    url_state.put(
        **{**dict.fromkeys([*filters, *PARAMETERS]), "view": view, **dict(parse_qsl(mark[0]))}
    )
