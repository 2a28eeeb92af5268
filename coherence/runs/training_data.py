"""The items that a training learns from and is validated on, and what they share with others."""

from collections.abc import Sequence
from dataclasses import dataclass

from coherence.analysis.leaks import Corpus
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Item, Kind
from coherence.runs.registry import task_named
from coherence.store.workspace import Workspace
from coherence.training.overlap import held_out
from coherence.training.plans import Overlap, TrainingSpec


@dataclass(frozen=True)
class TrainingData:
    train: Sequence[Item]
    validation: Sequence[Item]
    overlap: Sequence[Overlap]


def comparable_kinds(kind: Kind) -> tuple[Kind, ...]:
    """The kinds of dataset that can hold the same text as one of this kind."""
    spoken: tuple[Kind, ...] = ("dialogues", "entailment", "selection")
    return spoken if kind in spoken else (kind,)


def overlap_count(workspace: Workspace, data: Dataset, other: Dataset) -> int:
    """How many items of `data` would be removed to keep `other` out of a training."""
    workspace.actor.require("look at training data", "viewer")
    items = workspace.datasets.items
    return len(Corpus(list(items(data))).overlap_with(Corpus(list(items(other)))))


def training_data(workspace: Workspace, spec: TrainingSpec) -> TrainingData:
    """Overlap with the task's other datasets is reported. That with the validation data and the
    datasets to keep out is removed."""
    datasets, data = workspace.datasets, workspace.datasets.get(spec.dataset_id)
    items = list(datasets.items(data))
    validation = (
        list(datasets.items(datasets.get(spec.validation_id))) if spec.validation_id else []
    )
    overlap, removed, kinds = [], set(), task_named(spec.task).kinds
    for other in datasets.all(*comparable_kinds(data.kind)):
        if other.id == data.id or not (other.kind in kinds or other.id in spec.keep_out):
            continue
        theirs = list(datasets.items(other))
        shared, barred = (
            Corpus(items).overlap_with(Corpus(theirs)),
            other.id in (*spec.keep_out, spec.validation_id),
        )
        if shared or barred:
            overlap.append(Overlap(dataset=other.name, items=len(shared), removed=barred))
        if barred:
            removed |= shared
        if validation and other.id in spec.keep_out:
            leaked = Corpus(validation).overlap_with(Corpus(theirs))
            validation = [item for item in validation if item.id not in leaked]
    train = [item for item in items if item.id not in removed]
    if not train:
        names = ", ".join(f"'{each.dataset}'" for each in overlap if each.removed and each.items)
        raise InputError(
            f"Every item of '{data.name}' overlaps {names}, so none is left to train on. Choose "
            "other training data, or split one dataset with `coherence split`."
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
