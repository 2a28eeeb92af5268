"""Reads a dialogue that a person pastes, and has systems reconstruct it at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from coherence.evaluation.runner import start_trial
from coherence.evaluation.systems import preset_settings, resolve_system
from coherence.features.reconstruction.task import TASK
from coherence.formats import Parsed, read_text
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from coherence.records.jobs import Job
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

MOST_TURNS = 60


def parse_pasted(text: str, grouping: str = "none", **choices: Any) -> Parsed:
    """Read the text as `read_text` does, but by default as one dialogue."""
    return read_text(within_limit("dialogue", text), grouping=grouping, **choices)


def read_pasted(text: str, **choices: Any) -> Dialogue:
    """A turn on each line. Without names such as 'A:', two speakers take turns."""
    parsed = parse_pasted(text, **choices) if text.strip() else None
    if parsed and parsed.skipped:
        first = parsed.skipped[0]
        raise InputError(f"The pasted text, {first.place}: {first.reason} Correct or remove it.")
    items = parsed.items if parsed else []
    turns = [turn for item in items if isinstance(item, Dialogue) for turn in item.turns]
    if not 2 <= len(turns) <= MOST_TURNS:
        raise InputError(
            f"A dialogue to try needs from 2 to {MOST_TURNS} turns, and this has {len(turns)}. "
            "Put each turn on a line of its own, as in 'A: Hello'."
        )
    return Dialogue(id="pasted", turns=tuple(turns))


def try_pasted(
    workspace: Workspace, text: str, systems: Sequence[str], seed: int = 0, **choices: Any
) -> list[Job]:
    """Queue a trial for each system, all on the same shuffle."""
    dialogue = read_pasted(text, **choices)
    if not systems:
        raise InputError("No system is chosen. Choose one to try the dialogue on.")
    for system in systems:
        resolve_system(workspace, TASK, system)
    start = partial(start_trial, workspace, TASK.name, "dialogues", [dialogue])
    return [start(system, preset_settings(TASK.name, system), seed) for system in systems]
