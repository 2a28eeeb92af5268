"""Renaming and removing datasets, sets, rounds and runs. Every removal can be undone."""

import re
from dataclasses import dataclass

from coherence.evaluation.listing import subject_of
from coherence.evaluation.task import task_named, task_names
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Job
from coherence.store.removals import Removal, Table
from coherence.store.workspace import Workspace

_NOUNS: dict[Table, str] = {"datasets": "Dataset", "sets": "Set", "rounds": "Round", "jobs": "Run"}
_LONGEST_LABEL = 100


@dataclass(frozen=True)
class WorkspaceEntry:
    table: Table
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
    workspace.actor.require("rename or remove things")
    return [
        *(WorkspaceEntry("datasets", one.id, one.name) for one in workspace.datasets.all()),
        *(
            WorkspaceEntry("sets", one.id, one.name, needs=frozenset(one.repositories))
            for one in workspace.sets.all()
        ),
        *(WorkspaceEntry("rounds", one.id, one.name) for one in workspace.rounds.all()),
        *map(_of_job, workspace.jobs.all("run", "train")),
    ]


def entry_named(workspace: Workspace, name: str) -> WorkspaceEntry:
    known = list_entries(workspace)
    for thing in known:
        if thing.name == name:
            return thing
    names = (thing.name for thing in known)
    raise NotFoundError("dataset, set, round or run", name, names, "`coherence list` shows them.")


def rename(workspace: Workspace, thing: WorkspaceEntry, name: str) -> None:
    """A run keeps its number; its new name is what charts and tables call it."""
    workspace.actor.require("rename things")
    name = " ".join(name.split())
    if thing.table != "jobs":
        workspace.removals.rename(thing.table, thing.id, name)
        return
    job = workspace.jobs.get(thing.id)
    if job.kind != "run":
        raise InputError("A training is known by its system's name, which cannot be changed.")
    if not 0 < len(name) <= _LONGEST_LABEL:
        raise InputError(f"Give the run a name of 1 to {_LONGEST_LABEL} characters.")
    dataset = workspace.datasets.get(job.spec["dataset_id"])
    title = f"{job.title.partition(': ')[0]}: {name} on {dataset.name}"
    workspace.jobs.retitle(job, title, job.summary | {"label": name})


def dependents(workspace: Workspace, thing: WorkspaceEntry) -> list[WorkspaceEntry]:
    """What cannot stay without `thing`."""
    others = list_entries(workspace)
    if thing.table == "datasets":
        return [other for other in others if thing.id in other.needs]
    if thing.table == "jobs":
        return [
            _of_job(job)
            for job in workspace.jobs.all("run")
            if job.spec["task"] in task_names()
            for setting, kind in task_named(job.spec["task"]).named_in_settings.items()
            if kind == "run" and job.spec["settings"].get(setting) == thing.name
        ]
    return []


def described(workspace: Workspace, thing: WorkspaceEntry) -> str:
    """With the judgements that would go with it."""
    if thing.table == "sets":
        return f"{thing}, with {workspace.sets.judgement_count(thing.id):,} judgements"
    if thing.table == "rounds":
        return f"{thing}, with {len(workspace.rounds.log(thing.id)):,} ratings"
    return str(thing)


def remove(workspace: Workspace, thing: WorkspaceEntry) -> Removal:
    """Its dependents go with it."""
    going = [thing, *dependents(workspace, thing)]
    ids = {table: {each.id for each in going if each.table == table} for table in _NOUNS}
    subjects = [workspace.sets.get(key).subject for key in ids["sets"]]
    subjects += [subject_of(workspace.datasets.get(key)) for key in ids["datasets"]]
    ids["jobs"] |= {job.id for subject in subjects for job in workspace.jobs.all(subject=subject)}
    needs = {key for each in going for key in each.needs} - ids["datasets"]
    contents = [described(workspace, each) for each in going]
    return workspace.removals.remove(ids, contents, sorted(needs))


def removals(workspace: Workspace) -> list[Removal]:
    workspace.actor.require("see what was removed")
    return workspace.removals.all()


def undo(workspace: Workspace, removal: Removal) -> None:
    workspace.actor.require("undo removals")
    if not all(map(workspace.datasets.find, removal.needs)):
        raise InputError(
            f"{removal.contents[0]} needs a dataset that was removed later. Undo that first."
        )
    workspace.removals.undo(removal)


def forget(workspace: Workspace, removal: Removal) -> None:
    """Delete for good."""
    workspace.actor.require("delete things")
    workspace.versions.retire(workspace.removals.datasets(removal))
    workspace.removals.forget(removal)
