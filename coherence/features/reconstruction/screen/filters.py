"""The inspector's filters, all of which live in the URL."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import streamlit as st

from coherence.features.reconstruction.browsing import SORTS, Query
from coherence.features.reconstruction.marks import Marks
from coherence.features.reconstruction.mistakes import MISTAKES
from coherence.features.reconstruction.patterns import BANDS, Band
from coherence.features.reconstruction.screen.selection import FILTERS, Selection
from coherence.ui import url_state
from coherence.views.text import plain

MarksByDialogue = Mapping[str, Mapping[str, Marks]]

_AFRESH = ("item",)


def band_key(band: Band) -> str:
    return f"{band[0]}-{band[1]}"


def band_label(band: Band) -> str:
    if band == BANDS[-1]:
        return f"{band[0]}+"
    return str(band[0]) if band[0] == band[1] else f"{band[0]}–{band[1]}"


def clear_filters() -> None:
    url_state.put(**{**dict.fromkeys(FILTERS), "show": "all"})


def choose_query(selection: Selection, marks: MarksByDialogue) -> Query:
    names = {run.id: selection.labels[run.id] for run in selection.runs}
    pairs = {f"{right}-beats-{wrong}": (right, wrong) for right, wrong in permutations(names, 2)}
    shows = {"wrong": "Wrong orders", "right": "Right orders", "all": "All dialogues", **MISTAKES}
    shows |= {key: f"{names[a]} right, {names[b]} wrong" for key, (a, b) in pairs.items()}
    if any(run.spec.settings["repeats"] > 1 for run in selection.runs):
        shows["sometimes"] = "Right on some shuffles only"
    first = selection.runs[0]
    # A link to an item must show that item; without one, open on something worth seeing.
    errs = not url_state.get("item") and any(a.mistakes for a in selection.attempts(first).values())
    default = "wrong" if errs else "all"
    show = url_state.choose("Show", "show", shows, default=default, resets=_AFRESH, width=235)
    right_in, run = pairs.get(show, (None, None))
    if len(names) > 1 and run is None:
        whose = {str(key): f"of {name}" for key, name in names.items()} | {"any": "of any system"}
        chosen = _choose("Of which system", "of", whose, width=165)
        run = None if chosen == "any" else int(chosen)

    bands = {band_key(band): band for band in BANDS}
    marked = _marked(marks)
    with st.popover("More", icon=":material/filter_list:"):
        sort = _choose("Sort", "sort", SORTS)
        text = url_state.text("Words or id", "text", resets=_AFRESH, icon=":material/search:")
        lengths = {key: f"{band_label(band)} turns" for key, band in bands.items()}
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
    return Query(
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


def _choose(label: str, parameter: str, options: Mapping[str, str], **settings: Any) -> str:
    """The first option stays out of the URL, so `of` moves on to a system that is started later."""
    chosen = url_state.choose(label, parameter, options, resets=_AFRESH, **settings)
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
