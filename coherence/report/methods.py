"""The methods, written from the settings that the runs really had."""

from collections.abc import Sequence
from itertools import groupby

from coherence.analysis.correlation_results import join_with_and
from coherence.evaluation.listing import changed_settings, system_label
from coherence.evaluation.task import task_named, task_names
from coherence.records.datasets import KIND_LABELS, Dataset
from coherence.records.jobs import Run
from coherence.records.version import __version__
from coherence.store.workspace import Workspace


def methods(workspace: Workspace, runs: Sequence[Run]) -> tuple[list[str], list[str]]:
    """Write a paragraph of methods for each task and dataset, and list the works that they cite."""
    cited: list[str] = []

    def cite(work: str | None) -> str:
        if work and work not in cited:
            cited.append(work)
        return f" [{cited.index(work) + 1}]" if work else ""

    def section(run: Run) -> tuple[int, int]:
        return task_names().index(run.spec.task), run.spec.dataset_id

    paragraphs = [
        f"The task '{name}' is not installed here, so only signatures describe its runs."
        for name in sorted({run.spec.task for run in runs} - set(task_names()))
    ]
    runs = [run for run in runs if run.spec.task in task_names()]
    for (_, dataset_id), group in groupby(sorted(runs, key=section), section):
        own, dataset = list(group), workspace.datasets.get(dataset_id)
        task = task_named(own[0].spec.task)
        common = [s for s in _settings(own[0]) if all(s in _settings(run) for run in own)]
        systems = dict.fromkeys(_system(run, common) for run in own)
        sentences = [
            f"On {_data(dataset)}{cite(dataset.source.citation)}, {join_with_and(systems)} "
            f"{task.action}{cite(task.citation)}.",
            *([f"The settings were {join_with_and(common)}."] if common else ()),
            f"The headline measure is '{task.metrics[0].label}', with "
            f"{join_with_and(task.baselines)} for comparison.",
            *(f"{run.label} ({run.name}): {said}" for run in own for said in run.caveats.values()),
        ]
        paragraphs.append(" ".join(sentences))
    paragraphs.append(
        "Intervals are 95%, from the jackknife over whole dialogues. Differences were "
        "tested by paired permutation, with Holm's correction. An item on which a system failed "
        "counts as wrong; one that a server did not answer, or that the system was trained on, is "
        f"left out. The figures were made with Coherence {__version__}."
    )
    return paragraphs, cited


def _data(dataset: Dataset) -> str:
    written = "model-written " if dataset.source.model_written else ""
    return f"{dataset.name} ({dataset.size:,} {written}{KIND_LABELS[dataset.kind]})"


def _settings(run: Run) -> list[str]:
    # A system can overrule a setting, as the orderer does free decoding.
    used = {key: run.provenance.get(key, value) for key, value in run.spec.settings.items()}
    spec = run.spec
    stated = [f"{key}={used[key]}" for key in task_named(spec.task).stated_settings if key in used]
    limit = [f"the first {spec.limit:,} items"] if spec.limit else []
    return list(dict.fromkeys([*stated, *changed_settings(spec), *limit, f"seed={spec.seed}"]))


def _system(run: Run, common: Sequence[str]) -> str:
    revision = [f"revision {found}"] if (found := run.provenance.get("revision")) else []
    said = ", ".join([*revision, *(each for each in _settings(run) if each not in common)])
    return system_label(run.spec.system) + (f" ({said})" if said else "")
