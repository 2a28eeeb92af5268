"""Makes a round: draws its contexts, pairs or dialogues, and keeps copies of them."""

import secrets
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, zip_longest
from typing import Any

from coherence.evaluation.cases import WorkspaceLookup
from coherence.evaluation.listing import as_run, distinct_labels, get_run, label_of, list_runs
from coherence.evaluation.task import task_named
from coherence.features.rating.dialogues import blinded, dialogues_by_system, system_column
from coherence.records.base import parse_settings
from coherence.records.datasets import Dataset
from coherence.records.errors import InputError, NotFoundError
from coherence.records.jobs import Run
from coherence.records.orders import seeded
from coherence.records.rounds import UNASKED, Round, RoundReply, RoundSettings, with_aspects
from coherence.records.texts import within_limit
from coherence.store.workspace import Workspace

_SETTINGS = [
    *(k for k in RoundSettings.model_fields if k != "datasets"),
    "aspect",
    "question",
    "labels",
]
Answered = list[tuple[Any, dict[str, str]]]
"""Cases of `generate`, each with every system's reply."""
Drawn = tuple[dict[str, int | None], list[RoundReply]]


def source_named(workspace: Workspace, name: str) -> Run | Dataset:
    """Return the dataset of that name, or else the run."""
    if name.removeprefix("run-").isdecimal() and not workspace.datasets.find(name):
        return get_run(workspace, name)
    return workspace.datasets.get(name)


def create_round(
    workspace: Workspace,
    name: str,
    sources: Sequence[Run | Dataset],
    values: Mapping[str, Any] | None = None,
) -> Round:
    """Make a round.

    Args:
        sources: Runs of `generate`, or a dataset that stands for all its finished ones. For whole
            dialogues, datasets of dialogues.
        values: Fields of `RoundSettings`, with aspects as `with_aspects` takes them.
    """
    workspace.actor.require("make rating rounds")
    datasets = list({one.id: one for one in sources if isinstance(one, Dataset)}.values())
    only_dialogues = datasets and all(
        isinstance(one, Dataset) and one.kind == "dialogues" for one in sources
    )
    usual = {"kind": "dialogues"} if only_dialogues else {}
    given = with_aspects(usual | dict(values or {}))
    if unknown := [key for key in given if key not in _SETTINGS]:
        raise NotFoundError("setting", unknown[0], _SETTINGS)
    settings = parse_settings(RoundSettings, given)
    within_limit("guidelines", settings.guidelines)
    if settings.kind != "dialogues":
        systems, drawn = _draw_replies(workspace, sources, settings)
    elif only_dialogues:
        column = system_column(workspace, datasets, settings.system_column)
        ids = tuple(dataset.id for dataset in datasets)
        settings = settings.model_copy(update={"system_column": column, "datasets": ids})
        systems, drawn = _draw_dialogues(workspace, datasets, settings)
    else:
        raise InputError(
            "A round of whole dialogues takes datasets of dialogues, such as imported chat logs: "
            "one for each system, or one with a column that names the system."
        )
    replies = [
        one.model_copy(update={"aspect": k, "code": f"{one.code}-{k}" if k else one.code})
        for one in drawn
        for k in range(len(settings.aspects))
    ]
    return workspace.rounds.add(name.strip(), settings, systems, replies)


def current_names(workspace: Workspace, runs: Mapping[str, int | None]) -> dict[str, str]:
    """Map each system's stored name to its name now, which differs if its run was renamed."""
    jobs = {name: workspace.jobs.find(key) for name, key in runs.items() if key}
    found = {name: as_run(job) for name, job in jobs.items() if job}
    labels = distinct_labels(list(found.values()))
    names = {name: name for name in runs}
    now = names | {
        name: labels[run.id] for name, run in found.items() if run.label != label_of(run.spec)
    }
    return now if len(set(now.values())) == len(now) else names


def system_names_now(workspace: Workspace, dataset: Dataset) -> dict[str, str]:
    """Return `current_names` for the systems of a round's saved ratings."""
    return current_names(workspace, dataset.source.details.get("runs", {}))


def _code(start: str = "c") -> str:
    return start + secrets.token_hex(8)


def _draw_replies(
    workspace: Workspace, sources: Sequence[Run | Dataset], settings: RoundSettings
) -> Drawn:
    chosen: dict[int, Run] = {}
    for source in sources:
        if isinstance(source, Run):
            chosen[source.id] = source
        else:
            own = reversed(list_runs(workspace, "generate", source))
            chosen |= {run.id: run for run in own if run.job.status == "done"}
    if len(chosen) < 2:
        raise InputError("A round compares systems. Choose at least two runs of 'generate'.")
    runs = {label: chosen[key] for key, label in distinct_labels([*chosen.values()]).items()}
    if not (replies := _draw_from_runs(workspace, runs, settings)):
        raise InputError(
            "No context was answered by all of these runs. Choose runs on one dataset, with the "
            "same setting context_turns."
        )
    if all(reply.code.startswith(UNASKED) for reply in replies):
        raise InputError("These runs wrote the same replies, so every pair would be a tie.")
    return {label: run.id for label, run in runs.items()}, replies


def population(workspace: Workspace, round_: Round) -> list[RoundReply]:
    """Return all that a round was sampled from, or nothing if some of that has been removed."""
    settings = round_.settings.model_copy(update={"contexts": sys.maxsize})
    try:
        if settings.kind == "dialogues":
            datasets = list(map(workspace.datasets.get, settings.datasets))
            return _draw_dialogues(workspace, datasets, settings)[1]
        runs = {system: get_run(workspace, key or "") for system, key in round_.runs.items()}
        return _draw_from_runs(workspace, runs, settings)
    except InputError:
        return []


def _draw_from_runs(
    workspace: Workspace, runs: Mapping[str, Run], settings: RoundSettings
) -> list[RoundReply]:
    answered = _answered_by_all(workspace, runs)
    drawn = seeded("round", settings.seed).sample(answered, len(answered))[: settings.contexts]
    return list(_pairs(drawn, settings) if settings.kind == "pairs" else _singles(drawn))


def _answered_by_all(workspace: Workspace, runs: Mapping[str, Run]) -> Answered:
    """Return the cases that all these runs of `generate` answered. `runs` is by system."""
    task = task_named("generate")
    found: dict[object, tuple[Any, dict[str, str]]] = {}
    for system, run in runs.items():
        results = WorkspaceLookup(workspace).results(run.name, task.name)
        for case, reply in map(task.unpack, results):
            if reply:
                key = case.id, case.context, case.references
                found.setdefault(key, (case, {}))[1][system] = reply.text.strip()
    return [(case, texts) for case, texts in found.values() if len(texts) == len(runs)]


def _in_context(position: int, case: Any) -> "partial[RoundReply]":
    shown = {name: getattr(case, name) for name in ("cluster", "context", "speaker", "references")}
    return partial(RoundReply, position=position, item=case.id, **shown)


def _singles(drawn: Answered) -> Iterator[RoundReply]:
    for position, (case, texts) in enumerate(drawn):
        writers = defaultdict(list)
        for system, text in texts.items():
            writers[text].append(system)
        for text, systems in writers.items():
            yield _in_context(position, case)(code=_code(), text=text, systems=tuple(systems))


def _pairs(drawn: Answered, settings: RoundSettings) -> Iterator[RoundReply]:
    """The pairs of systems that have met least often go first, so that all meet equally."""
    met: Counter[tuple[str, str]] = Counter()
    for position, (case, texts) in enumerate(drawn):
        rng = seeded("pairs", settings.seed, case.id)
        possible = list(combinations(texts, 2))
        rng.shuffle(possible)
        chosen = sorted(possible, key=met.__getitem__)[: settings.pairs_per_context]
        met.update(chosen)
        # Two texts are shown together once, whichever systems wrote them.
        sides: dict[tuple[str, str], list[tuple[str, str]]] = {}
        for pair in chosen:
            a, b = rng.sample(pair, 2)
            if (texts[b], texts[a]) in sides:
                a, b = b, a
            sides.setdefault((texts[a], texts[b]), []).append((a, b))
        for (left, right), systems in sides.items():
            yield _in_context(position, case)(
                code=_code(UNASKED) if left == right else _code(),
                text=left,
                text_b=right,
                systems=tuple(a for a, _ in systems),
                systems_b=tuple(b for _, b in systems),
            )


def _draw_dialogues(
    workspace: Workspace, datasets: Sequence[Dataset], settings: RoundSettings
) -> Drawn:
    """Each stretch of the round has one dialogue of every system, in a random order."""
    rng = seeded("round", settings.seed)
    held = dialogues_by_system(workspace, datasets, settings.system_column)
    samples = (
        [(system, one) for one in rng.sample(own, min(len(own), settings.contexts))]
        for system, own in held.items()
    )
    stretches = (list(filter(None, stretch)) for stretch in zip_longest(*samples))
    ordered = (each for stretch in stretches for each in rng.sample(stretch, len(stretch)))
    replies = [
        RoundReply(
            code=_code(),
            position=position,
            item=dialogue.id,
            cluster=dialogue.group or dialogue.id,
            context=blinded(dialogue.turns, system),
            references=(),
            text="",
            systems=(system,),
        )
        for position, (system, dialogue) in enumerate(ordered)
    ]
    return dict.fromkeys(held), replies
