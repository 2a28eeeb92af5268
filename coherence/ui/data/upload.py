"""Bringing a file in: upload it, see how it was read, and import it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from coherence import formats
from coherence.datasets.catalogue import source_of
from coherence.datasets.importing import save_parsed
from coherence.datasets.subsets import DIALOGUE_KINDS
from coherence.records.datasets import KIND_LABELS, Source
from coherence.records.errors import ColumnsNeededError, PartNeededError
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.server import expect_live_work
from coherence.ui.widgets import showing_errors
from coherence.views import numbers
from coherence.views.markup import items_html, table_html
from coherence.views.text import error_markdown, plain

_PREVIEWED = 3
_MOST_SKIPPED = 200


def import_view(workspace: Workspace) -> None:
    upload = st.file_uploader(
        "A spreadsheet, a text or JSON file, or a zip",
        help="For dialogues, a row per turn with columns for the dialogue, the speaker and the "
        "text will do. The layout and the encoding are detected.",
    )
    if upload is None:
        st.caption("Nothing is stored until you have seen the preview and pressed Import.")
        return
    expect_live_work()
    with showing_errors():
        if read := _read_with_help(upload):
            _preview(workspace, *read, Path(upload.name).name.split(".")[0])


@st.cache_resource(max_entries=2, ttl=900, show_spinner="Reading the file")
def _read(_upload: Any, file_id: str, **options: Any) -> tuple[formats.Parsed, Source]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / (Path(_upload.name).name or "upload")
        path.write_bytes(_upload.getvalue())
        return formats.read(path, **options), source_of(path)


def _read_with_help(upload: Any) -> tuple[formats.Parsed, Source] | None:
    """Read the file, asking for whatever turns out to be ambiguous."""
    options: dict[str, Any] = {}
    while True:
        try:
            return _read(upload, upload.file_id, **options)
        except PartNeededError as error:
            if "part" in options:
                raise
            options["part"] = st.selectbox("The archive has several parts. Which one?", error.parts)
        except ColumnsNeededError as error:
            if "columns" in options:
                raise
            options["columns"] = _map_columns(error)
            if not options["columns"]:
                return None


def _map_columns(error: ColumnsNeededError) -> dict[str, str]:
    st.info("These columns were not recognised. Say what they hold, and leave the others out.")
    st.html(table_html(error.header, ([cell[:120] for cell in row] for row in error.rows[:4])))
    roles = {}
    with st.container(horizontal=True):
        for index, column in enumerate(error.header):
            role = st.selectbox(
                plain(column) or "Unnamed",
                list(formats.COLUMN_ROLES),
                index=None,
                format_func=lambda role: role.replace("_", " ").capitalize(),
                placeholder="Leave out",
                key=f"column-{index}-{column}",
                width=200,
            )
            if role:
                roles[role] = column
    return roles


def show_remarks(warnings: list[str], skipped: list[dict[str, str]]) -> None:
    for warning in warnings:
        st.warning(error_markdown(warning))
    if skipped:
        with st.expander(
            f"{numbers.count(len(skipped), 'row')} could not be read", icon=":material/warning:"
        ):
            rows = ((row["place"], row["reason"]) for row in skipped[:_MOST_SKIPPED])
            st.html(table_html(("Where", "Why"), rows))


def _preview(workspace: Workspace, parsed: formats.Parsed, source: Source, stem: str) -> None:
    layout = plain(formats.FORMATS[parsed.format])
    st.markdown(f"**{len(parsed.items):,} {KIND_LABELS[parsed.kind]}** · {layout}")
    show_remarks(parsed.warnings, [row.model_dump() for row in parsed.skipped])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", workspace.free_name(stem), width=320).strip()
        only = st.button("Import", type="primary")
        curate = parsed.kind in DIALOGUE_KINDS and st.button("Import and curate")
    if only or curate:
        with showing_errors():
            with st.spinner("Importing"):
                save_parsed(workspace, parsed, name, source)
            if parsed.kind == "judgements":
                screens.go("curate", set=workspace.sets.get(name).id)
            dataset = workspace.datasets.get(name).id
            screens.go(
                "curate" if curate else "data", view="new" if curate else "browse", dataset=dataset
            )
    st.html(items_html(parsed.items[:_PREVIEWED]))
