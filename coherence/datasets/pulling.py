"""Downloading and importing a public dataset, as a job."""

from coherence import formats
from coherence.datasets.catalogue import credit, entry_named, verified_copy
from coherence.datasets.importing import Imported, save_parsed
from coherence.jobs.execution import JobContext, ProgressCallback, run_job_now
from coherence.records.errors import InputError
from coherence.records.jobs import Job, Lane
from coherence.store.workspace import Workspace


def start_pull(workspace: Workspace, name: str, lane: Lane = "downloads") -> Job:
    """Queue a public dataset's download, unless one is already under way."""
    workspace.actor.require("download datasets")
    entry, subject = entry_named(name), f"catalogue:{name}"
    if workspace.datasets.find(name) or workspace.sets.find(name):
        raise InputError(f"'{name}' is already in the workspace. Use it by that name.")
    for earlier in workspace.jobs.all("pull", subject=subject):
        if earlier.active and lane != "foreground":
            return earlier
        if earlier.status == "refused":
            workspace.jobs.discard(earlier.id)
    title, spec = f"Getting {entry.title}", {"name": name}
    return workspace.jobs.add(
        "pull", title, spec, lane=lane, by=workspace.actor.name, subject=subject
    )


def pull_now(workspace: Workspace, name: str, watch: ProgressCallback | None = None) -> Imported:
    """Download and import a public dataset in this process."""
    job = run_job_now(workspace, start_pull(workspace, name, "foreground"), watch)
    if job.status != "done":
        raise InputError(job.error or "The download was cancelled. Pull it again.")
    return Imported.model_validate(job.summary)


def download(context: JobContext) -> None:
    """Do a job of the kind 'pull'."""
    entry = entry_named(context.job.spec["name"])
    context.progress("Looking for the file")
    path = verified_copy(entry, context.workspace.cache("downloads"), context.progress)
    context.progress("Reading")
    parsed = formats.read(path, part=entry.part)
    imported = save_parsed(context.workspace, parsed, entry.name, credit(entry, entry.title))
    context.summarise(**imported.model_dump(mode="json"))
