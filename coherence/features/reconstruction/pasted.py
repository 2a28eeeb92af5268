"""Reads a dialogue that a person pastes, and has systems reconstruct it at once."""

from collections.abc import Sequence
from functools import partial

from coherence.evaluation.runner import start_trial
from coherence.evaluation.systems import preset_settings, resolve_system
from coherence.features.reconstruction.task import TASK
from coherence.formats.readers.turns import alternating, joined, tagged
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from coherence.records.jobs import Job
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

MOST_TURNS = 60


def read_pasted(text: str) -> Dialogue:
    """Read a turn from each line. Without names such as 'A:', two speakers alternate."""
    lines = [line for line in within_limit("dialogue", text).splitlines() if line.strip()]
    opened = tagged(lines)
    named = len(lines) > 1 and opened[0] and any(opened[1:])
    turns = [turn for turn in (joined(lines, opened) if named else alternating(lines)) if turn.text]
    if not 2 <= len(turns) <= MOST_TURNS:
        raise InputError(
            f"A dialogue to try needs from 2 to {MOST_TURNS} turns, and this has {len(turns)}. "
            "Put each turn on a line of its own, as in 'A: Hello'."
        )
    return Dialogue(id="pasted", turns=tuple(turns))


def try_pasted(workspace: Workspace, text: str, systems: Sequence[str], seed: int = 0) -> list[Job]:
    """Queue a trial for each system, all on the same shuffle."""
    dialogue = read_pasted(text)
    if not systems:
        raise InputError("No system is chosen. Choose one to try the dialogue on.")
    for system in systems:
        resolve_system(workspace, TASK, system)
    start = partial(start_trial, workspace, TASK.name, "dialogues", [dialogue])
    return [start(system, preset_settings(TASK.name, system), seed) for system in systems]
