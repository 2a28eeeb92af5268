"""Has a judge score rated replies, as a job, and reads its scores back as a metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence.analysis.correlation import aspects, chosen_aspect
from coherence.analysis.preferences import TIE, paired_replies, pairs_of
from coherence.evaluation.listing import dataset_subject
from coherence.jobs.execution import JobContext
from coherence.judges.judge import JudgeScore, PairJudge, ReplyInContext, ReplyPair, WholeDialogue
from coherence.judges.loading import judge_label, takes_rubric
from coherence.judges.rubrics import DEFAULT_RUBRIC, Rubric
from coherence.judges.scoring import job_judge, judge_unsaved, saved_scores, start_judging
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import RatedReply
from coherence.records.jobs import Job, Lane
from coherence.store.workspace import Workspace

_KIND = "judge"
_MACHINES = ("assistant", "model", "system", "bot", "gpt")


def are_dialogues(replies: Sequence[RatedReply]) -> bool:
    """Whether people rated whole dialogues, which have no reply of their own."""
    return not any(reply.reply for reply in replies)


def usual_rubric(dataset: Dataset, replies: Sequence[RatedReply], aspect: str) -> str:
    """Return the question that a round put to its raters, or else a built-in rubric's name."""
    asked = dataset.source.details.get("questions", {}).get(aspect)
    if not asked:
        return "dialogue" if are_dialogues(replies) else DEFAULT_RUBRIC
    if pairs_of(replies, aspect):
        return f"Choose the first or second reply. {asked['question']}"
    points = (f"{k}: {label}" for k, label in enumerate(asked["labels"], 1) if label)
    return "\n".join(
        [f"Give a score from 1 to {len(asked['labels'])}. {asked['question']}", *points]
    )


def judge_jobs(workspace: Workspace, dataset: Dataset, aspect: str) -> list[Job]:
    """Return the jobs of judges on this dataset, newest first, but none for another aspect."""
    jobs = workspace.jobs.all(_KIND, subject=dataset_subject(dataset))
    return [job for job in jobs if job.spec["aspect"] in (None, aspect)]


def start_judge(
    workspace: Workspace,
    dataset: Dataset,
    judge: str,
    rubric: str | None = None,
    aspect: str | None = None,
    lane: Lane = "runs",
) -> Job:
    """Queue a job in which a judge scores a dataset's rated replies, or resume the same one.

    Args:
        rubric: For a chat model. By default it is `usual_rubric`.
        aspect: Which of people's ratings it is to be checked against.
    """
    workspace.actor.require("start runs")
    dataset.require(["ratings"], "checking a judge against people")
    replies = list(workspace.datasets.items(dataset))
    if not any(reply.context or reply.reply for reply in replies):
        raise InputError(
            f"'{dataset.name}' holds scores without text, so a judge has nothing to read. Import "
            "the ratings with their contexts and replies."
        )
    aspect = chosen_aspect(aspect, aspects(replies))
    reads = takes_rubric(judge)
    rubric = rubric or (usual_rubric(dataset, replies, aspect) if reads else None)
    # A round asks a question of its own for each aspect, and a chat model answers only that.
    is_specific = reads and "questions" in dataset.source.details
    spec = {"dataset": dataset.id, "aspect": aspect if is_specific else None}
    subject = dataset_subject(dataset)
    return start_judging(
        workspace, _KIND, subject, dataset.name, spec, judge=judge, rubric=rubric, lane=lane
    )


def judge_ratings(context: JobContext) -> None:
    """Do a job of the kind 'judge'."""
    workspace = context.workspace
    dataset = workspace.datasets.get(context.job.spec["dataset"])
    replies = [reply for reply in workspace.datasets.items(dataset) if not reply.is_reference]
    judge_all(context, replies, are_pairs=any(pairs_of(replies, a) for a in aspects(replies)))


def judge_all(context: JobContext, replies: Sequence[RatedReply], *, are_pairs: bool) -> None:
    """Have a job's judge score these replies. One that can read pairs is given those as pairs."""
    judge = job_judge(context)
    in_pairs = are_pairs and isinstance(judge, PairJudge)
    context.summarise(in_pairs=in_pairs)
    judge_unsaved(context, judge, _both_orders(replies) if in_pairs else _singly(replies))


def _singly(replies: Sequence[RatedReply]) -> dict[str, ReplyInContext]:
    if are_dialogues(replies):
        return {one.id: WholeDialogue(context=one.context, speaker=_system(one)) for one in replies}
    return {
        one.id: ReplyInContext(context=one.context, reply=one.reply, references=one.references)
        for one in replies
    }


def _system(dialogue: RatedReply) -> str:
    """The speaker who is named like a machine, or else the one who does not begin."""
    speakers = list(dict.fromkeys(turn.speaker for turn in dialogue.context)) or [""]
    named = (one for name in _MACHINES for one in speakers if one.lower() == name)
    return next(named, speakers[min(1, len(speakers) - 1)])


def _both_orders(replies: Sequence[RatedReply]) -> dict[str, ReplyInContext]:
    """Each pair twice, under the id of the reply that comes first."""
    return {
        one.id: ReplyPair(
            context=one.context, reply=one.reply, second=other.reply, references=one.references
        )
        for pair in paired_replies(replies)
        for one, other in (pair, pair[::-1])
        if one.reply != other.reply
    }


@dataclass(frozen=True)
class JudgeColumn:
    """A judge's scores of a dataset's replies. They are a metric, and never ratings."""

    name: str
    label: str
    job: Job
    scores: Mapping[str, JudgeScore]
    """By a reply's id. Of a judge that read pairs: its preference when that reply came first."""

    @property
    def rubric(self) -> str | None:
        """The words that a chat model was given."""
        spec = self.job.spec
        return Rubric(spec["rubric"]).text if takes_rubric(spec["judge"]) else None

    @property
    def read_first(self) -> dict[str, float]:
        """For a judge that read pairs, its preference for each reply when that came first."""
        in_pairs = self.job.summary["in_pairs"]
        return {id: one.score for id, one in self.scores.items()} if in_pairs else {}

    def values(self, replies: Sequence[RatedReply]) -> dict[str, float]:
        """Return each reply's score. In a pair it is the mean preference over both orders."""
        if not (first := self.read_first):
            return {id: one.score for id, one in self.scores.items()}
        found = {}
        for pair in paired_replies(replies):
            for one, other in (pair, pair[::-1]):
                if one.reply == other.reply:
                    found[one.id] = TIE
                elif one.id in first and other.id in first:
                    found[one.id] = (first[one.id] + 1 - first[other.id]) / 2
        return found


def finished_jobs(workspace: Workspace, dataset: Dataset, aspect: str) -> list[Job]:
    """Return the jobs of `judge_jobs` that have been through every reply."""
    return [job for job in judge_jobs(workspace, dataset, aspect) if 0 < job.done == job.total]


def judge_columns(workspace: Workspace, dataset: Dataset, aspect: str) -> dict[str, JudgeColumn]:
    """Return each judge's scores, under its name. Those by its earlier rubrics are numbered."""
    workspace.actor.require("see results", "viewer")
    latest: dict[str, dict[str | None, Job]] = {}
    for job in finished_jobs(workspace, dataset, aspect):
        latest.setdefault(job.spec["judge"], {}).setdefault(job.spec["rubric"], job)
    columns = {}
    for judge, jobs in reversed(latest.items()):
        for age, job in enumerate(jobs.values()):
            earlier = f", earlier rubric {len(jobs) - age}" if age else ""
            name, label = judge + earlier, judge_label(judge) + earlier
            columns[name] = JudgeColumn(name, label, job, saved_scores(workspace, job))
    return columns


def with_judges(
    replies: Sequence[RatedReply], columns: Mapping[str, JudgeColumn]
) -> list[RatedReply]:
    """Return the replies, with each judge's score among their metrics."""
    values = {name: column.values(replies) for name, column in columns.items()}

    def scored(reply: RatedReply) -> RatedReply:
        own = {k + " (from the file)" * (k in values): v for k, v in reply.metrics.items()}
        own |= {name: by_id[reply.id] for name, by_id in values.items() if reply.id in by_id}
        return reply.model_copy(update={"metrics": own})

    return list(map(scored, replies))
