"""Judges and overlap metrics against people, reply by reply, on every rated set in a folder.

The scores are kept in the workspace, so a run that is stopped goes on from there. Run it from the
repository's root:
python -m benchmarks.judges FOLDER [--workspace FOLDER] [--judge SPEC] [--only TEXT]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from coherence import Workbench
from coherence.analysis.correlation_results import Correlations
from coherence.analysis.overlap import OVERLAP_METRICS
from coherence.features.rating.checks import add_judges_now, correlations
from coherence.features.rating.views import rho_text
from coherence.store.workspace import Workspace
from coherence.views.leaderboard import gap_text, short_estimate
from coherence.views.numbers import p_value

LIKELIHOOD = "likelihood:HuggingFaceTB/SmolLM2-135M-Instruct"
JUDGES = ("reply-fit", LIKELIHOOD, f"reply-fit+{LIKELIHOOD}")
OVERLAP = [metric.name for metric in OVERLAP_METRICS]


def report(name: str, found: Correlations) -> None:
    """Print each rho, and each judge's weakest lead over an overlap metric."""
    print(f"\n{name}: {found.aspect}, {len(found.systems)} systems")
    print(f"  One rater against the others: {short_estimate(found.ceiling_by_reply, rate=False)}")
    for key, metric in found.metrics.items():
        line = f"  {metric.label}: {rho_text(metric.by_reply)}, n = {metric.by_reply.n}"
        line += f"; by system {rho_text(metric)}"
        pairs = found.comparisons_by_reply
        won = [pair for pair in pairs if pair.first == key and pair.second in OVERLAP]
        if key not in OVERLAP and won:
            least = max(won, key=lambda pair: (pair.p_holm or 0, pair.p or 0))
            line += (
                f"; beats {sum(pair.is_settled for pair in won)} of {len(OVERLAP)} overlap metrics "
                f"({least.second} by {gap_text(least, False)}, Holm's p {p_value(least.p_holm)})"
            )
        print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the files of ratings")
    parser.add_argument("--workspace", type=Path, help="by default, a temporary one")
    parser.add_argument("--judge", action="append", help=f"by default: {', '.join(JUDGES)}")
    parser.add_argument("--rubric", help="for the chat models among them")
    parser.add_argument("--only", default="", help="take the files whose names contain this")
    parser.add_argument("--no-report", action="store_true", help="only score the replies")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        workspace = Workspace(arguments.workspace or temporary)
        for path in sorted(p for p in arguments.folder.glob("*.json") if arguments.only in p.name):
            if not workspace.datasets.find(path.stem):
                Workbench(workspace.folder).import_file(path, name=path.stem)
            dataset, started = workspace.datasets.get(path.stem), time.process_time()
            add_judges_now(workspace, dataset, arguments.judge or JUDGES, arguments.rubric)
            print(f"\nScored {path.stem} in {time.process_time() - started:.0f} s", flush=True)
            if not arguments.no_report:
                report(path.stem, correlations(workspace, dataset))
        workspace.database.engine.dispose()


if __name__ == "__main__":
    main()
