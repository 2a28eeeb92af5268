"""Says how many questions a set needs, and adds questions to one. No judgement is touched."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from coherence.analysis.ranks import DETECTABLE
from coherence.features.curation.guidance.model import outside_a_job, resolve_method
from coherence.features.curation.mining import (
    BATCH,
    retrieve_missing,
    sample_of,
    screened,
    source_of,
    split_screened,
)
from coherence.features.curation.questions import every_question
from coherence.features.curation.text import resolve_case_and_spacing
from coherence.jobs.progress import Progress, ignore_progress
from coherence.records.curation import CuratedSet, Mining, QuestionBase, SetAsideQuestion
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.texts import shortfall
from coherence.store.workspace import Workspace

DISAGREEMENT = 0.25
"""The share of questions that one of two models gets right and the other wrong, unless known."""


def questions_needed(gap: float, disagreement: float = DISAGREEMENT) -> int:
    """Count the questions that show a gap in accuracy four times in five, by a paired test at 5%.

    Args:
        gap: Between two models, such as 0.05 for five points.
        disagreement: The share of questions that only one of the two gets right.
    """
    if not (1e-4 <= gap <= 1 and 0 < disagreement <= 1):
        raise InputError(
            "A gap and a disagreement are shares from 0.0001 to 1: five points is 0.05."
        )
    # Two models cannot differ by more than they disagree.
    return math.ceil(DETECTABLE**2 * max(disagreement, gap) / gap**2)


def detectable_gap(questions: int, disagreement: float = DISAGREEMENT) -> float:
    """Return the smallest gap for which this many questions are enough, or 1 if there is none."""
    least = DETECTABLE**2 / max(questions, 1)
    return min(max(math.sqrt(least * disagreement), least), 1.0)


def describe_power(questions: int) -> str:
    """Say what a set of this size can tell, and how large one would tell more."""
    gap = detectable_gap(questions)
    finer = next((each for each in (0.1, 0.05, 0.02) if each < 0.9 * gap), 0.01)
    can = (
        f"{questions:,} questions tell apart two models whose accuracy differs by about "
        f"{100 * gap:.2g} points or more."
        if gap < 0.75
        else "So few questions cannot tell two models apart."
    )
    needed = float(f"{questions_needed(finer):.2g}")
    return can + f" For {100 * finer:g} points, about {needed:,.0f} are needed." * (finer < gap)


def size_of(workspace: Workspace, curated: CuratedSet) -> int:
    """Count a set's questions, without those that are set aside."""
    return sum(workspace.sets.states(curated.id).values())


def too_few(workspace: Workspace, curated: CuratedSet) -> list[str]:
    """Return a warning if the dialogues gave fewer questions than the set was made for."""
    if workspace.jobs.all("grow", subject=curated.subject, active=True):
        return []
    passing = " that pass the screening" * bool(workspace.sets.set_aside_counts(curated.id))
    what = f"questions of {curated.sources[0].name}{passing}"
    return shortfall(curated.mining.limit, size_of(workspace, curated), what)


def checked_source(
    workspace: Workspace, curated: CuratedSet, count: int, dataset: Dataset | None
) -> Dataset:
    """Check a request for more questions, and return the dialogues that they would come from."""
    workspace.actor.require("add questions")
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to retrieve from.")
    if count < 1:
        raise InputError("Ask for at least one more question.")
    first = curated.sources[0]
    if (dataset := dataset or workspace.datasets.find(first.dataset_id or 0)) is None:
        raise InputError(
            f"The dialogues '{first.name}' have been removed. Bring them back, or name others."
        )
    dataset.require(("dialogues", "entailment"), "a set's questions")
    if dataset.id != first.dataset_id:
        _require_same_form(curated.mining, dataset, sample_of(workspace, dataset))
    if next(_unused(workspace, curated, dataset), None) is None:
        raise InputError(
            f"'{dataset.name}' has no more questions for '{curated.name}'. Take them from other "
            "dialogues, or put back some that were set aside."
        )
    return dataset


def _require_same_form(mining: Mining, dataset: Dataset, sample: Sequence[str]) -> None:
    resolve_method(mining, [sample])
    own = resolve_case_and_spacing(Mining(), [sample])
    if own.case != mining.case == "keep" or own.spacing != mining.spacing == "keep":
        raise InputError(
            f"'{dataset.name}' is tokenised or all in one case, and this set keeps its texts as "
            "they are, so their form would give GOLD away. Make a new set of these dialogues."
        )


def _texts(stem: QuestionBase) -> tuple[str, ...]:
    return (*(turn.text for turn in stem.context), stem.gold)


def _unused(workspace: Workspace, curated: CuratedSet, dataset: Dataset) -> Iterator[QuestionBase]:
    """The dataset's questions that the set neither has nor has set aside."""
    aside = (each.stem for each in workspace.sets.set_aside(curated.id))
    used = set(map(_texts, (*workspace.sets.stems(curated.id), *aside)))
    # Two datasets may number their dialogues alike.
    prefix = "" if dataset.id == curated.sources[0].dataset_id else f"{dataset.hash[:6]}/"
    for stem in every_question(workspace.datasets.items(dataset), curated.mining):
        if _texts(stem) not in used:
            yield stem.model_copy(update={"id": prefix + stem.id, "group": prefix + stem.group})


def grow_to(
    workspace: Workspace,
    curated: CuratedSet,
    dataset: Dataset,
    size: int | None,
    progress: Progress = ignore_progress,
) -> None:
    """Add questions, without candidates, until the set has `size` or the dialogues run out."""
    workspace.actor.require("add questions")
    now = size_of(workspace, curated)
    if size is not None and now >= size:
        return
    unused = _unused(workspace, curated, dataset)
    found = iter(screened(curated.mining, unused, size and size - now))
    while batch := list(islice(found, BATCH)):
        progress("Choosing the questions", now, size or max(dataset.size, now))
        stems, aside = split_screened(batch)
        with workspace.sets.editing(curated.id) as editor:
            # Another worker may be adding the same ones.
            known = editor.known([*(s.id for s in stems), *(each.stem.id for each in aside)])
            editor.add_questions([stem for stem in stems if stem.id not in known])
            editor.set_aside([each for each in aside if each.stem.id not in known])
            if all(s.dataset_id != dataset.id or s.role != "questions" for s in editor.set.sources):
                editor.add_source(source_of("questions", dataset))
        now += len(stems)
    progress("Choosing the questions", now, now)


def add_questions(
    workspace: Workspace,
    curated: CuratedSet,
    count: int,
    dataset: Dataset | None = None,
    progress: Progress = ignore_progress,
) -> int:
    """Add up to `count` questions with their candidates, and return how many there were."""
    dataset = checked_source(workspace, curated, count, dataset)
    before = size_of(workspace, curated)
    with outside_a_job(workspace):
        grow_to(workspace, curated, dataset, before + count, progress)
        retrieve_missing(workspace, curated, progress)
    return size_of(workspace, curated) - before


def still_aside(workspace: Workspace, curated: CuratedSet) -> list[SetAsideQuestion]:
    """Return the questions that the model set aside, and nobody has put back."""
    workspace.actor.require("see which reply is GOLD", "viewer")
    return [each for each in workspace.sets.set_aside(curated.id) if each.overruled_by is None]


def put_back(workspace: Workspace, curated: CuratedSet, ids: Sequence[str]) -> int:
    """Overrule the screening: add these questions to the set's end, and count the new ones."""
    workspace.actor.require("add questions")
    aside = {each.stem.id: each.stem for each in workspace.sets.set_aside(curated.id)}
    if unknown := [key for key in ids if key not in aside]:
        fix = f"`coherence screened {curated.name}` lists them."
        raise NotFoundError("question that was set aside", unknown[0], aside, fix)
    with workspace.sets.editing(curated.id) as editor:
        stems = [aside[key] for key in ids if editor.overrule(key, workspace.actor.name)]
        return len(editor.add_questions(stems))
