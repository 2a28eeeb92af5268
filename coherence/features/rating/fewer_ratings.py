"""Has a judge score the replies that nobody rated, and narrows people's intervals with that."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from coherence.analysis.correlation import aspects, chosen_aspect
from coherence.analysis.prediction_powered import PoweredRatings, prediction_powered
from coherence.analysis.preferences import paired_replies, pairs_of
from coherence.evaluation.listing import dataset_subject
from coherence.features.rating import judging
from coherence.features.rating.results import as_items
from coherence.features.rating.rounds import population, system_names_now
from coherence.jobs.execution import JobContext, ProgressCallback, run_job_now
from coherence.judges.scoring import saved_scores, start_judging
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import RatedReply
from coherence.records.jobs import Job, Lane
from coherence.store.workspace import Workspace
from coherence.views.numbers import count

_KIND = "judge-unrated"


class FewerRatings(PoweredRatings):
    """Each system's mean and the differences, with one judge's help, and what that saved."""

    judge: str
    figure: str
    """What is estimated, such as 'mean fluency rating'."""
    ratings_saved: int
    """How many more single ratings people would have to give for the same intervals."""
    summary: str


def unrated_replies(workspace: Workspace, dataset: Dataset) -> list[RatedReply]:
    """Return the rest of what a dataset's round was sampled from. Other datasets have none."""
    workspace.actor.require("see results", "viewer")
    details = dataset.source.details
    round_ = next((one for one in workspace.rounds.all() if one.id == details.get("round")), None)
    if round_ is None:
        return []
    saved_as = {run: name for name, run in details["runs"].items() if run}
    names = {name: saved_as.get(run, name) for name, run in round_.runs.items()}
    rated = set(workspace.datasets.keys(dataset))
    drawn = [one for one in population(workspace, round_) if names.keys() >= {*one.systems}]
    return [item for one in drawn for item in as_items(one, names) if item.id not in rated]


def unrated_job(workspace: Workspace, dataset: Dataset, rated: Job) -> Job | None:
    """Return the job in which the judge of the job `rated` scores the unrated replies."""
    jobs = workspace.jobs.all(_KIND, subject=dataset_subject(dataset))
    return next((job for job in jobs if job.spec == rated.spec), None)


def start_unrated(workspace: Workspace, dataset: Dataset, rated: Job, lane: Lane = "runs") -> Job:
    """Queue or resume the job that `unrated_job` returns."""
    workspace.actor.require("start runs")
    subject, what = dataset_subject(dataset), f"the unrated replies of {dataset.name}"
    judge, rubric = rated.spec["judge"], rated.spec["rubric"]
    return start_judging(
        workspace, _KIND, subject, what, rated.spec, judge=judge, rubric=rubric, lane=lane
    )


def judge_unrated(context: JobContext) -> None:
    """Do a job of the kind 'judge-unrated'."""
    workspace = context.workspace
    dataset = workspace.datasets.get(context.job.spec["dataset"])
    if not (replies := unrated_replies(workspace, dataset)):
        raise InputError(
            f"'{dataset.name}' has no other replies to score. They come from the runs of the round "
            "in which it was rated, so make a round that samples fewer contexts than those have."
        )
    judging.judge_all(context, replies, are_pairs=dataset.source.details.get("kind") == "pairs")


def judge_unrated_now(
    workspace: Workspace,
    dataset: Dataset,
    judges: Sequence[str],
    aspect: str | None = None,
    watch: ProgressCallback | None = None,
) -> None:
    """Have judges that have scored a dataset score its unrated replies, in this process."""
    if not judges:
        raise InputError("It takes a judge to score all the replies. Name one, such as reply-fit.")
    replies = list(workspace.datasets.items(dataset))
    if not all(reply.ratings for reply in replies):
        return
    columns = judging.judge_columns(workspace, dataset, chosen_aspect(aspect, aspects(replies)))
    for judge in judges:
        job = start_unrated(workspace, dataset, columns[judge.strip()].job, "foreground")
        if error := run_job_now(workspace, job, watch).error:
            raise InputError(error)


def fewer_ratings(
    workspace: Workspace, dataset: Dataset, aspect: str | None = None
) -> dict[str, FewerRatings]:
    """Give prediction-powered figures for each judge or metric that has scored unrated replies."""
    workspace.actor.require("see results", "viewer")
    dataset.require(["ratings"], "estimating mean ratings")
    own = [reply for reply in workspace.datasets.items(dataset) if not reply.is_reference]
    aspect = chosen_aspect(aspect, aspects(own))
    columns = judging.judge_columns(workspace, dataset, aspect)
    finished = {
        name: judging.JudgeColumn(name, column.label, job, saved_scores(workspace, job))
        for name, column in columns.items()
        if (job := unrated_job(workspace, dataset, column.job)) and 0 < job.done == job.total
        # Scores by two versions of a judge would differ for that reason alone.
        if job.summary["provenance"] == column.job.summary["provenance"]
    }
    others = unrated_replies(workspace, dataset) if finished else []
    replies = [*judging.with_judges(own, columns), *judging.with_judges(others, finished)]
    names = system_names_now(workspace, dataset)
    usable = (name for one in replies if not one.ratings.get(aspect) for name in one.metrics)
    return {
        name: _estimated(
            replies, aspect, name, columns[name].label if name in columns else name, names
        )
        for name in dict.fromkeys(usable)
    }


def _estimated(
    replies: Sequence[RatedReply], aspect: str, name: str, label: str, names: Mapping[str, str]
) -> FewerRatings:
    scores = {one.id: one.metrics[name] for one in replies if name in one.metrics}
    if in_pairs := bool(pairs_of(replies, aspect)):
        both = [(a.id, b.id) for a, b in paired_replies(replies) if {a.id, b.id} <= scores.keys()]
        scores = {a: scores[a] - scores[b] for pair in both for a, b in (pair, pair[::-1])}
    # A reply that the judge failed on keeps its place, with a score that says nothing about it.
    neutral = fmean(scores.values()) if scores else 0.0
    given = [one.ratings.get(aspect, ()) for one in replies]
    found = prediction_powered(
        [names.get(one.system, one.system) for one in replies],
        [one.group or one.id for one in replies],
        [scores.get(one.id, neutral) for one in replies],
        [fmean(ratings) if ratings else math.nan for ratings in given],
    )
    # A pair is two replies, and takes one rating.
    share = 2 if in_pairs else 1
    rated, unrated, saved = (
        sum(getattr(one, field) for one in found.systems) // share
        for field in ("n", "unrated", "replies_saved")
    )
    ratings_saved = round(saved * fmean(len(ratings) for ratings in given if ratings))
    nouns = ("pair", "pairs") if in_pairs else ("reply", "replies")
    nouns = ("dialogue", "dialogues") if judging.are_dialogues(replies) else nouns
    outcome = (
        f"The intervals are as narrow as people's ratings of about {rated + saved:,} would make "
        f"them, which saves about {count(ratings_saved, 'rating')}."
        if saved
        else f"That saves no rating. {found.systems[0].note or ''}"
    )
    return FewerRatings(
        **dict(found),
        judge=label,
        figure=f"win rate ({aspect})" if in_pairs else f"mean {aspect} rating",
        ratings_saved=ratings_saved,
        summary=f"People rated {count(rated, *nouns)}, and {label} scored {unrated:,} more. "
        f"{outcome}".strip(),
    )
