"""What the views of the Results screen share."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from coherence.ui import url_state
from coherence.ui.charts import chart
from coherence.ui.downloads import download
from coherence.views.tables import Table
from coherence.views.text import plain


def show_table(table: Table, name: str) -> None:
    """Show a table with its caption and downloads. `name` names the files, and must be unique."""
    st.html(table.html())
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(table.caption))
        download("CSV", f"{name}.csv", table.write)
        download("LaTeX", f"{name}.tex", table.write)


def pick_image_format() -> None:
    """Ask whether the camera button on a chart saves SVG or PNG."""
    options = {"svg": "Save charts as SVG", "png": "Save charts as PNG"}
    url_state.choose("The camera on a chart saves", "image", options, width=190)


def show_chart(figure: Any, key: str, on_click: Callable[[list[Any]], None]) -> None:
    """Show a chart that saves in the chosen format. The caller offers it for pinning."""
    chart(
        figure,
        key,
        on_click,
        image="png" if url_state.get("image") == "png" else "svg",
        pinnable=False,
    )


def section(title: str) -> None:
    """Show a section's heading."""
    st.subheader(title, anchor=False)
