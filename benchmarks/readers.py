"""Train the four readers' small presets, and measure them on held-out QuAC dialogues.

It prints tables of docs/figures.md. Run it from the repository's root:
python -m benchmarks.readers quac_train_0.05.json canard/dev.json --workspace FOLDER
Whatever the workspace already holds is not done again, so it can be stopped and started.
"""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coherence import formats
from coherence.evaluation.control import resume_now, run_now, specify_run
from coherence.evaluation.figures import compare, measure
from coherence.evaluation.listing import as_run, list_runs, system_label
from coherence.features.interview.charts import total
from coherence.features.interview.settings import CONTROLS
from coherence.features.interview.task import INTERVIEW
from coherence.records.datasets import Source
from coherence.records.items import Conversation
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.training.control import outcome_of, specify_training, train_now
from coherence.views.numbers import figure

READERS = ("bert", "graphflow", "ham", "excord")
ROBERTA = "hf:deepset/roberta-base-squad2"
HELD_OUT = 20
WITH_CONTROLS = 10
"""The first of the held-out dialogues, on which the controls are run too."""


def prepare(workspace: Workspace, quac: Path, canard: Path) -> None:
    """Held out are the dialogues that CANARD covers with the fewest words times questions.
    Training has no dialogue about any of their Wikipedia articles."""
    if workspace.datasets.all():
        return
    dialogues = [item for item in formats.read(quac).items if isinstance(item, Conversation)]
    rewrites = formats.read(canard).items
    covered = {rewrite.group for rewrite in rewrites}
    held_out = sorted(
        (each for each in dialogues if each.id in covered),
        key=lambda each: (len(each.passage.split()) * len(each.exchanges), each.id),
    )[:HELD_OUT]
    titles = {each.title for each in held_out}
    training = [each for each in dialogues if each.title not in titles]
    workspace.datasets.add("held-out", "qa", held_out, Source())
    workspace.datasets.add("training", "qa", training, Source())
    workspace.datasets.add("canard", "rewrites", rewrites, Source())


def trained(workspace: Workspace, recipe: str, name: str, **settings: Any) -> str:
    if not workspace.systems.find(name):
        data, held_out = map(workspace.datasets.get, ("training", "held-out"))
        spec = specify_training(recipe, data, name, settings=settings, keep_out=[held_out])
        started = time.process_time()
        (trial,) = outcome_of(train_now(workspace, spec)).trials
        print(f"{name}: {trial.items} dialogues, {time.process_time() - started:.0f} processor s")
    return name


def run_of(
    workspace: Workspace, task: str, system: str, limit: int | None = None, **settings: Any
) -> Run:
    spec = specify_run(task, workspace.datasets.get("held-out"), system, settings, limit=limit)
    for run in list_runs(workspace, task):
        if run.spec == spec:
            return as_run(resume_now(workspace, run.job))
    return run_now(workspace, spec)


def learning(workspace: Workspace, name: str, start: str) -> Iterator[str]:
    after, before = (run_of(workspace, "answer", system) for system in (name, start))
    gains = compare(workspace, after, before)
    for metric in ("f1", "f1_answerable"):
        yield from (f"{run.metrics[metric].value:.1%}" for run in (before, after))
        yield figure(gains[metric])


def protocols(workspace: Workspace, system: str, rewriter: str) -> Iterator[str]:
    own = {"history": "predicted"}
    for settings in ({}, own, own | {"rewrites": "canard"}, own | {"rewriter": rewriter}):
        yield figure(run_of(workspace, "answer", system, None, **settings).metrics["f1"])
    metrics = run_of(workspace, "interview", system, interviewer="built-in").metrics
    for name in ("success_1", "success", "qpr", "acr"):
        yield figure(metrics[name], name != "qpr")


def gains(workspace: Workspace, system: str, interviewer: str) -> Iterator[str]:
    run = built_in = run_of(workspace, "interview", system, interviewer="built-in")
    if interviewer in CONTROLS:
        run = run_of(workspace, "interview", system, WITH_CONTROLS, interviewer=interviewer)
    scores = workspace.results.scores(run.id)[:WITH_CONTROLS]
    yield str(sum(score.size for score in scores))
    yield str(total(scores, "at_1"))
    for kind in ("", "span_", "yesno_", "unanswerable_"):
        yield str(sum(total(scores, f"{kind}at_{attempt}") for attempt in (2, 3, 4)))
    yield figure(measure(INTERVIEW, scores)["pfr"])
    yield "" if run.id == built_in.id else figure(compare(workspace, built_in, run)["success"])


def row(name: str, cells: Iterator[str]) -> None:
    print("|", " | ".join([system_label(name), *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quac", type=Path, help="QuAC dialogues")
    parser.add_argument("canard", type=Path, help="rewrites of at least 20 of them")
    parser.add_argument("--workspace", required=True, help="a folder for the systems and runs")
    parser.add_argument("--rewriter", default="hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments = parser.parse_args()
    os.environ["COHERENCE_WORKSPACE"] = arguments.workspace
    workspace = Workspace()
    prepare(workspace, arguments.quac, arguments.canard)
    print("F1 untrained, trained and the gain; then the same on answerable questions")
    for recipe in READERS:
        own = {"rewrites": str(arguments.canard)} if recipe == "excord" else {}
        start = trained(workspace, recipe, f"{recipe}-untrained", epochs=0, holdout=0)
        row(recipe, learning(workspace, trained(workspace, recipe, recipe, **own), start))
    print("F1 with reference history, predicted, CANARD, rewritten; success_1, success, qpr, acr")
    for system in (*READERS, ROBERTA, "overlap", "abstain"):
        row(system, protocols(workspace, system, arguments.rewriter))
    print("n; right at once; gained in all, on span, yes/no, unanswerable; pfr; built-in's lead")
    for interviewer in ("built-in", *CONTROLS):
        row(interviewer, gains(workspace, ROBERTA, interviewer))


if __name__ == "__main__":
    main()
