"""Choosing a judge and editing its rubric, the same way on every screen."""

import streamlit as st

from coherence.judges.loading import available_judges, takes_rubric
from coherence.judges.rubrics import DEFAULT_RUBRIC, Rubric
from coherence.store.workspace import Workspace
from coherence.ui.widgets import showing_errors


def pick_judge(
    workspace: Workspace,
    key: str,
    *,
    label: str = "Judge",
    rubric: str = DEFAULT_RUBRIC,
    none: str | None = None,
    chat_only: bool = False,
) -> tuple[str | None, str | None]:
    """Return the chosen judge and, if the person has edited it, its rubric.

    Args:
        rubric: The one to start from: a built-in rubric's name, or its words.
        none: What to show while no judge is chosen. Without it, one is chosen at first.
        chat_only: Offer only judges that follow a rubric.
    """
    offered = available_judges(workspace)
    known = {name: line for name, line in offered.items() if takes_rubric(name) or not chat_only}
    judge = st.selectbox(
        label,
        list(known),
        None if none else 0,
        key=f"{key}-judge",
        placeholder=none,
        accept_new_options=True,
        help="A model that scores replies. Choose one, or type a name and press Enter: hf:NAME for "
        "a Hugging Face chat model, openai:NAME for one on the server that OPENAI_BASE_URL names. "
        "Names joined by + give their mean.",
    )
    if judge in known:
        st.text(known[judge])
    if not (judge and takes_rubric(judge)):
        return judge, None
    usual = Rubric(rubric).text
    words = st.text_area(
        "Rubric",
        usual,
        key=f"{key}-rubric",
        height="content",
        help="The model reads the dialogue, the reply and then these words. Write 'from 1 to 5' or "
        "'yes or no' in them. It is shown the references only if you mention them.",
    )
    with showing_errors():
        edited = Rubric(words)
        shown = "shown" if edited.needs_references else "not shown"
        st.caption(f"It answers with {edited.choices.request}, and is {shown} the references.")
    return judge, None if words.strip() == usual else words
