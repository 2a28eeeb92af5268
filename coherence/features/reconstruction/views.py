"""A dialogue and its reconstructions, as columns of the board."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from coherence.features.reconstruction.mistakes import MISTAKES, attempt_of
from coherence.features.reconstruction.records import Ordering, Shuffled
from coherence.features.reconstruction.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.items import Turn
from coherence.records.orders import inverse
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, LabelledResults
from coherence.views.dialogue_columns import Badge, Cell, Column, board_data, cells_of
from coherence.views.numbers import count
from coherence.views.palette import system_colour

_EXCERPT = 240


@dataclass(frozen=True)
class Answer:
    """What one system made of the dialogue."""

    label: str
    system: str
    case: Shuffled
    output: Ordering | None
    error: str | None = None


def by_shuffle(answers: Sequence[Answer]) -> list[list[Answer]]:
    """Only answers to the same shuffle may share a board."""
    groups: dict[tuple[int, ...], list[Answer]] = {}
    for answer in answers:
        groups.setdefault(answer.case.correct_order, []).append(answer)
    return list(groups.values())


def order_columns(
    original: Sequence[Turn], answers: Sequence[Answer], coherent: Collection[object] = ()
) -> list[Column]:
    """The shuffle, the original and each answer. `coherent` holds orders marked so by people."""
    case = answers[0].case
    true = cells_of(original, range(len(original)))
    same_tags = all(answer.case.shown == case.shown for answer in answers)
    seen = _as_seen(true, case) if same_tags else true
    # The shuffle is numbered as the prompt numbers it, so that raw output can be read against it.
    shuffled = [
        replace(seen[k - 1], number=f"{place})")
        for place, k in enumerate(inverse(case.correct_order), 1)
    ]
    return [
        Column("Shuffled", shuffled, remark="Numbered as shown"),
        Column("Original", true, remark=f"Dialogue {case.dialogue_id} · {len(true)} turns"),
        *(_reconstruction(true, answer, coherent) for answer in answers),
    ]


def _as_seen(true: Sequence[Cell], case: Shuffled) -> list[Cell]:
    """With the tags that the system saw; the colour stays that of the true speaker."""
    return [
        replace(cell, speaker=case.shown[place - 1].speaker)
        for cell, place in zip(true, case.correct_order, strict=True)
    ]


def _no_order(output: Ordering | None) -> str:
    raw = output.raw.strip() if output else ""
    if not raw:
        return "No order was given."
    return f"No order in the output:\n\n{raw[:_EXCERPT]}{'…' * (len(raw) > _EXCERPT)}"


def _reconstruction(true: Sequence[Cell], answer: Answer, coherent: Collection[object]) -> Column:
    attempt, seen = attempt_of(answer.case, answer.output), _as_seen(true, answer.case)
    given = answer.output.order if answer.output else ()
    positions, length = attempt.positions or (), attempt.length
    cells = [
        Cell(None, "", "", 0, f"There is no turn {number}", "wrong")
        if position is None
        else replace(seen[position], state="right" if position == place else "wrong")
        for place, (number, position) in enumerate(zip(given, positions, strict=True))
    ]
    if len(cells) > length + 1:
        cells[length:] = [Cell(None, "", "", 0, f"{len(cells) - length:,} more numbers", "wrong")]
    if (empty := length - len(cells)) > 0:
        words = f"{count(empty, 'place')} left empty" if cells else _no_order(answer.output)
        cells.append(Cell(None, "", "", 0, words, "wrong", rows=empty))
    names = [MISTAKES[name] for name in attempt.mistakes] or ["Exactly right"]
    names = ["Also coherent", *names] if positions in coherent else names
    remark = ", ".join(names).capitalize()
    verdict = Badge(f"{attempt.placed}/{length}", "wrong" if attempt.mistakes else "right")
    return Column(answer.label, cells, verdict, remark, system_colour(answer.system))


def example(workspace: Workspace, dataset: Dataset, found: LabelledResults) -> list[Block]:
    """One dialogue, with a board for each shuffle that the runs were given."""
    answers = [
        Answer(label, run.spec.system, *TASK.unpack(result), result.error)
        for label, run, result in found
    ]
    dialogue = workspace.datasets.item(dataset, answers[0].case.dialogue_id)
    assert dialogue is not None
    boards = (order_columns(dialogue.turns, group) for group in by_shuffle(answers))
    return [Block(kind="board", content=board_data(columns)) for columns in boards]
