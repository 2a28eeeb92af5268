"""Checking that the workspace has the datasets, sets and runs that a link names."""

from collections.abc import Callable

import streamlit as st

from coherence.store.workspace import Workspace
from coherence.ui import url_state

_JOBS = {"run": "run", "runs": "run", "training": "training", "trials": "trial", "making": "job"}
"""The parameters that hold ids of jobs, and what a person calls those."""


def all_present(workspace: Workspace) -> bool:
    """Whether the workspace has everything that the address names. If not, say so."""

    finders: dict[str, Callable[[int], object]] = {
        "dataset": workspace.datasets.find,
        "set": workspace.sets.find,
        "round": lambda key: any(one.id == key for one in workspace.rounds.all()),
        **dict.fromkeys(_JOBS, workspace.jobs.find),
    }
    named = [(name, name, key) for name in finders for key in url_state.ids_in(url_state.get(name))]
    kind, _, number = url_state.get("work").partition("-")
    named += [("work", kind, key) for key in url_state.ids_in(number) if kind in ("set", "round")]
    gone = [(parameter, kind, key) for parameter, kind, key in named if not finders[kind](key)]
    if not gone:
        return True

    def go_on() -> None:
        for parameter, kind, key in gone:
            if kind in _JOBS:
                forget_job(key)
            else:
                url_state.put(**{parameter: None, "item": None})

    things = " and ".join(dict.fromkeys(f"a {_JOBS.get(kind, kind)}" for _, kind, _ in gone))
    undo = " A removal can be undone on the Workspace screen." * (workspace.actor.role == "owner")
    st.title("Not in this workspace", anchor=False)
    st.warning(f"This link names {things} that this workspace does not have, or no longer.{undo}")
    st.button("Open the screen without it", type="primary", on_click=go_on)
    return False


def forget_job(key: int) -> None:
    """Take a job that is gone out of the address."""
    for parameter in _JOBS:
        if key in (ids := url_state.ids_in(url_state.get(parameter))):
            url_state.put(**{parameter: ",".join(str(n) for n in ids if n != key) or None})
