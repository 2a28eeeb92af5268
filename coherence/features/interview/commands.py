"""The options of the interview authors' program, which `coherence run` also takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coherence.records.errors import InputError

if TYPE_CHECKING:
    from coherence.records.jobs import Run
    from coherence.store.workspace import Workspace


def _option(name: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, metavar=metavar, help=help, rich_help_panel="For answer and interview"
    )
    return option


@dataclass(frozen=True)
class AuthorsOptions:
    """The history, the range of passages and the log, under the authors' names for them."""

    ground_truth: Annotated[
        str | None,
        _option("--history_ground_truth", "True|False", "Keep references in the history."),
    ] = None
    start: Annotated[int | None, _option("--start_i", "N", "The first passage, from 0.")] = None
    end: Annotated[int | None, _option("--end_i", "N", "Stop before this passage.")] = None
    log: Annotated[Path | None, _option("--qa_log", "FILE", "Add the interviews to this log.")] = (
        None
    )

    def settings(self, task: str) -> dict[str, object]:
        """Return the settings that the options stand for, and check that the log can be written."""
        if self.log is not None:
            _check_log(self.log, task)
        given = {"history": _history(self.ground_truth), "start_i": self.start, "end_i": self.end}
        return {key: value for key, value in given.items() if value is not None}

    def finished(self, workspace: "Workspace", run: "Run") -> dict[str, object]:
        """Add the run's interviews to the log, and return what leads its report."""
        if self.log is not None:
            from coherence.features.interview.exports import write_qa_run

            write_qa_run(workspace, run, self.log, "qa-log", append=True)
        return _gains(workspace, run) if run.spec.task == "interview" and run.has_figures else {}


def _gains(workspace: "Workspace", run: "Run") -> dict[str, object]:
    from coherence.features.interview.charts import GAINS, gains, has_hints
    from coherence.features.interview.review import qa_runs
    from coherence.views.numbers import figure

    if not has_hints(run):
        return {}
    found = gains(workspace, qa_runs(workspace, workspace.datasets.get(run.spec.dataset_id)), run)
    said = [f"{GAINS[name]}: {figure(gain)}" for name, gain in found.items()]
    if "repeat" not in found:
        said.append(
            "Asking again also gains. To measure what the hints add, run this with --set "
            "interviewer=repeat, and give both runs to `coherence compare`"
        )
    return {"hints": said}


def _check_log(log: Path, task: str) -> None:
    from coherence.features.interview.exports import QA_EXTENSIONS
    from coherence.store.atomic import check_output

    if task != "interview":
        raise InputError("--qa_log records interviews. Leave it out, or run the task 'interview'.")
    check_output(log, *QA_EXTENSIONS)


def _history(ground_truth: str | None) -> str | None:
    if ground_truth is None:
        return None
    if ground_truth.lower() not in ("true", "false"):
        raise InputError(f"--history_ground_truth cannot be '{ground_truth}'. Give True or False.")
    return "reference" if ground_truth.lower() == "true" else "predicted"
