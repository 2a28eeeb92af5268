"""Runs of `answer` and `interview` in other programs' files: QuAC's, CoQA's and the authors'."""

from pathlib import Path

from coherence.features.interview.authors_log import log_line
from coherence.features.interview.prediction_files import coqa_file, quac_file
from coherence.features.interview.task import ANSWER, INTERVIEW
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.store.atomic import replacing
from coherence.store.workspace import Workspace

QA_FORMATS = ("quac", "coqa", "qa-log")
QA_EXTENSIONS = ("json", "jsonl", *QA_FORMATS)


def write_qa_run(
    workspace: Workspace, run: Run, path: Path, format: str, *, append: bool = False
) -> int:
    """Write a run in one of QA_FORMATS, and return how many questions it has."""
    tasks = (INTERVIEW.name,) if format == "qa-log" else (ANSWER.name, INTERVIEW.name)
    if run.spec.task not in tasks:
        raise InputError(
            f"The format '{format}' is for runs of {' or '.join(tasks)}, and {run.name} is one of "
            f"{run.spec.task}. Export it as jsonl."
        )
    unpacked = map(INTERVIEW.unpack, workspace.results.all(run.id))
    results = [(case.conversation, transcript) for case, transcript in unpacked]
    if format == "qa-log":
        text = "".join(log_line(*each) + "\n" for each in results)
    else:
        text = {"quac": quac_file, "coqa": coqa_file}[format](results)
    with replacing(path, *QA_EXTENSIONS) as file:
        file.write((path.read_bytes() if append and path.is_file() else b"") + text.encode())
    return sum(len(conversation.exchanges) for conversation, _ in results)


def export(
    workspace: Workspace, what: object, path: Path, format: str | None, name_raters: bool
) -> int | None:
    """The feature's exporter: it takes runs that are asked for in one of QA_FORMATS."""
    if isinstance(what, Run) and format in QA_FORMATS:
        workspace.actor.require("export runs", "viewer")
        return write_qa_run(workspace, what, path, format)
    return None
