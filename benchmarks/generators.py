"""Train the varied ten on DailyDialog train, and measure them on DailyDialog++.

The most and the least accurate on validation data are then compared by a paired test. Whatever the
workspace already holds is not trained again.

Run: python -m benchmarks.generators FOLDER
"""

import argparse

from coherence.datasets.pulling import pull_now
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.figures import compare
from coherence.features.responses.ten_generators import specify_ten, train_ten_now
from coherence.records.jobs import Run
from coherence.store.workspace import Workspace
from coherence.views.numbers import figure, p_value

DATASETS = ("dailydialog-train", "dailydialog-test", "dailydialog-plus-plus")
REPLIES = 400
_OVERLAP = ("bleu1", "bleu2", "meteor", "rouge_l")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the workspace")
    parser.add_argument("--preset", default="medium")
    asked = parser.parse_args()
    workspace = Workspace(asked.folder)
    for name in DATASETS:
        if not workspace.datasets.find(name):
            pull_now(workspace, name)
    train, test, questions = map(workspace.datasets.get, DATASETS)
    specs = specify_ten(train, preset=asked.preset, keep_out=[test, questions])
    train_ten_now(workspace, specs)

    def run(task: str, system: str, limit: int | None = None, **settings: str) -> Run:
        return run_now(workspace, specify_run(task, questions, system, settings, limit=limit))

    details = {system.name: system.details for system in workspace.systems.all()}
    names, among_random = [spec.name for spec in specs], {}
    print("Perplexity; accuracy with random and with adversarial candidates;", ", ".join(_OVERLAP))
    for system in (*names, "overlap"):
        among_random[system] = run("select", system, origin="random")
        easy, hard = (
            among_random[system].metrics,
            run("select", system, origin="adversarial").metrics,
        )
        written = run("generate", system, REPLIES).metrics
        cells = [figure(easy["perplexity"], rate=False), figure(easy["accuracy"])]
        cells += [figure(hard["accuracy"]), *(figure(written[name]) for name in _OVERLAP)]
        print(f"| {system} |", " | ".join(cells), "|", flush=True)
    worst, *_, best = sorted(
        names, key=lambda name: details[name]["validation"]["accuracy"]["value"]
    )
    gain = compare(workspace, among_random[best], among_random[worst])["accuracy"]
    print(f"{best} over {worst}, with random candidates: {figure(gain)}, p {p_value(gain.p)}")


if __name__ == "__main__":
    main()
