"""Has a judge score many replies in a job, which can be stopped, capped and resumed."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from coherence.backends.metering import HaltError, UnansweredError
from coherence.backends.server_requests import limits
from coherence.jobs.execution import JobContext, outcomes
from coherence.judges.judge import (
    Judge,
    JudgeScore,
    PairJudge,
    ReplyInContext,
    ReplyPair,
    WholeDialogue,
)
from coherence.judges.loading import check_judge, judge_label, load_judge, uses
from coherence.judges.rubrics import RUBRICS, Rubric
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Json, Lane, Result
from coherence.store.workspace import Workspace

_NO_REFERENCE = "It has no reference, and this judge needs one."
_AT_A_TIME = 32

Outcome = tuple[JudgeScore | None, str | UnansweredError | None]
"""A reply's score, or else what went wrong."""


def score_each(judge: Judge, items: Sequence[ReplyInContext]) -> list[Outcome]:
    """Score replies, pairs or dialogues, all of one kind. One that fails costs no other."""
    return outcomes(lambda some: _score(judge, some), items) if items else []


def _score(judge: Judge, items: Sequence[ReplyInContext]) -> list[JudgeScore]:
    if judge.needs_references and not all(any(map(str.strip, i.references)) for i in items):
        raise InputError(_NO_REFERENCE)
    if isinstance(judge, PairJudge):
        if pairs := [item for item in items if isinstance(item, ReplyPair)]:
            return judge.prefer(pairs)
        if isinstance(items[0], WholeDialogue):
            return judge.score(items)
    groups = list(map(_replies_in, items))
    written = [reply for group in groups for reply in group if reply.reply.strip()]
    scores = dict(zip(written, judge.score(written) if written else (), strict=True))
    empty = JudgeScore(score=judge.scale[0], reason="The reply is empty, so no model was asked.")
    return [_of_dialogue([scores.get(reply, empty) for reply in group]) for group in groups]


def _replies_in(item: ReplyInContext) -> list[ReplyInContext]:
    if not isinstance(item, WholeDialogue):
        return [item]
    turns = item.context
    places = [k for k in range(1, len(turns)) if turns[k].speaker == item.speaker]
    if not places:
        raise InputError("The dialogue has no reply to judge.")
    return [ReplyInContext(context=turns[:k], reply=turns[k].text) for k in places]


def _of_dialogue(scores: Sequence[JudgeScore]) -> JudgeScore:
    if len(scores) == 1:
        return scores[0]
    return JudgeScore(
        score=fmean(each.score for each in scores),
        reason=f"The mean over its turns: {', '.join(f'{each.score:.2f}' for each in scores)}.",
        truncated=any(each.truncated for each in scores),
    )


def start_judging(
    workspace: Workspace,
    kind: str,
    subject: str,
    what: str,
    spec: Json,
    *,
    judge: str,
    rubric: str | None,
    lane: Lane,
) -> Job:
    """Queue a job of a judge, or put back in the queue the same one if it has stopped or ended.

    Args:
        kind: Names the handler, which calls `job_judge` and `judge_unsaved`.
        subject: What the job belongs to, such as 'dataset:3'.
        what: That thing's name, for the job's title.
        spec: What else the handler needs to know.
        lane: Only in 'foreground' may the judge be a 'py:' object.
    """
    check_judge(workspace, judge, rubric, allow_code=lane == "foreground")
    words = Rubric(rubric).text
    is_usual = words == Rubric().text
    name = next((name for name, text in RUBRICS.items() if text == words), words)
    spec = spec | {"judge": judge.strip(), "rubric": None if is_usual else name}
    for job in workspace.jobs.all(kind, subject=subject):
        if job.spec["judge"] == spec["judge"]:
            if job.spec != spec:
                break
            workspace.jobs.recover()
            workspace.jobs.requeue(job.id, lane)
            return workspace.jobs.get(job.id)
    title, by = f"{judge_label(judge.strip())} on {what}", workspace.actor.name
    return workspace.jobs.add(kind, title, spec, lane=lane, by=by, subject=subject)


def job_judge(context: JobContext) -> Judge:
    """Load the judge of a job that `start_judging` queued. If it has changed, start over."""
    spec, summary = context.job.spec, context.job.summary
    context.progress("Loading the judge")
    judge = load_judge(spec["judge"], spec["rubric"])
    # What an object holds is no part of its code's hash, so its finished work is never reused.
    is_unsure = uses(spec["judge"], "py") and context.job.done == context.job.total
    if context.job.done and (is_unsure or summary.get("provenance") != dict(judge.provenance)):
        context.start_over()
    context.summarise(provenance=dict(judge.provenance), scale=judge.scale)
    return judge


def judge_unsaved(context: JobContext, judge: Judge, items: Mapping[str, ReplyInContext]) -> None:
    """Score and save, by key, the items that have no score yet. Earlier failures are tried again.

    What a server leaves unanswered is not saved, and stops the job so that it can be resumed.
    """
    if context.job.failed:
        context.start_over("")
    saved = {score.key for score in context.workspace.results.scores(context.job.id)}
    done, failed, unanswered = len(saved), 0, []
    context.progress("Judging", done, len(items))
    size = limits().concurrency if uses(context.job.spec["judge"], "openai") else _AT_A_TIME
    keys = list(enumerate(items))
    for first in range(0, len(keys), size):
        batch = {key: position for position, key in keys[first : first + size] if key not in saved}
        results = []
        found = score_each(judge, [items[key] for key in batch])
        for (key, position), (score, error) in zip(batch.items(), found, strict=True):
            if isinstance(error, UnansweredError):
                unanswered.append(error)
            else:
                output = score.model_dump() if score else None
                results.append(Result(position=position, key=key, error=error, output=output))
        done, failed = done + len(results), failed + sum(bool(each.error) for each in results)
        context.save(results, done=done, failed=failed)
        if halt := next((error for error in unanswered if isinstance(error, HaltError)), None):
            raise halt
    if unanswered:
        raise UnansweredError(
            f"{len(unanswered):,} of {len(items):,} replies got no answer from the judge. Resume "
            f"to ask for those alone. The first: {unanswered[0]}"
        )
    if failed == len(items):
        one = context.workspace.results.failures(context.job.id, most=1)[0]
        context.start_over()
        raise InputError(f"The judge could score no reply. The first, '{one.key}': {one.error}")


def saved_scores(workspace: Workspace, job: Job) -> dict[str, JudgeScore]:
    """Return the scores that a judge's job has saved, by key."""
    results = workspace.results.all(job.id)
    return {each.key: JudgeScore.model_validate(each.output) for each in results if each.output}
