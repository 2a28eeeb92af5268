"""How far a round has come, and the dataset of ratings that it makes."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from coherence.analysis.agreement import krippendorff_alpha
from coherence.features.rating.deck import standing
from coherence.records.base import Record
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.rounds import Round
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace


class RaterTally(Record):
    name: str
    rated: int
    skipped: int
    mean: float | None


@dataclass(frozen=True)
class Tally:
    """It says nothing about any system, so that whoever also rates stays blind."""

    replies: int
    contexts: int
    complete: int
    """Contexts in which every reply has a score."""
    raters: list[RaterTally]
    alpha: Estimate


def _scores(workspace: Workspace, rated: Round) -> dict[str, list[int]]:
    """For each reply's code."""
    found = defaultdict(list)
    for entry in sorted(standing(workspace.rounds.log(rated.id)), key=lambda entry: entry.rater):
        if entry.score is not None:
            found[entry.code].append(entry.score)
    return dict(found)


def _complete(positions: dict[str, int], scores: dict[str, list[int]]) -> set[int]:
    return set(positions.values()) - {positions[code] for code in positions.keys() - scores.keys()}


def tally(workspace: Workspace, rated: Round) -> Tally:
    workspace.actor.require("see results", "viewer")
    positions, scores = workspace.rounds.positions(rated.id), _scores(workspace, rated)
    given = defaultdict(list)
    for entry in standing(workspace.rounds.log(rated.id)):
        given[entry.rater].append(entry.score)
    raters = []
    for name, answers in sorted(given.items()):
        own = [score for score in answers if score is not None]
        mean = fmean(own) if own else None
        raters.append(RaterTally(name=name, rated=len(own), skipped=answers.count(None), mean=mean))
    clusters = [str(positions[code]) for code in scores]
    return Tally(
        replies=len(positions),
        contexts=len(set(positions.values())),
        complete=len(_complete(positions, scores)),
        raters=raters,
        alpha=krippendorff_alpha(list(scores.values()), "interval", clusters),
    )


def save_ratings(workspace: Workspace, rated: Round) -> Dataset:
    """The scores so far as a dataset, which is a new one only if they have changed.

    It has only the complete contexts, so that every system is judged on the same ones.
    """
    workspace.actor.require("save a round's ratings")
    scores = _scores(workspace, rated)
    complete = _complete(workspace.rounds.positions(rated.id), scores)
    if not complete:
        raise InputError(
            f"No context of '{rated.name}' has a score for all of its replies yet. Rate on the "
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
            ratings={rated.settings.aspect: tuple(scores[reply.code])},
        )
        for reply in workspace.rounds.replies(rated.id)
        if reply.position in complete
        for system in reply.systems
    ]
    earlier = [
        dataset
        for dataset in workspace.datasets.all("ratings")
        if dataset.source.details.get("round") == rated.id
    ]
    if earlier and earlier[-1].hash == content_hash(items):
        return earlier[-1]
    with workspace.versions.next("round", rated.id) as number:
        source = Source(
            description=f"Rated here, in the round '{rated.name}'.",
            details={"round": rated.id, "version": number, "runs": rated.runs},
        )
        name = workspace.free_name(f"{rated.name[:70]}-v{number}")
        return workspace.datasets.add(name, "ratings", items, source)
