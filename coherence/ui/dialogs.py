"""Dialogs. Drawing the screen again closes one, so progress waits while one is open."""

from collections.abc import Callable
from typing import Any, Literal

import streamlit as st


def open_dialog(
    title: str,
    draw: Callable[..., None],
    *arguments: Any,
    width: Literal["small", "medium", "large"] = "medium",
) -> None:
    """Open a dialog that shows `draw(*arguments)`. Drawing the screen again closes it."""
    st.dialog(title, width=width, on_dismiss="rerun")(draw)(*arguments)
