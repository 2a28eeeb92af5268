"""Small widgets that every screen uses: headings, error messages, dialogs and downloads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from coherence.records.errors import InputError
from coherence.views.text import message


def problem(text: str) -> None:
    """Show an error's message."""
    st.error(message(text), icon=":material/error:")


@contextmanager
def explained() -> Iterator[None]:
    """Show any InputError raised in this block, and go on with the rest of the screen."""
    try:
        yield
    except InputError as error:
        problem(str(error))


def callback(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """Make a widget's callback of `action(*arguments)`, which shows any InputError."""

    def call() -> None:
        with explained():
            action(*arguments)

    return call


def heading(title: str, question: str) -> None:
    """A screen's title, with the question that it answers."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium", key="co-heading"):
        st.title(title, anchor=False, width="content")
        st.caption(question, width="content")
