"""Orders in the explorer: a strip of right and misplaced turns, error types, and links."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from coherence.evaluation.example_table import STRIP, Outcome, Row
from coherence.features.reconstruction.links import LINK_COLUMNS, links
from coherence.features.reconstruction.marks import coherent_orders, set_coherent
from coherence.features.reconstruction.mistakes import (
    MISTAKES,
    as_permutation,
    placements,
    positions_of,
    score_order,
)
from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.features.reconstruction.task import TASK
from coherence.records.items import Dialogue
from coherence.records.jobs import Json, Stats
from coherence.views.explorer.examples import Action, Address
from coherence.views.explorer.runs import Part, RunExamples

_COHERENT = "Also coherent"


class Orders(RunExamples):
    """The examples of `reconstruct`. Each is one shuffle of a dialogue."""

    columns = {**RunExamples.columns, "shuffle": "Shuffle"}  # noqa: RUF012
    error_types = MISTAKES
    flags = {"sometimes": "Right on some shuffles only"}  # noqa: RUF012
    legend = {"r": "in place", "s": "in sequence, but shifted", "w": "moved"}  # noqa: RUF012
    narrowed_by = ("position", "place")
    part_noun, part_columns, part_metric = "link", LINK_COLUMNS, "Links kept"

    def values(self, case: ShuffledDialogue, item: Dialogue) -> Json:
        repeated = any(run.spec.settings["repeats"] > 1 for run in self.runs)
        return super().values(case, item) | ({"shuffle": case.repeat + 1} if repeated else {})

    def outcome(
        self, case: ShuffledDialogue, output: Ordering | None, item: Dialogue, stats: Stats
    ) -> Outcome:
        scored = score_order(item.turns, case, output)
        positions = scored.positions or ()
        strip = "".join(STRIP[state] for state in placements(positions[: scored.length]))
        return Outcome(
            right=not scored.mistakes,
            glance=f"{scored.placed} of {scored.length}",
            strip=strip.ljust(scored.length, STRIP["wrong"]),
            errors=scored.mistakes,
            answer=positions,
            output=", ".join("?" if place is None else str(place + 1) for place in positions),
            # The share of reversed pairs only breaks ties.
            score=scored.placed / scored.length - 1e-6 * scored.severity,
        )

    def relate(self, rows: Sequence[Row]) -> None:
        shuffles: dict[tuple[str, int], list[Outcome]] = defaultdict(list)
        for row in rows:
            for place, outcome in enumerate(row.outcomes):
                shuffles[row.item, place] += [outcome] if outcome else []
        for outcomes in shuffles.values():
            for outcome in outcomes if len({each.right for each in outcomes}) > 1 else ():
                outcome.flags = ("sometimes",)

    def parts_of(
        self, case: ShuffledDialogue, output: Ordering | None, item: Dialogue
    ) -> Sequence[Part]:
        return links(case, output, item)

    def narrowed(self, address: Address) -> tuple[str, Callable[[Outcome], bool]]:
        """The turn at `position` of the original is misplaced, or stands at `place`."""
        given = (address.get(name, "") for name in self.narrowed_by)
        position, place = (int(text[:9]) if text.isdecimal() else 0 for text in given)
        if not position:
            return super().narrowed(address)

        def test(outcome: Outcome) -> bool:
            positions: Any = outcome.answer
            is_there = positions[(place or position) - 1 :][:1] == (position - 1,)
            return bool(is_there) if place else position <= len(outcome.strip) and not is_there

        return f"Turn {position} " + (f"put at {place}" if place else "misplaced"), test

    def written(self, case: ShuffledDialogue, output: Ordering | None) -> dict[str, str | None]:
        return {
            "order": ", ".join(map(str, output.order if output else ())) or "None",
            "true_order": ", ".join(map(str, case.correct_order)),
            **super().written(case, output),
        }

    def other_marks(self) -> dict[str, list[str]]:
        return {key: [_COHERENT] for key in coherent_orders(self.workspace, self.dataset)}

    def options(self, key: str, address: Address) -> Json:
        by_author = self._coherent(self.item_id(key))
        return {"coherent": {order for own in by_author.values() for order in own}}

    def actions(self, key: str, address: Address) -> list[Action]:
        """Offer to mark each complete order that is not the original as also coherent."""
        found, dialogue = super().actions(key, address), self.item_id(key)
        if self.workspace.actor.role != "owner":
            return found
        orders: dict[tuple[int, ...], list[str]] = {}
        for label, _, result in self.results(key):
            case, output = TASK.unpack(result)
            true, given = case.correct_order, output.order if output else ()
            if given != true and (order := as_permutation(positions_of(given, true), len(true))):
                orders.setdefault(order, []).append(label)
        own = self._coherent(dialogue).get(self.workspace.actor.name, set())

        def mark(order: tuple[int, ...], _: str) -> None:
            set_coherent(self.workspace, self.dataset, dialogue, order, order not in own)

        group, hint = "Mark as also coherent:", "This order makes sense too. Figures do not change."
        for order, labels in orders.items():
            label, turn = " and ".join(labels), partial(mark, order)
            found.append(Action(label, turn, group=group, pressed=order in own, help=hint))
        return found

    def _coherent(self, dialogue: str) -> dict[str, set[tuple[int, ...]]]:
        return coherent_orders(self.workspace, self.dataset, dialogue).get(dialogue, {})
