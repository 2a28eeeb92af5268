"""Small widgets that every screen uses: headings, error messages, dialogs and downloads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import streamlit as st

from coherence.records.errors import InputError
from coherence.store.workspace import Workspace
from coherence.views.text import error_markdown


def show_error(text: str) -> None:
    """Show an error's message."""
    st.error(error_markdown(text), icon=":material/error:")


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show any InputError raised in this block, and go on with the rest of the screen."""
    try:
        yield
    except InputError as error:
        show_error(str(error))


def callback(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """Make a widget's callback of `action(*arguments)`, which shows any InputError."""

    def call() -> None:
        with showing_errors():
            action(*arguments)

    return call


def owner_button(workspace: Workspace, label: str, **settings: Any) -> bool:
    """Show a button that changes something, to the owner alone. `settings` go to Streamlit's."""
    return workspace.actor.is_owner and st.button(label, **settings)


def show_empty(workspace: Workspace, missing: str, remedy: str) -> None:
    """Say what a view lacks and, to the owner, who alone can act on it, what to do."""
    st.info(f"{missing} {remedy}" if workspace.actor.is_owner else missing)


def heading(title: str, question: str, about: str = "") -> None:
    """A screen's title, the question that it answers and, folded away, its `about` in Markdown."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium", key="co-heading"):
        st.title(title, anchor=False, width="content")
        st.caption(question, width="content")
        if about:
            st.popover("About", type="tertiary", key="co-about").markdown(about, width=560)


def open_dialog(
    title: str,
    draw: Callable[..., None],
    *arguments: Any,
    width: Literal["small", "medium", "large"] = "medium",
) -> None:
    """Open a dialog that shows `draw(*arguments)`. Drawing the screen again closes it."""
    st.dialog(title, width=width, on_dismiss="rerun")(draw)(*arguments)


def download(label: str, file_name: str, write: Callable[[Path], object], help: str = "") -> None:
    """Show a download button. The file is made on the click, by `write(path)`."""

    def contents() -> bytes:
        with TemporaryDirectory() as folder:
            path = Path(folder) / file_name
            write(path)
            return path.read_bytes()

    st.download_button(
        label,
        contents,
        file_name,
        icon=":material/download:",
        on_click="ignore",
        key=f"download-{label}-{file_name}",
        help=help or None,
    )
