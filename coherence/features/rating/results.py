"""Reports how far a round has come and what it shows so far, and saves its ratings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import TypeVar

from coherence.analysis import preferences
from coherence.analysis.agreement import krippendorff_alpha
from coherence.analysis.prediction_powered import PoweredDifference, PoweredMean, prediction_powered
from coherence.analysis.preferences import PAIR, SIDE, WIN, HeadToHead, SystemStrength
from coherence.features.rating.deck import aspect_of, current_ratings
from coherence.features.rating.rounds import current_names
from coherence.records.base import Record
from coherence.records.datasets import Dataset, Source
from coherence.records.errors import InputError
from coherence.records.figures import Estimate
from coherence.records.items import RatedReply
from coherence.records.rounds import UNASKED, Aspect, Rating, Round, RoundReply
from coherence.records.texts import shortfall
from coherence.registry import NextStep
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace

_OUTCOMES = {1: preferences.WIN, 2: preferences.LOSS, 3: preferences.TIE}
"""For the left reply, by the number of the label."""
E = TypeVar("E", bound=Estimate)
Scores = Mapping[str, Sequence[int]]
"""By code, in the order of the raters' names."""


class RaterProgress(Record):
    """How many answers one rater has given and skipped, and which way they lean."""

    name: str
    rated: int
    skipped: int
    mean: float | None
    """Their mean score on the first aspect. A pair has no score."""
    chose_left: float | None = None
    """Of the pairs in which they chose a reply, the share in which it was the left one."""


class AspectResults(Record):
    """What a round shows so far on one aspect: means, or for pairs strengths."""

    name: str
    alpha: Estimate
    """Krippendorff's: interval for scores, and nominal for pairs."""
    means: tuple[PoweredMean, ...] = ()
    differences: tuple[PoweredDifference, ...] = ()
    strengths: tuple[SystemStrength, ...] = ()
    head_to_head: tuple[HeadToHead, ...] = ()


class RoundProgress(Record):
    """How far a round has come. It does not say which system wrote what."""

    replies: int
    """The replies, pairs or dialogues that a rater is shown."""
    contexts: int
    complete: int
    """Contexts in which everything has been rated, on every aspect."""
    raters: tuple[RaterProgress, ...]
    aspects: tuple[AspectResults, ...]
    warnings: tuple[str, ...]


def round_progress(workspace: Workspace, round_: Round) -> RoundProgress:
    """Count what has been rated, and measure the systems and the raters' agreement."""
    workspace.actor.require("see results", "viewer")
    replies, standing = workspace.rounds.replies(round_.id), _standing(workspace, round_)
    scores, kind = _scores(standing), round_.settings.kind
    reached = _reached(replies, scores)
    rated = _rated_replies(workspace, round_, (r for r in replies if r.position < reached), scores)

    def results(place: int, aspect: Aspect) -> AspectResults:
        own = [reply for reply in replies if reply.aspect == place and reply.code in scores]
        units, clusters = [scores[r.code] for r in own], [r.cluster or r.item for r in own]
        alpha = krippendorff_alpha(units, "nominal" if kind == "pairs" else "interval", clusters)
        return _results(aspect, alpha, rated)

    first = [reply for reply in replies if reply.aspect == 0]
    return RoundProgress(
        replies=sum(not reply.code.startswith(UNASKED) for reply in first),
        contexts=len({reply.position for reply in first}),
        complete=len(_complete(replies, scores)),
        raters=tuple(_raters(round_, standing)),
        aspects=tuple(results(*each) for each in enumerate(round_.settings.aspects)),
        warnings=tuple(_shortfall(round_, replies)),
    )


def next_steps(workspace: Workspace) -> Iterator[NextStep]:
    """Yield, for Home, the newest round if it has contexts left to rate."""
    for round_ in workspace.rounds.all()[-1:]:
        replies = workspace.rounds.replies(round_.id)
        contexts = len({reply.position for reply in replies})
        rated = len(_complete(replies, _scores(_standing(workspace, round_))))
        if rated < contexts:
            said = f"{round_.name} has {rated:,} of {contexts:,} contexts rated."
            yield NextStep(said, "Go on rating", "rate", {"round": round_.id})


def _standing(workspace: Workspace, round_: Round) -> list[Rating]:
    return sorted(current_ratings(workspace.rounds.log(round_.id)), key=lambda entry: entry.rater)


def _scores(standing: Iterable[Rating]) -> Scores:
    found = defaultdict(list)
    for entry in standing:
        if entry.score is not None:
            found[entry.code].append(entry.score)
    return dict(found)


def _reached(replies: Sequence[RoundReply], scores: Scores) -> int:
    """The first position that no rater has come to. Its ties must wait with its other pairs."""
    last = max((reply.position for reply in replies if reply.code in scores), default=-1)
    asked = (reply.position for reply in replies if not reply.code.startswith(UNASKED))
    return min((at for at in asked if at > last), default=len(replies)) if scores else 0


def _complete(replies: Sequence[RoundReply], scores: Scores) -> set[int]:
    open_ = {r.position for r in replies if not (r.code in scores or r.code.startswith(UNASKED))}
    return {reply.position for reply in replies} & set(range(_reached(replies, scores))) - open_


def _raters(round_: Round, standing: Sequence[Rating]) -> Iterator[RaterProgress]:
    first, in_pairs = round_.settings.aspects[0], round_.settings.kind == "pairs"
    for name in dict.fromkeys(entry.rater for entry in standing):
        own = [entry for entry in standing if entry.rater == name]
        given = [(aspect_of(round_, e.code), e.score) for e in own if e.score is not None]
        scores = [score for aspect, score in given if aspect == first and not in_pairs]
        sides = [score == 1 for _, score in given if in_pairs and score in (1, 2)]
        yield RaterProgress(
            name=name,
            rated=len(given),
            skipped=len(own) - len(given),
            mean=fmean(scores) if scores else None,
            chose_left=fmean(sides) if sides else None,
        )


def _results(asked: Aspect, alpha: Estimate, rated: Sequence[RatedReply]) -> AspectResults:
    aspect, top = asked.name, len(asked.labels)
    if pairs := preferences.pairs_of(rated, aspect):
        return AspectResults(
            name=aspect,
            alpha=alpha,
            strengths=tuple(preferences.strengths(pairs)),
            head_to_head=tuple(preferences.head_to_head(pairs)),
        )
    if not (own := [reply for reply in rated if aspect in reply.ratings]):
        return AspectResults(name=aspect, alpha=alpha)
    found = prediction_powered(
        [reply.system for reply in own],
        [reply.group or reply.id for reply in own],
        None,
        [fmean(reply.ratings[aspect]) for reply in own],
    )
    return AspectResults(
        name=aspect,
        alpha=alpha,
        means=tuple(_within(mean, 1, top) for mean in found.systems),
        differences=tuple(_within(gap, 1 - top, top - 1) for gap in found.differences),
    )


def _within(figure: E, lowest: float, highest: float) -> E:
    """After a few ratings, an interval would reach far past what the scale allows."""
    if figure.low is None or figure.high is None:
        return figure
    ends = {"low": max(figure.low, float(lowest)), "high": min(figure.high, float(highest))}
    return figure.model_copy(update=ends)


def round_warnings(workspace: Workspace, round_: Round) -> list[str]:
    """Say where a round holds less than was asked for."""
    workspace.actor.require("see results", "viewer")
    return list(_shortfall(round_, workspace.rounds.replies(round_.id)))


def _shortfall(round_: Round, replies: Sequence[RoundReply]) -> Iterator[str]:
    asked = round_.settings.contexts
    if round_.settings.kind == "dialogues":
        held = Counter(reply.systems[0] for reply in replies if reply.aspect == 0)
        for system, count in sorted(held.items()):
            yield from shortfall(asked, count, f"dialogues of {system}")
    else:
        count = len({reply.position for reply in replies})
        yield from shortfall(asked, count, "contexts that every run answered")


def _rated_replies(
    workspace: Workspace, round_: Round, replies: Iterable[RoundReply], scores: Scores
) -> list[RatedReply]:
    """An item for each system's reply or dialogue, or two for each pair, with every aspect."""
    names = current_names(workspace, round_.runs)
    items: dict[str, RatedReply] = {}
    for reply in replies:
        given = (3,) if reply.code.startswith(UNASKED) else tuple(scores.get(reply.code, ()))
        aspect = round_.settings.aspects[reply.aspect].name
        for item in as_items(reply, names) if given else ():
            ratings: Sequence[float] = given
            if side := item.meta.get(SIDE):
                ratings = [_OUTCOMES[s] if side == "A" else WIN - _OUTCOMES[s] for s in given]
            every = items.get(item.id, item).ratings | {aspect: tuple(map(float, ratings))}
            items[item.id] = item.model_copy(update={"ratings": every})
    return list(items.values())


def as_items(reply: RoundReply, names: Mapping[str, str]) -> Iterator[RatedReply]:
    """Yield a reply as items of a dataset, still unrated. `names` has what to call its systems."""
    item = partial(
        RatedReply,
        group=reply.cluster,
        context=reply.context,
        references=reply.references,
        ratings={},
    )
    for place, system in enumerate(names[each] for each in reply.systems):
        if reply.text_b is None:
            yield item(id=f"{reply.item} by {system}", system=system, reply=reply.text)
            continue
        other = names[reply.systems_b[place]]
        pair = f"{reply.item}: {system} against {other}"
        both = ("A", system, other, reply.text), ("B", other, system, reply.text_b)
        for side, name, rival, text in both:
            id = f"{reply.item} against {rival}, by {name}"
            yield item(id=id, system=name, reply=text, meta={PAIR: pair, SIDE: side})


def save_ratings(workspace: Workspace, round_: Round) -> Dataset:
    """Save the scores so far as a dataset, which is a new one only if they have changed.

    It has only the complete contexts, so that every system is judged on the same ones.
    """
    workspace.actor.require("save a round's ratings")
    replies, scores = workspace.rounds.replies(round_.id), _scores(_standing(workspace, round_))
    if not (complete := _complete(replies, scores)):
        raise InputError(
            f"No context of '{round_.name}' has a score for all of its replies yet. Rate on the "
            "Rate screen, or with `coherence rate`."
        )
    kept = (reply for reply in replies if reply.position in complete)
    items = _rated_replies(workspace, round_, kept, scores)
    rated = workspace.datasets.all("ratings")
    earlier = [dataset for dataset in rated if dataset.source.details.get("round") == round_.id]
    if earlier and earlier[-1].hash == content_hash(items):
        return earlier[-1]
    names = current_names(workspace, round_.runs)
    details = {
        "round": round_.id,
        "runs": {names[system]: run for system, run in round_.runs.items()},
        "kind": round_.settings.kind,
        "questions": {a.name: a.model_dump(exclude={"name"}) for a in round_.settings.aspects},
    }
    with workspace.versions.next("round", round_.id) as number:
        description = f"Rated here, in the round '{round_.name}'."
        source = Source(description=description, details=details | {"version": number})
        name = workspace.free_name(f"{round_.name[:70]}-v{number}")
        return workspace.datasets.add(name, "ratings", items, source)
