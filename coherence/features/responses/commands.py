"""The command that trains a varied ten generators."""

from typing import Annotated

import typer

from coherence.cli.output import Assignments, CommandOutput, progress_bar
from coherence.cli.runs import Seed
from coherence.cli.training import (
    AllowOverlap,
    Data,
    KeepOut,
    Preset,
    ValidationData,
    overlap_warnings,
    training_options,
)


def train_ten(
    data: Data,
    name: Annotated[str, typer.Option(help="What their names will begin with.")] = "",
    preset: Preset = "small",
    validation: ValidationData = None,
    keep_out: KeepOut = None,
    allow_overlap: AllowOverlap = None,
    seed: Seed = 0,
    settings: Assignments = None,
) -> CommandOutput:
    """Train a varied ten generators: GRUs, LSTMs and Transformers.

    If it is interrupted, the same command goes on with those that are missing.
    """
    from coherence.features.responses.ten_generators import specify_ten, train_ten_now
    from coherence.store.workspace import Workspace
    from coherence.training.records import Overlap

    workspace = Workspace()
    specs = specify_ten(
        workspace.datasets.get(data),
        name,
        preset=preset,
        seed=seed,
        **training_options(workspace, settings, validation, keep_out, allow_overlap),
    )
    with progress_bar() as watch:
        jobs = train_ten_now(workspace, specs, watch)
    systems = [system for spec in specs if (system := workspace.systems.find(spec.name))]
    overlap = systems[0].details["overlap"] if systems else []
    return {
        "systems": [
            {"name": system.name, "recipe": system.recipe}
            | {metric: figure["value"] for metric, figure in system.details["validation"].items()}
            for system in systems
        ],
        "overlap": overlap,
        "warnings": overlap_warnings([Overlap(**each) for each in overlap]),
        "error": next((job.error for job in jobs if job.error), None),
    }


COMMANDS = {"Training": (train_ten,)}
