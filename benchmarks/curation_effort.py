"""The work of finishing 50 DailyDialog test questions, by the method dense and by guided.

Candidates come from DailyDialog train. A curator is played from `curation_labels.json`, which is
model-labelled: it removes each marked candidate that is not a wrong reply, keeps the marked ones,
and drops a question whose GOLD is not acceptable. The workers' jobs run between its actions.

Replies that have no label go to a sheet, shuffled and without their method, with the GOLDs among
them. Write `NUMBER LABEL` pairs for it in a file, and run again with --labels FILE. With --models,
pretrained models then answer the guided set and its random twin.

Run: python -m benchmarks.curation_effort FOLDER [--labels FILE] [--models]
"""

import argparse
import json
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.workspaces import workspace_with
from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.figures import compare
from coherence.features.curation import freezing
from coherence.features.curation.audit import audit
from coherence.features.curation.jobs import create_set_now, keep_supplied
from coherence.features.curation.judging import entry_about, record_judgements, reply_code
from coherence.features.curation.mining import plan_set
from coherence.features.curation.raters import measure_agreement
from coherence.jobs.execution import run_job
from coherence.records.base import fingerprint
from coherence.records.curation import CandidateReply, CuratedSet, QuestionState, Verdict
from coherence.records.datasets import Dataset
from coherence.records.jobs import Run
from coherence.records.orders import seeded
from coherence.store.workspace import Workspace
from coherence.views.numbers import figure

LABELS = Path(__file__).with_name("curation_labels.json")
VERDICTS: dict[str, Verdict] = {"a": "acceptable", "n": "wrong", "o": "wrong", "u": "ungrammatical"}
"""By label. `n` is a near miss: on the topic, but wrong in its speaker, subject, time or facts.
`o` is off the topic."""
QUESTIONS, SEED, SPARE = 50, 14, 2
MODELS = (
    "distilbert/distilgpt2",
    "openai-community/gpt2",
    "google/flan-t5-small",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
)
_ANY = {"bounds": (0.0, None)}
MEASURES = (
    ratio("judgements", "judgements a finished question", "judgements", "finished", **_ANY),
    ratio("actions", "actions a finished question", "actions", "finished", **_ANY),
    ratio("acceptable", "acceptable, of the judged candidates", "a", "judged"),
    ratio("near", "near misses, of the false candidates", "n", "false"),
)


def key_of(context: Sequence[str], reply: str) -> str:
    return fingerprint(list(context), reply)[:10]


@dataclass
class Curator:
    """Acts as the board lets a curator act. A reply without a label is taken to be as it seems."""

    workspace: Workspace
    labels: dict[str, str]
    unlabelled: dict[tuple[str, ...], set[str]] = field(default_factory=dict)
    guessed: int = 0

    def label(self, question: QuestionState, reply: CandidateReply) -> str | None:
        context = tuple(turn.text for turn in question.stem.context)
        if (label := self.labels.get(key_of(context, reply.text))) is None:
            self.unlabelled.setdefault(context, set()).add(reply.text)
        return label

    def verdict(self, question: QuestionState, reply: CandidateReply) -> Verdict:
        self.guessed += (label := self.label(question, reply)) is None
        return VERDICTS[label or ("a" if reply.is_gold else "o")]

    def finish(self, curated: CuratedSet, position: int) -> QuestionState:
        while True:
            keep_supplied(self.workspace, curated, position)
            while waiting := self.workspace.jobs.waiting():
                run_job(self.workspace, waiting[0][0])
            (question,) = self.workspace.sets.questions(curated.id, [position])
            if question.state != "open":
                return question
            gold, *others = question.current
            lacking = curated.judging.false_needed - sum(r.outcome == "wrong" for r in others)
            pending = [reply for reply in others if reply.outcome == "pending"]
            marked = [(reply, self.verdict(question, reply)) for reply in pending[:lacking]]
            if not all(self.label(question, reply) for reply, _ in marked):
                for reply in pending[: lacking + SPARE]:
                    self.label(question, reply)
            if (said := self.verdict(question, gold)) != "acceptable":
                self.act(curated, [(gold, said)])
            else:
                self.act(curated, [each for each in marked if each[1] != "wrong"][:1] or marked)

    def act(self, curated: CuratedSet, said: Sequence[tuple[CandidateReply, Verdict]]) -> None:
        fields = {"kind": "ruling", "action": secrets.token_hex(8)}
        entries = [
            (reply_code(curated, r.id, r.text), entry_about(r, "model", verdict=verdict, **fields))
            for r, verdict in said
        ]
        record_judgements(self.workspace, curated, entries)

    def stats(self, curated: CuratedSet, question: QuestionState) -> dict[str, float]:
        raters = measure_agreement([question], curated.judging).raters
        judged = [r for r in question.current if not r.is_gold and r.outcome != "pending"]
        labels = Counter(self.label(question, reply) for reply in judged)
        return {
            "finished": float(question.state == "ready"),
            "judgements": sum(rater.judgements for rater in raters),
            "actions": sum(rater.actions for rater in raters),
            "judged": len(judged),
            "false": labels["n"] + labels["o"],
            "a": labels["a"],
            "n": labels["n"],
        }


def exchange_labels(folder: Path, answers: Path | None) -> dict[str, str]:
    """Add the answers to the last sheet to the stored labels."""
    labels: dict[str, str] = json.loads(LABELS.read_bytes()) if LABELS.exists() else {}
    if answers:
        keys, said = json.loads((folder / "sheet.json").read_bytes()), answers.read_text().split()
        labels |= {keys[int(n)]: label for n, label in zip(said[::2], said[1::2], strict=True)}
        LABELS.write_text(json.dumps(labels, indent=0, sort_keys=True) + "\n")
    return labels


def write_sheet(folder: Path, unlabelled: dict[tuple[str, ...], set[str]]) -> None:
    lines: list[str] = []
    keys: list[str] = []
    for context in sorted(unlabelled, key=fingerprint):
        lines += ["", *(f"{'AB'[k % 2]}: {text}" for k, text in enumerate(context))]
        replies = sorted(unlabelled[context])
        for reply in seeded("sheet", *context).sample(replies, len(replies)):
            lines.append(f"  {len(keys)} {reply}")
            keys.append(key_of(context, reply))
    (folder / "sheet.txt").write_text("\n".join(lines), encoding="utf-8")
    (folder / "sheet.json").write_text(json.dumps(keys))
    print(f"{len(keys)} replies need a label: {folder / 'sheet.txt'}")


def score_models(workspace: Workspace, label: str, dataset: Dataset) -> None:
    runs = [run_now(workspace, specify_run("select", dataset, f"hf:{name}")) for name in MODELS]
    for metric in ("accuracy", "accuracy_sum"):
        print(f"{label}, {metric}:")
        for run in runs:
            print(f"  {run.label}: {figure(run.metrics[metric])}")
        values = [run.metrics[metric].value or 0 for run in runs]
        gaps = [compare(workspace, *pair)[metric] for pair in combinations(runs, 2)]
        apart = sum(gap.p is not None and gap.p < 0.05 for gap in gaps)
        print(
            f"  range {np.ptp(values):.1%}; {apart} of {len(gaps)} pairs have p < 0.05", flush=True
        )
        print(f"  only one of a pair is right on {disagreement(workspace, runs, metric):.0%}")


def disagreement(workspace: Workspace, runs: Sequence[Run], metric: str) -> float:
    column = metric.replace("accuracy", "credit")
    right = [np.array([s.stats[column] for s in workspace.results.scores(r.id)]) for r in runs]
    return float(np.mean([np.abs(a - b).mean() for a, b in combinations(right, 2)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the workspace, which keeps its index")
    parser.add_argument("--labels", type=Path, help="the answers to the last sheet")
    parser.add_argument("--models", action="store_true")
    asked, names = parser.parse_args(), ("dailydialog-test", "dailydialog-train")
    with workspace_with(
        *(() if asked.folder.exists() else names), folder=asked.folder
    ) as workspace:
        curator = Curator(workspace, exchange_labels(asked.folder, asked.labels))
        test, train = map(workspace.datasets.get, names)
        sets, rows = {}, {}
        for method in ("dense", "guided"):
            settings = {"method": method, "limit": QUESTIONS, "sample": True, "seed": SEED}
            plan = plan_set(workspace, workspace.free_name(method), test, [train], settings)
            sets[method] = curated = create_set_now(workspace, plan)
            rows[method] = [
                curator.stats(curated, curator.finish(curated, k)) for k in range(QUESTIONS)
            ]
        if curator.guessed:
            return write_sheet(asked.folder, curator.unlabelled)
        for method, curated in sets.items():
            states, aside = (
                workspace.sets.states(curated.id),
                workspace.sets.set_aside_counts(curated.id),
            )
            print(f"{method}, model-labelled: {states}, set aside {aside}")
            for each in MEASURES:
                found = estimate(each, rows[method], list(map(str, range(QUESTIONS))))
                print(f"  {each.label}: {figure(found, each.is_rate)}")
            for shortcut in audit(workspace, curated, freezing.ready_questions(workspace, curated)):
                print(f"  {shortcut.label}: {figure(shortcut.accuracy)}", flush=True)
        if asked.models:
            version = freezing.freeze(workspace, sets["guided"]).dataset
            score_models(workspace, "guided", version)
            score_models(
                workspace,
                "its random twin",
                freezing.build_twin(workspace, sets["guided"], version),
            )
    return None


if __name__ == "__main__":
    main()
