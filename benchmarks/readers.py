"""The shipped readers on QuAC dialogues about articles that they were not trained on, or on CoQA.

PREPARED is what `models/prepare.py readers` wrote. Each PART prints a table of docs/figures.md:
learning: each reader against its untrained start and the baselines.
protocols: the readers under each protocol, and the rank correlations between the protocols.
hints: what each interviewer gains for the first reader and for `overlap`.

Whatever the workspace already holds is not done again, so it can be stopped and started.

Run: python -m benchmarks.readers PREPARED WORKSPACE PART...
"""

import argparse
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

from coherence import Workbench
from coherence.evaluation.control import resume_now, run_now, specify_run
from coherence.evaluation.figures import compare
from coherence.evaluation.listing import as_run, list_runs
from coherence.features.interview.charts import total
from coherence.features.interview.settings import CONTROLS, DEFAULT_INTERVIEWER
from coherence.records.figures import Difference
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.training.control import specify_training, train_now
from coherence.views.numbers import figure, p_value

READERS = ("graphflow", "ham", "excord", "bert")
BASELINES = ("overlap", "abstain")
PROTOCOLS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "reference history": ("answer", "f1", {}),
    "predicted history": ("answer", "f1", {"history": "predicted"}),
    "Auto-Rewrite": ("answer", "f1", {"rewriter": "built-in"}),
    "interview": ("interview", "success", {}),
}
"""Each has a task, a metric and settings."""


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    test: str
    precision: str
    limit: int | None

    def run(self, task: str, system: str, **settings: Any) -> Run:
        dataset, chosen = self.workspace.datasets.get(self.test), {"precision": self.precision}
        spec = specify_run(task, dataset, system, settings | chosen, limit=self.limit)
        for run in list_runs(self.workspace, task):
            if run.spec == spec:
                return as_run(resume_now(self.workspace, run.job))
        return run_now(self.workspace, spec)

    def untrained(self, reader: str) -> str:
        if not self.workspace.systems.find(name := f"{reader}-start"):
            data, settings = self.workspace.datasets.get("train"), {"epochs": 0, "holdout": 0}
            spec = specify_training(reader, data, name, preset="shipped", settings=settings)
            train_now(self.workspace, spec)
        return name


def row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def tested(gain: Difference) -> str:
    return f"{figure(gain)}, p {p_value(gain.p)}"


def learning(bench: Bench, readers: Sequence[str]) -> None:
    row(["System", "F1", "On answerable questions", "Gain over its start", *BASELINES])
    for system in (*BASELINES, *readers):
        run = bench.run("answer", system)
        others = (bench.untrained(system), *BASELINES) if system in readers else ()
        gains = (compare(bench.workspace, run, bench.run("answer", each)) for each in others)
        figures = (figure(run.metrics[name]) for name in ("f1", "f1_answerable"))
        row([system, *figures, *(tested(gain["f1"]) for gain in gains)])


def protocols(bench: Bench, readers: Sequence[str]) -> None:
    row(["System", *PROTOCOLS, "Questions rewritten"])
    values: dict[str, list[float | None]] = {name: [] for name in PROTOCOLS}
    for system in readers:
        cells, rewritten = [], []
        for name, (task, metric, settings) in PROTOCOLS.items():
            metrics = bench.run(task, system, **settings).metrics
            values[name].append(metrics[metric].value)
            cells.append(figure(metrics[metric]))
            rewritten += [figure(metrics["rewritten"])] if "rewriter" in settings else []
        row([system, *cells, *rewritten])
    for first, second in combinations(PROTOCOLS, 2):
        print(f"{first}, {second}: rho {spearmanr(values[first], values[second]).statistic:.1f}")


def hints(bench: Bench, reader: str, interviewers: Sequence[str]) -> None:
    row(["System", "Interviewer", "success_1", "success", "Gained: span, unanswerable", *CONTROLS])
    for system in (reader, "overlap"):
        runs = {
            name: bench.run("interview", system, interviewer=name)
            for name in (*interviewers, *CONTROLS)
        }
        for name, run in runs.items():
            scores = bench.workspace.results.scores(run.id)
            gained = [
                sum(total(scores, f"{kind}_at_{attempt}") for attempt in (2, 3, 4))
                for kind in ("span", "unanswerable")
            ]
            controls = () if name in CONTROLS else CONTROLS
            gains = (compare(bench.workspace, run, runs[each])["success"] for each in controls)
            figures = (figure(run.metrics[metric]) for metric in ("success_1", "success"))
            row([system, name, *figures, gained, *map(tested, gains)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("workspace", type=Path, help="a folder for the systems and runs")
    parser.add_argument("parts", nargs="+", choices=("learning", "protocols", "hints"))
    parser.add_argument("--test", choices=("test", "coqa"), default="test")
    parser.add_argument("--readers", nargs="+", default=READERS)
    parser.add_argument("--interviewers", nargs="+", default=[DEFAULT_INTERVIEWER])
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--limit", type=int, help="take only the first dialogues")
    asked = parser.parse_args()
    os.environ["COHERENCE_WORKSPACE"] = str(asked.workspace)
    bench = Bench(Workspace(), asked.test, asked.precision, asked.limit)
    for name in ("train", asked.test):
        if not bench.workspace.datasets.find(name):
            Workbench(asked.workspace).import_file(asked.prepared / f"{name}.jsonl", name=name)
    if "learning" in asked.parts:
        learning(bench, asked.readers)
    if "protocols" in asked.parts:
        protocols(bench, asked.readers)
    if "hints" in asked.parts:
        hints(bench, asked.readers[0], asked.interviewers)


if __name__ == "__main__":
    main()
