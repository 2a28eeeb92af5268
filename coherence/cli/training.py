"""The commands that train systems."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coherence.cli.output import Assignments, CommandOutput, parse_assignments, progress_bar
from coherence.cli.runs import Seed

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace
    from coherence.training.records import Overlap

Data = Annotated[str, typer.Option(help="The dataset to train on.", metavar="DATASET")]
Preset = Annotated[str, typer.Option(help="small, for a laptop, or paper, at its paper's size.")]
ValidationData = Annotated[
    str | None,
    typer.Option(help="Validate on this; otherwise a share is held out.", metavar="DATASET"),
]
KeepOut = Annotated[
    list[str] | None,
    typer.Option(
        help="Remove whatever overlaps this, as for a test set; may be repeated.", metavar="DATASET"
    ),
]
AllowOverlap = Annotated[
    list[str] | None,
    typer.Option(help="Keep what overlaps this test set; may be repeated.", metavar="DATASET"),
]


def training_options(
    workspace: "Workspace",
    settings: Assignments,
    validation: ValidationData,
    keep_out: KeepOut,
    allow_overlap: AllowOverlap,
) -> dict[str, Any]:
    """Turn the options that every training command has into arguments for `specify_training`."""
    from coherence.training.recipes import parse_value

    return {
        "settings": {key: parse_value(value) for key, value in parse_assignments(settings).items()},
        "validation": workspace.datasets.get(validation) if validation else None,
        "keep_out": [workspace.datasets.get(name) for name in keep_out or ()],
        "allow_overlap": [workspace.datasets.get(name) for name in allow_overlap or ()],
    }


def train(
    workspace: "Workspace",
    recipe: Annotated[str, typer.Argument(help="One of `coherence list recipes`.")],
    data: Data,
    name: Annotated[str, typer.Option(help="What the trained system will be called.")],
    preset: Preset = "small",
    validation: ValidationData = None,
    keep_out: KeepOut = None,
    allow_overlap: AllowOverlap = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            help="Try every combination and keep the best; may be repeated.",
            metavar="KEY=VALUE,VALUE",
        ),
    ] = None,
    seed: Seed = 0,
    settings: Assignments = None,
) -> CommandOutput:
    """Train a system, which every command and screen then knows by its name."""
    from coherence.training.control import outcome_of, shortfalls, specify_training, train_now
    from coherence.training.recipes import parse_values

    options = training_options(workspace, settings, validation, keep_out, allow_overlap)
    varied = {key: parse_values(values) for key, values in parse_assignments(grid).items()}
    spec = specify_training(
        recipe, workspace.datasets.get(data), name, preset=preset, grid=varied, seed=seed, **options
    )
    with progress_bar() as watch:
        job = train_now(workspace, spec, watch)
    outcome = outcome_of(job)
    reply: CommandOutput = {"name": spec.name, "system": outcome.system, "run": job.name}
    reply |= {"status": job.status, "overlap": [each.model_dump() for each in outcome.overlap]}
    if outcome.chosen is not None:
        chosen = outcome.trials[outcome.chosen].model_dump(exclude={"error"})
        reply |= {"validation": chosen.pop("figures"), **chosen}
    if spec.grid:
        reply["grid"] = [
            {
                **trial.changes,
                "epoch": trial.epoch,
                **{metric: figure.value for metric, figure in trial.figures.items()},
                "kept": number == outcome.chosen,
                "error": trial.error,
            }
            for number, trial in enumerate(outcome.trials)
        ]
    warnings = [*overlap_warnings(outcome.overlap), *shortfalls(job)]
    return reply | {"warnings": warnings, "error": job.error}


def overlap_warnings(overlap: Sequence["Overlap"]) -> list[str]:
    """Say, for each dataset that the training data overlaps, what was done about it."""
    return [each.outcome for each in overlap if each.items]
