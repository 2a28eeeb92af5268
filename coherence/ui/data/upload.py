"""Bringing a file or pasted text in: see how it was read, and import it."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from coherence import formats
from coherence.datasets.catalogue import source_of
from coherence.datasets.importing import save_parsed
from coherence.datasets.subsets import DIALOGUE_KINDS
from coherence.records.datasets import KIND_LABELS, Source
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.ui.reading import choices_for, on_disk, read_and_explain
from coherence.ui.server import expect_live_work
from coherence.ui.widgets import showing_errors
from coherence.views.markup import items_html
from coherence.views.numbers import count

_PREVIEWED = 3


def import_view(workspace: Workspace) -> None:
    """Take a file or pasted text, and show how it was read and its first items."""
    upload = st.file_uploader(
        "Dialogues, ratings or your systems' outputs: a spreadsheet, a text or JSON file, or a zip",
        help="For dialogues, a row per turn with columns for the dialogue, the speaker and the "
        "text will do. For outputs, a column of contexts and a column for each system.",
    )
    text = "" if upload else st.text_area("Or paste text", placeholder="Ann: Tea?\nBob: Please.")
    if not (upload or text.strip()):
        st.caption("Nothing is stored until you have seen the preview and pressed Import.")
        return
    expect_live_work()
    action = st.container()
    if upload:
        read = partial(_read, upload, upload.file_id)
        parsed = read_and_explain(read, choices_for(upload.file_id))
    else:
        read = partial(formats.read_text, text)
        parsed = read_and_explain(read, choices_for(text), pasted=True)
    if parsed:
        st.html(items_html(parsed.items[:_PREVIEWED], parsed.outputs))
        with action:
            _offer_import(workspace, parsed, upload)


@st.cache_resource(max_entries=2, ttl=900, show_spinner="Reading the file")
def _read(_upload: Any, file_id: str, **options: Any) -> formats.Parsed:
    with on_disk(_upload) as path:
        return formats.read(path, **options)


def _source(upload: Any) -> Source:
    if upload is None:
        return Source(description="Pasted text")
    with on_disk(upload) as path:
        return source_of(path)


def _offer_import(workspace: Workspace, parsed: formats.Parsed, upload: Any) -> None:
    stem = Path(upload.name).name.split(".")[0] if upload else "pasted"
    label = KIND_LABELS[parsed.kind]
    found = f"{len(parsed.items):,} {label}" if len(parsed.items) > 1 else "1 item"
    if parsed.outputs:
        found += f", with the replies of {count(len(parsed.outputs), 'system')}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(found, anchor=False, width="stretch")
        name = st.text_input("Name", workspace.free_name(stem), width=260).strip()
        only = st.button("Import", type="primary")
        curate = parsed.kind in DIALOGUE_KINDS and st.button("Import and curate")
    if only or curate:
        with showing_errors():
            with st.spinner("Importing"):
                save_parsed(workspace, parsed, name, _source(upload))
            if parsed.kind == "judgements":
                screens.go("curate", set=workspace.sets.get(name).id)
            dataset = workspace.datasets.get(name).id
            screens.go(
                "curate" if curate else "data", view="new" if curate else "browse", dataset=dataset
            )
