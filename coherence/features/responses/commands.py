"""The command that trains a varied ten generators."""

from typing import TYPE_CHECKING, Annotated

import typer

from coherence.cli import training
from coherence.cli.output import Assignments, CommandOutput, progress_bar
from coherence.cli.runs import Seed

if TYPE_CHECKING:
    from coherence.store.workspace import Workspace


def train_ten(
    workspace: "Workspace",
    data: training.Data,
    name: Annotated[str, typer.Option(help="What their names will begin with.")] = "",
    preset: training.Preset = "small",
    validation: training.ValidationData = None,
    keep_out: training.KeepOut = None,
    allow_overlap: training.AllowOverlap = None,
    seed: Seed = 0,
    settings: Assignments = None,
) -> CommandOutput:
    """Train a varied ten generators: GRUs, LSTMs and Transformers.

    If it is interrupted, the same command goes on with those that are missing.
    """
    from coherence.features.responses.ten_generators import specify_ten, train_ten_now
    from coherence.training.records import Overlap

    specs = specify_ten(
        workspace.datasets.get(data),
        name,
        preset=preset,
        seed=seed,
        **training.training_options(workspace, settings, validation, keep_out, allow_overlap),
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
        "warnings": training.overlap_warnings([Overlap(**each) for each in overlap]),
        "error": next((job.error for job in jobs if job.error), None),
    }


COMMANDS = {"Training": (train_ten,)}
