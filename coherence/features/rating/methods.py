"""What a report says of people's ratings: whose they are, and how their figures were made."""

from collections import defaultdict
from collections.abc import Iterator

from coherence.records.datasets import Dataset, DatasheetSection
from coherence.store.workspace import Workspace
from coherence.views.numbers import count

BY_SYSTEM = (
    "Over systems, a correlation's 95% interval is from a bootstrap of both systems and contexts."
)
SYSTEM_TESTS = (
    "Over systems, a correlation was tested by permuting the systems, with Holm's correction for "
    "the number of metrics."
)
BY_REPLY = "Over single replies, a correlation's 95% interval is from the jackknife over contexts."
STRENGTHS = (
    "Bradley-Terry strengths have 95% intervals from Student's t on the sandwich variance over "
    "dialogues."
)
POWERED = (
    "Prediction-powered figures use PPI++, with 95% intervals from the jackknife over dialogues."
)


def whose_ratings(dataset: Dataset) -> str:
    """Say in a sentence where a dataset's ratings come from."""
    source = dataset.source
    origin = source.citation or source.description or "their source was not recorded"
    return f"Ratings: {origin.rstrip('.')}."


def datasheet_sections(workspace: Workspace, dataset: Dataset) -> Iterator[DatasheetSection]:
    """Count a dataset's ratings on each aspect, and give the questions that raters were asked."""
    if dataset.kind != "ratings":
        return
    sizes, systems = defaultdict(list), defaultdict(set)
    for reply in workspace.datasets.items(dataset):
        for aspect in (name for name, scores in reply.ratings.items() if scores):
            sizes[aspect].append(len(reply.ratings[aspect]))
            systems[aspect].add(reply.system)
    counted = tuple(
        f"{aspect}: {count(sum(own), 'rating')} of {count(len(own), 'reply', 'replies')} by "
        f"{count(len(systems[aspect]), 'system')}."
        for aspect, own in sizes.items()
    )
    yield DatasheetSection(title="Ratings", lines=counted)
    if questions := dataset.source.details.get("questions"):
        scale = "" if dataset.source.details.get("kind") == "pairs" else " From 1 up: {}."
        asked = tuple(
            f"{name}: {one['question']}{scale.format('; '.join(one['labels']))}"
            for name, one in questions.items()
        )
        yield DatasheetSection(title="What raters were asked", lines=asked)
