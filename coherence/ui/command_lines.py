"""The command line that repeats a run, a training or a set."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from coherence.evaluation.presets import preset_settings
from coherence.evaluation.task import default_settings
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.training.plans import TrainingSpec
from coherence.training.recipes import recipe_named


def command(*words: object) -> str:
    return shlex.join(["coherence", *map(str, words)])


def changed_options(
    values: Mapping[str, Any], usual: Mapping[str, Any], unset: str = ""
) -> Iterator[str]:
    for key, value in values.items():
        if value != usual.get(key):
            text = ",".join(map(str, value)) if isinstance(value, list) else value
            yield from ("--set", f"{key}={unset if value is None else text}")


def run_command(workspace: Workspace, run: Run) -> str:
    spec, dataset = run.spec, workspace.datasets.get(run.spec.dataset_id).name
    kind, _, name = spec.system.partition(":")
    if kind == "person":
        return command("export", run.name, "--out", f"{run.name}.jsonl")
    words: list[object] = ["run", spec.task, dataset, "--system", spec.system]
    usual = default_settings(spec.task)
    if kind == "file":
        words = ["score", spec.task, dataset, "--predictions", name]
    else:
        usual |= preset_settings(spec.task, spec.system)
    words += ["--limit", spec.limit] if spec.limit else []
    words += ["--seed", spec.seed] if spec.seed else []
    return command(*words, *changed_options(spec.settings, usual))


def training_command(workspace: Workspace, spec: TrainingSpec) -> str:
    named = [("--data", spec.dataset_id), ("--validation", spec.validation_id)]
    named += [("--keep-out", key) for key in spec.keep_out]
    named += [
        ("--allow-overlap", key) for key in spec.allow_overlap if workspace.datasets.find(key)
    ]
    words: list[object] = ["train", spec.recipe, "--name", spec.name, "--preset", spec.preset]
    words += [w for flag, key in named if key for w in (flag, workspace.datasets.get(key).name)]
    words += ["--seed", spec.seed] if spec.seed else []
    for key, values in spec.grid.items():
        words += ["--grid", f"{key}={','.join(map(str, values))}"]
    usual = recipe_named(spec.recipe).settings(spec.preset).model_dump(mode="json")
    return command(*words, *changed_options(spec.settings, usual, "none"))
