"""Exports a set or a frozen version to files, including a task for lm-evaluation-harness."""

import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from coherence import formats
from coherence.backends.reply_prompts import reply_prompt
from coherence.evaluation.files import TABLES, export_dataset, format_of, write_rows
from coherence.features.curation.batches import judgement_rows, write_batch
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.freezing import versions, working_questions
from coherence.records.curation import CuratedSet
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import Question
from coherence.records.orders import seeded
from coherence.records.words import words
from coherence.store.atomic import atomic_write, check_output
from coherence.store.workspace import Workspace

_LOADER = '''\
"""Finds the questions beside this file, wherever the folder has been moved to."""

from pathlib import Path

import datasets


def load(**_):
    path = Path(__file__).with_suffix(".jsonl")
    return datasets.load_dataset("json", data_files={"test": str(path)})
'''

_TASK = """\
task: {task}
custom_dataset: !function {task}.load
test_split: test
output_type: multiple_choice
doc_to_text: prompt
doc_to_choice: choices
doc_to_target: label
target_delimiter: ""
metric_list:
  - {{metric: acc, aggregation: mean, higher_is_better: true}}
  - {{metric: acc_norm, aggregation: mean, higher_is_better: true}}
metadata:
  version: "{version}"
  exported_from: {name}
"""


def task_name(name: str) -> str:
    """Return the name that a dataset has as an lm-eval task."""
    return "coherence_" + "_".join(words(name))


def _line(question: Question) -> str:
    # lm-eval gives a tie to the first option, so GOLD's place is drawn at random.
    options = [question.gold, *(candidate.text for candidate in question.candidates)]
    order = list(range(len(options)))
    seeded("lm-eval", question.id).shuffle(order)
    prompt, choices = reply_prompt(
        question.context, [options[index] for index in order], speaker=question.speaker
    )
    row = {"id": question.id, "prompt": prompt, "choices": choices, "label": order.index(0)}
    return json.dumps(row) + "\n"


def task_files(
    name: str, digest: str, questions: Sequence[Question], datasheet: str | None
) -> dict[str, str]:
    """Return an lm-eval task's files by name. Several tasks can share one folder."""
    task = task_name(name)
    return {
        f"{task}.yaml": _TASK.format(task=task, version=digest[:12], name=json.dumps(name)),
        f"{task}.py": _LOADER,
        f"{task}.jsonl": "".join(map(_line, questions)),
    } | ({f"{task}.datasheet.md": datasheet} if datasheet else {})


def require_own_task(folder: Path, name: str) -> None:
    """Refuse to overwrite the task of another dataset whose name gives the same task name."""
    if (file := folder / f"{task_name(name)}.yaml").is_file():
        found = re.search(r"exported_from: (.*)", file.read_text("utf-8", "replace"))
        if found and found[1] != json.dumps(name):
            raise InputError(
                f"{file} is the task of {found[1]}, and '{name}' would replace it. Choose "
                "another folder, or rename the dataset."
            )


def export(
    workspace: Workspace, what: object, path: Path, format: str | None, name_raters: bool
) -> int | None:
    """Export a set or a selection dataset, and return the count written. Otherwise return None."""
    if isinstance(what, CuratedSet):
        return export_set(workspace, what, path, format, name_raters=name_raters)
    if isinstance(what, Dataset) and (what.kind == "selection" or format == "lm-eval"):
        return export_questions(workspace, what, path, format, name_raters=name_raters)
    return None


def export_questions(
    workspace: Workspace,
    dataset: Dataset,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """Export a selection dataset, with its datasheet beside it if it is a frozen version."""
    workspace.actor.require("export datasets", "viewer")
    datasheet = datasheet_of(dataset, name_raters=name_raters)
    if format == "lm-eval":
        dataset.require(["selection"], "an lm-eval task")
        require_own_task(path, dataset.name)
        questions = list(workspace.datasets.items(dataset))
        _write_folder(path, task_files(dataset.name, dataset.hash, questions, datasheet))
        return dataset.size
    written = export_dataset(workspace, dataset, path, format)
    if datasheet:
        with atomic_write(path.with_name(f"{path.stem}.datasheet.md")) as file:
            file.write(datasheet.encode())
    return written


def export_set(
    workspace: Workspace,
    curated: CuratedSet,
    path: Path,
    format: str | None = None,
    *,
    name_raters: bool = False,
) -> int:
    """Export a set's questions, judgements, batch for raters or last version, as `format` says."""
    format = format_of(path, format)
    if format == "jsonl":
        workspace.actor.require("export sets")
        return formats.write_items(working_questions(workspace, curated), path)
    if format == "judgements":
        return write_rows(judgement_rows(workspace, curated), path, format_of(path, None))
    if format in TABLES:
        return write_batch(workspace, curated, path, format)
    if format not in ("tsv", "lm-eval"):
        known = ["jsonl", "judgements", *TABLES, "tsv", "lm-eval"]
        raise NotFoundError("export format for a set", format, known)
    if not (frozen := versions(workspace, curated)):
        raise InputError(
            f"Only a frozen version exports as {format}. "
            f"Run `coherence freeze {curated.name}` first."
        )
    return export_questions(workspace, frozen[-1], path, format, name_raters=name_raters)


def _write_folder(path: Path, files: Mapping[str, str]) -> None:
    """A folder, or an archive if `path` ends in .zip."""
    if not path.is_dir():
        check_output(path, "zip")
    if path.suffix.lower() == ".zip":
        with (
            atomic_write(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for name, text in files.items():
                archive.writestr(f"{path.stem}/{name}", text)
        return
    for name, text in files.items():
        with atomic_write(path / name) as file:
            file.write(text.encode())
