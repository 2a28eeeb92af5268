"""Train the varied ten on DailyDialog train, and measure them on DailyDialog++.

Whatever the workspace already holds is not trained again.

Run: python -m benchmarks.generators FOLDER
"""

import argparse

from coherence.datasets.pulling import pull_now
from coherence.evaluation.control import run_now, specify_run
from coherence.features.responses.ten_generators import specify_ten, train_ten_now
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.views.numbers import figure

DATASETS = ("dailydialog-train", "dailydialog-test", "dailydialog-plus-plus")
QUESTIONS = 400
_OVERLAP = ("bleu1", "bleu2", "meteor", "rouge_l")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the workspace")
    workspace = Workspace(parser.parse_args().folder)
    for name in DATASETS:
        if not workspace.datasets.find(name):
            pull_now(workspace, name)
    train, test, questions = map(workspace.datasets.get, DATASETS)
    specs = specify_ten(train, keep_out=[test, questions])
    train_ten_now(workspace, specs)

    def run(task: str, system: str, **settings: str) -> Run:
        return run_now(workspace, specify_run(task, questions, system, settings, limit=QUESTIONS))

    print("Perplexity; accuracy with random and with adversarial candidates;", ", ".join(_OVERLAP))
    for system in (*(spec.name for spec in specs), "overlap"):
        easy, hard = (run("select", system, origin=o).metrics for o in ("random", "adversarial"))
        written = run("generate", system).metrics
        cells = [figure(easy["perplexity"], rate=False), figure(easy["accuracy"])]
        cells += [figure(hard["accuracy"]), *(figure(written[name]) for name in _OVERLAP)]
        print(f"| {system} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
