"""What an exhibit rests on, copied from the workspace so that it outlasts the runs and the data."""

from collections.abc import Iterable, Iterator, Sequence

from coherence import registry
from coherence.evaluation.leaderboard import metric_named
from coherence.evaluation.listing import changed_settings, label_of, system_label
from coherence.evaluation.task import task_named, task_names
from coherence.records.base import Record
from coherence.records.datasets import Dataset, DatasheetSection
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace

_ORIGINS = ("parent", "twin_of", "ratings_from")
"""The keys of a source's details that name the dataset from which it was made."""


class DataRecord(Record):
    """A dataset, as a reader needs to know it."""

    name: str
    hash: str
    contents: str
    """Such as '40 model-written dialogues'."""
    description: str
    licence: str | None
    citation: str | None
    datasheet: tuple[DatasheetSection, ...]


class RunRecord(Record):
    """A run, as a reader needs to know it."""

    name: str
    label: str
    signature: str
    task: str
    action: str
    """What systems do in its task. It is empty if the task is not installed."""
    citation: str
    dataset: str
    system: str
    is_renamed: bool
    description: str
    """Of a built-in system."""
    revision: str
    settings: tuple[str, ...]
    """Those that it used, and that were changed or are always stated."""
    remarks: tuple[str, ...]
    n: int


class Provenance(Record):
    """The datasets and runs behind an exhibit."""

    datasets: tuple[DataRecord, ...] = ()
    origins: tuple[DataRecord, ...] = ()
    """The datasets from which those were made."""
    runs: tuple[RunRecord, ...] = ()


def provenance_of(
    workspace: Workspace, runs: Sequence[Run], datasets: Iterable[Dataset] = ()
) -> Provenance:
    """Record these runs with their datasets, and any further `datasets`."""
    shown = {dataset.id: dataset for dataset in datasets}
    for key in dict.fromkeys(run.spec.dataset_id for run in runs):
        shown[key] = workspace.datasets.get(key)
    origins = {d.id: d for one in shown.values() for d in _origins(workspace, one)}
    return Provenance(
        datasets=tuple(_data_record(workspace, dataset) for dataset in shown.values()),
        origins=tuple(_data_record(workspace, d) for d in origins.values() if d.id not in shown),
        runs=tuple(_run_record(run, shown[run.spec.dataset_id]) for run in runs),
    )


def _origins(workspace: Workspace, dataset: Dataset) -> Iterator[Dataset]:
    details = dataset.source.details
    for origin in (workspace.datasets.find(details[key]) for key in _ORIGINS if key in details):
        # A name may since have passed to a later dataset.
        if origin and origin.id < dataset.id:
            yield origin
            yield from _origins(workspace, origin)


def _data_record(workspace: Workspace, dataset: Dataset) -> DataRecord:
    source = dataset.source
    sheets = (describe(workspace, dataset) for describe in registry.loaded("datasheet"))
    return DataRecord(
        name=dataset.name,
        hash=dataset.hash,
        contents=f"{dataset.size:,} {'model-written ' * source.model_written}{dataset.noun}",
        description=source.description,
        licence=source.licence,
        citation=source.citation,
        datasheet=tuple(section for sheet in sheets for section in sheet),
    )


def _run_record(run: Run, dataset: Dataset) -> RunRecord:
    task = task_named(run.spec.task) if run.spec.task in task_names() else None
    headline = run.metrics.get(metric_named(task.name, None, [run]).name) if task else None
    remarks = list(run.caveats.values())
    if failed := run.job.failed - run.server_faults:
        remarks.append(f"It failed on {failed:,} of the items, which count as wrong.")
    return RunRecord(
        name=run.name,
        label=run.label,
        signature=run.signature,
        task=run.spec.task,
        action=task.action if task else "",
        citation=task.citation if task else "",
        dataset=dataset.name,
        system=system_label(run.spec.system),
        is_renamed=run.label != label_of(run.spec),
        description=task.builtins.get(run.spec.system, "") if task else "",
        revision=run.provenance.get("revision", ""),
        settings=_settings(run) if task else (),
        remarks=tuple(remarks),
        n=headline.n if headline else run.job.done,
    )


def _settings(run: Run) -> tuple[str, ...]:
    spec, task = run.spec, task_named(run.spec.task)
    unused = task.unused_settings(spec)
    # A system can overrule a setting, as the orderer does free decoding.
    used = {k: run.provenance.get(k, v) for k, v in spec.settings.items() if k not in unused}
    titles = {key: field.title or key for key, field in task.settings_type.model_fields.items()}
    stated = [
        f"{key}={used[key]}" + f" ({titles[key].lower()})" * (titles[key].lower() != key)
        for key in task.stated_settings
        if key in used
    ]
    others = {k: v for k, v in spec.settings.items() if k in used and k not in task.stated_settings}
    return (
        *stated,
        *changed_settings(spec.model_copy(update={"settings": others})),
        *([f"a limit of {spec.limit:,} items"] if spec.limit else ()),
        *([f"seed={spec.seed}"] if spec.seed else ()),
    )
