"""Writes a dialogue as text for a model, and reads a label from its reply."""

import re

from coherence.backends.replies import without_reasoning
from coherence.features.entailment.records import EntailCase

LABELS = ("True", "False")
_NAMED = re.compile(r"\bSpeaker[A-Z0-9]\b")
_CLAUSE = re.compile(r"([^.!?,;:\n—–]+)(\??)")
_LABEL = re.compile(r"\b(?:(not|\w+n't|never|cannot) (?:be |necessarily )?)?(true|false|untrue)\b")
_DOUBT = re.compile(
    r"\b(?:not|\w+n't|no|never|cannot|neither|nor|nothing|hardly|doubt\w*|unlikely|unclear|if|whether|may|might|could|partly|partially)\b"
)


def read_label(reply: str, *, cut: bool = False) -> bool | None:
    """Return the label in a reply, or None if it gives neither, both, or one in doubt.

    Of a reply that was `cut` off, only a label that stands alone is believed.
    """
    text = re.sub(r"[*_`\"“”]", "", without_reasoning(reply).lower().replace("’", "'"))
    alone, stated, doubted = set(), set(), False
    for clause, question in _CLAUSE.findall(text):
        for found in _LABEL.finditer(clause):
            label = (found[2] == "true") != bool(found[1])
            if question or _DOUBT.search(clause[: found.start()]):
                doubted = True
            elif found[0] == clause.strip(" '()[]-"):
                alone.add(label)
            else:
                stated.add(label)
    labels = alone | stated
    return labels.pop() if len(labels) == 1 and (alone or not (doubted or cut)) else None


def label_orders(template: str) -> list[str]:
    """Return what `{labels}` becomes in the template, each time that an item is asked."""
    both = [" or ".join(LABELS), " or ".join(reversed(LABELS))]
    return both if "{labels}" in template else both[:1]


def transcript(case: EntailCase) -> str:
    """Write a line for each turn.

    ConvEnt's hypotheses call the speaker 'A' 'SpeakerA'. Where a hypothesis does so, the transcript
    does too.
    """
    lead = "Speaker" if _NAMED.search(case.hypothesis) else ""
    return "\n".join(
        f"{lead * (len(turn.speaker) == 1)}{turn.speaker}: {turn.text}"
        if turn.speaker
        else turn.text
        for turn in case.turns
    )
