"""A frozen version's twin, with random false candidates, shows what curation added."""

from collections.abc import Sequence

from coherence.features.curation.candidates import admit
from coherence.features.curation.retrieval.hits import Hit
from coherence.features.curation.retrieval.repository import open_repository
from coherence.records.curation import CuratedSet, QuestionState
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError
from coherence.records.items import Candidate, Question
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace

_DRAWS_PER_CANDIDATE = 20


def twin_of(workspace: Workspace, version: Dataset) -> Dataset | None:
    frozen = workspace.datasets.all("selection")
    return next((d for d in frozen if d.source.details.get("twin_of") == version.id), None)


def random_twin(
    workspace: Workspace, curated: CuratedSet, questions: Sequence[Question]
) -> list[Question]:
    """The same questions, with false candidates drawn at random from the repository."""
    if not curated.repositories:
        raise InputError(f"'{curated.name}' was imported, and has no repository to draw from.")
    texts = open_repository(workspace, curated.repositories, curated.mining).texts
    by_id = {question.id: question for question in questions}
    twins = []
    for sheet in workspace.sets.sheets(curated.id):
        if question := by_id.get(sheet.stem.id):
            wanted, rng = len(question.candidates), seeded("twin", curated.mining.seed, question.id)
            drawn = rng.sample(texts, min(wanted * _DRAWS_PER_CANDIDATE, len(texts)))
            bare = QuestionState(
                position=0, stem=sheet.stem.model_copy(update={"gold": question.gold})
            )
            hits = admit((Hit(text, "random") for text in drawn), bare, curated.mining, wanted)
            candidates = tuple(
                Candidate(id=f"c{k}", text=hit.text, origin="random")
                for k, hit in enumerate(hits, 1)
            )
            twins.append(question.model_copy(update={"candidates": candidates}))
    return twins


def build_twin(workspace: Workspace, curated: CuratedSet, version: Dataset) -> Dataset:
    workspace.actor.require("freeze sets")
    if existing := twin_of(workspace, version):
        return existing
    twins = random_twin(workspace, curated, list(workspace.datasets.items(version)))
    description = f"{version.name} with random, unjudged false candidates"
    source = version.source.model_copy(
        update={"description": description, "details": {"twin_of": version.id}}
    )
    name = workspace.free_name(f"{version.name}-random")
    return workspace.datasets.add(name, "selection", twins, source)
