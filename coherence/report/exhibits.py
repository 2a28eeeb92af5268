"""A chart or an example, drawn once so that it can be kept and shown anywhere."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Literal

from coherence.evaluation.leaderboard import Leaderboard, metric_named, paired_tests, rank_runs
from coherence.evaluation.listing import run_labels
from coherence.evaluation.tasks import task_named
from coherence.features.entailment.task import TASK as ENTAIL
from coherence.features.entailment.views import conditions_board, hypothesis_html
from coherence.features.interview.references import target
from coherence.features.interview.review import replay_of
from coherence.features.interview.views import passage_html, replay_html
from coherence.features.reconstruction.task import TASK as RECONSTRUCT
from coherence.features.reconstruction.views import Answer, by_shuffle, order_columns
from coherence.features.responses.generation.views import replies_html
from coherence.features.responses.selection.diagnosis import Attempt
from coherence.features.responses.selection.records import Rule
from coherence.features.responses.selection.task import TASK as SELECT
from coherence.features.responses.selection.views import losses_html, system_name
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Result, Run
from coherence.store.workspace import Workspace
from coherence.views.dialogue_columns import board_data
from coherence.views.leaderboard import leaderboard_chart, leaderboard_table, tests_table
from coherence.views.markup import Html, dialogue_html, tag
from coherence.views.tables import Table


class Block(Record):
    kind: Literal["html", "chart", "board"]
    content: Any
    """Our own markup, a Plotly figure as JSON, or the board's data."""


class Exhibit(Record):
    title: str
    blocks: tuple[Block, ...]
    runs: tuple[int, ...] = ()
    """The runs behind it, whose signatures go with it."""


def html_block(markup: Html) -> Block:
    return Block(kind="html", content=str(markup))


def chart_block(figure: Any) -> Block:
    drawn = json.loads(figure.to_json())
    # Whoever shows it supplies the theme.
    drawn["layout"].pop("template", None)
    return Block(kind="chart", content=drawn)


def table_block(sheet: Table) -> Block:
    return html_block(tag("div", "", sheet.html(), tag("p", "co-muted", sheet.caption)))


def exhibit_of(workspace: Workspace, runs: Sequence[Run], item: str | None = None) -> Exhibit:
    """One item of these runs, or else their leaderboard."""
    if len({(run.spec.task, run.spec.dataset_id) for run in runs}) != 1:
        raise InputError("A pin shows runs of one task on one dataset. Name only such runs.")
    if item is not None:
        return example(workspace, runs, item)
    if unfinished := [run.name for run in runs if not run.has_figures]:
        raise InputError(f"{unfinished[0]} has not finished. Resume it, or leave it out.")
    dataset = workspace.datasets.get(runs[0].spec.dataset_id)
    return leaderboard(workspace, Leaderboard(runs[0].spec.task, dataset, tuple(runs)))


def leaderboard(
    workspace: Workspace, board: Leaderboard, metric_name: str | None = None
) -> Exhibit:
    metric = metric_named(board.task, metric_name)
    rows, tests = rank_runs(board.runs, metric), paired_tests(workspace, board.runs, metric)
    sheets = [
        leaderboard_table(board, rows, metric),
        *([tests_table(tests, metric)] if tests else ()),
    ]
    return Exhibit(
        title=f"{task_named(board.task).title} on {_named(board.dataset)}",
        blocks=(chart_block(leaderboard_chart(rows, metric)), *map(table_block, sheets)),
        runs=tuple(run.id for run in board.runs),
    )


def _named(dataset: Dataset) -> str:
    return dataset.name + (" (model-written)" if dataset.source.model_written else "")


Found = Sequence[tuple[str, Run, Result]]


def example(
    workspace: Workspace, runs: Sequence[Run], key: str, *, question: int = 0, rule: Rule = "mean"
) -> Exhibit:
    """One item as these runs' screen draws it. `question` is the one in focus in an interview."""
    workspace.actor.require("see results", "viewer")
    labels, dataset = run_labels(runs), workspace.datasets.get(runs[0].spec.dataset_id)
    results = ((run, workspace.results.find(run.id, key)) for run in runs)
    found = [(labels[run.id], run, result) for run, result in results if result]
    if not found:
        raise InputError(
            f"{runs[0].name} has no item '{key}'. `coherence export {runs[0].name}` shows its ids."
        )
    drawers: dict[str, Callable[[], list[Block]]] = {
        "reconstruct": lambda: _orders(workspace, dataset, found),
        "entail": lambda: _conditions(found),
        "select": lambda: _losses(workspace, dataset, found, rule),
        "generate": lambda: [html_block(replies_html(found))],
        "answer": lambda: _interviews(workspace, found, question),
        "interview": lambda: _interviews(workspace, found, question),
    }
    return Exhibit(
        title=f"{task_named(runs[0].spec.task).title}: {key} of {_named(dataset)}",
        blocks=tuple(drawers[runs[0].spec.task]()),
        runs=tuple(run.id for _, run, _ in found),
    )


def _orders(workspace: Workspace, dataset: Dataset, found: Found) -> list[Block]:
    answers = [
        Answer(label, run.spec.system, *RECONSTRUCT.unpack(result), result.error)
        for label, run, result in found
    ]
    dialogue = workspace.datasets.item(dataset, answers[0].case.dialogue_id)
    assert dialogue is not None
    boards = (order_columns(dialogue.turns, group) for group in by_shuffle(answers))
    return [Block(kind="board", content=board_data(columns)) for columns in boards]


def _conditions(found: Found) -> list[Block]:
    """A board for each system."""
    blocks = [html_block(hypothesis_html(ENTAIL.unpack(found[0][2])[0]))]
    for system in dict.fromkeys(run.spec.system for _, run, _ in found):
        answers = {
            run.spec.settings["condition"]: ENTAIL.unpack(result)
            for _, run, result in found
            if run.spec.system == system
        }
        blocks.append(html_block(tag("div", "co-label", system)))
        blocks.append(Block(kind="board", content=conditions_board(answers)))
    return blocks


def _losses(workspace: Workspace, dataset: Dataset, found: Found, rule: Rule) -> list[Block]:
    question = workspace.datasets.item(dataset, found[0][2].key)
    assert question is not None
    attempts = {
        system_name(label, run.spec.system): Attempt(*SELECT.unpack(result), result.error)
        for label, run, result in found
    }
    context = tag("div", "", tag("div", "co-label", "Context"), dialogue_html(question.context))
    return [side_by_side(context, losses_html(question, attempts, rule))]


def _interviews(workspace: Workspace, found: Found, focus: int) -> list[Block]:
    replays = {
        label: replay
        for label, run, result in found
        if (replay := replay_of(workspace, run, result.key))
    }
    conversation = next(iter(replays.values())).conversation
    reference = target(conversation, conversation.exchanges[focus])
    passage = passage_html(conversation.passage, reference, (), conversation)
    transcripts = {label: replay.transcript for label, replay in replays.items()}
    return [side_by_side(passage, replay_html(conversation, transcripts, focus))]


def side_by_side(left: Html, right: Html) -> Block:
    return html_block(tag("div", "co-pair", tag("div", "", left), tag("div", "", right)))
