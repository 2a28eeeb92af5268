"""BERT, GraphFlow, HAM and ExCorD, on a random encoder of a few thousand weights."""

import json
from dataclasses import replace
from runpy import run_path

import pytest

from coherence.features.interview.recipes.examples import examples_of
from coherence.features.interview.records import AnswerRequest, AttemptIndex
from coherence.features.interview.settings import AnswerSettings
from coherence.features.interview.task import ANSWER, case_of
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Answer
from coherence.records.resources import MODELS
from coherence.records.systems import SystemSpec
from coherence.training.recipes import recipe_named
from tests.features.interview.scripts import NO, SOLD, WHO, conversation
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


def test_graphflow_encodes_a_question_once_whatever_went_before_it(encoder):
    import torch

    network, reads = recipe_of("graphflow", encoder, joint=True).model, []
    network.narrow.register_forward_pre_hook(lambda _, given: reads.append(len(given[0])))
    torch.nn.init.normal_(network.start.weight)
    first, second = (examples_of(lesson)[1].request for lesson in LESSONS)
    with torch.no_grad():
        one, other = network([first, second])
        # Four turns ask three different questions.
        assert reads.count(len(PASSAGE.split())) == 3
        assert not torch.equal(one.start, other.start)
        network.clear_cache()
        assert torch.equal(network([second])[0].start, other.start)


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


def test_excord_has_the_rewriter_write_what_canard_lacks_and_says_how_many(encoder, tmp_path):
    row = {"QuAC_dialog_id": "one", "Question_no": 2, "Question": NEXT, "History": []}
    (file := tmp_path / "canard.json").write_text(json.dumps([row | {"Rewrite": "tea or coffee"}]))
    note = recipe_of("excord", encoder, rewrites=str(file)).note
    assert note == "Of 5 self-contained questions, the rewriter 'built-in' wrote 4 (80%)."


@pytest.mark.parametrize("name", READERS)
def test_an_adapter_starts_from_a_models_own_answers_and_is_saved_whole(name, tmp_path):
    import torch

    from coherence.backends.models import load_unshared

    start = str(tiny.bert(tmp_path / "squad", "BertForQuestionAnswering"))
    own = {"joint": True} if name == "graphflow" else {}
    own |= {"distances": True} if name in ("graphflow", "ham") else {}
    recipe = recipe_of(name, start, rank=2, epochs=2, learning_rate=1e-2, **own)
    squad = load_unshared(start, "AutoModelForQuestionAnswering").model.qa_outputs
    assert torch.equal(recipe.model.heads.span.weight, squad.weight)
    loaded = trained(recipe, tmp_path).answerer.network
    assert not (tmp_path / "kept" / "model.safetensors").exists()
    requests = [example.request for example in examples_of(LESSONS[1])]
    with torch.no_grad():
        for before, after in zip(recipe.model.eval()(requests), loaded(requests), strict=True):
            assert torch.allclose(before.start, after.start, atol=0.05)
    further = recipe_of("bert", str(tmp_path / "kept"), rank=2)
    assert torch.equal(further.model.heads.span.weight, loaded.heads.span.weight)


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


def test_a_reader_that_is_unsure_where_an_answer_ends_takes_the_best_f1_on_average():
    import torch

    from coherence.features.interview.systems.ranking import best_on_average

    chances = torch.tensor([0.3, 0.25, 0.25, 0.2])
    starts, ends = torch.tensor([0, 20, 20, 20]), torch.tensor([4, 32, 36, 43])
    assert best_on_average(PASSAGE, chances, starts, ends) == 2


def test_spans_that_say_the_same_in_two_places_count_for_each_other():
    import torch

    from coherence.features.interview.systems.ranking import best_on_average

    chances, starts = torch.tensor([0.4, 0.35, 0.25]), torch.tensor([0, 4, 8])
    assert best_on_average("one tea tea", chances, starts, starts + 3) == 1


def test_the_margin_to_abstain_is_tuned_on_validation_data_and_saved(encoder, tmp_path):
    from coherence.features.interview.systems.readers.config import reader_config

    silent = [conversation(("who", NO), ("how", NO), passage=PASSAGE)]
    recipe = recipe_of("bert", encoder, silent)
    assert recipe.validation.measure(recipe.system)["f1"].value == 0
    assert recipe.validate()["f1"].value == 1
    recipe.save(tmp_path)
    assert reader_config(str(tmp_path)).abstain_margin < 0


@pytest.mark.parametrize(("weighs", "strong", "weak"), [(False, NO, NO), (True, "tea", NO)])
def test_high_scores_of_spans_can_count_against_abstaining(encoder, weighs, strong, weak):
    import torch

    from coherence.features.interview.systems.readers.networks import ReaderLogits

    reader = recipe_of("bert", encoder, weigh_spans=weighs).system
    tea = torch.tensor([0.0 if word == "tea" else -9.0 for word in PASSAGE.split()])
    unknown_leads = torch.tensor([0.0, 1.0, -9.0, -9.0])
    reader.network.logits = lambda _: [ReaderLogits(tea + k, tea, unknown_leads) for k in (2, -2)]
    requests = [example.request for example in examples_of(LESSONS[0])]
    assert [reply.text for reply in reader(requests)] == [strong, weak]


@pytest.mark.parametrize("name", READERS)
def test_a_shipped_reader_answers_at_once(name):
    settings, case = AnswerSettings(), case_of(conversation(WHO, SOLD))
    system = ANSWER.load(SystemSpec(text=name, kind="builtin", target=name), settings).system
    (transcript,) = ANSWER.predict(system, [case], settings, 0)
    for each, (_, wanted, *_) in zip(transcript.rounds, (WHO, SOLD), strict=True):
        assert wanted in each.attempts[0].reply.text != case.conversation.passage


def test_the_mean_of_adapters_changes_a_layer_by_the_mean_of_their_changes():
    import torch

    mean_adapter = run_path(str(MODELS / "average_readers.py"))["mean_adapter"]
    drawn = torch.randn(2, 2, 40, 4, generator=torch.Generator().manual_seed(0))
    mean = mean_adapter([{"lora_A": down.T, "lora_B": up} for down, up in drawn])
    wanted = sum(up @ down.T for down, up in drawn) / 2
    assert torch.allclose(mean["lora_B"].float() @ mean["lora_A"].float(), wanted, atol=0.02)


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
