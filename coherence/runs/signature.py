"""The line that says how a run's figures were made."""

import hashlib
from collections.abc import Mapping, Sequence

from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import RunSpec
from coherence.records.version import __version__
from coherence.runs.work import Work
from coherence.tasks.task import Case

_LONGEST_VALUE = 48


def _short(value: object) -> str:
    """Long values, such as prompts, appear as a hash; the run keeps them whole."""
    text = str(value)
    if len(text) > _LONGEST_VALUE or "\n" in text or "|" in text:
        return "#" + hashlib.sha256(text.encode()).hexdigest()[:8]
    return text


def signature(spec: RunSpec, dataset: Dataset, provenance: Mapping[str, str]) -> str:
    settings = {key: value for key, value in spec.settings.items() if value is not None}
    parts = [
        f"task:{spec.task}",
        f"data:{dataset.name}@{dataset.hash[:12]}",
        f"limit:{spec.limit or 'none'}",
        f"system:{spec.system}",
        *(f"{key}:{_short(value)}" for key, value in {**settings, **provenance}.items()),
        f"seed:{spec.seed}",
        f"version:{__version__}",
    ]
    return "|".join(parts)


def sign(work: Work, spec: RunSpec, cases: Sequence[Case], provenance: Mapping[str, str]) -> None:
    before = work.job.summary.get("provenance", {}).get("revision")
    if work.job.done and before != provenance.get("revision"):
        raise InputError(
            f"The model has changed since {work.job.name} began (revision {before}, now "
            f"{provenance.get('revision')}), so its results would not belong together. "
            "Start a new run."
        )
    dataset = work.workspace.datasets.get(spec.dataset_id)
    work.summarise(provenance=dict(provenance), signature=signature(spec, dataset, provenance))
