"""Adds the options and the log of the interview authors' program to the `run` command."""

from pathlib import Path
from typing import Annotated

import typer

from coherence.cli import runs
from coherence.cli.output import Assignments, CommandOutput
from coherence.cli.runs import DatasetName, EngineName, Limit, Seed, SystemName, TaskName
from coherence.records.errors import InputError


def _option(name: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=help, rich_help_panel="For answer and interview"
    )
    return option


def run(
    task: TaskName,
    dataset: DatasetName,
    system: SystemName,
    limit: Limit = None,
    seed: Seed = 0,
    settings: Assignments = None,
    engine: EngineName = "local",
    ground_truth: Annotated[
        str | None,
        _option("--history_ground_truth", "True|False", "Keep references in the history."),
    ] = None,
    start: Annotated[int | None, _option("--start_i", "N", "The first passage, from 0.")] = None,
    end: Annotated[int | None, _option("--end_i", "N", "Stop before this passage.")] = None,
    log: Annotated[
        Path | None, _option("--qa_log", "FILE", "Add the interviews to this log.")
    ] = None,
) -> CommandOutput:
    """Run a system on a dataset."""
    if log is not None and task != "interview":
        raise InputError("--qa_log records interviews. Leave it out, or run the task 'interview'.")
    if log is not None:
        from coherence.features.interview.exports import QA_EXTENSIONS
        from coherence.store.atomic import check_output

        check_output(log, *QA_EXTENSIONS)
    added = {"history": _history(ground_truth), "start_i": start, "end_i": end}
    given = [f"{key}={value}" for key, value in added.items() if value is not None]
    reply = runs.run(task, dataset, system, limit, seed, [*(settings or ()), *given], engine)
    if log is not None and not reply["error"]:
        from coherence.evaluation.listing import get_run
        from coherence.features.interview.exports import write_qa_run
        from coherence.store.workspace import Workspace

        workspace = Workspace()
        write_qa_run(workspace, get_run(workspace, reply["run"]), log, "qa-log", append=True)
    return reply


def _history(ground_truth: str | None) -> str | None:
    if ground_truth is None:
        return None
    if ground_truth.lower() not in ("true", "false"):
        raise InputError(f"--history_ground_truth cannot be '{ground_truth}'. Give True or False.")
    return "reference" if ground_truth.lower() == "true" else "predicted"


COMMANDS = {"Runs": (run,)}
