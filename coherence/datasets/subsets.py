"""Making new datasets from one: filtering it, or splitting it into train, dev and test."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from coherence.analysis.leaks import overlapping
from coherence.records.base import Record
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Item, Kind
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace

DIALOGUE_KINDS: tuple[Kind, ...] = ("dialogues", "entailment")


class Filter(Record):
    """The conditions that an item must meet to be kept."""

    min_turns: int | None = Field(None, ge=1, title="Fewest turns")
    max_turns: int | None = Field(None, ge=1, title="Most turns")
    speakers: int | None = Field(None, ge=1, title="Number of speakers")
    contains: str | None = Field(None, title="Contains the text", description="In any case.")
    not_in: str | None = Field(
        None,
        title="Not also in",
        description="Leaves out a dialogue that has half its turns in this other dataset.",
    )
    without_repeats: bool = Field(False, title="Leave out repeats")
    sample: int | None = Field(None, ge=1, title="Then sample this many")
    seed: int = Field(0, ge=0)


def _fits(dialogue: Dialogue, conditions: Filter) -> bool:
    length, wanted = len(dialogue.turns), (conditions.contains or "").casefold()
    return (
        (conditions.min_turns or 0) <= length <= (conditions.max_turns or length)
        and conditions.speakers in (None, len({turn.speaker for turn in dialogue.turns}))
        and any(wanted in turn.text.casefold() for turn in dialogue.turns)
    )


def filtered(workspace: Workspace, dataset: Dataset, conditions: Filter) -> list[Any]:
    """Return the dataset's items that meet the conditions."""
    items = list(workspace.datasets.items(dataset))
    if conditions.model_dump(exclude_defaults=True, exclude={"sample", "seed"}):
        dataset.require(DIALOGUE_KINDS, "a filter other than `sample`")
        items = [item for item in items if _fits(item, conditions)]
    if conditions.not_in:
        other = workspace.datasets.get(conditions.not_in)
        other.require(DIALOGUE_KINDS, "`not_in`")
        present = overlapping(items, workspace.datasets.items(other))
        items = [item for item in items if item.id not in present]
    if conditions.without_repeats:
        first: dict[object, Any] = {}
        for item in items:
            first.setdefault((item.turns, getattr(item, "hypothesis", None)), item)
        items = list(first.values())
    if conditions.sample and conditions.sample < len(items):
        chosen = seeded("sample", conditions.seed).sample(range(len(items)), conditions.sample)
        items = [items[index] for index in sorted(chosen)]
    return items


def save_derived(
    workspace: Workspace, parent: Dataset, name: str, items: Sequence[Item], how: str
) -> Dataset:
    """Store some of a dataset's items as a new one, under the same licence and citation.

    Args:
        how: The new dataset's description.
    """
    workspace.actor.require("make datasets")
    source = parent.source.model_copy(update={"description": how, "details": {"parent": parent.id}})
    return workspace.datasets.add(name, parent.kind, items, source)


def save_filtered(workspace: Workspace, dataset: Dataset, conditions: Filter, name: str) -> Dataset:
    """Store the items that meet the conditions as a new dataset."""
    items = filtered(workspace, dataset, conditions)
    if not items:
        raise InputError(f"No item of '{dataset.name}' meets these conditions. Loosen them.")
    used = ", ".join(f"{k}={v}" for k, v in conditions.model_dump(exclude_defaults=True).items())
    return save_derived(workspace, dataset, name, items, f"{dataset.name}, filtered: {used}")
