"""Reading the runs of `answer` and `interview`, and overruling their verdicts."""

from dataclasses import dataclass

from coherence.evaluation.figures import counted_scores, measure
from coherence.evaluation.listing import list_runs
from coherence.features.interview.live import VerdictStep, with_overruled_verdicts
from coherence.features.interview.metrics import SUCCESS
from coherence.features.interview.requests import AttemptIndex
from coherence.features.interview.settings import CONTROLS
from coherence.features.interview.task import INTERVIEW
from coherence.features.interview.transcript import Transcript
from coherence.records.datasets import Dataset
from coherence.records.figures import Estimate
from coherence.records.items import Conversation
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
    overruled = {each.place: each.overruled for each in (VerdictStep(**note.value) for note in notes)}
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
