"""The tasks and the kinds of job, by name. Each is imported when it is first named."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from coherence.records.errors import NotFoundError
from coherence.tasks.task import AnyTask

TASKS = {
    "reconstruct": "coherence.reconstruction.task:TASK",
    "entail": "coherence.entailment.task:TASK",
    "select": "coherence.selection.task:TASK",
    "generate": "coherence.generation.task:TASK",
    "answer": "coherence.interview.task:ANSWER",
    "interview": "coherence.interview.task:INTERVIEW",
}

HANDLERS = {
    "run": "coherence.runs.runner:evaluate",
    "trial": "coherence.runs.trials:attempt",
    "ask": "coherence.runs.interviews:answer",
    "train": "coherence.runs.training:train",
    "similarity": "coherence.runs.rating.similarities:measure",
    "pull": "coherence.runs.imports:download",
    "demo": "coherence.runs.demo:add_models",
    "new set": "coherence.runs.mining:begin",
    "mine": "coherence.runs.mining:mine",
    "supply": "coherence.runs.mining:supply",
    "search": "coherence.runs.mining:search",
}


def task_named(name: str) -> AnyTask:
    if name not in TASKS:
        raise NotFoundError("task", name, TASKS)
    task: AnyTask = resolve_name(TASKS[name])
    return task


def handler_for(kind: str) -> Callable[[Any], None]:
    """The function that does jobs of this kind; it takes a `Work`."""
    handler: Callable[[Any], None] = resolve_name(HANDLERS[kind])
    return handler
