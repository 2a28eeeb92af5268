"""Choosing a training's items: holding out validation data, and removing overlap with test sets."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from coherence.analysis.leaks import Corpus
from coherence.evaluation.listing import dataset_subject
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Item, Kind
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace
from coherence.training.records import Overlap, TrainingSpec

D = TypeVar("D", bound=Item)


_TEST_WORDS = {"test", "dev", "val", "valid", "validation", "eval", "evaluation"}
_TRAINING_WORDS = {"train", "training", "finetune", "all"}


def held_out(items: Sequence[D], wanted: int, seed: int) -> tuple[list[D], list[D]]:
    """Split off about `wanted` items, at most half, for validation. Related items stay together."""
    groups = Corpus(items).groups
    sizes = Counter(groups.values())
    chosen: set[str] = set()
    count = 0
    for name in seeded("holdout", seed).sample(sorted(sizes), len(sizes)):
        if count < wanted and 2 * (count + sizes[name]) <= len(items):
            chosen.add(name)
            count += sizes[name]
    return (
        [item for item in items if groups[item.id] not in chosen],
        [item for item in items if groups[item.id] in chosen],
    )


@dataclass(frozen=True)
class TrainingData:
    """The items to train and to validate on, and what they shared with other datasets."""

    train: Sequence[Item]
    validation: Sequence[Item]
    overlap: Sequence[Overlap]


def comparable_kinds(kind: Kind) -> tuple[Kind, ...]:
    """The kinds of dataset that can hold the same text as one of this kind."""
    spoken: tuple[Kind, ...] = ("dialogues", "entailment", "selection")
    return spoken if kind in spoken else (kind,)


def _declared_test(dataset: Dataset) -> bool | None:
    """Whether it was frozen or named for testing. None if its name says nothing of its use."""
    if {"set", "twin_of"} & dataset.source.details.keys():
        return True
    words = re.findall(r"[a-z]+", dataset.name.lower())
    uses = [word in _TEST_WORDS for word in words if word in _TEST_WORDS | _TRAINING_WORDS]
    return uses[-1] if uses else None


def find_test_sets(workspace: Workspace, kinds: Sequence[Kind], data: Dataset) -> list[Dataset]:
    """Return the datasets of these kinds that count as test sets for a training on `data`."""
    datasets = {each.id: each for each in workspace.datasets.all(*kinds)}
    evaluated = {job.subject for job in workspace.jobs.all("run")}

    def lineage(dataset: Dataset) -> list[Dataset]:
        parent = datasets.get(dataset.source.details.get("parent", 0))
        return [dataset, *(lineage(parent) if parent and parent.id < dataset.id else ())]

    def is_test_set(dataset: Dataset) -> bool:
        for each in lineage(dataset):
            if each in own:
                return False
            if (declared := _declared_test(each)) is not None:
                return declared
            if dataset_subject(each) in evaluated:
                break
        return True

    own = lineage(data)
    return list(filter(is_test_set, datasets.values()))


def overlap_count(workspace: Workspace, data: Dataset, other: Dataset) -> int:
    """How many items of `data` would be removed to keep `other` out of a training."""
    workspace.actor.require("look at training data", "viewer")
    items = workspace.datasets.items
    return len(Corpus(list(items(data))).overlap_with(Corpus(list(items(other)))))


def training_data(workspace: Workspace, spec: TrainingSpec) -> TrainingData:
    """Return a training's items, less any that overlap its validation data or a test set."""
    datasets, data = workspace.datasets, workspace.datasets.get(spec.dataset_id)
    items = list(datasets.items(data))
    validation = []
    if spec.validation_id:
        validation = list(datasets.items(datasets.get(spec.validation_id)))
    ours, overlap, removed = Corpus(items), [], set()
    named = (*spec.keep_out, spec.validation_id)
    for other in datasets.all():
        if other.id not in (*named, *spec.test_sets, *spec.allow_overlap):
            continue
        theirs = Corpus(list(datasets.items(other)))
        shared = ours.overlap_with(theirs)
        # A dataset that holds all the training data is taken for the corpus that it came from.
        is_corpus = len(shared) == len(items) and not _declared_test(other)
        kept_out = other.id in named or (other.id in spec.test_sets and not is_corpus)
        if shared or other.id in named:
            overlap.append(Overlap(dataset=other.name, items=len(shared), removed=kept_out))
        if kept_out:
            removed |= shared
        if validation and kept_out and other.id != spec.validation_id:
            leaked = Corpus(validation).overlap_with(theirs)
            # One that holds most of the validation data is that data in another form.
            if other.id in spec.keep_out or 2 * len(leaked) <= len(validation):
                validation = [item for item in validation if item.id not in leaked]
    train = [item for item in items if item.id not in removed]
    if not train:
        names = ", ".join(f"'{each.dataset}'" for each in overlap if each.removed and each.items)
        raise InputError(
            f"Every item of '{data.name}' overlaps {names}, so none is left to train on. Choose "
            "other training data, split one dataset with `coherence split`, or allow the overlap "
            "with --allow-overlap DATASET."
        )
    if spec.validation_id is None:
        settings = spec.settings_with({})
        wanted = min(int(settings.holdout * len(train)), settings.max_validation or len(train))
        train, validation = held_out(train, wanted, spec.seed)
    elif not validation:
        raise InputError(
            "Every validation item overlaps a dataset to keep out. Choose other validation data."
        )
    if spec.grid and not validation:
        raise InputError(
            "A grid is judged on validation data, and there is none. Name a validation dataset, "
            "or hold out a larger share."
        )
    return TrainingData(train, validation, overlap)
