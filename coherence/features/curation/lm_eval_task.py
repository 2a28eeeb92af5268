"""A selection dataset as a task for lm-evaluation-harness."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from coherence.backends.transcripts import reply_prompt
from coherence.records.errors import InputError
from coherence.records.items import Question
from coherence.records.orders import seeded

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
    return "coherence_" + re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")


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
    """The task's files, by name. Each is named after the task, so that tasks can share a folder."""
    task = task_name(name)
    return {
        f"{task}.yaml": _TASK.format(task=task, version=digest[:12], name=json.dumps(name)),
        f"{task}.py": _LOADER,
        f"{task}.jsonl": "".join(map(_line, questions)),
    } | ({f"{task}.datasheet.md": datasheet} if datasheet else {})


def require_own_task(folder: Path, name: str) -> None:
    """Names that differ only in case or punctuation would give one task."""
    if (file := folder / f"{task_name(name)}.yaml").is_file():
        found = re.search(r"exported_from: (.*)", file.read_text("utf-8", "replace"))
        if found and found[1] != json.dumps(name):
            raise InputError(
                f"{file} is the task of {found[1]}, and '{name}' would replace it. Choose "
                "another folder, or rename the dataset."
            )
