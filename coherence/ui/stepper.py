"""Stepping through a list of items, with the current one in the URL as `item`."""

from collections.abc import Container, Sequence

import streamlit as st

from coherence.ui import url_state
from coherence.views.text import plain


def step_through(keys: Sequence[str], noun: str = "Example", *unfiltered: Container[str]) -> str:
    """Previous and next buttons, also on the arrow keys. Returns the current key.

    An item in the URL that the filters left out of `keys` is still shown, if one of `unfiltered`
    has it. If a link names any other, the screen stops here and says so.
    """
    key = url_state.get("item")
    if key in keys:
        index = keys.index(key)
    elif any(key in known for known in unfiltered):
        index = -1
    elif url_state.is_from_link("item"):
        st.warning(
            f"This link names “{plain(key[:80])}”, which is not among the {len(keys):,} here."
        )
        st.button("Go to the first", on_click=url_state.put, kwargs={"item": None})
        st.stop()
    else:
        index, key = 0, keys[0]
    url_state.put(item=key)
    with st.container(horizontal=True, vertical_alignment="center", width="content"):
        for label, step, shortcut in (("Previous", -1, "Left"), ("Next", 1, "Right")):
            st.button(
                label,
                shortcut=shortcut,
                disabled=not 0 <= index + step < len(keys),
                on_click=url_state.put,
                kwargs={"item": keys[(index + step) % len(keys)]},
            )
        outside = f"Outside the filters, which leave {len(keys):,}"
        st.text(f"{noun} {index + 1:,} of {len(keys):,}" if index >= 0 else outside)
    return key
