"""Puts the explorer on a screen, and offers what it shows to the sidebar's Pin and command."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import streamlit as st

from coherence.evaluation.example_filter import WHERE
from coherence.records.jobs import Run
from coherence.report import exhibits
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.command_lines import command, run_command
from coherence.ui.components import component
from coherence.ui.explorer_routes import API
from coherence.ui.on_screen import Pinnable
from coherence.views.explorer import FILES
from coherence.views.explorer.examples import Address, open_examples
from coherence.views.explorer.exploration import Exploration
from coherence.views.explorer.runs import RunExamples

_FILTERS = ("show", "of", "text", "sort")
PARAMETERS = (*_FILTERS, WHERE, "item", "tab", "by", "spots")
"""What chooses among the examples in the address. A name that ends in a dot stands for all that
begin with it."""

_HERE = Path(__file__).parent
_PANELS = [_HERE / "why" / name for name in ("editor.js", "panels.js", "panels.css")]


def explore_runs(workspace: Workspace, runs: Sequence[Run], **choice: str) -> None:
    """Show the explorer on runs of one task. `choice` goes to the task's `RunExamples`."""
    explorer(workspace, "runs", {"runs": ",".join(str(run.id) for run in runs), **choice})


def explorer(workspace: Workspace, source: str, choice: Mapping[str, str], sort: str = "") -> None:
    """Show the explorer on a source of examples. See `open_examples`.

    Args:
        sort: The order in which it opens, such as '-length', unless the address has one.
    """
    examples = open_examples(workspace, source, choice)
    runs = list(examples.runs) if isinstance(examples, RunExamples) else []
    if sort and not url_state.get("sort"):
        url_state.put(sort=sort)
    address, dataset = st.query_params.to_dict(), examples.dataset
    data = {
        "api": API,
        "source": source,
        "choice": dict(choice),
        "version": repr((source, dataset.id, dataset.created_at, examples.version)),
        "runs": [run.id for run in runs],
        "isOwner": workspace.actor.role == "owner",
        # The script reads the address itself. With this, it hears when the screen has changed it.
        "address": address,
    }
    component("explorer", *FILES, *_PANELS, _HERE / "explorer.js")(data=data, key="explorer")
    exploration = Exploration(workspace, examples)
    _offer(exploration, tuple(run.id for run in runs), address)
    if runs:
        on_screen.offer_commands(lambda: list(_commands(exploration, runs, address)))


def _slicing(exploration: Exploration, address: Address) -> str:
    varied = (key for key, each in exploration.groupings.items() if len(each.slices) > 1)
    return address.get("by") or next(varied, "error")


def _offer(exploration: Exploration, runs: tuple[int, ...], address: Address) -> None:
    offers = on_screen.offers()
    if key := address.get("item"):
        own = exploration.marks.get(key, {}).get(exploration.workspace.actor.name)
        make = partial(exhibits.open_example, exploration, key, address)
        offers["This example"] = Pinnable(make, runs, own.note if own else "")
    elif address.get("tab") == "slices":
        offers["These slices"] = Pinnable(
            lambda: exhibits.slices_exhibit(
                exploration, _slicing(exploration, address), address.get("metric")
            ),
            runs,
        )
    else:
        offers["This table"] = Pinnable(
            lambda: exhibits.examples_exhibit(
                exploration, exploration.rows(address), exploration.filters(address)
            ),
            runs,
        )


def _commands(exploration: Exploration, runs: Sequence[Run], address: Address) -> Iterator[str]:
    yield from (run_command(exploration.workspace, run) for run in runs)
    names = [run.name for run in runs]
    if address.get("tab") == "slices":
        metric = ["--metric", address["metric"]] if "metric" in address else []
        yield command("slices", *names, "--by", _slicing(exploration, address), *metric)
        yield from [command("slices", *names, *metric)] * ("spots" in address)
    elif "item" not in address:
        options = [f"--{name}={address[name]}" for name in _FILTERS if name in address]
        for name, value in address.items():
            if name.startswith(WHERE) or name in exploration.narrowed_by:
                options += ["--where", f"{name.removeprefix(WHERE)}={value}"]
        options += ["--set", "loss=sum"] * (address.get("loss") == "sum")
        yield command("examples", *names, *options, "--out", "examples.csv")
