"""Draws the Examples view: one hypothesis, with the system's answer in each condition."""

import streamlit as st

from coherence.features.entailment.conditions import ITEM_FILTERS, examples
from coherence.features.entailment.screen.selection import EntailSelection
from coherence.features.entailment.task import TASK
from coherence.features.entailment.views import conditions_board, hypothesis_html, spans_html
from coherence.ui import on_screen, url_state
from coherence.ui.cache import cache_key, cached
from coherence.ui.charts import board
from coherence.ui.pickers import step_through
from coherence.ui.toolbar import toolbar
from coherence.views.markup import verbatim
from coherence.views.text import plain


@st.fragment
def examples_view(selection: EntailSelection) -> None:
    """Draw the view. It is a fragment, so that a step redraws nothing but the example."""
    with toolbar("examples"):
        keys = _filtered(selection)
        unfiltered = map(selection.answers, selection.runs)
        key = step_through(keys, "Example", *unfiltered) if keys else None
    if key is None:
        st.info("No item passes these filters.")
        st.button("Show all items", on_click=url_state.put, kwargs={"show": "all", "text": None})
        return

    runs = selection.runs
    found = {c: selection.workspace.results.find(run.id, key) for c, run in runs.items()}
    results = {condition: result for condition, result in found.items() if result}
    answers = {condition: TASK.unpack(result) for condition, result in results.items()}
    st.html(hypothesis_html(next(iter(answers.values()))[0]))
    board(conditions_board(answers), "conditions")
    on_screen.offer_example(selection.workspace, list(runs.values()), key)
    for condition, result in results.items():
        if result.error:
            st.warning(f"No answer in the {condition} condition. {plain(result.error)}")
    outputs = {condition: output for condition, (_, output) in answers.items() if output}
    for condition, output in outputs.items():
        if output.spans:
            with st.expander(f"Every run of consecutive turns, {condition}"):
                st.html(spans_html(answers[condition][0], output))
    if written := {name: output for name, output in outputs.items() if output.raw or output.prompt}:
        with st.expander("Prompts and raw outputs"):
            for column, name in zip(st.columns(len(written)), written, strict=True):
                raw, prompt = written[name].raw, written[name].prompt
                column.html(verbatim(name.capitalize(), raw_output=raw, prompt=prompt))


def _filtered(selection: EntailSelection) -> list[str]:
    run_keys = [cache_key(run) for run in selection.runs.values()]

    def keys(show: str, condition: str = "any", text: str = "") -> list[str]:
        names = [name for name in selection.runs if condition in ("any", name)]
        # A chart's mark lists the items that it counted. The whole list has the others too.
        answers_in = selection.answers if show == "all" else selection.counted
        return cached(
            (show, names, text, run_keys),
            lambda: examples(map(answers_in, names), answers_in("original"), show, text),
        )

    # A link to an item must show that item; without one, open on something worth seeing.
    worth = () if url_state.get("item") else ("flips", "wrong")
    default = next((show for show in worth if keys(show)), "all")
    shows = {kind: name for kind, (name, _) in ITEM_FILTERS.items()}
    show = url_state.choose("Show", "show", shows, default=default, resets=["item"], width=235)
    where = {"any": "in any condition"} | {name: f"when {name}" for name in selection.runs}
    where |= {"original": "in the original"} if "original" in where else {}
    condition = url_state.choose("Condition", "of", where, resets=["item"], width=180)
    text = url_state.text(
        "Words or id", "text", resets=["item"], placeholder="Search", icon=":material/search:"
    )
    return keys(show, condition, text)
