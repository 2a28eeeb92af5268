"""Draws the Inspect view: one dialogue as each system ordered it, with filters, tags and notes."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import streamlit as st

from coherence.features.reconstruction import patterns
from coherence.features.reconstruction.marks import (
    Marks,
    marks_of,
    set_coherent,
    set_note,
    set_tags,
)
from coherence.features.reconstruction.mistakes import MISTAKES, as_permutation, positions_of
from coherence.features.reconstruction.screen.selection import FILTERS, ReconstructSelection
from coherence.features.reconstruction.task import TASK
from coherence.features.reconstruction.views import SystemOrder, by_shuffle, order_columns
from coherence.records.datasets import Dataset
from coherence.records.items import Turn
from coherence.store.workspace import Workspace
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import board
from coherence.ui.forms import autosaving, merge_change
from coherence.ui.pickers import step_through
from coherence.ui.toolbar import toolbar
from coherence.views.blocks import board_data
from coherence.views.markup import verbatim
from coherence.views.text import plain

MarksByDialogue = Mapping[str, Mapping[str, Marks]]


@st.fragment
def inspector_view(selection: ReconstructSelection) -> None:
    """Draw the view. It is a fragment, so that a step redraws nothing but the example."""
    workspace, runs = selection.workspace, selection.runs
    marks = marks_of(workspace, selection.dataset)
    with toolbar("examples"):
        query = choose_query(selection, marks)
        # A chart's mark lists the dialogues that it counted. The whole list has the others too.
        whole = query.show == "all" and query.position is None and query.turns is None
        orders_of = selection.scored_orders if whole else selection.counted
        keys = cached(
            (query, [cache_key(run) for run in runs]),
            lambda: patterns.filter_examples({run.id: orders_of(run) for run in runs}, query),
        )
        st.space("stretch")
        key = step_through(keys, "Example", *map(selection.scored_orders, runs)) if keys else None
    if key is None:
        st.info("No dialogue passes these filters.")
        st.button("Show all dialogues", on_click=clear_filters)
        return

    results = [(run, workspace.results.find(run.id, key)) for run in runs]
    answers = [
        SystemOrder(selection.labels[run.id], run.spec.system, *TASK.unpack(result), result.error)
        for run, result in results
        if result
    ]
    dialogue = workspace.datasets.item(selection.dataset, answers[0].case.dialogue_id)
    assert dialogue is not None
    coherent = {order for each in marks.get(dialogue.id, {}).values() for order in each.coherent}
    draw_boards(dialogue.turns, answers, coherent)
    note = marks.get(dialogue.id, {}).get(workspace.actor.name, Marks()).note
    on_screen.offer_example(workspace, runs, key, note=note)
    if absent := [selection.labels[run.id] for run, result in results if not result]:
        st.caption(f"No result for this dialogue from {plain(' or '.join(absent))}.")
    marks_form(workspace, selection.dataset, answers, marks)
    draw_raw_outputs(answers)


def draw_boards(
    original: Sequence[Turn], answers: Sequence[SystemOrder], coherent: Collection[object] = ()
) -> None:
    """Draw a board for each shuffle, and say why a system gave no order."""
    groups = by_shuffle(answers)
    with st.container():
        if len(groups) > 1:
            st.caption("These systems were given different shuffles, so each has its own board.")
        for k, group in enumerate(groups):
            board(board_data(order_columns(original, group, coherent)), f"shuffle-{k}")
        for answer in answers:
            if answer.error:
                st.warning(f"**{plain(answer.label)}** gave no order. {plain(answer.error)}")


def draw_raw_outputs(answers: Sequence[SystemOrder]) -> None:
    """Draw what each system read and wrote, in a closed section."""
    with st.expander("Prompts and raw outputs"):
        for column, answer in zip(st.columns(len(answers)), answers, strict=True):
            output = answer.output
            column.html(
                verbatim(
                    answer.label,
                    order=(", ".join(map(str, output.order)) if output else "") or "None",
                    true_order=", ".join(map(str, answer.case.correct_order)),
                    raw_output=output.raw if output else None,
                    prompt=output.prompt if output else None,
                )
            )


def choose_query(selection: ReconstructSelection, marks: MarksByDialogue) -> patterns.ExampleFilter:
    """Draw the filters, all of which live in the URL, and return what they ask for."""
    names = {run.id: selection.labels[run.id] for run in selection.runs}
    pairs = {f"{right}-beats-{wrong}": (right, wrong) for right, wrong in permutations(names, 2)}
    shows = {"wrong": "Wrong orders", "right": "Right orders", "all": "All dialogues", **MISTAKES}
    shows |= {key: f"{names[a]} right, {names[b]} wrong" for key, (a, b) in pairs.items()}
    if any(run.spec.settings["repeats"] > 1 for run in selection.runs):
        shows["sometimes"] = "Right on some shuffles only"
    first = selection.runs[0]
    # A link to an item must show that item; without one, open on something worth seeing.
    has_errors = any(a.mistakes for a in selection.counted(first).values())
    default = "wrong" if has_errors and not url_state.get("item") else "all"
    show = url_state.choose("Show", "show", shows, default=default, resets=["item"], width=235)
    right_in, run = pairs.get(show, (None, None))
    if len(names) > 1 and run is None:
        whose = {str(key): f"of {name}" for key, name in names.items()} | {"any": "of any system"}
        chosen = _choose("Of which system", "of", whose, width=165)
        run = None if chosen == "any" else int(chosen)

    bands = {patterns.band_key(band): band for band in patterns.BANDS}
    marked = _marked(marks)
    with st.popover("More", icon=":material/filter_list:"):
        sort = _choose("Sort", "sort", patterns.SORTS)
        text = url_state.text("Words or id", "text", resets=["item"], icon=":material/search:")
        lengths = {key: f"{patterns.band_label(band)} turns" for key, band in bands.items()}
        turns = _choose("Length", "turns", {"any": "Any"} | lengths)
        kinds = {"any": "Any"} | {key: label for key, (label, _) in marked.items()}
        tag = _choose("Tags and notes", "tag", kinds)

    position, at, repeat = (url_state.number(name) for name in ("position", "place", "repeat"))
    _chip(text and f"“{text[:16]}”", "text")
    _chip(lengths.get(turns), "turns")
    _chip(tag in marked and kinds[tag][:20], "tag")
    where = f"put at {at}" if at else "misplaced"
    _chip(position and f"Turn {position} {where}", "position", "place")
    _chip(repeat and f"Shuffle {repeat}", "repeat")
    return patterns.ExampleFilter(
        show="wrong" if show in pairs else show,
        run=run,
        right_in=right_in,
        turns=bands.get(turns),
        text=text,
        position=position - 1 if position else None,
        place=at - 1 if at else None,
        repeat=repeat - 1 if repeat else None,
        dialogues=frozenset(marked[tag][1]) if tag in marked else None,
        sort=sort,
    )


def clear_filters() -> None:
    """Remove every filter from the URL."""
    url_state.put(**{**dict.fromkeys(FILTERS), "show": "all"})


def _choose(label: str, parameter: str, options: Mapping[str, str], **settings: Any) -> str:
    """The first option stays out of the URL, so `of` moves on to a system that is started later."""
    chosen = url_state.choose(label, parameter, options, resets=["item"], **settings)
    if chosen == next(iter(options)):
        url_state.put(**{parameter: None})
    return chosen


def _marked(marks: MarksByDialogue) -> dict[str, tuple[str, set[str]]]:
    """Each kind of mark in use, with its label and the dialogues that have it."""
    found: dict[str, tuple[str, set[str]]] = {}
    for dialogue, by_author in marks.items():
        for each in by_author.values():
            kinds = {f"tag:{tag}": f"Tagged {tag}" for tag in each.tags}
            kinds |= {"note": "With a note"} if each.note else {}
            kinds |= {"coherent": "Also coherent"} if each.coherent else {}
            for key, label in kinds.items():
                found.setdefault(key, (label, set()))[1].add(dialogue)
    return dict(sorted(found.items()))


def _chip(label: object, *parameters: str) -> None:
    """Keep in sight a filter whose widget is not, and let one click remove it."""
    if label:
        st.button(
            plain(label),
            key=f"unfilter-{parameters[0]}",
            icon=":material/close:",
            type="tertiary",
            on_click=url_state.put,
            kwargs=dict.fromkeys(parameters),
        )


def marks_form(
    workspace: Workspace, dataset: Dataset, answers: Sequence[SystemOrder], marks: MarksByDialogue
) -> None:
    """Draw the widgets that tag the dialogue, note it, and mark an order as also coherent."""
    dialogue = answers[0].case.dialogue_id
    by_author = marks.get(dialogue, {})
    own = by_author.get(workspace.actor.name, Marks())
    known = sorted({tag for each in marks.values() for made in each.values() for tag in made.tags})

    # Each dialogue has widgets of its own, so a late change cannot land on the next one.
    key, target = f"mark-{dataset.id}-{dialogue}", (workspace, dataset, dialogue)

    def retag(chosen: list[str]) -> None:
        now = marks_of(workspace, dataset).get(dialogue, {}).get(workspace.actor.name, Marks())
        set_tags(*target, merge_change(now.tags, own.tags, chosen))

    with toolbar("marks"):
        st.multiselect(
            "Tags",
            known,
            accept_new_options=True,
            placeholder="Add a tag",
            width=250,
            **autosaving(f"{key}-tags", own.tags, retag),
        )
        note = autosaving(f"{key}-note", own.note, partial(set_note, *target))
        st.text_input("Note", placeholder="Write a note", **note)
        if orders := _wrong_orders(answers):
            st.caption("Also coherent:", width="content")
        for order, labels in orders.items():
            save = partial(set_coherent, *target, order)
            mark = autosaving(f"{key}-{order}", order in own.coherent, save)
            st.checkbox(plain(" and ".join(labels)), **mark)
    for author, theirs in by_author.items():
        if theirs is not own and (theirs.tags or theirs.note):
            st.text(f"{author}: {' · '.join(filter(None, [*theirs.tags, theirs.note]))}")


def _wrong_orders(answers: Sequence[SystemOrder]) -> dict[tuple[int, ...], list[str]]:
    """Each complete order that is not the original, with the systems that gave it."""
    orders: dict[tuple[int, ...], list[str]] = {}
    for answer in answers:
        true, given = answer.case.correct_order, answer.output.order if answer.output else ()
        if given != true and (order := as_permutation(positions_of(given, true), len(true))):
            orders.setdefault(order, []).append(answer.label)
    return orders
