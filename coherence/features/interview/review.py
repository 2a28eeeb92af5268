"""Reads stored runs for replay, names their questions' outcomes, and overrules verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence.evaluation.figures import counted_scores, measure
from coherence.evaluation.listing import list_runs, run_labels
from coherence.evaluation.rulings import add_ruling, rulings_of
from coherence.features.interview.live_steps import VerdictStep
from coherence.features.interview.metrics import SUCCESS, rounds_of
from coherence.features.interview.records import AttemptIndex, QaCase, QuestionRound, Transcript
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
    """One dialogue of a run, with people's verdicts applied to its transcript."""

    conversation: Conversation
    transcript: Transcript | None
    error: str | None


def qa_runs(workspace: Workspace, dataset: Dataset) -> list[Run]:
    """List a dataset's runs of both tasks.

    Interviews come first, then plain answering and then the controls, each from the newest.
    Those that stopped without a result come last.
    """
    runs = (run for task in QA_TASKS for run in list_runs(workspace, task, dataset))

    def place(run: Run) -> tuple[bool, bool]:
        is_empty = not (run.job.done or run.job.active)
        return is_empty, run.spec.settings.get("interviewer") in CONTROLS

    return sorted(runs, key=place)


def labels_by_id(runs: Sequence[Run]) -> dict[int, str]:
    """Label runs. Both tasks are listed together, so plain answering is named."""
    labels: dict[int, str] = {}
    for task in QA_TASKS:
        own = run_labels([run for run in runs if run.spec.task == task])
        suffix = ", plain answering" if task == "answer" else ""
        labels |= {key: label + suffix for key, label in own.items()}
    return labels


def overrule_run(
    workspace: Workspace, run: Run, dialogue: str, place: AttemptIndex, overruled: bool = True
) -> None:
    """Reverse the verdict on an attempt in a stored run, or restore it.

    The run's own figures do not change. `success_after_overruling` gives the corrected one.
    """
    verdict = VerdictStep(place=place, overruled=overruled).model_dump(mode="json")
    add_ruling(workspace, run, dialogue, verdict)


def replay_of(workspace: Workspace, run: Run, dialogue: str) -> DialogueReplay | None:
    """Read the dialogue with this id from a run, or return None if the run lacks it."""
    result = workspace.results.find(run.id, dialogue)
    if result is None:
        return None
    case, transcript = INTERVIEW.unpack(result)
    rulings = rulings_of(workspace, run, dialogue).get(dialogue, [])
    transcript = INTERVIEW.ruled(transcript, rulings) if transcript else None
    return DialogueReplay(case.conversation, transcript, result.error)


def overruled(workspace: Workspace, run: Run) -> dict[str, Transcript]:
    """Return, by dialogue, the transcripts in which a person has overruled a verdict."""
    changed = {}
    for dialogue in rulings_of(workspace, run):
        found = replay_of(workspace, run, dialogue)
        transcript = found.transcript if found else None
        if transcript and any(each.overruled for each in transcript.attempts().values()):
            changed[dialogue] = transcript
    return changed


def success_after_overruling(workspace: Workspace, run: Run) -> Estimate | None:
    """Estimate success with people's verdicts, or return None if none was overruled."""
    changed = {
        dialogue: {"answered": float(transcript.count_right(overruling=True))}
        for dialogue, transcript in overruled(workspace, run).items()
    }
    if not changed:
        return None
    scores = counted_scores(workspace, run)
    ruled = [s.model_copy(update={"stats": s.stats | changed.get(s.key, {})}) for s in scores]
    return measure(INTERVIEW, ruled)[SUCCESS.name]


OUTCOMES = {
    "first": "Right at once",
    "hinted": "Right after a hint",
    "never": "Never right",
    "abstained": "Abstained wrongly",
    "rejected": "A hint was turned down",
    "span": "Span questions",
    "yesno": "Yes or no questions",
    "unanswerable": "Unanswerable questions",
}

Outcomes = Sequence[set[str]]
"""For each question of a dialogue, the outcomes that it has."""


def outcomes_of(case: QaCase, transcript: Transcript | None) -> Outcomes:
    """Return the keys of OUTCOMES that apply to each question of a dialogue."""
    conversation = case.conversation
    return [_outcomes(conversation, *each) for each in rounds_of(conversation, transcript)]


def _outcomes(conversation: Conversation, exchange: Exchange, round_: QuestionRound) -> set[str]:
    """Keys of OUTCOMES, with 'right' for any success. A plain answer has no verdict of its own,
    so it gets the one that an interview would give."""
    answered_at, first = round_.answered_at(), round_.attempts[0] if round_.attempts else None
    if first and first.right is None:
        accepted = references(conversation, exchange)
        right, _ = judge_answer(conversation, first.reply.text, accepted, InterviewSettings())
        answered_at = int(right)
    found: set[str] = {question_kind(conversation, exchange)}
    found |= {"right", "first" if answered_at == 1 else "hinted"} if answered_at else {"never"}
    if first and answered_at != 1 and abstains(conversation, first.reply.text):
        found.add("abstained")
    if any(attempt.rejected for attempt in round_.attempts):
        found.add("rejected")
    return found
