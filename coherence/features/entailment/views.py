"""Lays out an entailment item and the system's answer in each condition."""

from dataclasses import replace

from coherence.evaluation.listing import system_label
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.features.entailment.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.items import Claim
from coherence.store.workspace import Workspace
from coherence.views import blocks
from coherence.views.markup import Html, badge, join, system_colours, table_html, tag

_COLUMNS = ("shuffled", "original", "reconstructed")
"""The original stands in the middle, so that lines join each of the others to it."""


def label_word(label: bool) -> str:
    """Write a label as 'true' or 'false'."""
    return "true" if label else "false"


def hypothesis_html(case: EntailCase) -> Html:
    """Show the hypothesis with its label, and the turns that hold its evidence."""
    evidence = None
    if case.evidence:
        first, last = (position + 1 for position in case.evidence)
        turns = f"turn {first}" if first == last else f"turns {first} to {last}"
        evidence = badge(f"★ Evidence: {turns}")
    return tag(
        "div",
        "co-hypothesis",
        tag("span", "co-muted", "Hypothesis"),
        tag("span", "co-text", case.hypothesis, dir="auto"),
        evidence,
        badge(f"Label: {label_word(case.label)}"),
    )


def answer_column(condition: str, case: EntailCase, output: EntailOutput | None) -> blocks.Column:
    """Return a board's column with the turns in one condition, and the system's answer."""
    first, last = case.evidence or (0, -1)
    states: list[blocks.State] = ["evidence" if first <= k <= last else "" for k in case.positions]
    answer, remarks = blocks.Badge("No answer", "wrong"), []
    if output is not None:
        right = output.label == case.label
        said = f"{'✓' if right else '✗'} Judged {label_word(output.label)}"
        answer = blocks.Badge(said, "right" if right else "wrong")
        if output.probability is not None:
            remarks.append(f"{output.probability:.0%} that it follows")
        if output.flipped:
            remarks.append("Flips with the order of labels")
    if case.repaired:
        remarks.append("Order completed with missing turns")
    cells = blocks.cells_of(case.turns, case.positions, states)
    return blocks.Column(condition.capitalize(), cells, answer, " · ".join(remarks))


def spans_html(case: EntailCase, output: EntailOutput) -> Html:
    """Tabulate the answer for each span of consecutive turns, by its first and last turn."""
    said = {(start, end): label for start, end, label in output.spans}
    places = range(len(case.turns))

    def cell(start: int, end: int) -> object:
        if (start, end) not in said:
            return ""
        right = said[start, end] == case.truth_of(start, end)
        text = f"{'✓' if right else '✗'} {label_word(said[start, end])}"
        return badge(text, "right" if right else "wrong")

    return table_html(
        ["From turn", *(f"to {case.positions[end] + 1}" for end in places)],
        ([case.positions[start] + 1, *(cell(start, end) for end in places)] for start in places),
    )


def example(
    workspace: Workspace, dataset: Dataset, found: blocks.LabelledResults, item: Claim | None = None
) -> list[blocks.Block]:
    """Return one hypothesis with a column for each run, for the explorer, pins and the report."""
    systems = {run.spec.system: system_label(run.spec.system) for _, run, _ in found}
    colours = system_colours(list(systems))
    conditions = [(run.spec.system, run.spec.settings["condition"]) for _, run, _ in found]
    is_one_system = len(systems) == 1 and len(set(conditions)) == len(found)
    ranked = sorted(
        zip(conditions, found, strict=True),
        key=lambda pair: (list(systems).index(pair[0][0]), _COLUMNS.index(pair[0][1])),
    )
    columns, spans = [], []
    for (system, condition), (label, _, result) in ranked:
        case, output = TASK.unpack(result)
        column = answer_column(condition, case, output)
        title = column.title if is_one_system else label
        columns.append(replace(column, title=title, colour=colours[system]))
        if output and output.spans:
            summary = tag("summary", "", f"Every span of consecutive turns: {title}")
            spans.append(blocks.html_block(tag("details", "", summary, spans_html(case, output))))
    original = next((k for k, ((_, name), _) in enumerate(ranked) if name == "original"), 0)
    named = [tag("div", "co-label", *systems.values())] if is_one_system else []
    return [
        blocks.html_block(join([hypothesis_html(case), *named])),
        blocks.Block(kind="board", content=blocks.board_data(columns, original)),
        *spans,
    ]
