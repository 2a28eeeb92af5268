"""Train, dev and test parts, with related items kept together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from coherence.analysis.leaks import Corpus
from coherence.datasets.filtering import save_derived
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace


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
