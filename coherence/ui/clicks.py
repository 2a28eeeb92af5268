"""On every screen, a click acts once, and on what the screen shows."""

from pathlib import Path

import streamlit as st

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_NO_ROOM = "<style>.stElementContainer:has(#co-clicks) { display: none; }</style>"


def guard_clicks() -> None:
    markup = f'<div id="co-clicks"></div>{_NO_ROOM}<script>{_SCRIPT}</script>'
    st.html(markup, unsafe_allow_javascript=True)
