"""Draws the Paste view, in which systems try a dialogue that a person types."""

from contextlib import suppress
from functools import partial

import streamlit as st

from coherence.evaluation.listing import system_label
from coherence.evaluation.systems import available_systems
from coherence.features.reconstruction.pasted import parse_pasted, read_pasted, try_pasted
from coherence.features.reconstruction.screen.boards import draw_boards, draw_raw_outputs
from coherence.features.reconstruction.screen.selection import MOST_SYSTEMS
from coherence.features.reconstruction.task import TASK
from coherence.features.reconstruction.views import SystemOrder, board_blocks
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from coherence.records.jobs import Job
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.progress import show_progress
from coherence.ui.reading import ReadingState, choices_for, read_and_explain
from coherence.ui.server import expect_live_work
from coherence.ui.widgets import show_error, showing_errors
from coherence.views.markup import items_html

_FIRST_SYSTEMS = ("orderer", "turn-taking")
_HINT = "A: Is this seat taken?\nB: Only by my coat.\nA: Does it mind sharing?"


def pasted_view(workspace: Workspace) -> None:
    """Draw the form, and the results of the trials that the URL names."""
    expect_live_work()
    trials = _trials(workspace)
    dialogue = Dialogue.model_validate(trials[0].spec["items"][0]) if trials else None
    _form(workspace, dialogue, trials)
    show_progress(workspace, trials)
    for job in trials:
        if job.status == "failed":
            show_error(f"{job.title}. {job.error}")
    answers = [
        SystemOrder(system_label(job.spec["system"]), job.spec["system"], *TASK.unpack(r), r.error)
        for job in trials
        for r in workspace.results.all(job.id)
    ]
    if dialogue and answers:
        draw_boards(dialogue.turns, answers)
        draw_raw_outputs(answers)
        on_screen.offer("A pasted dialogue", lambda: board_blocks(dialogue.turns, answers))


def _trials(workspace: Workspace) -> list[Job]:
    """The trials in the URL that are of one and the same dialogue."""
    ids = url_state.ids_in(url_state.get("trials"))
    jobs = [
        job
        for job in map(workspace.jobs.find, ids[:MOST_SYSTEMS])
        if job and job.kind == "trial" and job.spec["task"] == TASK.name
    ]
    return [job for job in jobs if job.spec["items"] == jobs[0].spec["items"]]


def _form(workspace: Workspace, dialogue: Dialogue | None, trials: list[Job]) -> None:
    offers = [offer.name for offer in available_systems(workspace, TASK)]
    # The widgets start from the trials in the URL only once; after that they hold what was typed.
    if "pasted-text" not in st.session_state:
        turns = dialogue.turns if dialogue else ()
        st.session_state["pasted-text"] = "\n".join(f"{t.speaker}: {t.text}" for t in turns)
        st.session_state["pasted-systems"] = [job.spec["system"] for job in trials] or [
            *_FIRST_SYSTEMS
        ]
    left, right = st.columns([3, 2], gap="medium")
    text = left.text_area(
        "A dialogue in its true order, with a turn on each line",
        key="pasted-text",
        placeholder=_HINT,
        height=150,
    )
    systems = right.multiselect(
        "Systems to try",
        offers,
        key="pasted-systems",
        max_selections=MOST_SYSTEMS,
        accept_new_options=True,
        help="Choose some, or type any Hugging Face model as hf:NAME.",
    )
    choices = choices_for(f"one dialogue: {text}")
    if right.button("Shuffle and try", type="primary", icon=":material/shuffle:"):
        with showing_errors():
            seed = trials[0].spec["seed"] + 1 if trials else 0
            jobs = try_pasted(workspace, text, systems, seed, **choices.arguments())
            url_state.put(trials=",".join(str(job.id) for job in jobs))
            st.rerun()
    if text.strip():
        _preview(text, choices, dialogue)


def _preview(text: str, choices: ReadingState, tried: Dialogue | None) -> None:
    """Show how the text is read. That is folded away once the boards show the same turns."""
    is_tried = False
    with suppress(InputError):
        is_tried = bool(tried) and read_pasted(text, **choices.arguments()) == tried
    with st.expander("How the text is read", expanded=not is_tried):
        if parsed := read_and_explain(partial(parse_pasted, text), choices, pasted=True):
            st.html(items_html(parsed.items[:3]))
