"""Overruling a verdict, in a live interview or in a replay."""

from collections.abc import Callable, Mapping

import streamlit as st

from coherence.features.interview.requests import AttemptIndex
from coherence.features.interview.transcript import AnswerAttempt
from coherence.ui.feedback import explained
from coherence.views.text import plain

_LONGEST_QUOTE = 50


def overrule_menu(
    key: str, attempts: Mapping[AttemptIndex, AnswerAttempt], overrule: Callable[[AttemptIndex, bool], None]
) -> None:
    """`rule` is given an attempt's place, and whether its verdict is now overruled."""
    with st.popover("Overrule", icon=":material/gavel:", disabled=not attempts, key=key):
        st.caption("The rule's verdict is kept beside yours, and both are counted.")
        for place, attempt in attempts.items():
            text = attempt.reply.text
            quote = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
            label = (
                f"**Call it {'wrong' if attempt.accepted else 'right'}** · question "
                f"{place.question + 1}, attempt {place.attempt + 1}: {plain(quote)}"
            )
            if st.button(label, key=f"{key}-{place}-{attempt.overruled}", type="tertiary"):
                with explained():
                    overrule(place, not attempt.overruled)
                    st.rerun()
