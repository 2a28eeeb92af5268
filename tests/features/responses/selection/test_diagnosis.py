from coherence.evaluation.control import run_now, specify_run
from coherence.features.responses.selection.diagnosis import (
    QuestionResult,
    accuracy_by_tag,
    fooling_candidates,
)
from coherence.features.responses.selection.metrics import ACCURACY
from coherence.features.responses.selection.records import Losses, OptionLoss, SelectCase
from coherence.features.responses.selection.results import (
    counted_results,
    missing_on_twin,
    run_on_twin,
    twin_runs,
    twins_of,
)
from coherence.records.datasets import Source
from tests.features.responses.selection.tiny import question

TENSE, TOPIC = {"reasons": ["wrong tense"]}, {"reasons": ["off topic"]}
QUESTIONS = [
    question("1", "gold", ("was", TENSE), ("boats", TOPIC)),
    question("2", "gold", ("will", TENSE), ("goats", TOPIC)),
]


def results(*losses):
    return {
        one.id: QuestionResult(
            SelectCase(id=one.id, cluster=one.id, question=one),
            given and Losses(options=[OptionLoss(total=total) for total in given]),
        )
        for one, given in zip(QUESTIONS, losses, strict=True)
    }


WEAK, STRONG = results([2, 1, 3], [2, 1, 2]), results([2, 1, 3], [1, 2, 3])


def test_candidates_that_fool_most_systems_come_first_and_a_tie_fools_nobody():
    found = fooling_candidates({"weak": WEAK, "strong": STRONG}, "mean")
    assert [(one.candidate.text, one.fooled, one.scored_by) for one in found] == [
        ("was", ("weak", "strong"), 2),
        ("will", ("weak",), 2),
    ]


def test_accuracy_by_reason_sets_gold_against_each_tagged_candidate():
    found = accuracy_by_tag(WEAK.values(), "reason", "mean")
    assert {tag: (one.value, one.n) for tag, one in found.items()} == {
        "off topic": (0.75, 2),
        "wrong tense": (0, 2),
    }


def test_a_failed_question_counts_as_wrong_for_each_of_its_reasons():
    assert (
        accuracy_by_tag(results([1, 2, 3], None).values(), "reason", "mean")["off topic"].value
        == 0.5
    )


def test_a_curated_set_is_compared_with_its_random_twin_question_by_question(workspace):
    def questions(false):
        return [question(str(k), "two words", false, context=[str(k)]) for k in range(8)]

    curated = workspace.datasets.add("curated", "selection", questions("one"), Source())
    source = Source(details={"twin_of": curated.id})
    random = workspace.datasets.add("random", "selection", questions("now three words"), source)
    twins = twins_of(workspace, curated)
    assert twins == twins_of(workspace, random)
    runs = [
        run_now(workspace, specify_run("select", curated, name)) for name in ("shortest", "longest")
    ]
    run_now(workspace, specify_run("select", random, "shortest"))

    (pair,) = twin_runs(workspace, twins, runs, ACCURACY["mean"])
    assert (pair.gap.value, pair.gap.n, pair.gap.p) == (-1, 8, 2 / 2**8)
    assert missing_on_twin(workspace, twins, runs) == runs[1:]
    run_on_twin(workspace, twins, runs)
    (queued,) = workspace.jobs.all("run", active=True)
    assert (queued.spec["system"], queued.spec["dataset_id"]) == ("longest", random.id)


def test_breakdowns_leave_out_questions_seen_in_training(workspace):
    questions = [question("seen", "a b", ("c", TENSE)), question("new", "a", ("b c", TENSE))]
    dataset = workspace.datasets.add("questions", "selection", questions, Source())
    run = run_now(workspace, specify_run("select", dataset, "longest"))

    def accuracy(run):
        found = accuracy_by_tag(counted_results(workspace, run).values(), "reason", "mean")
        return found["wrong tense"].value, found["wrong tense"].n

    assert accuracy(run) == (0.5, 2)
    assert accuracy(run.model_copy(update={"seen": 1, "seen_keys": ("seen",)})) == (0, 1)
