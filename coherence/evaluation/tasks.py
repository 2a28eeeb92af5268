"""The tasks and the kinds of job, by name. Each is imported when it is first named."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from coherence.evaluation.task import AnyTask
from coherence.records.errors import NotFoundError

TASKS = {
    "reconstruct": "coherence.features.reconstruction.task:TASK",
    "entail": "coherence.features.entailment.task:TASK",
    "select": "coherence.features.responses.selection.task:TASK",
    "generate": "coherence.features.responses.generation.task:TASK",
    "answer": "coherence.features.interview.task:ANSWER",
    "interview": "coherence.features.interview.task:INTERVIEW",
}

HANDLERS = {
    "run": "coherence.evaluation.runner:evaluate",
    "trial": "coherence.evaluation.trials:attempt",
    "ask": "coherence.features.interview.jobs:answer",
    "train": "coherence.training.job:train",
    "similarity": "coherence.features.rating.jobs:measure",
    "pull": "coherence.datasets.pulling:download",
    "demo": "coherence.demo.loading:add_models",
    "new set": "coherence.features.curation.jobs:begin",
    "mine": "coherence.features.curation.jobs:mine",
    "supply": "coherence.features.curation.jobs:supply",
    "search": "coherence.features.curation.jobs:search",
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
