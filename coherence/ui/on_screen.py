"""The charts, examples and commands of the current view, for the sidebar to pin or show."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from coherence.evaluation.leaderboard import Leaderboard
from coherence.evaluation.task import task_named
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.report import exhibits
from coherence.report.exhibits import Exhibit
from coherence.store.workspace import Workspace
from coherence.ui import session, url_state
from coherence.views.blocks import Block

_KEY, _COMMANDS, _SOURCES = "on-screen", "on-screen-commands", "on-screen-sources"


@dataclass(frozen=True)
class Pinnable:
    """Something on screen that can be pinned. Its exhibit is made only when it is."""

    make: Callable[[], Exhibit]
    runs: tuple[int, ...]
    note: str = ""


def clear() -> None:
    """Forget what the screen offered when it was last drawn."""
    st.session_state[_KEY], st.session_state[_COMMANDS] = {}, list
    st.session_state[_SOURCES] = {}


def offer_commands(make: Callable[[], Sequence[str]]) -> None:
    """Say which commands repeat this view. By default, those of the runs in it."""
    st.session_state[_COMMANDS] = make


def offered_commands() -> list[str]:
    """Return the commands that the screen has offered."""
    return list(st.session_state[_COMMANDS]())


def offers() -> dict[str, Pinnable]:
    """Return what can be pinned, by title."""
    found: dict[str, Pinnable] = st.session_state.setdefault(_KEY, {})
    return found


def runs_in_url() -> tuple[int, ...]:
    """Return the ids of the runs that the URL selects."""
    return tuple(url_state.ids_in(url_state.get("runs")))


@contextmanager
def showing(
    runs: Iterable[Run] = (), dataset: Dataset | None = None, remark: str = ""
) -> Iterator[None]:
    """Say what the charts and tables that are drawn in this block rest on, for their pins.

    Args:
        remark: What a reader must know of data that is no dataset, or of whose ratings these are.
    """
    outer = st.session_state.get(_SOURCES, {})
    datasets = (dataset.id,) if dataset else ()
    ids = tuple(run.id for run in runs)
    st.session_state[_SOURCES] = {"runs": ids, "datasets": datasets, "remark": remark}
    try:
        yield
    finally:
        st.session_state[_SOURCES] = outer


def offer(title: str, draw: Callable[[], Sequence[Block]]) -> None:
    """Offer the blocks that `draw` makes for pinning, under a title in words. See `showing`."""
    sources = st.session_state.get(_SOURCES, {})
    offers()[title] = Pinnable(
        lambda: Exhibit(title=title, blocks=tuple(draw()), **sources), sources.get("runs", ())
    )


def offer_example(
    workspace: Workspace, runs: Sequence[Run], key: str, note: str = "", **options: Any
) -> None:
    """Offer one item of these runs for pinning. `options` go to the task's own drawing."""
    make = partial(exhibits.example, workspace, runs, key, **options)
    offers()["This example"] = Pinnable(make, tuple(run.id for run in runs), note)


def offer_leaderboard(board: Leaderboard, metric: str) -> None:
    """Offer a leaderboard, ranked by this metric, for pinning."""
    offers()[f"{task_named(board.task).title} on {board.dataset.name}"] = Pinnable(
        lambda: exhibits.leaderboard(session.workspace(), board, metric),
        tuple(run.id for run in board.runs),
    )
