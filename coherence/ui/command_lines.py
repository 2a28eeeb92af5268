"""The command lines that repeat a run, a training or the view on screen."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from coherence.datasets.catalogue import catalogue
from coherence.evaluation.listing import list_runs
from coherence.evaluation.systems import preset_settings
from coherence.evaluation.task import default_settings
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.training.recipes import recipe_named
from coherence.training.records import TrainingSpec
from coherence.ui import on_screen, screens, url_state

_DEFAULT_COMMANDS: dict[str, tuple[str, ...]] = {
    "home": ("list", "datasets"),
    "data": ("import", "FILE", "--name", "NAME"),
    "results": ("list", "runs"),
    "runs": ("list", "runs"),
    "present": ("report", "--out", "report.html"),
}
_WORKSPACE_COMMANDS: dict[str, list[tuple[str, ...]]] = {
    "people": [("invite", "NAME", "--role", "rater"), ("revoke", "NAME")],
    "tidy": [("rename", "NAME", "NEW_NAME"), ("remove", "NAME"), ("list", "removals")],
    "backup": [("backup", "--out", "backup.zip")],
}


def command(*words: object) -> str:
    """Return a `coherence` command with these words, quoted for a shell."""
    return shlex.join(["coherence", *map(str, words)])


def changed_options(
    values: Mapping[str, Any], usual: Mapping[str, Any], unset: str = ""
) -> Iterator[str]:
    """Yield `--set` options for the values that differ from `usual`. None is written as `unset`."""
    for key, value in values.items():
        if value != usual.get(key):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            yield from ("--set", f"{key}={unset if value is None else text}")


def run_command(workspace: Workspace, run: Run) -> str:
    """Return the command that repeats a run, or exports one that a person made."""
    spec, dataset = run.spec, workspace.datasets.get(run.spec.dataset_id).name
    kind, _, name = spec.system.partition(":")
    if kind == "person":
        return command("export", run.name, "--out", f"{run.name}.jsonl")
    words: list[object] = ["run", spec.task, dataset, "--system", spec.system]
    usual = default_settings(spec.task)
    if kind == "file":
        words = ["score", spec.task, dataset, "--predictions", name]
        if not name.endswith((".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".gz")):
            words[-1:] = ["FILE", "--name", name]
    else:
        usual |= preset_settings(spec.task, spec.system)
    words += ["--limit", spec.limit] if spec.limit else []
    words += ["--seed", spec.seed] if spec.seed else []
    return command(*words, *changed_options(spec.settings, usual))


def training_command(workspace: Workspace, spec: TrainingSpec) -> str:
    """Return the command that repeats a training."""
    named = [("--data", spec.dataset_id), ("--validation", spec.validation_id)]
    named += [("--keep-out", key) for key in spec.keep_out]
    allowed = filter(workspace.datasets.find, spec.allow_overlap)
    named += [("--allow-overlap", key) for key in allowed]
    words: list[object] = ["train", spec.recipe, "--name", spec.name, "--preset", spec.preset]
    words += [w for flag, key in named if key for w in (flag, workspace.datasets.get(key).name)]
    words += ["--seed", spec.seed] if spec.seed else []
    for key, values in spec.grid.items():
        words += ["--grid", f"{key}={','.join(map(str, values))}"]
    usual = recipe_named(spec.recipe).settings(spec.preset).model_dump(mode="json")
    return command(*words, *changed_options(spec.settings, usual, "none"))


def commands_for(workspace: Workspace, screen: str) -> list[str]:
    """Return the commands that repeat what a screen now shows."""
    task = next(iter(screens.all_screens()[screen].tasks), "TASK")
    otherwise = _DEFAULT_COMMANDS.get(screen, ("run", task, "DATASET", "--system", "SPEC"))
    offered = on_screen.offered_commands() or list(_commands_from_url(workspace, screen))
    return offered or [command(*otherwise)]


def _commands_from_url(workspace: Workspace, screen: str) -> Iterator[str]:
    view, dataset = url_state.get("view"), workspace.datasets.find(url_state.number("dataset") or 0)
    if screen == "workspace":
        yield from (command(*words) for words in _WORKSPACE_COMMANDS.get(view, ()))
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
