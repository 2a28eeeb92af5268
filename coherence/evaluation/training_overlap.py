"""Finding the items of a run that its system was trained on."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

from coherence.analysis.leaks import FINGERPRINTS_FILE, Corpus, Fingerprints
from coherence.evaluation.task import task_named
from coherence.records.errors import InputError
from coherence.records.jobs import RunSpec
from coherence.records.resources import MODELS
from coherence.records.systems import TrainedSystem
from coherence.store.workspace import Workspace


def seen_keys(workspace: Workspace, spec: RunSpec, keys: Sequence[str]) -> list[str]:
    """Return those of the cases' keys whose item is in the system's training data."""
    trained_on = fingerprints_of(workspace, spec)
    if trained_on is None:
        return []
    dataset = workspace.datasets.get(spec.dataset_id)
    known = set(workspace.datasets.keys(dataset))
    # Further cases of one item, such as its later shuffles, add '#2'... to its id.
    item_of = {key: key if key in known else key.rpartition("#")[0] for key in keys}
    wanted = set(item_of.values())
    items = [item for item in workspace.datasets.items(dataset) if item.id in wanted]
    seen = Corpus(items).found_in(trained_on)
    return [key for key in keys if item_of[key] in seen]


def fingerprints_of(workspace: Workspace, spec: RunSpec) -> Fingerprints | None:
    """Return the fingerprints of the data that a run's system was trained on, if known."""
    if spec.system.startswith("hf:"):
        return fingerprints_in(spec.system.removeprefix("hf:"))
    trained = workspace.systems.find(spec.system)
    if trained and spec.task in trained.tasks:
        folder = workspace.systems.folder(trained.name)
        return fingerprints_in(folder) or _recovered(workspace, trained)
    if spec.system in task_named(spec.task).builtins:
        return fingerprints_in(MODELS / spec.system)
    return None


def fingerprints_in(folder: str | Path) -> Fingerprints | None:
    """Read the fingerprints of training data in a system's folder, if it has them."""
    path = Path(folder).expanduser() / FINGERPRINTS_FILE
    try:
        return Fingerprints.load(path) if path.is_file() else None
    except (BadZipFile, EOFError, KeyError, ValueError):
        raise InputError(
            f"{path} is damaged, so the items that the system was trained on cannot be told. "
            "Restore the file from a backup, or delete it to run without that check."
        ) from None


def _recovered(workspace: Workspace, system: TrainedSystem) -> Fingerprints | None:
    """For a system from before fingerprints were kept: its dataset, less what was kept out."""
    datasets, details = workspace.datasets.all(), system.details
    digest = details.get("data", "").rpartition("@")[2]
    data = next((each for each in datasets if each.hash[:12] == digest), None)
    if data is None:
        return None
    names = {each["dataset"] for each in details.get("overlap", ()) if each["removed"]}
    # The job knows them by their numbers, which outlast a change of name.
    specs = [job.spec for job in workspace.jobs.all("train") if job.name == details.get("job")]
    ids = {key for spec in specs for key in (*spec["keep_out"], spec["validation_id"])}
    kept_out = tuple(each.id for each in datasets if each.name in names or each.id in ids)
    return _remainder(workspace, data.id, kept_out, data.hash)


@lru_cache(maxsize=2)
def _remainder(workspace: Workspace, data: int, kept_out: tuple[int, ...], _: str) -> Fingerprints:
    datasets = workspace.datasets
    items, *others = (list(datasets.items(datasets.get(key))) for key in (data, *kept_out))
    corpus = Corpus(items)
    removed = {key for other in others for key in corpus.overlap_with(Corpus(other))}
    return Corpus([item for item in items if item.id not in removed]).fingerprints
