"""Make the fixtures of the release 7933c9d. It calls that release's modules, so run it there:

git worktree add ../release 7933c9d && cp -r tests/release ../release/tests/
cd ../release && python -m tests.release.make_fixtures ../CHECKOUT/tests/release/7933c9d
"""

import contextlib
import inspect
import json
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import coherence
from coherence.curation import editing
from coherence.interview.requests import Place
from coherence.report import pins
from coherence.runs import (
    control,
    interview_review,
    interviews,
    listing,
    marks,
    own_orders,
    pasted,
    training_control,
    work,
)
from coherence.runs.registry import TASKS, task_named
from coherence.store.workspace import Workspace
from coherence.training.recipes import list_recipes
from tests.release.manual import LISTS, call, exported, follow_manual, keys_of, options
from tests.served.server import ModelServer

ROOT = Path(__file__).parents[2]
HINTED = "run interview demo-passages --system overlap --limit 1 --set interviewer=openai:tutor"


def add_what_only_screens_make(workspace):
    few, bench = workspace.datasets.get("few"), coherence.Workbench()
    first = next(workspace.datasets.items(few))
    marks.set_tags(workspace, few, first.id, ["repair"])
    marks.set_note(workspace, few, first.id, "Both openings would do.")
    marks.set_coherent(workspace, few, first.id, [1, 0, *range(2, len(first.turns))], True)
    _, case = own_orders.progress_of(workspace, few)
    own_orders.save_order(workspace, few, case.id, range(1, len(case.shown) + 1))
    own_orders.make_run(workspace, few)
    pasted.try_pasted(workspace, "A: Tea?\nB: Please.\nA: Milk?", ["turn-taking"])

    session = interviews.start_session(workspace, bench.items("demo-passages")[0], "overlap")
    interviews.ask(workspace, session, play=True)
    for job, _ in workspace.jobs.waiting():
        work.perform(workspace, job)
    interviews.overrule(workspace, session, Place(0, 0))
    interview_review.overrule_run(workspace, bench.get_run("run-9"), "orrin-light", Place(0, 0))

    daily = workspace.sets.get("daily")
    editing.add_candidate(workspace, daily, 0, "The ferry is cancelled.", "written", "owner")
    editing.edit_reply(workspace, daily, 1, "c1", "Nobody has seen the ladder.", "owner")
    ids = [pin.id for pin in pins.pins(workspace)]
    pins.reword(workspace, ids[1], "An interview", "The second hint helps.")
    pins.reorder(workspace, ids[::-1])
    return session.id


def stop_after(least):
    def watch(message, done, total):
        if least <= done < total:
            raise KeyboardInterrupt

    return watch


def add_stopped_work(workspace):
    """Returns the stopped runs, each with its summed statistics when it is not stopped."""
    questions, unbroken = workspace.datasets.get("demo-questions"), {}
    dialogues = workspace.datasets.get("demo-dialogues")
    for spec in (
        control.specify("select", questions, "tiny"),
        control.specify("reconstruct", dialogues, "random", {"repeats": 12}),
    ):
        with contextlib.suppress(KeyboardInterrupt):
            control.run_now(workspace, spec, stop_after(1))
        stopped = listing.list_runs(workspace)[0]
        assert 0 < stopped.job.done < stopped.job.total
        whole = control.run_now(workspace, spec)
        scores = workspace.results.scores(whole.id)
        unbroken[stopped.name] = sum((Counter(score.stats) for score in scores), Counter())
        workspace.jobs.discard(whole.id)

    settings = {"width": 16, "vocabulary": 300, "epochs": 3, "checkpoint_seconds": 0}
    spec = training_control.specify_training(
        "lstm", workspace.datasets.get("few-train"), "halfway", settings=settings
    )
    with contextlib.suppress(KeyboardInterrupt):
        training_control.train_now(workspace, spec, stop_after(2))
    return unbroken, workspace.jobs.all("train")[0].name


def add_hints():
    # As a proxy, the server answers for a name that stays the same whichever port it has.
    with ModelServer(lambda prompt: f"Which part is that, number {len(prompt)}?") as server:
        os.environ["HTTP_PROXY"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["OPENAI_BASE_URL"] = "http://models.invalid/v1"
        return call(HINTED)["run"]


def interface():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    methods = {name: each for name, each in vars(coherence.Workbench).items() if name[0] != "_"}
    records = {name: getattr(coherence, name) for name in coherence.__all__}
    return {
        "options": options(),
        "variables": sorted(set(re.findall(r"\b(?:COHERENCE|OPENAI|RAY)_[A-Z_]+", manual))),
        "methods": {name: list(inspect.signature(one).parameters) for name, one in methods.items()},
        "records": {name: list(getattr(one, "model_fields", ())) for name, one in records.items()},
        "settings": {name: list(task_named(name).settings_type.model_fields) for name in TASKS},
        "recipes": {
            recipe.name: {
                "presets": list(recipe.presets),
                "settings": list(recipe.settings_type.model_fields),
            }
            for recipe in list_recipes()
        },
    }


def main(out):
    recorded = interface()
    os.chdir(tempfile.mkdtemp())
    os.environ["COHERENCE_WORKSPACE"] = "workspace"
    replies, workspace = follow_manual(), Workspace()
    recorded["keys"] = {line: sorted(keys_of(reply)) for line, reply in replies.items()}
    recorded["token"] = next(r["link"] for r in replies.values() if "link" in r).split("=")[1]
    recorded["session"] = add_what_only_screens_make(workspace)
    recorded["unbroken"], recorded["training"] = add_stopped_work(workspace)
    recorded["hinted"] = {"command": HINTED, "run": add_hints()}
    recorded["lists"] = {what: call(f"list {what}")[what] for what in LISTS}
    recorded["hashes"] = {one.name: one.hash for one in workspace.datasets.all()}
    runs = [run for run in listing.list_runs(workspace) if run.job.status == "done"]
    recorded["runs"] = {
        run.name: {
            "signature": run.signature,
            "metrics": {name: figure.value for name, figure in run.metrics.items()},
            "rows": exported(run.name),
        }
        for run in runs
    }
    recorded["set"] = exported("daily")
    for name in recorded["hashes"]:
        call(f"export {name} --out files/{name}.jsonl")
    for run in runs:
        call(f"export {run.name} --out files/{run.name}.jsonl")
    call("export daily --out files/batch.csv")
    call("export daily --format judgements --out files/judgements.csv")
    call("rate first --out files/sheet.csv --rater third")

    out.mkdir(parents=True)
    call(f"backup --out {out / 'backup.zip'}")
    workspace.database.engine.dispose()
    for folder in ("workspace", "files"):
        shutil.make_archive(str(out / folder), "zip", folder)
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in recorded.items())
    (out / "recorded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    pages = (ROOT / "docs" / f"{page}.md" for page in ("python", "statistics"))
    blocks = (
        re.findall(r"```python\n.*?```", page.read_text("utf-8"), re.DOTALL) for page in pages
    )
    (out / "python.md").write_text(
        "\n\n".join(b for found in blocks for b in found) + "\n", "utf-8"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
