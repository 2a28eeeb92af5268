"""Runs of `answer` and `interview` in other programs' files: QuAC's, CoQA's and the authors'."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coherence import formats
from coherence.evaluation.cases import first_items
from coherence.evaluation.control import specify
from coherence.evaluation.predictions import score_predictions
from coherence.features.interview.authors_log import is_log, log_line, read_log
from coherence.features.interview.prediction_files import coqa_file, quac_file
from coherence.features.interview.task import ANSWER, INTERVIEW
from coherence.formats.files.decoding import decode
from coherence.formats.files.members import members_of
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.store.atomic import replacing
from coherence.store.workspace import Workspace

QA_FORMATS = ("quac", "coqa", "qa-log")
QA_ENDINGS = ("json", "jsonl", *QA_FORMATS)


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
    played = [(case.conversation, transcript) for case, transcript in unpacked]
    if format == "qa-log":
        text = "".join(log_line(*each) + "\n" for each in played)
    else:
        text = {"quac": quac_file, "coqa": coqa_file}[format](played)
    with replacing(path, *QA_ENDINGS) as file:
        file.write((path.read_bytes() if append and path.is_file() else b"") + text.encode())
    return sum(len(conversation.exchanges) for conversation, _ in played)


def score_interviews(
    workspace: Workspace,
    dataset: Dataset,
    path: Path,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> Run:
    """Make a run of the authors' log, whose verdicts are kept, or of any predictions file.
    Unless the settings name a range, a log's run covers the passages from its first to its last."""
    members = members_of(path)
    text = decode(members[0].load(), path.name, lambda _: None) if len(members) == 1 else ""
    if not is_log(text):
        return score_predictions(workspace, INTERVIEW.name, dataset, path, settings, seed, limit)
    specify(INTERVIEW.name, dataset, path.name, settings, seed, limit)
    logged = read_log(text, path.name, first_items(workspace, dataset, None))
    whole = min(logged) == 0 and max(logged) == dataset.size - 1
    covered = {} if whole else {"start_i": min(logged), "end_i": max(logged) + 1}
    with TemporaryDirectory() as folder:
        rows = Path(folder) / path.name
        formats.write_jsonl((row for dialogue in logged.values() for row in dialogue), rows)
        chosen = {**covered, **(settings or {})}
        return score_predictions(workspace, INTERVIEW.name, dataset, rows, chosen, seed, limit)
