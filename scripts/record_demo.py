"""Records the demo: real runs on its data, a half-curated set, pins and the tour.

It writes `data/demo/recorded.zip`. The set is judged from `data/demo/verdicts.json`, which is
model-labelled. If a candidate has no verdict there, it is printed, and nothing is written.

Run: python scripts/record_demo.py
"""

import json
import sys
from tempfile import TemporaryDirectory

from coherence import Workbench
from coherence.demo.workspace import RECORDING, TOUR
from coherence.features.curation.freezing import build_twin
from coherence.features.curation.judging import entry_about, record_judgements, reply_code
from coherence.records.curation import CuratedSet
from coherence.records.jobs import Json, Run
from coherence.store.workspace import Workspace

NLI = "hf:cross-encoder/nli-deberta-v3-base"
LANGUAGE_MODEL = "hf:distilbert/distilgpt2"
READER = "hf:deepset/roberta-base-squad2"
QUESTIONS, JUDGED = 40, 20
RATER = "model-labelled"


def percent(run: Run, metric: str) -> str:
    return f"{run.metrics[metric].value:.0%}"


def link(label: str, screen: str, *runs: Run, **address: object) -> Json:
    named = (
        {"dataset": runs[0].spec.dataset_id, "runs": ",".join(str(r.id) for r in runs)}
        if runs
        else {}
    )
    return {"label": label, "screen": screen, "address": named | address}


def reconstruction(bench: Workbench) -> Json:
    # A screen opens on the dataset of its newest run, so the hypotheses are ordered first.
    restored = bench.run("reconstruct", "demo-hypotheses", "orderer")
    shown, rule, model = (
        bench.run("reconstruct", "demo-dialogues", system)
        for system in ("as-shown", "turn-taking", "orderer")
    )
    bench.run("entail", "demo-hypotheses", "majority")
    asked = [
        bench.run("entail", "demo-hypotheses", NLI, condition="original"),
        bench.run("entail", "demo-hypotheses", NLI, condition="shuffled"),
        bench.run(
            "entail", "demo-hypotheses", NLI, condition="reconstructed", orders=restored.name
        ),
    ]
    bench.pin(shown, rule, model, note="Taking turns is not enough to put a dialogue in order.")
    original, shuffled, reconstructed = (percent(run, "accuracy") for run in asked)
    return {
        "title": "Can a model put turns back in order?",
        "paper": "Chan, Jain and Narayanan",
        "finding": "Their best model restored 42% of shuffled dialogues. It judged entailment "
        "less well on shuffled turns, and as well as ever on the order that it restored.",
        "here": f"Here the orderer restores {percent(model, 'exact')}, and taking turns "
        f"{percent(rule, 'exact')}. A small entailment model scores {original} on the original "
        f"order, {shuffled} shuffled and {reconstructed} restored.",
        "links": [
            link("See the orders side by side", "reconstruct", rule, model),
            link("See which answers change", "entail"),
        ],
    }


def judge(workspace: Workspace, curated: CuratedSet) -> None:
    """Judge the first questions as a curator would: in order, until each has enough."""
    verdicts = json.loads((RECORDING.parent / "verdicts.json").read_bytes())
    lacking = []
    for question in workspace.sets.questions(curated.id, list(range(JUDGED))):
        known, needed = verdicts.get(question.stem.id, {}), curated.judging.false_needed
        for reply in question.current[1:]:
            if not needed:
                break
            verdict = known.get(reply.text)
            needed -= verdict in ("wrong", None)
            if verdict is None:
                context = [turn.text for turn in question.stem.context]
                lacking.append(json.dumps([question.stem.id, context, reply.text]))
            else:
                entry = entry_about(reply, RATER, kind="ruling", verdict=verdict)
                code = reply_code(curated, reply.id, reply.text)
                record_judgements(workspace, curated, [(code, entry)])
    if lacking:
        sys.exit("\n".join(["These candidates need a verdict:", *lacking]))


def selection(bench: Workbench, workspace: Workspace) -> Json:
    curated = bench.mine("demo-dialogues", ["demo-dialogues"], "demo-set", limit=QUESTIONS)
    judge(workspace, curated)
    version = bench.freeze(curated.name)
    twin = build_twin(workspace, curated, version)
    on_twin, on_set = (
        [bench.run("select", data.name, system) for system in ("overlap", LANGUAGE_MODEL)]
        for data in (twin, version)
    )
    for system in ("overlap", "reply-fit", LANGUAGE_MODEL):
        bench.run("select", "demo-questions", system)
    bench.pin(*on_set, *on_twin, note="The same questions, with chosen and with random candidates.")
    return {
        "title": "Does it matter which false replies a test has?",
        "paper": "Sato, Akama, Ouchi, Suzuki and Inui (2020)",
        "finding": "Selection among wrong replies that resemble the true one ranked ten systems "
        "more as people did than BLEU, METEOR or ROUGE-L.",
        "here": f"Here, on {version.size} curated questions, counting shared words picks the true "
        f"reply in {percent(on_set[0], 'accuracy')}, and in {percent(on_twin[0], 'accuracy')} "
        f"among random replies. For distilgpt2 it is {percent(on_set[1], 'accuracy')} and "
        f"{percent(on_twin[1], 'accuracy')}.",
        "links": [
            link("Finish the half-curated set", "curate", set=curated.id),
            link("See which replies fool a model", "select", *on_set),
        ],
    }


def rating(bench: Workbench) -> None:
    """Make a round that nobody has rated: the demo has no human ratings."""
    systems = ("echo", LANGUAGE_MODEL)
    runs = [bench.run("generate", "demo-dialogues", system, limit=20) for system in systems]
    bench.make_round(runs, "demo-round", contexts=20)


def interview(bench: Workbench) -> Json:
    bench.run("answer", "demo-passages", READER)
    again = bench.run("interview", "demo-passages", READER, interviewer="repeat")
    bench.run("interview", "demo-passages", READER, interviewer="mismatched")
    hinted = bench.run("interview", "demo-passages", READER)
    return {
        "title": "Can a model recover after a hint?",
        "paper": "Li and others (2023), Interview Evaluation",
        "finding": "Hints after a wrong answer let a model be tested on its own earlier answers, "
        "as in a real conversation, without people.",
        "here": f"Here a RoBERTa reader answers {percent(hinted, 'success_1')} at once, "
        f"{percent(hinted, 'success')} with hints, and {percent(again, 'success')} when it is "
        "only asked again.",
        "links": [link("Replay an interview", "interview", hinted, view="replay")],
    }


def main() -> None:
    with TemporaryDirectory() as folder:
        bench, workspace = Workbench(folder), Workspace(folder)
        bench.demo_data()
        first = selection(bench, workspace)
        rating(bench)
        for number, stop in enumerate((first, reconstruction(bench), interview(bench))):
            workspace.notes.add(TOUR, str(number), stop, by=workspace.actor.name)
        bench.backup(RECORDING)
        RECORDING.chmod(0o644)
        workspace.database.engine.dispose()


if __name__ == "__main__":
    main()
