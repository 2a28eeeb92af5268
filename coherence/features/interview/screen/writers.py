"""Choosing the model that gives hints, or rewrites questions."""

import streamlit as st

_SUGGESTED = ("hf:HuggingFaceTB/SmolLM2-360M-Instruct", "hf:HuggingFaceTB/SmolLM2-135M-Instruct")


def pick_generator(label: str, without: str) -> str | None:
    """`without` says what happens when none is chosen."""
    return st.selectbox(
        label,
        _SUGGESTED,
        index=None,
        placeholder=without,
        accept_new_options=True,
        help="Choose one, or type hf:NAME, or openai:NAME for a model behind your server, and "
        "press Enter. The two on offer are small enough for a laptop, and write poorly.",
    )
