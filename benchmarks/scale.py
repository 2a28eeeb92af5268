"""Ten times the usual size against the usual: 130,000 dialogues and a million judgements.

The dialogues are DailyDialog's, repeated with a mark. Each command runs in a process of its own.

Run: python -m benchmarks.scale [--only-judgements]
"""

import argparse
import json
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.drawing import seconds_to_draw
from benchmarks.memory import peak_gigabytes
from benchmarks.workspaces import workspace_with
from coherence import Workbench, formats
from coherence.features.curation.judging import update_outcomes
from coherence.features.curation.questions import cut_questions
from coherence.records.curation import CandidateReply, Judging, Mining
from coherence.records.jobs import Json
from coherence.store.workspace import Workspace
from tests.browser.app import Server, chromium, new_page

DIALOGUES, JUDGEMENTS, RATERS, REPLIES = 13_000, 100_000, 5, 8
SCREENS = ("", "data", "curate?view=deck", "curate?view=board", "curate?view=raters", "reconstruct")


def _timed(folder: Path, method: str, *arguments: object) -> tuple[float, float]:
    action, started = getattr(Workbench(folder / "workspace"), method), time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started, peak_gigabytes()


def apart(folder: Path, method: str, *arguments: object) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_timed, folder, method, *arguments).result()


def scripted_set(workspace: Workspace, judgements: int) -> Iterator[Json]:
    """Makes a set without retrieval, and gives scripted judgements for all its replies."""
    mining = Mining(limit=judgements // (RATERS * REPLIES), case="sentence")
    stems = cut_questions(workspace.datasets.items(workspace.datasets.get("talks")), mining)
    keys = ["gold", *(f"c{k}" for k in range(1, REPLIES))]
    replies = [
        CandidateReply(id=0, key=key, rank=k, text=f"Reply {k}.", origin="written" if k else "gold")
        for k, key in enumerate(keys)
    ]
    judging = Judging(ratings=RATERS + 1, votes=RATERS + 1, full_share=1)
    with workspace.sets.creating("set", mining, judging, []) as ledger:
        positions = ledger.add_questions(stems)
        ledger.add_replies(dict.fromkeys(positions, replies))
        update_outcomes(ledger, positions, rounds=1)
    return (
        {"question": stem.id, "candidate": key, "rater": f"script {rater}"}
        | {"verdict": "acceptable" if key == "gold" else "wrong"}
        for stem in stems
        for key in keys
        for rater in range(RATERS)
    )


def measure(
    source: list[str], factor: int, *, only_judgements: bool
) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        talks, judged, out = (folder / f"{name}.jsonl" for name in ("talks", "judged", "out"))
        rows = (
            {
                "id": str(k),
                "turns": [t | {"text": f"{t['text']} {k}"} for t in json.loads(line)["turns"]],
            }
            for k, line in enumerate(islice(cycle(source), DIALOGUES * factor))
        )
        formats.write_jsonl(rows, talks)
        found = {"import dialogues": apart(folder, "import_file", talks, "talks")}
        formats.write_jsonl(
            scripted_set(Workspace(folder / "workspace"), JUDGEMENTS * factor), judged
        )
        found["import judgements"] = apart(folder, "judge", "set", judged)
        if only_judgements:
            return {"import judgements": found["import judgements"]}
        found["export dialogues"] = apart(folder, "export", "talks", out)
        found["export judgements"] = apart(folder, "export", "set", out, "judgements")
        Workbench(folder / "workspace").run("reconstruct", "talks", "random", limit=500)
        with Server(folder / "workspace") as server, chromium() as browser:
            page = new_page(browser)
            return found | {f"/{s}": (seconds_to_draw(page, server, s)[1], 0) for s in SCREENS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only-judgements", action="store_true", help="time only their import")
    only = parser.parse_args().only_judgements
    with workspace_with("dailydialog-all") as workspace:
        source = list(workspace.datasets.payloads(workspace.datasets.get("dailydialog-all")))
    usual, large = (measure(source, factor, only_judgements=only) for factor in (1, 10))
    for name, (seconds, gigabytes) in usual.items():
        slower, larger = large[name]
        memory = (
            f"; {gigabytes:.2f} and {larger:.2f} GB ({larger / gigabytes:.1f})" if gigabytes else ""
        )
        print(f"{name}: {seconds:.2f} and {slower:.2f} s ({slower / seconds:.2f} times){memory}")


if __name__ == "__main__":
    main()
