"""Saves the orders that a person gives, and makes a run of them: the human baseline.

Dialogues come in the dataset's order and none can be skipped, so the sample is not chosen by the
person. Repeats are left out, since the original is shown once an order has been saved.
"""

from collections.abc import Sequence

from coherence.evaluation.cases import first_items
from coherence.evaluation.control import specify_run
from coherence.evaluation.files import store_run
from coherence.evaluation.listing import list_runs
from coherence.evaluation.runner import result_of
from coherence.features.reconstruction.records import (
    Ordering,
    ReconstructSettings,
    ShuffledDialogue,
    shuffle_dialogues,
)
from coherence.features.reconstruction.task import TASK
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.jobs import Run
from coherence.records.orders import Order, is_permutation
from coherence.store.workspace import Workspace

SavedOrders = list[tuple[ShuffledDialogue, Ordering]]

_SEED = 0
_LOOKAHEAD = 50


def progress_of(
    workspace: Workspace, dataset: Dataset
) -> tuple[SavedOrders, ShuffledDialogue | None]:
    """Return the acting person's saved orders, and the next dialogue to order, if any."""
    dataset.require(TASK.kinds, "ordering turns")
    orders: dict[str, Order] = {}
    for note in workspace.notes.all(_topic(dataset)):
        if note.author == workspace.actor.name:
            orders.setdefault(note.key, tuple(note.value["order"]))
    for limit in (len(orders) + _LOOKAHEAD, None):
        items = first_items(workspace, dataset, limit)
        cases = shuffle_dialogues(items, ReconstructSettings(distinct=True), _SEED)
        if len(cases) > len(orders):
            break
    answered = [(case, Ordering(order=orders[case.id])) for case in cases if case.id in orders]
    return answered, next((case for case in cases if case.id not in orders), None)


def save_order(workspace: Workspace, dataset: Dataset, dialogue: str, order: Sequence[int]) -> None:
    """Save the acting person's order for the next dialogue. Only their first order counts.

    Args:
        dialogue: The id of the dialogue that they saw.
        order: The shown places, from 1, in the order chosen.
    """
    workspace.actor.require("order dialogues")
    answered, case = progress_of(workspace, dataset)
    if any(done.id == dialogue for done, _ in answered):
        return
    if case is None or case.id != dialogue:
        raise InputError(f"'{dialogue}' is not the next dialogue. Reload, and order the one shown.")
    if not is_permutation(order, len(case.shown)):
        raise InputError(f"An order uses each of the {len(case.shown)} turns once. Place them all.")
    value = {"order": list(order), "correct_order": list(case.correct_order)}
    workspace.notes.add(_topic(dataset), dialogue, value, by=workspace.actor.name)


def make_run(workspace: Workspace, dataset: Dataset) -> Run:
    """Return a run of the acting person's orders, which is made anew only if there are more."""
    answered, _ = progress_of(workspace, dataset)
    if not answered:
        raise InputError(f"You have ordered no dialogue of '{dataset.name}'. Order one first.")
    items = first_items(workspace, dataset, None)
    limit = [item.id for item in items].index(answered[-1][0].dialogue_id) + 1
    distinct = len(shuffle_dialogues(items[:limit], ReconstructSettings(), _SEED)) > len(answered)
    system = f"person:{workspace.actor.name}"
    spec = specify_run(TASK.name, dataset, system, {"distinct": distinct}, _SEED, limit)
    for run in list_runs(workspace, TASK.name, dataset):
        if run.spec == spec and run.job.status == "done":
            return run
    results = [result_of(TASK, k, case, order, None) for k, (case, order) in enumerate(answered)]
    return store_run(workspace, spec, [case for case, _ in answered], results, {})


def _topic(dataset: Dataset) -> str:
    return f"orders:{dataset.hash}"
