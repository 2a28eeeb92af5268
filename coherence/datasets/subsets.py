"""Making new datasets from one: filtering it, or splitting it into train, dev and test."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import Field

from coherence.analysis.leaks import Corpus, overlapping
from coherence.formats.fields import META
from coherence.formats.names import squashed
from coherence.records.base import Record, parse_settings
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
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
    meta: dict[str, Any] = Field(default_factory=dict)
    """For a column of `meta`, the value that it must have, or a list of those that it may have."""
    sample: int | None = Field(None, ge=1, title="Then sample this many")
    seed: int = Field(0, ge=0)


def parse_filter(values: Mapping[str, Any]) -> Filter:
    """Parse conditions, among which 'meta.domain' stands for the `domain` of `meta`."""
    meta = {key.removeprefix(META): value for key, value in values.items() if key.startswith(META)}
    conditions = parse_settings(Filter, {k: v for k, v in values.items() if not k.startswith(META)})
    return conditions.model_copy(update={"meta": conditions.meta | meta})


def value_texts(value: Any) -> set[str]:
    """A value of `meta` as a person would type it. A list, such as one by turn, gives several."""
    if isinstance(value, list | tuple):
        return {text for each in value for text in value_texts(each)}
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None:
        return set()
    return {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)}


def meta_values(items: Iterable[Item]) -> dict[str, Counter[str]]:
    """For each column of `meta`, how many items have each value."""
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        for column, value in item.meta.items():
            found[column].update(value_texts(value))
    return dict(found)


def _with_meta(items: list[Any], conditions: Mapping[str, Any]) -> list[Any]:
    columns = list(dict.fromkeys(column for item in items for column in item.meta))
    for name, value in conditions.items():
        alike = [name] if name in columns else [c for c in columns if squashed(c) == squashed(name)]
        if not alike:
            raise NotFoundError("column of meta", name, columns)
        wanted = value_texts(value)
        items = [item for item in items if wanted & value_texts(item.meta.get(alike[0]))]
    return items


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
    if conditions.meta:
        items = _with_meta(items, conditions.meta)
    if conditions.model_dump(exclude_defaults=True, exclude={"meta", "sample", "seed"}):
        dataset.require(DIALOGUE_KINDS, "a filter other than `meta` and `sample`")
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
    given = {META + k: " or ".join(sorted(value_texts(v))) for k, v in conditions.meta.items()}
    given |= conditions.model_dump(exclude_defaults=True, exclude={"meta"})
    used = ", ".join(f"{key}={value}" for key, value in given.items())
    return save_derived(workspace, dataset, name, items, f"{dataset.name}, filtered: {used}")


def assign(groups: Sequence[str], shares: Mapping[str, float], seed: int) -> dict[str, str]:
    """Assign each group of related items to a part, and return the parts by group.

    Args:
        groups: The group of every item.
        shares: By part, the share of the items that it should have.
    """
    sizes = Counter(groups)
    order = sorted(sizes)
    seeded("split", seed).shuffle(order)
    # A group that would crowd the smallest part goes first, to where there is most room.
    large = max(1, min(shares.values()) * len(groups) / 2)
    order.sort(key=lambda group: -sizes[group] if sizes[group] > large else 0)
    filled, parts = dict.fromkeys(shares, 0), {}
    for place, group in enumerate(order):
        empty = [part for part in shares if not filled[part]]
        if sizes[group] > large and len(order) - place > len(empty):
            parts[group] = max(shares, key=lambda part: shares[part] * len(groups) - filled[part])
        else:
            parts[group] = min(shares, key=lambda part: filled[part] / shares[part])
        filled[parts[group]] += sizes[group]
    return parts


def save_split(
    workspace: Workspace, dataset: Dataset, dev: float, test: float, seed: int = 0
) -> list[Dataset]:
    """Store train, dev and test datasets, keeping related items together.

    Args:
        dev: The share for dev, from 0 to 1.
        test: The share for test.
    """
    if min(dev, test) < 0 or not 0 < dev + test < 1:
        raise InputError(
            "The dev and test shares must add up to between 0 and 1, as 0.1 and 0.1 do."
        )
    wanted = {"train": 1 - dev - test, "dev": dev, "test": test}
    shares = {part: share for part, share in wanted.items() if share}
    items: list[Any] = list(workspace.datasets.items(dataset))
    related = Corpus(items).groups
    groups = [related[item.id] for item in items]
    if len(set(groups)) < len(shares):
        raise InputError(
            f"'{dataset.name}' has only {len(set(groups))} unrelated groups of items, too few for "
            f"{len(shares)} parts. Set one share to 0, or add data."
        )
    parts = assign(groups, shares, seed)
    sizes = Counter(parts[group] for group in groups)
    with workspace.database.together():
        return [
            save_derived(
                workspace,
                dataset,
                workspace.free_name(f"{dataset.name[:70]}-{part}"),
                [item for item, group in zip(items, groups, strict=True) if parts[group] == part],
                f"The {part} part ({sizes[part] / len(items):.1%}, seed {seed}) of {dataset.name}",
            )
            for part in shares
        ]
