import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.backends.generation import TextGenerator
from coherence.backends.tokens import encode
from coherence.evaluation.control import run_now, specify_run
from coherence.features.reconstruction.records import ReconstructSettings, shuffle_dialogues
from coherence.features.reconstruction.systems.loading import load_model
from coherence.features.reconstruction.systems.prompted import ConstrainedDecoding
from coherence.features.reconstruction.text import format_order
from coherence.records.errors import InputError
from coherence.records.items import Dialogue
from coherence.records.orders import is_permutation
from tests.training import tiny

pytestmark = pytest.mark.slow

SPELLINGS = {
    "letters": lambda word: [ord(letter) for letter in word],
    "words": lambda word: [int.from_bytes(word.encode())],
    "all unknown": lambda word: [0] * len(word),
}
GENERATORS = ("decoder", "plain_decoder", "bart")
AWKWARD = "$5 {dialogue} {{ 7*7 }} {count} </s><s> %s 你好"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {name: str(getattr(tiny, name)(tmp_path_factory.mktemp(name))) for name in GENERATORS}


def cases_of(*lengths):
    items = [Dialogue(id=str(n), turns=tiny.turns(*["tea please"] * n)) for n in lengths]
    return shuffle_dialogues(items, ReconstructSettings(), 0)


@given(st.integers(1, 24), st.sampled_from(list(SPELLINGS)), st.randoms())
def test_constrained_decoding_gives_a_permutation_whatever_the_model_prefers(count, spelling, rng):
    rule, steps = ConstrainedDecoding(count, SPELLINGS[spelling]), 0
    while not rule.finished:
        rule.advance(rng.choice(rule.allowed()))
        steps += 1
    assert is_permutation(rule.order, count)
    assert rule.text == format_order(rule.order)
    assert steps <= rule.limit


@given(st.integers(1, 14).flatmap(lambda n: st.permutations(range(1, n + 1))))
def test_constrained_decoding_forbids_no_permutation(order):
    rule = ConstrainedDecoding(len(order), SPELLINGS["letters"])
    for token in SPELLINGS["letters"](format_order(order)):
        assert token in rule.allowed()
        rule.advance(token)
    assert rule.order == tuple(order)


@given(st.integers(1, 6), st.sampled_from(["order", "position"]), st.data())
def test_a_constrained_classifier_gives_a_permutation_from_any_scores(count, labels, data):
    import torch

    from coherence.features.reconstruction.systems.classifiers import decode_classes

    row = st.lists(st.floats(width=32), min_size=6, max_size=6)
    logits = torch.tensor(data.draw(st.lists(row, min_size=count, max_size=count)))
    assert is_permutation(decode_classes(logits, labels, constrained=True), count)


@pytest.mark.parametrize("model", GENERATORS)
def test_an_untrained_model_is_unusable_when_free_and_a_permutation_when_constrained(models, model):
    cases = cases_of(3, 11, 12)
    for decoding, usable in (("free", False), ("constrained", True)):
        outputs = load_model(models[model], ReconstructSettings(decoding=decoding)).system(cases, 0)
        for case, output in zip(cases, outputs, strict=True):
            assert is_permutation(output.order, len(case.shown)) == usable


@pytest.mark.parametrize("model", GENERATORS)
def test_a_batch_writes_what_its_items_write_alone(models, model):
    system, cases = load_model(models[model], ReconstructSettings()).system, cases_of(2, 3, 4)
    assert system(cases, 0) == [system([case], 0)[0] for case in cases]


@pytest.mark.parametrize(("model", "ends"), [("decoder", 1), ("plain_decoder", 0), ("bart", 1)])
def test_text_reaches_the_prompt_unchanged_and_makes_no_special_token(models, model, ends):
    system = load_model(models[model], ReconstructSettings()).system
    prompt = system.prompt(tiny.turns(AWKWARD, "ok"))
    assert AWKWARD in prompt.text
    assert AWKWARD in system.generator.tokenizer.decode(prompt.ids)
    assert prompt.ids.count(system.generator.tokenizer.eos_token_id) == ends


def test_a_unigram_vocabulary_makes_no_special_token_of_text_either():
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    pieces = [("[UNK]", 0.0), ("[SEP]", 0.0), *((letter, -5.0) for letter in "[SEP]a")]
    core = Tokenizer(models.Unigram(pieces, unk_id=0))
    words = PreTrainedTokenizerFast(tokenizer_object=core, sep_token="[SEP]", unk_token="[UNK]")
    assert words.convert_ids_to_tokens(encode(words, "a[SEP]")["input_ids"]) == list("a[SEP]")


@pytest.mark.parametrize("model", GENERATORS)
def test_likelihoods_are_those_of_the_models_own_loss(models, model):
    import torch

    generator = TextGenerator.load(
        models[model], "encoder-decoder" if model == "bart" else "decoder"
    )
    prompts = [generator.prompt("tea or coffee " * n) for n in (10, 11)]
    for prompt, found in zip(prompts, generator.likelihoods(prompts, ["True", "No"]), strict=True):
        answer = generator.ids("True")
        inputs = {"input_ids": prompt.ids + answer, "labels": [-100] * len(prompt.ids) + answer}
        if model == "bart":
            begun = [2, 0, *answer[:-1]]
            inputs = {
                "input_ids": prompt.ids,
                "decoder_input_ids": begun,
                "labels": [-100, *answer],
            }
        loss = generator.pretrained.model(**{k: torch.tensor([v]) for k, v in inputs.items()}).loss
        assert found[0] == pytest.approx(-loss.item() * len(answer), abs=1e-3)


def test_a_dialogue_too_long_for_the_model_fails_alone_and_is_not_cut(workspace, tmp_path):
    long = Dialogue(id="long", turns=tiny.turns("tea " * 100, "ok"))
    data = tiny.add(workspace, "few", [*tiny.dialogues(), long])
    system = f"hf:{tiny.plain_decoder(tmp_path / 'model', positions=64)}"
    run = run_now(workspace, specify_run("reconstruct", data, system, {"prompt": "{dialogue}"}))
    (failure,) = workspace.results.failures(run.id)
    assert failure.key == "long"
    assert "this model takes 64. Nothing was cut" in failure.error


def test_an_untrained_encoder_is_refused_with_the_command_that_trains_it(tmp_path):
    with pytest.raises(InputError, match="coherence train bert-tokens"):
        load_model(str(tiny.bert(tmp_path)), ReconstructSettings())
