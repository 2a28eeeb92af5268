"""Where a system predicts its batches: in this process, or on a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coherence.backends import plugins
from coherence.backends.embeddings import Embedder, Vectors, encode, load_encoder
from coherence.backends.metering import UnansweredError
from coherence.evaluation.task import AnyTask, Case, Loaded, task_named
from coherence.jobs.cluster import ray_pool
from coherence.jobs.execution import outcomes
from coherence.judges.loading import uses
from coherence.records.base import Record
from coherence.records.errors import InputError, NotFoundError
from coherence.records.systems import SystemSpec

Outcome = tuple[Any | None, str | UnansweredError | None]
"""A case's output, or else what went wrong."""
Batch = Mapping[int, Case]
"""Cases by their positions in the run."""


@dataclass(frozen=True)
class Predictor:
    """A loaded system that predicts batches, wherever it runs."""

    provenance: Mapping[str, str]
    batch_size: int
    predict: Callable[[Iterable[Batch]], Iterable[tuple[Batch, list[Outcome]]]]
    """Batches may come back in any order."""


Engine = Callable[[str, SystemSpec, Record, int], AbstractContextManager[Predictor]]
"""Given a task's name, a system, the settings and a seed."""


def predict_each(
    task: AnyTask, system: Any, cases: Sequence[Case], settings: Any, seed: int
) -> list[Outcome]:
    """Predict a batch. When it fails, its cases are tried alone, so only the faulty one is lost."""
    return outcomes(lambda some: task.predict(system, some, settings, seed), cases)


def _load(task: str, system: SystemSpec, settings: Record, /, **objects: Any) -> Loaded[Any]:
    """`objects` were handed to the Python API, and travel to Ray's actors."""
    plugins.GIVEN.update(objects)
    loaded = task_named(task).load(system, settings)
    if system.kind != "py":
        return loaded
    return replace(loaded, provenance={**loaded.provenance, **plugins.provenance(system.target)})


def _predict(
    task: str, settings: Record, seed: int, loaded: Loaded[Any], batch: Batch
) -> list[Outcome]:
    return predict_each(task_named(task), loaded.system, list(batch.values()), settings, seed)


@contextmanager
def locally(task: str, system: SystemSpec, settings: Record, seed: int) -> Iterator[Predictor]:
    """Load a system in this process."""
    loaded = _load(task, system, settings)
    predict = partial(_predict, task, settings, seed, loaded)
    yield Predictor(
        loaded.provenance, loaded.batch_size, lambda some: ((b, predict(b)) for b in some)
    )


def _provenance_and_batch_size(loaded: Loaded[Any], _: object) -> tuple[dict[str, str], int]:
    return dict(loaded.provenance), loaded.batch_size


@contextmanager
def on_ray(task: str, system: SystemSpec, settings: Record, seed: int) -> Iterator[Predictor]:
    """Load a system on every actor of a Ray cluster, and share the batches among them."""
    if any(uses(value, "openai") for value in (system.text, *dict(settings).values())):
        raise InputError(
            "A model server's requests are counted and capped in one process. Leave out "
            "--engine, and raise the number of concurrent requests instead."
        )
    named = f"{system.text} {getattr(settings, 'judge', '')}"
    own = {name: each for name, each in plugins.GIVEN.items() if f"py:{name}" in named}
    with ray_pool(partial(_load, task, system, settings, **own)) as pool:
        answers = pool.map(_provenance_and_batch_size, range(len(pool.actors)))
        (provenance, size), *others = (answer for _, answer in answers)
        same_but_for_device = {"device": ""}
        if any(p | same_but_for_device != provenance | same_but_for_device for p, _ in others):
            raise InputError(
                f"The cluster's machines have different revisions of '{system.text}'. Give them "
                "the same copy, or name a folder that they share."
            )
        predict = partial(_predict, task, settings, seed)
        yield Predictor(provenance, size, partial(pool.map, predict))


def engine_named(name: str) -> Engine:
    """Return the engine 'local' or 'ray'."""
    engines: dict[str, Engine] = {"local": locally, "ray": on_ray}
    if name not in engines:
        raise NotFoundError("engine", name, engines)
    return engines[name]


def _encode_part(encoder: Any, part: tuple[int, Sequence[str]]) -> Vectors:
    return encode(encoder, part[1])


@contextmanager
def embedding_on_ray(embedder: Embedder, model: str) -> Iterator[None]:
    """Within this block, have a Ray cluster embed the texts that `embedder` has not cached."""
    with ray_pool(partial(load_encoder, model)) as pool:

        def spread(texts: Sequence[str]) -> Vectors:
            size = -(-len(texts) // max(len(pool.actors), 1))
            parts = [(first, texts[first : first + size]) for first in range(0, len(texts), size)]
            found = {first: vectors for (first, _), vectors in pool.map(_encode_part, parts)}
            return np.concatenate([found[first] for first, _ in parts])

        local, embedder.encode = embedder.encode, spread
        try:
            yield
        finally:
            embedder.encode = local
