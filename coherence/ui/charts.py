"""Showing charts, tables and dialogue columns, and learning which mark was clicked."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from coherence.ui import on_screen
from coherence.ui.dialogue_columns import board
from coherence.views.blocks import Block


def chart(
    figure: Any,
    key: str,
    on_click: Callable[[list[Any]], None] | None = None,
    image: str = "svg",
    *,
    pinnable: bool = True,
) -> None:
    """Show a Plotly figure.

    Args:
        key: Unique on the screen. It also names the saved image and the pin.
        on_click: Given the clicked mark's `customdata`, before the screen is drawn again.
        image: The format that the camera button saves, 'svg' or 'png'.
        pinnable: Offer the chart to the sidebar's Pin button.
    """
    if pinnable:
        on_screen.offer_chart(figure, key)
    config = {
        "displaylogo": False,
        "modeBarButtons": [["toImage"]],
        "toImageButtonOptions": {
            "format": image,
            "filename": key,
            "scale": 2 if image == "png" else 1,
        },
    }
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
            chart(block.content, f"{key}-{number}", pinnable=False)
        else:
            board(block.content, f"slide-{number}")
