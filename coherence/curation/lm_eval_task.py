"""A selection dataset as a task for lm-evaluation-harness."""

import json
import re
from collections.abc import Sequence

from coherence.backends.transcripts import reply_prompt
from coherence.records.items import Question
from coherence.records.orders import seeded

_LOADER = '''\
"""Finds the questions beside this file, wherever the folder has been moved to."""

from pathlib import Path

import datasets


def load(**_):
    path = Path(__file__).with_name("questions.jsonl")
    return datasets.load_dataset("json", data_files={"test": str(path)})
'''

_TASK = """\
task: {task}
custom_dataset: !function loader.load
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


def task_files(name: str, digest: str, questions: Sequence[Question]) -> dict[str, str]:
    """The contents of the task's folder, by file name."""
    return {
        f"{task_name(name)}.yaml": _TASK.format(task=task_name(name), version=digest[:12]),
        "loader.py": _LOADER,
        "questions.jsonl": "".join(map(_line, questions)),
    }
