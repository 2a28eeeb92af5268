"""The commands that reproduce the view in the URL."""

from collections.abc import Iterator

from coherence.datasets.catalogue import catalogue
from coherence.evaluation.listing import list_runs
from coherence.store.workspace import Workspace
from coherence.training.plans import TrainingSpec
from coherence.ui import on_screen, url_state
from coherence.ui.command_lines import command, run_command, training_command

_OTHERWISE: dict[str, tuple[str, ...]] = {
    "home": ("demo",),
    "data": ("import", "FILE", "--name", "NAME"),
    "results": ("list", "runs"),
    "runs": ("list", "runs"),
    "present": ("report", "--out", "report.html"),
}
_UPKEEP: dict[str, list[tuple[str, ...]]] = {
    "people": [("invite", "NAME", "--role", "rater"), ("revoke", "NAME")],
    "tidy": [("rename", "NAME", "NEW_NAME"), ("remove", "NAME"), ("list", "removals")],
    "backup": [("backup", "--out", "backup.zip")],
}


def commands_for(workspace: Workspace, screen: str) -> list[str]:
    otherwise = _OTHERWISE.get(screen, ("run", screen, "DATASET", "--system", "SPEC"))
    return on_screen.offered_commands() or list(_exact(workspace, screen)) or [command(*otherwise)]


def _exact(workspace: Workspace, screen: str) -> Iterator[str]:
    view, dataset = url_state.get("view"), workspace.datasets.find(url_state.number("dataset") or 0)
    if screen == "workspace":
        yield from (command(*words) for words in _UPKEEP.get(view, ()))
    elif view == "train":
        job = workspace.jobs.find(url_state.number("training") or 0)
        if job and job.kind == "train":
            yield training_command(workspace, TrainingSpec(**job.spec))
        else:
            yield command("train", "RECIPE", "--data", "DATASET", "--name", "NAME")
    elif screen == "data" and view == "catalogue":
        yield from (command("list", "catalogue"), command("pull", "NAME"))
    elif screen == "data" and dataset and view != "import":
        yield from [command("pull", dataset.name)] if dataset.name in catalogue() else ()
        yield command("export", dataset.name, "--out", f"{dataset.name}.jsonl")
    else:
        yield from _of_runs(workspace)
        if view == "leaderboard" and dataset:
            hidden = map(workspace.jobs.find, url_state.ids_in(url_state.get("hide")))
            options = [word for job in hidden if job for word in ("--leave-out", job.name)]
            options += ["--metric", url_state.get("metric")]
            yield command("leaderboard", url_state.get("task"), dataset.name, *options)


def _of_runs(workspace: Workspace) -> Iterator[str]:
    shown = {key for offer in on_screen.offers().values() for key in offer.runs}
    shown = shown or {*on_screen.runs_in_url(), url_state.number("run") or 0}
    runs = [run for run in reversed(list_runs(workspace)) if run.id in shown]
    yield from (run_command(workspace, run) for run in runs)
