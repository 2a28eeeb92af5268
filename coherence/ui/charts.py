"""Showing charts, tables and dialogue columns, and learning which mark was clicked."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from coherence.analysis.metric import Metric
from coherence.evaluation.figures import compare
from coherence.records.jobs import Json, Run
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.about import P_VALUES
from coherence.ui.cache import cache_key, cached
from coherence.ui.components import component
from coherence.ui.widgets import download
from coherence.views.blocks import Block, chart_block, table_block
from coherence.views.charts import has_intervals
from coherence.views.leaderboard import differences_table
from coherence.views.markup import SCRIPTS
from coherence.views.methods import JACKKNIFE
from coherence.views.tables import Table
from coherence.views.text import plain

OnClick = Callable[[list[Any]], None]

_HERE = Path(__file__).parent
_FILES = (SCRIPTS / "board.css", SCRIPTS / "board.js", _HERE / "dialogue_columns.js")


def board(data: Json, key: str) -> None:
    """Show a dialogue in several orders, with lines that join each turn. See `board_data`."""
    component("board", *_FILES)(data=data, key=f"board-{key}")


def chart(figure: Any, key: str, on_click: OnClick | None = None, *, title: str) -> None:
    """Show a Plotly figure whose intervals are the jackknife's, and offer it for pinning.

    Args:
        key: Unique on the screen. It also names the saved image.
        on_click: Given the clicked mark's `customdata`, before the screen is drawn again.
        title: What it shows, in words, for its pin.
    """
    on_screen.offer(title, lambda: [chart_block(figure, *[JACKKNIFE] * has_intervals(figure))])
    _plot(figure, key, on_click)


def show_chart(figure: Any, key: str, on_click: OnClick | None = None) -> None:
    """Show a chart that saves in the chosen format. The caller offers it for pinning."""
    _plot(figure, key, on_click, "png" if url_state.get("image") == "png" else "svg")


def _plot(figure: Any, key: str, on_click: OnClick | None = None, image: str = "svg") -> None:
    saving = {"format": image, "filename": key, "scale": 2 if image == "png" else 1}
    config = {"displaylogo": False, "modeBarButtons": [["toImage"]], "toImageButtonOptions": saving}
    if on_click is None:
        st.plotly_chart(figure, key=key, config=config)
        return
    # A new key after each click clears the selection, so the same mark can be clicked again.
    clicks = st.session_state.get(f"{key}-clicks", 0)

    def clicked() -> None:
        st.session_state[f"{key}-clicks"] = clicks + 1
        points = st.session_state[f"{key}-{clicks}"].selection.points
        if points and (data := points[0].get("customdata")) is not None:
            on_click(list(data.values()) if isinstance(data, dict) else data)

    st.plotly_chart(
        figure, key=f"{key}-{clicks}", config=config, on_select=clicked, selection_mode="points"
    )


def draw_blocks(blocks: Sequence[Block], key: str) -> None:
    """Draw an exhibit's markup, charts and dialogue columns."""
    for number, block in enumerate(blocks):
        if block.kind == "html":
            st.html(block.content)
        elif block.kind == "chart":
            _plot(block.content, f"{key}-{number}")
        else:
            board(block.content, f"slide-{number}")


def show_rows(table: Table, title: str = "") -> None:
    """Show a table alone, and offer it for pinning. By default, its caption gives the title."""
    on_screen.offer(title or table.title, lambda: [table_block(table)])
    st.html(table.html())


def show_table(table: Table, name: str, title: str = "") -> None:
    """As `show_rows`, with the caption and downloads. `name` names the files, and is unique."""
    show_rows(table, title)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(table.caption))
        download("CSV", f"{name}.csv", table.write)
        download("LaTeX", f"{name}.tex", table.write)


def pick_image_format() -> None:
    """Ask whether the camera button on a chart saves SVG or PNG."""
    options = {"svg": "Save charts as SVG", "png": "Save charts as PNG"}
    url_state.choose("The camera on a chart saves", "image", options)


def settings_menu() -> DeltaGenerator:
    """Show the button that unfolds a view's settings, and return the place for them."""
    return st.popover("Settings", icon=":material/tune:")


def section(title: str) -> None:
    """Show a section's heading."""
    st.subheader(title, anchor=False)


def show_differences(
    workspace: Workspace, runs: Mapping[str, Run], metrics: Sequence[Metric]
) -> None:
    """Show the paired difference between each two of the labelled runs, later minus earlier."""
    rows = []
    for (name, run), (later_name, later) in combinations(runs.items(), 2):
        key = ("compare", cache_key(later), cache_key(run))
        found = cached(key, partial(compare, workspace, later, run))
        rows += [(f"{later_name} − {name}", m.label, found[m.name]) for m in metrics]
    if rows:
        with on_screen.showing(runs.values()):
            show_rows(differences_table(rows))
        st.caption(f"Each pair is compared on the same items. {P_VALUES}")
