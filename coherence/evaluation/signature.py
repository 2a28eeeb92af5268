"""What made a run's results: the line that says so, and the check that a resumed run is the same.

A run's provenance holds all that can change a result and is not in its specification.
"""

import hashlib
from collections.abc import Mapping, Sequence

from coherence.evaluation.listing import get_run
from coherence.evaluation.task import Case, task_named
from coherence.jobs.execution import JobContext
from coherence.judges.loading import uses
from coherence.records.base import fingerprint
from coherence.records.errors import InputError
from coherence.records.jobs import RunSpec
from coherence.records.version import __version__
from coherence.records.words import TOKENIZER
from coherence.store.workspace import Workspace

_LONGEST_VALUE = 64
_VERSION = "task_version"


def sign(
    context: JobContext, spec: RunSpec, cases: Sequence[Case], loaded: Mapping[str, str]
) -> None:
    """Store a run's provenance and signature, after checking that its saved results still match.

    Args:
        loaded: The loaded system's provenance, such as its model's revision.
    """
    task = task_named(spec.task)
    provenance = {**loaded, **_named_in_settings(context.workspace, spec)}
    if task.counts_words:
        provenance["tokenizer"] = TOKENIZER
    provenance[_VERSION] = str(task.version)
    if context.job.done:
        provenance[_VERSION] = _reconcile(context, spec, cases, provenance)
    context.summarise(
        provenance=provenance, signature=_signature(context.workspace, spec, provenance)
    )


def _named_in_settings(workspace: Workspace, spec: RunSpec) -> dict[str, str]:
    """A hash of each dataset or run that a setting names: a name can pass to another."""
    hashes = {}
    for setting, kind in task_named(spec.task).named_in_settings.items():
        if not (name := spec.settings.get(setting)):
            continue
        if kind == "dataset":
            found = workspace.datasets.get(name).hash
        else:
            results = workspace.results.all(get_run(workspace, name).id)
            found = fingerprint([fingerprint(each.case, each.output) for each in results])
        hashes[f"{setting}_hash"] = found[:12]
    return hashes


def _reconcile(
    context: JobContext, spec: RunSpec, cases: Sequence[Case], now: Mapping[str, str]
) -> str:
    """Keep the saved results, drop them, or refuse. Gives the task's versions that then remain."""
    before = context.job.summary.get("provenance", {})
    versions = before.get(_VERSION, "1").split("+")
    upgraded = versions[-1] != now[_VERSION]
    # Replies from a server, or from a user's code, may have been paid for.
    paid = any(uses(value, "openai", "py") for value in (spec.system, *spec.settings.values()))
    compared = sorted({*before, *now} - {_VERSION})
    if upgraded:
        compared = [key for key in before if key.endswith("revision")]
    changes = [
        f"{key} was {_short(before.get(key, 'not set'))}, now {_short(now.get(key, 'not set'))}"
        for key in compared
        if before.get(key) != now.get(key)
    ]
    if (upgraded and not paid) or (changes and context.job.done == context.job.failed):
        context.start_over()
        return now[_VERSION]
    if changes:
        raise InputError(
            f"The system or its input has changed since {context.job.name} began "
            f"({'; '.join(changes)}), so its results would not belong together. Put that back, or "
            "start a new run."
        )
    if upgraded:
        _score_again(context, spec, cases)
        versions.append(now[_VERSION])
    return "+".join(versions)


def _score_again(context: JobContext, spec: RunSpec, cases: Sequence[Case]) -> None:
    task = task_named(spec.task)
    results = [
        each.model_copy(update={"stats": task.stats(cases[each.position], task.unpack(each)[1])})
        for each in context.workspace.results.all(context.job.id)
    ]
    context.save(results, done=context.job.done, failed=context.job.failed)


def _signature(workspace: Workspace, spec: RunSpec, provenance: Mapping[str, str]) -> str:
    dataset = workspace.datasets.get(spec.dataset_id)
    used = {key: value for key, value in spec.settings.items() if value is not None}
    used |= provenance
    whole = fingerprint(spec.task, dataset.hash, spec.limit, spec.system, used, spec.seed)
    parts = [
        f"task:{spec.task}",
        f"data:{dataset.name}@{dataset.hash[:12]}",
        f"limit:{spec.limit or 'none'}",
        f"system:{spec.system}",
        *(f"{key}:{_short(value)}" for key, value in used.items()),
        f"seed:{spec.seed}",
        f"fingerprint:{whole[:12]}",
        f"version:{__version__}",
    ]
    return "|".join(parts)


def _short(value: object) -> str:
    """Long values, such as prompts, appear as a hash; the run keeps them whole."""
    text = str(value)
    if len(text) > _LONGEST_VALUE or "\n" in text or "|" in text:
        return "#" + hashlib.sha256(text.encode()).hexdigest()[:8]
    return text
