import random

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.systems import available_systems, resolve_system
from coherence.features.responses.recipes.reply_fit_examples import batches_of, excerpts_of
from coherence.features.responses.recipes.validation import among_random_replies, replies_in
from coherence.features.responses.selection.task import TASK
from coherence.formats import read
from coherence.judges.judge import ReplyInContext
from coherence.judges.reply_fit import HEAD_FILE, ReplyFit
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Candidate, Question
from coherence.records.resources import DATA
from coherence.records.systems import TrainedSystem
from coherence.training.control import specify_training, train_now
from tests.training import tiny

slow = pytest.mark.slow


def questions():
    """Each dialogue's last turn, against the others' last turns."""
    lasts = [lines[-1] for lines in tiny.LINES]
    return [
        Question(
            id=f"q{k}",
            context=tiny.turns(*lines[:-1]),
            gold=lines[-1],
            candidates=tuple(Candidate(id=text, text=text) for text in lasts if text != lines[-1]),
        )
        for k, lines in enumerate(tiny.LINES)
    ]


def scores(judge, context, *replies):
    asked = [ReplyInContext(context=tiny.turns(*context), reply=reply) for reply in replies]
    return [each.score for each in judge.score(asked)]


@pytest.fixture(scope="module")
def shipped():
    return ReplyFit.load()


def test_each_turn_is_learnt_after_its_own_context_and_never_as_its_own_false_reply():
    rng = random.Random(0)
    excerpts = [each for item in tiny.dialogues() for each in excerpts_of(item, rng)]
    (batch,) = batches_of(excerpts, 1000, rng, garbled=1)
    texts = list(batch.texts)
    learnt = [tuple(texts[k] for k in (*each.context, *each.true)) for each in batch.examples]
    assert learnt == [lines[:end] for lines in tiny.LINES for end in range(2, len(lines) + 1)]
    assert all(each.made and not set(each.made) & set(each.true) for each in batch.examples)


@slow
def test_it_learns_from_dialogues_and_goes_on_from_there_with_a_curated_set(workspace, tmp_path):
    talks = tiny.add(workspace, "talks", tiny.dialogues())
    curated = workspace.datasets.add("curated", "selection", questions(), Source())

    def trained(name, data, model, epochs, rate=1e-2):
        settings = {"model": str(model), "epochs": epochs, "learning_rate": rate, "rank": 4}
        allowed = [each for each in (talks, curated) if each != data]
        spec = specify_training("reply-fit", data, name, settings=settings, allow_overlap=allowed)
        train_now(workspace, spec)
        run = run_now(workspace, specify_run("select", curated, name))
        assert run.coverage["seen"] == 4
        return [result.output for result in workspace.results.all(run.id)]

    def right(outputs):
        losses = [[option["total"] for option in each["options"]] for each in outputs]
        return sum(gold < min(false) for gold, *false in losses)

    start = tiny.bert(tmp_path / "start")
    first = trained("first", talks, start, 30)
    assert right(trained("untrained", talks, start, 0)) < right(first) == 4
    assert trained("copy", curated, workspace.systems.folder("first"), 0) == first
    further = trained("further", curated, workspace.systems.folder("first"), 3, rate=1e-3)
    assert further != first
    assert right(further) == 4

    (workspace.systems.folder("copy") / HEAD_FILE).write_bytes(b"cut")
    with pytest.raises(InputError, match="is missing or damaged"):
        ReplyFit.load(workspace.systems.folder("copy"))


def test_a_trained_system_keeps_a_name_that_is_now_built_in(workspace):
    assert resolve_system(workspace, TASK, "reply-fit").kind == "builtin"
    workspace.systems.folder("reply-fit").mkdir(parents=True)
    own = TrainedSystem(name="reply-fit", task="generate", recipe="gru", digest="0")
    workspace.systems.register(own)
    assert resolve_system(workspace, TASK, "reply-fit").trained == own
    offered = [each for each in available_systems(workspace, TASK) if each.name == "reply-fit"]
    assert [each.description for each in offered] == ["Trained here with the recipe gru."]


@slow
def test_the_shipped_model_tells_replies_apart_by_their_context(shipped):
    replies = "A window seat, please.", "I'll have the soup and a glass of water."
    seat, soup = scores(shipped, ["Would you like an aisle seat or a window seat?"], *replies)
    assert seat > soup
    seat, soup = scores(shipped, ["Good evening. Are you ready to order?"], *replies)
    assert soup > seat


@slow
def test_a_score_depends_on_neither_the_form_of_a_reply_nor_the_other_replies(shipped):
    context = ["Are you coming tonight?"]
    forms = (
        "Sorry, I don't think I can.",
        "sorry , i do n't think i can",
        "Sorry , I don ’ t think I can .",
    )
    (alone,) = scores(shipped, context, forms[0])
    *same, empty, long = scores(shipped, context, *forms, "", "[SEP] word " * 2000)
    assert same == pytest.approx([alone] * 3, abs=1e-4)
    assert 0 <= empty <= 1
    assert 0 <= long <= 1


@slow
def test_the_shipped_model_selects_better_with_the_context_than_without(workspace):
    replies = list(replies_in(read(DATA / "demo" / "dialogues.jsonl").items))
    items = [case.question for case in among_random_replies(replies, 40, seed=0).cases]
    dataset = workspace.datasets.add("demo", "selection", items, Source())
    shown, withheld = (
        run_now(workspace, specify_run("select", dataset, "reply-fit", {"context": context}))
        for context in (True, False)
    )
    assert shown.job.failed == withheld.job.failed == 0
    assert shown.metrics["accuracy"].value > 0.5 > withheld.metrics["accuracy"].value
