"""The parts of the Home screen: what to do next, and the screens by use."""

from collections import Counter
from collections.abc import Iterator

import streamlit as st

from coherence import registry
from coherence.evaluation.control import can_resume
from coherence.evaluation.listing import dataset_subject
from coherence.evaluation.task import task_named
from coherence.registry import USES, NextStep, Use
from coherence.report.pins import pins
from coherence.store.workspace import Workspace
from coherence.ui import screens
from coherence.views.numbers import count
from coherence.views.text import plain

_MOST_STEPS = 4


def next_steps(workspace: Workspace) -> Iterator[NextStep]:
    """Yield what is unfinished, and then what the workspace is ready for."""
    jobs = workspace.jobs.all("run", "train")
    if stopped := sum(
        job.status not in ("cancelled", "refused") for job in filter(can_resume, jobs)
    ):
        yield NextStep(f"{count(stopped, 'run')} stopped with work left.", "Resume", "runs")
    for of_feature in registry.loaded("next_steps"):
        yield from of_feature(workspace)
    used = {job.subject for job in jobs}
    sources = {s.dataset_id for curated in workspace.sets.all() for s in curated.sources}
    for dataset in workspace.datasets.all()[-1:]:
        if dataset_subject(dataset) not in used and dataset.id not in sources:
            said = f"{dataset.name} has {dataset.size:,} {dataset.noun}."
            yield NextStep(said, "Choose what to do with it", "data", {"dataset": dataset.id})
    if pinned := len(pins(workspace)):
        yield NextStep(f"You have {count(pinned, 'pin')}.", "Send a report or a site", "present")
    elif done := sum(job.kind == "run" and job.status == "done" for job in jobs):
        said = f"You have {count(done, 'finished run')}."
        yield NextStep(said, "Compare them, and pin what you find", "results")


def show_next_steps(workspace: Workspace) -> None:
    """Show the owner the first few steps, each with the link that takes it."""
    steps = list(next_steps(workspace))[:_MOST_STEPS] if workspace.actor.is_owner else []
    if not steps:
        return
    st.subheader("What to do next", anchor=False)
    with st.container(gap=None, key="co-steps"):
        for step in steps:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(plain(step.state), width="content")
                screens.link(step.screen, plain(step.action), **step.address)


def screens_by_use(workspace: Workspace) -> None:
    """List each screen, and each task that has none, under its use, with what it holds."""
    runs = Counter(job.spec["task"] for job in workspace.jobs.all("run") if job.status == "done")
    cards: list[tuple[Use, str, dict[str, str], str, str, str]] = []
    for screen in screens.all_screens().values():
        held = count(sum(runs[task] for task in screen.tasks), "run")
        if screen.holds:
            held = count(len(screen.holds[1](workspace)), screen.holds[0])
        if screen.summary:
            cards.append((screen.use, screen.name, {}, screen.name.title(), screen.summary, held))
    for view in screens.results_views():
        if not view.code:
            summary = plain(f"See how systems {task_named(view.task).action}.")
            held = count(runs[view.task], "run")
            cards.append(("inspect", "results", {"view": view.name}, view.title, summary, held))
    for cell, (use, heading) in zip(st.columns(len(USES)), USES.items(), strict=True):
        cell.subheader(heading, anchor=False)
        for name, place, title, summary, held in (card[1:] for card in cards if card[0] == use):
            with cell.container(border=True, gap="xsmall"):
                with st.container(horizontal=True, horizontal_alignment="distribute"):
                    screens.link(name, f"**{plain(title)}**", **place)
                    st.caption(held, width="content")
                st.write(summary)
