"""What the views of the Results screen share."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from coherence.ui import url_state
from coherence.ui.charts import chart
from coherence.ui.downloads import download
from coherence.views.tables import Table
from coherence.views.text import plain


def show_table(sheet: Table, name: str) -> None:
    """The table, its caption, and its files; `name` is theirs, and unique on the screen."""
    st.html(sheet.html())
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(sheet.caption))
        download("CSV", f"{name}.csv", sheet.write)
        download("LaTeX", f"{name}.tex", sheet.write)


def pick_image_format() -> None:
    """Decides what the camera button on a chart saves."""
    options = {"svg": "Save charts as SVG", "png": "Save charts as PNG"}
    url_state.choose("The camera on a chart saves", "image", options, width=190)


def show_chart(figure: Any, key: str, on_click: Callable[[list[Any]], None]) -> None:
    """The view offers it for pinning itself, with its tables."""
    chart(
        figure,
        key,
        on_click,
        image="png" if url_state.get("image") == "png" else "svg",
        pinnable=False,
    )


def section(title: str) -> None:
    st.subheader(title, anchor=False)
