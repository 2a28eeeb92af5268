"""What the screen has drawn that could be pinned. Nothing is made until somebody pins it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from coherence.evaluation.leaderboard import Leaderboard
from coherence.evaluation.task import task_named
from coherence.records.jobs import Run
from coherence.report import exhibits
from coherence.report.exhibits import Exhibit
from coherence.store.workspace import Workspace
from coherence.ui import session, url_state
from coherence.views.blocks import Block, chart_block

_KEY, _COMMANDS = "on-screen", "on-screen-commands"


@dataclass(frozen=True)
class Offer:
    make: Callable[[], Exhibit]
    runs: tuple[int, ...]
    note: str = ""


def clear() -> None:
    st.session_state[_KEY], st.session_state[_COMMANDS] = {}, list


def offer_commands(make: Callable[[], Sequence[str]]) -> None:
    """Say which commands repeat this view. By default, those of the runs in it."""
    st.session_state[_COMMANDS] = make


def offered_commands() -> list[str]:
    return list(st.session_state[_COMMANDS]())


def offers() -> dict[str, Offer]:
    """By title."""
    found: dict[str, Offer] = st.session_state.setdefault(_KEY, {})
    return found


def runs_in_url() -> tuple[int, ...]:
    return tuple(url_state.ids_in(url_state.get("runs")))


def offer(title: str, draw: Callable[[], Sequence[Block]]) -> None:
    runs = runs_in_url()
    offers()[title] = Offer(lambda: Exhibit(title=title, blocks=tuple(draw()), runs=runs), runs)


def offer_chart(figure: Any, key: str) -> None:
    title = key.replace("-", " ").replace("_", " ").capitalize()
    offer(f"Chart: {title}", lambda: [chart_block(figure)])


def offer_example(
    workspace: Workspace, runs: Sequence[Run], key: str, note: str = "", **options: Any
) -> None:
    offers()["This example"] = Offer(
        lambda: exhibits.example(workspace, runs, key, **options), tuple(r.id for r in runs), note
    )


def offer_leaderboard(board: Leaderboard, metric: str) -> None:
    offers()[f"{task_named(board.task).title} on {board.dataset.name}"] = Offer(
        lambda: exhibits.leaderboard(session.workspace(), board, metric),
        tuple(run.id for run in board.runs),
    )
