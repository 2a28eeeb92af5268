"""Renaming and removing datasets, sets, rounds and runs, undoing a removal, and backing up."""

import re
from dataclasses import dataclass
from pathlib import Path

from coherence.evaluation.listing import dataset_subject
from coherence.evaluation.task import task_named, task_names
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Job
from coherence.store.backups import write_backup
from coherence.store.removals import RemovableTable, Removal
from coherence.store.workspace import Workspace

_NOUNS: dict[RemovableTable, str] = {
    "datasets": "Dataset",
    "sets": "Set",
    "rounds": "Round",
    "jobs": "Run",
}
_LONGEST_LABEL = 100


@dataclass(frozen=True)
class WorkspaceEntry:
    """A dataset, set, round or run that can be renamed or removed."""

    table: RemovableTable
    id: int
    name: str
    about: str = ""
    needs: frozenset[int] = frozenset()
    """The datasets that it cannot do without."""

    def __str__(self) -> str:
        return f"{_NOUNS[self.table]} {self.name}" + (f" ({self.about})" if self.about else "")


def _of_job(job: Job) -> WorkspaceEntry:
    spec = job.spec
    subject = re.fullmatch(r"dataset:(\d+)", job.subject or "")
    named = (subject and int(subject[1]), spec.get("validation_id"), *spec.get("keep_out", ()))
    return WorkspaceEntry("jobs", job.id, job.name, job.title, frozenset(filter(None, named)))


def list_entries(workspace: Workspace) -> list[WorkspaceEntry]:
    """Return everything that can be renamed or removed."""
    workspace.actor.require("rename or remove things")
    found = [WorkspaceEntry("datasets", one.id, one.name) for one in workspace.datasets.all()]
    for one in workspace.sets.all():
        found.append(WorkspaceEntry("sets", one.id, one.name, needs=frozenset(one.repositories)))
    found += [WorkspaceEntry("rounds", one.id, one.name) for one in workspace.rounds.all()]
    return [*found, *map(_of_job, workspace.jobs.all("run", "train"))]


def entry_named(workspace: Workspace, name: str) -> WorkspaceEntry:
    """Return the entry of that name. Raises NotFoundError if there is none."""
    known = list_entries(workspace)
    for entry in known:
        if entry.name == name:
            return entry
    names = (entry.name for entry in known)
    raise NotFoundError("dataset, set, round or run", name, names, "`coherence list` shows them.")


def rename(workspace: Workspace, entry: WorkspaceEntry, name: str) -> None:
    """Rename an entry. A run keeps its number, and gets a new label in charts and tables."""
    workspace.actor.require("rename things")
    name = " ".join(name.split())
    if entry.table != "jobs":
        workspace.removals.rename(entry.table, entry.id, name)
        if entry.table == "datasets":
            subject = dataset_subject(workspace.datasets.get(entry.id))
            for job in workspace.jobs.all("run", subject=subject):
                if not job.active:
                    _retitle(workspace, job)
        return
    job = workspace.jobs.get(entry.id)
    if job.kind != "run":
        raise InputError("A training is known by its system's name, which cannot be changed.")
    if not 0 < len(name) <= _LONGEST_LABEL:
        raise InputError(f"Give the run a name of 1 to {_LONGEST_LABEL} characters.")
    _retitle(workspace, job, label=name)


def _retitle(workspace: Workspace, job: Job, label: str = "") -> None:
    """Bring a run's title up to date with its dataset's name, and with any new label."""
    dataset = workspace.datasets.get(job.spec["dataset_id"])
    task, _, rest = job.title.partition(": ")
    shown = label or job.summary.get("label") or rest.rpartition(" on ")[0]
    summary = job.summary | ({"label": label} if label else {})
    workspace.jobs.retitle(job, f"{task}: {shown} on {dataset.name}", summary)


def dependents(workspace: Workspace, entry: WorkspaceEntry) -> list[WorkspaceEntry]:
    """Return the entries that would have to be removed with this one."""
    others = list_entries(workspace)
    if entry.table == "datasets":
        return [other for other in others if entry.id in other.needs]
    if entry.table == "jobs":
        return [
            _of_job(job)
            for job in workspace.jobs.all("run")
            if job.spec["task"] in task_names()
            for setting, kind in task_named(job.spec["task"]).named_in_settings.items()
            if kind == "run" and job.spec["settings"].get(setting) == entry.name
        ]
    return []


def require_no_dependents(workspace: Workspace, entry: WorkspaceEntry, fix: str) -> None:
    """Refuse an entry on which others depend. `fix` says how to remove them too."""
    if others := dependents(workspace, entry):
        listed = "; ".join(described(workspace, other) for other in others)
        raise InputError(f"These depend on '{entry.name}': {listed}. To remove them too, {fix}.")


def described(workspace: Workspace, entry: WorkspaceEntry) -> str:
    """Describe an entry, with the number of judgements or ratings that it holds."""
    if entry.table == "sets":
        return f"{entry}, with {workspace.sets.judgement_count(entry.id):,} judgements"
    if entry.table == "rounds":
        return f"{entry}, with {len(workspace.rounds.log(entry.id)):,} ratings"
    return str(entry)


def remove(workspace: Workspace, entry: WorkspaceEntry) -> Removal:
    """Remove an entry and its dependents, in a way that can be undone."""
    removed = [entry, *dependents(workspace, entry)]
    ids = {table: {each.id for each in removed if each.table == table} for table in _NOUNS}
    subjects = [workspace.sets.get(key).subject for key in ids["sets"]]
    subjects += [dataset_subject(workspace.datasets.get(key)) for key in ids["datasets"]]
    ids["jobs"] |= {job.id for subject in subjects for job in workspace.jobs.all(subject=subject)}
    needs = {key for each in removed for key in each.needs} - ids["datasets"]
    contents = [described(workspace, each) for each in removed]
    return workspace.removals.remove(ids, contents, sorted(needs))


def removals(workspace: Workspace) -> list[Removal]:
    """Return the removals that can still be undone."""
    workspace.actor.require("see what was removed")
    return workspace.removals.all()


def undo(workspace: Workspace, removal: Removal) -> None:
    """Bring back what a removal took."""
    workspace.actor.require("undo removals")
    if not all(map(workspace.datasets.find, removal.needs)):
        raise InputError(
            f"{removal.contents[0]} needs a dataset that was removed later. Undo that first."
        )
    workspace.removals.undo(removal)


def forget(workspace: Workspace, removal: Removal) -> None:
    """Delete what a removal took, for good."""
    workspace.actor.require("delete things")
    workspace.versions.retire(workspace.removals.datasets(removal))
    workspace.removals.forget(removal)


def back_up(workspace: Workspace, path: Path) -> Path:
    """Check the database, write the whole workspace to a zip file, and return its path."""
    workspace.actor.require("make backups")
    # It might otherwise take the place of the last good backup.
    workspace.database.check()
    write_backup(workspace.database.engine, workspace.folder, path)
    return path
