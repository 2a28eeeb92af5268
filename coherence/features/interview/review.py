"""Reading the runs of `answer` and `interview`, and overruling their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from coherence.evaluation.figures import counted_scores, measure
from coherence.evaluation.listing import list_runs
from coherence.features.interview.live_steps import VerdictStep, with_overruled_verdicts
from coherence.features.interview.metrics import SUCCESS, rounds_of
from coherence.features.interview.records import AttemptIndex, QaCase, Round, Transcript
from coherence.features.interview.scoring import abstains, judge_answer, question_kind, references
from coherence.features.interview.settings import CONTROLS, InterviewSettings
from coherence.features.interview.task import INTERVIEW
from coherence.records.datasets import Dataset
from coherence.records.figures import Estimate
from coherence.records.items import Conversation, Exchange
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace

QA_TASKS = ("interview", "answer")


@dataclass(frozen=True)
class DialogueReplay:
    conversation: Conversation
    transcript: Transcript | None
    error: str | None


def qa_runs(workspace: Workspace, dataset: Dataset) -> list[Run]:
    """The runs that have results or soon will: interviews, plain answering and then the controls,
    each from the newest."""
    every = (run for task in QA_TASKS for run in list_runs(workspace, task, dataset))
    runs = [run for run in every if run.job.done or run.job.active]
    return sorted(runs, key=lambda run: run.spec.settings.get("interviewer") in CONTROLS)


def overrule_run(
    workspace: Workspace, run: Run, dialogue: str, place: AttemptIndex, overruled: bool = True
) -> None:
    """The run's own figures stay as they are; `success_with_rulings` gives the other."""
    workspace.actor.require("overrule verdicts")
    ruling = VerdictStep(place=place, overruled=overruled).model_dump(mode="json")
    workspace.notes.add(f"verdicts:{run.id}", dialogue, ruling, by=workspace.actor.name)


def replay_of(workspace: Workspace, run: Run, dialogue: str) -> DialogueReplay | None:
    result = workspace.results.find(run.id, dialogue)
    if result is None:
        return None
    case, transcript = INTERVIEW.unpack(result)
    notes = workspace.notes.all(f"verdicts:{run.id}", dialogue)
    overruled = {
        each.place: each.overruled for each in (VerdictStep(**note.value) for note in notes)
    }
    ruled = with_overruled_verdicts(transcript, overruled) if transcript else None
    return DialogueReplay(case.conversation, ruled, result.error)


def success_after_overruling(workspace: Workspace, run: Run) -> Estimate | None:
    """The run's success where people's verdicts replace the rule's; None if none differs."""
    changed = {}
    for dialogue in {note.key for note in workspace.notes.all(f"verdicts:{run.id}")}:
        found = replay_of(workspace, run, dialogue)
        rounds = found.transcript.rounds if found and found.transcript else ()
        if any(attempt.overruled for round_ in rounds for attempt in round_.attempts):
            answered = sum(bool(round_.answered_at(overruling=True)) for round_ in rounds)
            changed[dialogue] = {"answered": float(answered)}
    if not changed:
        return None
    scores = counted_scores(workspace, run)
    ruled = [s.model_copy(update={"stats": s.stats | changed.get(s.key, {})}) for s in scores]
    return measure(INTERVIEW, ruled)[SUCCESS.name]


OUTCOMES = {
    "all": "All questions",
    "first": "Right at once",
    "hinted": "Right after a hint",
    "never": "Never right",
    "abstained": "Abstained wrongly",
    "rejected": "A hint was turned down",
    "span": "Span questions",
    "yesno": "Yes or no questions",
    "unanswerable": "Unanswerable questions",
}
DIFFER = "differ"

Outcomes = Sequence[set[str]]
"""For each question of a dialogue, the outcomes that it has."""


def outcomes_of(case: QaCase, transcript: Transcript | None) -> Outcomes:
    conversation = case.conversation
    return [_outcomes(conversation, *each) for each in rounds_of(conversation, transcript)]


def questions_with(runs: Sequence[Mapping[str, Outcomes]], outcome: str) -> dict[str, list[int]]:
    """The questions that have this outcome in the first run, by dialogue. DIFFER finds those
    that only one of the first two runs got right."""

    def matches(dialogue: str, index: int) -> bool:
        own = runs[0][dialogue][index]
        if outcome != DIFFER:
            return outcome in own
        return dialogue in runs[1] and "right" in own ^ runs[1][dialogue][index]

    found = {key: [k for k in range(len(each)) if matches(key, k)] for key, each in runs[0].items()}
    return {key: questions for key, questions in found.items() if questions}


def _outcomes(conversation: Conversation, exchange: Exchange, round_: Round) -> set[str]:
    """Keys of OUTCOMES, with 'right' for any success. A plain answer has no verdict of its own,
    so it gets the one that an interview would give."""
    answered_at, first = round_.answered_at(), round_.attempts[0] if round_.attempts else None
    if first and first.right is None:
        accepted = references(conversation, exchange)
        answered_at = int(
            judge_answer(conversation, first.reply.text, accepted, InterviewSettings())[0]
        )
    found = {"all", question_kind(conversation, exchange)}
    found |= {"right", "first" if answered_at == 1 else "hinted"} if answered_at else {"never"}
    if first and answered_at != 1 and abstains(conversation, first.reply.text):
        found.add("abstained")
    if any(attempt.rejected for attempt in round_.attempts):
        found.add("rejected")
    return found
