"""BERT, GraphFlow, HAM and ExCorD, on a random encoder of a few thousand weights."""

import json
from dataclasses import replace

import pytest

from coherence.features.interview.recipes.examples import examples_of, replace_pronoun
from coherence.features.interview.records import AnswerRequest, AttemptIndex
from coherence.features.interview.settings import AnswerSettings
from coherence.features.interview.task import ANSWER, case_of
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Answer
from coherence.records.systems import SystemSpec
from coherence.training.recipes import recipe_named
from tests.features.interview.scripts import NO, conversation
from tests.training import tiny

pytestmark = pytest.mark.slow

READERS = ("bert", "graphflow", "ham", "excord")
PASSAGE = "your sister called good morning tea please take a coat"
NEXT = "what for"
# The second questions are the same, so only the history can tell their answers apart.
LESSONS = [
    conversation(("who", "your sister"), (NEXT, "tea please"), passage=PASSAGE, id="one"),
    conversation(("how", "good morning"), (NEXT, "a coat"), ("is it", NO), passage=PASSAGE),
]
ACTS = {"yesno": "y", "followup": "n"}
LESSONS[0] = LESSONS[0].model_copy(
    update={"exchanges": tuple(each.model_copy(update=ACTS) for each in LESSONS[0].exchanges)}
)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return str(tiny.bert(tmp_path_factory.mktemp("encoder")))


def recipe_of(name, encoder, items=LESSONS, **changes):
    info = recipe_named(name)
    usual = {"model": encoder, "freeze_embeddings": False, "keep": "last", "batch_size": 5}
    usual |= {"width": 16, "hops": 1} if name == "graphflow" else {}
    settings = info.settings("small", usual | changes)
    return info.implementation()(settings, items, items, 0)


def trained(recipe, folder):
    from coherence.training.loop import KEPT, Loop

    recipe.validate = dict
    Loop(recipe, recipe.settings, 0, folder).run(lambda step: None)
    spec = SystemSpec(text="hf:kept", kind="hf", target=str(folder / KEPT))
    return ANSWER.load(spec, AnswerSettings()).system


@pytest.fixture(scope="module", params=READERS)
def learnt(request, encoder, tmp_path_factory):
    """A recipe, its F1 before training, and the trained system as loaded from its folder."""
    recipe = recipe_of(request.param, encoder, epochs=60, learning_rate=1e-2)
    before = recipe.validate()["f1"].value
    return recipe, before, trained(recipe, tmp_path_factory.mktemp(request.param))


def test_a_reader_learns_its_lessons_and_knows_them_after_loading(learnt):
    recipe, before, system = learnt
    assert before < 0.7
    assert recipe.validation.measure(system)["f1"].value == 1


def test_a_reader_says_why_by_its_likeliest_answers_of_which_the_first_is_its_own(learnt):
    case, settings = case_of(LESSONS[1]), AnswerSettings()
    (transcript,) = ANSWER.predict(learnt[2], [case], settings, 0)
    found = ANSWER.explain(learnt[2], case, transcript, settings)
    assert [row["Answer"] for row in found.rows[::4]] == [
        "good morning",
        "a coat",
        "(cannot answer)",
    ]
    assert all(row["Given"] and row["Right"] for row in found.rows[::4])
    assert sum(row["Probability"] for row in found.rows[:4]) <= 1 + 1e-5


def test_a_readers_own_way_of_reading_the_history_changes_its_answer(learnt):
    recipe, _, system = learnt
    first, second = (examples_of(lesson)[1].request for lesson in LESSONS)
    assert first.question == second.question
    assert [reply.text for reply in system([first, second])] == ["tea please", "a coat"]
    # HAM reads only where earlier answers were, and BERT and ExCorD only what was said.
    moved = {"spans": second.spans}, {"history": second.history}
    expected = {"ham": ["a coat", "tea please"], "graphflow": None}
    if request := expected.get(recipe.settings.architecture, ["tea please", "a coat"]):
        assert [system([replace(first, **change)])[0].text for change in moved] == request


def test_graphflow_remembers_through_its_state_alone(encoder, tmp_path):
    recipe = recipe_of("graphflow", encoder, epochs=60, learning_rate=1e-2, history_turns=0)
    requests = [examples_of(lesson)[1].request for lesson in LESSONS]
    assert [reply.text for reply in trained(recipe, tmp_path)(requests)] == ["tea please", "a coat"]


def test_graphflow_links_ten_neighbours_and_its_memory_changes_no_answer(encoder):
    import torch

    network = recipe_of("graphflow", encoder).model
    edges = network.edges(torch.randn(30, 32))
    assert (edges > 0).sum(1).tolist() == [10] * 30
    requests = [example.request for example in examples_of(LESSONS[1])]
    with torch.no_grad():
        in_turn = network(requests)[-1]
        network.clear_cache()
        assert torch.equal(network(requests[-1:])[0].start, in_turn.start)


def test_ham_learns_the_dialogue_acts(learnt):
    recipe, _, system = learnt
    replies = system([examples_of(lesson)[0].request for lesson in LESSONS])
    expected = (
        [("y", "n"), ("x", "m")] if recipe.settings.architecture == "ham" else [(None,) * 2] * 2
    )
    assert [(reply.yesno, reply.followup) for reply in replies] == expected


def test_excords_loss_adds_half_the_rewritten_loss_and_half_the_divergence(encoder, tmp_path):
    from coherence.features.interview.recipes.readers import divergence

    row = {"QuAC_dialog_id": "one", "Question_no": 2, "Question": NEXT, "History": []}
    (file := tmp_path / "canard.json").write_text(json.dumps([row | {"Rewrite": "tea or coffee"}]))
    recipe, example = recipe_of("excord", encoder, rewrites=str(file)), examples_of(LESSONS[0])[1]
    plain, full = recipe.model(
        [example.request, replace(example.request, question="tea or coffee")]
    )
    parts = recipe.loss_of(example, plain), recipe.loss_of(example, full), divergence(plain, full)
    assert parts[2] > 0
    total = parts[0] + 0.5 * parts[1] + 0.5 * parts[2]
    assert recipe.loss([example]).item() == pytest.approx(total.item(), abs=1e-6)


@pytest.mark.parametrize(
    ("question", "rewritten"),
    [
        ("Where was she born?", "Where was Edda born?"),
        ("What was her trade?", "What was Edda's trade?"),
        ("Who helped her?", "Who helped Edda?"),
        ("Where is the shop?", "Where is the shop?"),
    ],
)
def test_without_canard_the_title_replaces_a_pronoun(question, rewritten):
    assert replace_pronoun(question, "Edda (baker)") == rewritten


def test_coqas_yes_no_and_free_answers_are_learnt(encoder, tmp_path):
    asked = ("is it", "Yes."), ("how", "no"), ("who", "The Sister"), (NEXT, "unknown")
    lesson = conversation(*asked, passage=PASSAGE, style="coqa")
    exchanges = [
        each.model_copy(update={"answer": Answer(text=each.answer.text, start=0, end=18)})
        for each in lesson.exchanges
    ]
    lesson = lesson.model_copy(update={"exchanges": tuple(exchanges)})
    system = trained(recipe_of("bert", encoder, [lesson], epochs=50, learning_rate=1e-2), tmp_path)
    replies = system([example.request for example in examples_of(lesson)])
    assert [reply.text for reply in replies] == ["yes", "no", "sister", "unknown"]


def test_windows_give_each_token_one_state_and_a_span_its_exact_offsets(tmp_path):
    import torch

    from coherence.features.interview.systems.readers.encoding import EncoderInput

    recipe = recipe_of("ham", str(tiny.bert(tmp_path)), window=32)
    encoder = recipe.model.encoder
    # Without layers and positions, a token's state says only which token it is.
    encoder.encoder.layer = torch.nn.ModuleList()
    encoder.embeddings.position_embeddings.weight.data.zero_()
    read = recipe.model.encoding.read
    alone = torch.cat([each.tokens for each in read([EncoderInput([], [k]) for k in range(5, 85)])])
    for size in range(1, 81):
        (states,) = read([EncoderInput([3, 4], list(range(5, 5 + size)))])
        assert torch.allclose(states.tokens, alone[:size], atol=1e-5)
    passage = "👋  Tea é </s> \n please. " * 9
    requests = [
        AnswerRequest(AttemptIndex(0, 0), text, (), "who " * 50, NO) for text in (" ", passage)
    ]
    nothing, reply = recipe.system(requests)
    assert nothing.text == NO
    assert reply.text == passage[reply.start : reply.end] == reply.text.strip()


def test_a_decoder_is_refused_as_an_encoder(tmp_path):
    with pytest.raises(InputError, match="is no encoder"):
        recipe_of("bert", str(tiny.decoder(tmp_path)))


@pytest.mark.parametrize("task", ["answer", "interview"])
def test_a_trained_reader_is_run_by_its_name(task, cli, workspace, encoder):
    workspace.datasets.add("lessons", "qa", LESSONS, Source())
    cli("train", "ham", "--data", "lessons", "--name", "mine", "--set", f"model={encoder}")
    run = cli("run", task, "lessons", "--system", "mine")
    assert (run["items"], run["failed"]) == (5, 0)
    assert "system:mine" in run["signature"]
    (workspace.systems.folder("mine") / "reader.safetensors").write_text("damaged")
    assert "train again" in cli("run", task, "lessons", "--system", "mine", fails=2)
