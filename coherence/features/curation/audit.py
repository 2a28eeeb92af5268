"""Measures how well shortcuts answer a set's questions: picking the longest reply, or never."""

from collections.abc import Sequence

from coherence.evaluation.cases import WorkspaceLookup
from coherence.evaluation.figures import measure
from coherence.evaluation.listing import system_label
from coherence.evaluation.runner import start_trial
from coherence.evaluation.task import task_named
from coherence.features.curation.freezing import ready_questions
from coherence.records.base import Record
from coherence.records.curation import CuratedSet
from coherence.records.figures import Estimate
from coherence.records.items import Question
from coherence.records.jobs import Job, Lane, Score
from coherence.records.systems import SystemSpec
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace
from coherence.views import numbers

SHORTCUTS = {
    "random": "Chance",
    "longest": "Longest reply",
    "shortest": "Shortest reply",
    "overlap": "Most words shared with the context",
}
_FEWEST_FOR_A_WARNING = 15
_MOST_FOR_A_WARNING = 200


class Shortcut(Record):
    """A system that answers without understanding, with its accuracy on a set."""

    system: str
    label: str
    accuracy: Estimate
    won: tuple[str, ...]
    """The questions on which it picks GOLD outright."""


def _shortcut(system: str, label: str, scores: Sequence[Score]) -> Shortcut:
    accuracy = measure(task_named("select"), scores)["accuracy"]
    won = tuple(score.key for score in scores if score.stats.get("credit") == 1)
    return Shortcut(system=system, label=label, accuracy=accuracy, won=won)


def _subject(curated: CuratedSet, questions: Sequence[Question]) -> str:
    return f"audit:{curated.id}:{content_hash(questions)[:16]}"


def start_no_context_trial(
    workspace: Workspace,
    curated: CuratedSet,
    questions: Sequence[Question],
    system: str,
    lane: Lane = "runs",
) -> Job:
    """Have a language model answer without being shown the context."""
    subject, hidden = _subject(curated, questions), {"context": False}
    return start_trial(
        workspace, "select", "selection", questions, system, hidden, lane=lane, subject=subject
    )


def no_context_trials(
    workspace: Workspace, curated: CuratedSet, questions: Sequence[Question]
) -> list[Job]:
    """Return the no-context trials that ran on exactly these questions."""
    return workspace.jobs.all("trial", subject=_subject(curated, questions))


def _built_in(workspace: Workspace, questions: Sequence[Question]) -> list[Shortcut]:
    task = task_named("select")
    settings = task.settings_type()
    cases = task.cases(questions, settings, 0, WorkspaceLookup(workspace))
    found = []
    for name, label in SHORTCUTS.items():
        system = task.load(SystemSpec(text=name, kind="builtin", target=name), settings).system
        scores = [
            Score(position=0, key=case.id, cluster=case.cluster, stats=task.stats(case, output))
            for case, output in zip(cases, task.predict(system, cases, settings, 0), strict=True)
        ]
        found.append(_shortcut(name, label, scores))
    return found


def audit(
    workspace: Workspace, curated: CuratedSet, questions: Sequence[Question]
) -> list[Shortcut]:
    """Score the built-in shortcuts, chance first, and each finished no-context trial."""
    found = _built_in(workspace, questions)
    trials = no_context_trials(workspace, curated, questions)
    done = {job.spec["system"]: job for job in trials if job.status == "done"}
    for system, job in done.items():
        label = f"{system_label(system)}, not shown the context"
        found.append(_shortcut(system, label, workspace.results.scores(job.id)))
    return found


def findings(shortcuts: Sequence[Shortcut]) -> list[str]:
    """Describe each shortcut whose 95% interval lies above chance, or below it.

    One that is seldom right helps as well: a model can rule out the reply that it picks.
    """
    chance, *others = shortcuts
    even, said = chance.accuracy.value or 0, []
    for shortcut in others:
        figure = shortcut.accuracy
        if figure.value is None or figure.low is None or figure.high is None:
            continue
        if not figure.low <= even <= figure.high:
            rule = "Picking" if figure.low > even else "Never picking"
            said.append(
                f"{shortcut.label}: GOLD in {figure.value:.0%} of "
                f"{numbers.count(figure.n, 'finished question')}, where chance is {even:.0%}. "
                f"{rule} it is a shortcut. {_advice(shortcut.system, figure.low > even)}"
            )
    return said


def _advice(system: str, too_often: bool) -> str:
    more, fewer = {
        "longest": ("are longer than GOLD", "are shorter than GOLD"),
        "shortest": ("are shorter than GOLD", "are longer than GOLD"),
        "overlap": ("repeat words of the context", "share few words with the context"),
    }.get(system, ("are everyday sentences", "are less ordinary than GOLD"))
    return f"Keep more false candidates that {more if too_often else fewer}."


def shortcut_warnings(workspace: Workspace, curated: CuratedSet) -> list[str]:
    """Return the `findings` on the last finished questions. It is quick, and loads no model."""
    workspace.actor.require("see which reply is GOLD")
    questions = ready_questions(workspace, curated, last=_MOST_FOR_A_WARNING)
    return (
        findings(_built_in(workspace, questions)) if len(questions) >= _FEWEST_FOR_A_WARNING else []
    )
