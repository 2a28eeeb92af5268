"""Lays out a dialogue and the systems' orders of it as the columns of a board."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from coherence.features.reconstruction.mistakes import MISTAKES, kept_links, placements, score_order
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.items import Dialogue, Turn
from coherence.records.orders import inverse
from coherence.store.workspace import Workspace
from coherence.views.blocks import (
    Badge,
    Block,
    Cell,
    Column,
    LabelledResults,
    board_data,
    cells_of,
    html_block,
)
from coherence.views.markup import system_colours, tag
from coherence.views.numbers import count

_EXCERPT = 240
_LEGEND = (
    "✓ in place · ↕ in sequence, but shifted · ✗ moved. Outside the shuffle, a turn's number is "
    "its place in the original. A link is two turns that follow each other there."
)


@dataclass(frozen=True)
class SystemOrder:
    """One system's output for one shuffle, with the label of its column."""

    label: str
    system: str
    case: ShuffledDialogue
    output: Ordering | None
    error: str | None = None


def by_shuffle(answers: Sequence[SystemOrder]) -> list[list[SystemOrder]]:
    """Group the answers by the shuffle that they were given. Each group gets its own board."""
    groups: dict[tuple[int, ...], list[SystemOrder]] = {}
    for answer in answers:
        groups.setdefault(answer.case.correct_order, []).append(answer)
    return list(groups.values())


def order_columns(
    original: Sequence[Turn],
    answers: Sequence[SystemOrder],
    coherent: Collection[object] = (),
    title: str = "Original",
) -> list[Column]:
    """Return columns for the shuffle, the original and each system's order.

    Args:
        original: The turns in their true order.
        answers: Orders for one and the same shuffle.
        coherent: Orders, as positions from 0, that people have marked as also coherent.
        title: Of the column in the true order.
    """
    case = answers[0].case
    true = cells_of(original, range(len(original)))
    same_tags = all(answer.case.shown == case.shown for answer in answers)
    seen = _as_seen(true, case) if same_tags else true
    # The shuffle is numbered as the prompt numbers it, so that raw output can be read against it.
    shuffled = [
        replace(seen[k - 1], number=f"{place})")
        for place, k in enumerate(inverse(case.correct_order), 1)
    ]
    colours = system_colours({answer.label: answer.system for answer in answers})
    return [
        Column("Shuffled", shuffled, remark="Numbered as the systems saw it"),
        Column(title, true, remark=f"Dialogue {case.dialogue_id} · {len(true)} turns"),
        *(_reconstruction(original, true, one, coherent, colours[one.label]) for one in answers),
    ]


def _as_seen(true: Sequence[Cell], case: ShuffledDialogue) -> list[Cell]:
    """With the names that the system saw; the colour stays that of the true speaker."""
    return [
        replace(cell, speaker=case.shown[place - 1].speaker)
        for cell, place in zip(true, case.correct_order, strict=True)
    ]


def _no_order(output: Ordering | None) -> str:
    raw = output.raw.strip() if output else ""
    if not raw:
        return "No order was given."
    return f"No order in the output:\n\n{raw[:_EXCERPT]}{'…' * (len(raw) > _EXCERPT)}"


def _reconstruction(
    original: Sequence[Turn],
    true: Sequence[Cell],
    answer: SystemOrder,
    coherent: Collection[object],
    colour: str,
) -> Column:
    scored, seen = score_order(original, answer.case, answer.output), _as_seen(true, answer.case)
    given = answer.output.order if answer.output else ()
    positions, length = scored.positions or (), scored.length
    drawn = positions[:length] if len(positions) > length + 1 else positions
    cells = [
        _no_turn(f"There is no turn {number}")
        if position is None
        else replace(seen[position], state=state)
        for number, position, state in zip(given, drawn, placements(drawn), strict=False)
    ]
    if len(drawn) < len(positions):
        cells.append(_no_turn(f"{len(positions) - length:,} more numbers"))
    elif (empty := length - len(cells)) > 0:
        words = f"{count(empty, 'place')} left empty" if cells else _no_order(answer.output)
        cells.append(_no_turn(words))
    names = [MISTAKES[name] for name in scored.mistakes] or ["Exactly right"]
    names = ["Also coherent", *names] if positions in coherent else names
    remark = ", ".join(names).capitalize()
    kept = f"{scored.placed}/{length} in place · {len(kept_links(positions))}/{length - 1} links"
    verdict = Badge(kept, "wrong" if scored.mistakes else "right")
    return Column(answer.label, cells, verdict, remark, colour)


def _no_turn(words: str) -> Cell:
    return Cell(None, "", "", 0, words, "wrong")


def example(
    workspace: Workspace,
    dataset: Dataset,
    found: LabelledResults,
    item: Dialogue | None = None,
    coherent: Collection[object] = (),
) -> list[Block]:
    """Return the boards of one dialogue, for the explorer, pins and the report."""
    answers = [
        SystemOrder(label, run.spec.system, *TASK.unpack(result), result.error)
        for label, run, result in found
    ]
    dialogue = item or workspace.datasets.item(dataset, answers[0].case.dialogue_id)
    assert dialogue is not None
    return board_blocks(dialogue.turns, answers, coherent, "Edited" if item else "Original")


def board_blocks(
    original: Sequence[Turn],
    answers: Sequence[SystemOrder],
    coherent: Collection[object] = (),
    title: str = "Original",
) -> list[Block]:
    """Return a board for each shuffle, as blocks that can be pinned or put in a report."""
    boards = [order_columns(original, group, coherent, title) for group in by_shuffle(answers)]
    blocks = [Block(kind="board", content=board_data(columns)) for columns in boards]
    if len(boards) > 1:
        apart = "These systems were given different shuffles, so each shuffle has its own columns."
        blocks.insert(0, html_block(tag("p", "co-muted", apart)))
    return [*blocks, html_block(tag("p", "co-muted", _LEGEND))]
