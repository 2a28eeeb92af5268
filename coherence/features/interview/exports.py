"""Exports runs for the official QuAC and CoQA scorers, and as the interview authors' log."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from coherence.evaluation.rulings import ruled_results
from coherence.features.interview.authors_log import log_line
from coherence.features.interview.metrics import rounds_of
from coherence.features.interview.records import SystemAnswer, Transcript
from coherence.features.interview.scoring import tokens
from coherence.features.interview.task import ANSWER, INTERVIEW
from coherence.records.errors import InputError
from coherence.records.items import Conversation
from coherence.records.jobs import Run
from coherence.store.atomic import atomic_write
from coherence.store.workspace import Workspace

_ConversationResult = tuple[Conversation, Transcript | None]


def _answers(result: _ConversationResult) -> Iterator[tuple[int, str, SystemAnswer]]:
    for turn, (exchange, each) in enumerate(rounds_of(*result), 1):
        if each.attempts:
            yield turn, exchange.id, each.attempts[0].reply


def quac_file(conversations: Iterable[_ConversationResult]) -> str:
    """Write first attempts in the form that the official QuAC scorer reads.

    The scorer requires dialogue acts, which only HAM predicts. Otherwise `followup` is 'm', and
    `yesno` is 'x' unless the answer is the word yes or no.
    """
    acts: dict[tuple[str, ...], str] = {("yes",): "y", ("no",): "n"}
    lines = []
    for result in conversations:
        if answers := list(_answers(result)):
            line = {
                "qid": [key for _, key, _ in answers],
                "best_span_str": [reply.text for _, _, reply in answers],
                "yesno": [r.yesno or acts.get(tokens(r.text), "x") for _, _, r in answers],
                "followup": [reply.followup or "m" for _, _, reply in answers],
            }
            lines.append(json.dumps(line) + "\n")
    return "".join(lines)


def coqa_file(conversations: Iterable[_ConversationResult]) -> str:
    """Write first attempts in the form that the official CoQA scorer reads."""
    rows = []
    for result in conversations:
        for turn, key, reply in _answers(result):
            own = key.rpartition("_q#")[2]
            number = int(own) if own.isdecimal() else turn
            rows.append({"id": result[0].id, "turn_id": number, "answer": reply.text})
    return json.dumps(rows, indent=1) + "\n"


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
    results = [(case.conversation, ruled) for _, case, ruled in ruled_results(workspace, run)]
    if format == "qa-log":
        text = "".join(log_line(*each) + "\n" for each in results)
    else:
        text = {"quac": quac_file, "coqa": coqa_file}[format](results)
    with atomic_write(path, *QA_EXTENSIONS) as file:
        file.write((path.read_bytes() if append and path.is_file() else b"") + text.encode())
    return sum(len(conversation.exchanges) for conversation, _ in results)


def export(
    workspace: Workspace, what: object, path: Path, format: str | None, name_raters: bool
) -> int | None:
    """Export `what` if it is a run and `format` is one of QA_FORMATS, or else return None."""
    if isinstance(what, Run) and format in QA_FORMATS:
        workspace.actor.require("export runs", "viewer")
        return write_qa_run(workspace, what, path, format)
    return None
