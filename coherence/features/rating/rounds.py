"""Makes a round from runs of `generate`, reports its progress, and saves its ratings."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from coherence.analysis.agreement import krippendorff_alpha
from coherence.evaluation.cases import WorkspaceLookup
from coherence.evaluation.listing import distinct_labels
from coherence.evaluation.task import task_named
from coherence.features.rating.deck import current_ratings
from coherence.records.base import Record, parse_settings
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.jobs import Run
from coherence.records.orders import seeded
from coherence.records.rounds import Round, RoundReply, RoundSettings
from coherence.records.texts import within_limit
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace


def create_round(
    workspace: Workspace, name: str, runs: Sequence[Run], values: Mapping[str, Any] | None = None
) -> Round:
    """Make a round from copies of the runs' replies. `values` holds fields of `RoundSettings`."""
    workspace.actor.require("make rating rounds")
    settings = parse_settings(RoundSettings, values or {})
    within_limit("guidelines", settings.guidelines)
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
        results = WorkspaceLookup(workspace).results(run.name, task.name)
        for case, reply in map(task.unpack, results):
            if reply:
                texts[case.model_copy(update={"nearest": ""})].append(reply.text.strip())
    shared = {case: replies for case, replies in texts.items() if len(replies) == len(runs)}
    if not shared:
        raise InputError(
            "No context was answered by all of these runs. Choose runs on one dataset, with the "
            "same setting context_turns."
        )
    return shared


class RaterProgress(Record):
    """How many replies one rater has rated and skipped, and their mean score."""

    name: str
    rated: int
    skipped: int
    mean: float | None


@dataclass(frozen=True)
class RoundProgress:
    """How far a round has come. It names no system, so that whoever also rates stays blind."""

    replies: int
    contexts: int
    complete: int
    """Contexts in which every reply has a score."""
    raters: list[RaterProgress]
    alpha: Estimate


def _scores(workspace: Workspace, round_: Round) -> dict[str, list[int]]:
    """For each reply's code."""
    found = defaultdict(list)
    entries = current_ratings(workspace.rounds.log(round_.id))
    for entry in sorted(entries, key=lambda entry: entry.rater):
        if entry.score is not None:
            found[entry.code].append(entry.score)
    return dict(found)


def _complete(positions: dict[str, int], scores: dict[str, list[int]]) -> set[int]:
    return set(positions.values()) - {positions[code] for code in positions.keys() - scores.keys()}


def round_progress(workspace: Workspace, round_: Round) -> RoundProgress:
    """Count what has been rated, and measure the raters' agreement."""
    workspace.actor.require("see results", "viewer")
    positions, scores = workspace.rounds.positions(round_.id), _scores(workspace, round_)
    given = defaultdict(list)
    for entry in current_ratings(workspace.rounds.log(round_.id)):
        given[entry.rater].append(entry.score)
    raters = []
    for name, answers in sorted(given.items()):
        own = [score for score in answers if score is not None]
        mean, skipped = fmean(own) if own else None, answers.count(None)
        raters.append(RaterProgress(name=name, rated=len(own), skipped=skipped, mean=mean))
    clusters = [str(positions[code]) for code in scores]
    return RoundProgress(
        replies=len(positions),
        contexts=len(set(positions.values())),
        complete=len(_complete(positions, scores)),
        raters=raters,
        alpha=krippendorff_alpha(list(scores.values()), "interval", clusters),
    )


def save_ratings(workspace: Workspace, round_: Round) -> Dataset:
    """The scores so far as a dataset, which is a new one only if they have changed.

    It has only the complete contexts, so that every system is judged on the same ones.
    """
    workspace.actor.require("save a round's ratings")
    scores = _scores(workspace, round_)
    complete = _complete(workspace.rounds.positions(round_.id), scores)
    if not complete:
        raise InputError(
            f"No context of '{round_.name}' has a score for all of its replies yet. Rate on the "
            "Rate screen, or with `coherence rate`."
        )
    items = [
        RatedReply(
            id=f"{reply.item} by {system}",
            group=reply.cluster,
            system=system,
            context=reply.context,
            reply=reply.text,
            references=reply.references,
            ratings={round_.settings.aspect: tuple(scores[reply.code])},
        )
        for reply in workspace.rounds.replies(round_.id)
        if reply.position in complete
        for system in reply.systems
    ]
    rated = workspace.datasets.all("ratings")
    earlier = [dataset for dataset in rated if dataset.source.details.get("round") == round_.id]
    if earlier and earlier[-1].hash == content_hash(items):
        return earlier[-1]
    with workspace.versions.next("round", round_.id) as number:
        source = Source(
            description=f"Rated here, in the round '{round_.name}'.",
            details={"round": round_.id, "version": number, "runs": round_.runs},
        )
        name = workspace.free_name(f"{round_.name[:70]}-v{number}")
        return workspace.datasets.add(name, "ratings", items, source)
