"""Offering a file, which is made only when it is asked for."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st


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
