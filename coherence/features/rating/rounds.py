"""Making a round from runs of `generate`."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from coherence.evaluation.cases import WorkspaceLookup
from coherence.evaluation.listing import distinct_labels
from coherence.evaluation.task import task_named
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.records.orders import seeded
from coherence.records.rounds import Round, RoundReply, RoundSettings
from coherence.records.settings import parse_settings
from coherence.records.texts import checked
from coherence.store.workspace import Workspace


def create_round(
    workspace: Workspace, name: str, runs: Sequence[Run], values: Mapping[str, Any] | None = None
) -> Round:
    """The replies are copied, so that nothing which happens to a run changes what was rated."""
    workspace.actor.require("make rating rounds")
    settings = parse_settings(RoundSettings, values or {})
    checked("guidelines", settings.guidelines)
    runs = list({run.id: run for run in runs}.values())
    if len(runs) < 2:
        raise InputError("A round compares systems. Choose at least two runs of 'generate'.")
    labels = distinct_labels(runs)
    answered = _answered_by_all(workspace, runs)
    drawn = seeded("round", settings.seed).sample(list(answered), len(answered))
    replies = []
    for position, case in enumerate(drawn[: settings.contexts]):
        writers = defaultdict(list)
        for run, text in zip(runs, answered[case], strict=True):
            writers[text].append(labels[run.id])
        replies += [
            RoundReply(
                code=f"c{secrets.token_hex(8)}",
                position=position,
                item=case.id,
                cluster=case.cluster,
                context=case.context,
                speaker=case.speaker,
                references=case.references,
                text=text,
                systems=tuple(systems),
            )
            for text, systems in writers.items()
        ]
    systems = {labels[run.id]: run.id for run in runs}
    return workspace.rounds.add(name.strip(), settings, systems, replies)


def _answered_by_all(workspace: Workspace, runs: Sequence[Run]) -> dict[Any, list[str]]:
    """Each case of `generate` that every run answered, with their replies."""
    task = task_named("generate")
    texts = defaultdict(list)
    for run in runs:
        for case, reply in map(
            task.unpack, WorkspaceLookup(workspace).results(run.name, task.name)
        ):
            if reply:
                texts[case.model_copy(update={"nearest": ""})].append(reply.text.strip())
    shared = {case: replies for case, replies in texts.items() if len(replies) == len(runs)}
    if not shared:
        raise InputError(
            "No context was answered by all of these runs. Choose runs on one dataset, with the "
            "same setting context_turns."
        )
    return shared
