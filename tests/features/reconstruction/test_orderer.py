import json
import re
from itertools import pairwise, permutations

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertConfig, BertModel, BertTokenizer

from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import load_language_model
from coherence.features.reconstruction.recipes import augmentation
from coherence.features.reconstruction.recipes.orderer import OrdererRecipe
from coherence.features.reconstruction.recipes.settings import OrdererSettings
from coherence.features.reconstruction.systems.orderer.config import OrdererConfig
from coherence.features.reconstruction.systems.orderer.decoding import (
    minimum_risk_order,
    scored_candidates,
)
from coherence.features.reconstruction.systems.orderer.reranking import Reranker
from coherence.features.reconstruction.systems.orderer.system import CONFIG_FILE, Orderer
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Turn
from coherence.records.orders import arranged, is_permutation, seeded, shown_turns, shuffle_of
from coherence.records.resources import MODELS

pytestmark = pytest.mark.slow

SCRIPTS = (
    "Hello there. | Hi, can I help? | One tea, please. | With milk? | No, thanks.",
    "Where is the station? | Past the bridge. | Is it far? | Ten minutes.",
    "It is raining. | Take my coat. | You are kind. | Bring it back. | I will. | Goodbye.",
    "Who won the match? | We did. | Well played!",
)


def spoken_in_turn(texts):
    return tuple(Turn(speaker="AB"[k % 2], text=text) for k, text in enumerate(texts))


DIALOGUES = [
    Dialogue(id=str(number), turns=spoken_in_turn(script.split(" | ")))
    for number, script in enumerate(SCRIPTS)
]
TRUTHS = [shuffle_of(dialogue, seed=1) for dialogue in DIALOGUES]
SHOWN = [shown_turns(d.turns, truth) for d, truth in zip(DIALOGUES, TRUTHS, strict=True)]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Tensors this small spend longer waiting for a second thread than it saves."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    words = sorted(set(re.findall(r"\w+|[^\w\s]", " ".join(SCRIPTS).lower())))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    BertTokenizer({token: k for k, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = BertConfig(
        vocab_size=len(tokens),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
    )
    BertModel(shape).save_pretrained(folder)
    return OrdererConfig(
        encoder=str(folder),
        encoder_layers=(1, 2),
        members=1,
        width=32,
        pair_width=16,
        depth=1,
        dropout=0,
        beam=4,
        max_turns=70,
        max_tokens=1000,
    )


def settings_for(config, **changes):
    shape = config.model_dump(include={"width", "depth", "dropout"})
    return OrdererSettings(model=config.encoder, encoder_layers="1 2", **shape, **changes)


@pytest.fixture(scope="module")
def untrained(config):
    torch.manual_seed(0)
    return Orderer(config.model_copy(update={"members": 2}))


@pytest.fixture(scope="module")
def trained(config):
    chosen = settings_for(config, windows=0, spoken=0)
    recipe = OrdererRecipe(chosen, DIALOGUES, DIALOGUES, seed=0)
    assert recipe.validate()["exact"].value < 1
    optimiser = torch.optim.AdamW(recipe.parameter_groups(), lr=3e-3)
    for epoch in range(25):
        for batch in recipe.batches(epoch):
            optimiser.zero_grad()
            recipe.loss(batch).backward()
            optimiser.step()
    return recipe


def test_a_tiny_model_learns_its_examples_and_predicts_the_same_after_loading(trained, tmp_path):
    assert trained.validate()["exact"].value == 1
    trained.save(tmp_path)
    assert Orderer.load(tmp_path).order_batch(SHOWN) == trained.orderer.order_batch(SHOWN) == TRUTHS


turn_lists = st.lists(
    st.builds(Turn, speaker=st.sampled_from(["A", "B", "", "Zoë"]), text=st.text(max_size=12)),
    max_size=9,
)


@settings(max_examples=30)
@given(st.lists(turn_lists, max_size=3))
def test_decoding_always_gives_a_permutation(untrained, dialogues):
    for turns, order in zip(dialogues, untrained.order_batch(dialogues), strict=True):
        assert is_permutation(order, len(turns))


def test_seventy_identical_turns_give_a_permutation(untrained):
    [order] = untrained.order_batch([[Turn(speaker="", text="Hello.")] * 70])
    assert is_permutation(order, 70)


@pytest.mark.parametrize("weight", [float("nan"), 1e30, 0.0])
def test_a_diverged_network_still_gives_permutations(config, weight):
    orderer = Orderer(config)
    for parameter in orderer.network.parameters():
        parameter.data.fill_(weight)
    for turns, order in zip(SHOWN, orderer.order_batch(SHOWN), strict=True):
        assert is_permutation(order, len(turns))


@settings(max_examples=10)
@given(st.permutations(range(1, 7)))
def test_the_order_shown_does_not_change_the_dialogue_that_comes_back(untrained, shuffle):
    turns = DIALOGUES[2].turns
    shown = arranged(turns, shuffle)
    from_true, from_shown = untrained.order_batch([turns, shown])
    assert arranged(shown, from_shown) == arranged(turns, from_true)


def test_a_dialogue_is_ordered_the_same_alone_and_among_others(untrained):
    dialogues = [*SHOWN, *(turns[:3] for turns in SHOWN)]
    assert untrained.order_batch(dialogues) == [untrained.order_batch([d])[0] for d in dialogues]


@torch.no_grad()
def test_a_wide_beam_finds_the_order_that_scores_best_of_all(untrained):
    turns = SHOWN[1]
    encoded = untrained.encoder.encode(turn.text for turn in turns)
    scorers = untrained.network(untrained.batcher([turns], encoded))
    every = torch.tensor([list(permutations(range(len(turns))))])
    config = untrained.config.model_copy(update={"beam": 24, "element_weight": 0})
    scores = sum(o.score(every, config.link_weight, config.precedence_weight) for o in scorers)
    found = minimum_risk_order(*scored_candidates(scorers, config), config)
    assert found[0].tolist() == every[0, scores.argmax()].tolist()


def test_an_order_that_its_rivals_agree_with_beats_a_lone_favourite():
    orders = torch.tensor([[[3, 2, 1, 0], [0, 1, 2, 3], [0, 1, 3, 2], [1, 0, 2, 3]]])
    scores = torch.tensor([[0.1, 0.0, 0.0, 0.0]])
    assert minimum_risk_order(orders, scores, OrdererConfig(element_weight=0)).tolist() == [
        [3, 2, 1, 0]
    ]
    assert minimum_risk_order(orders, scores, OrdererConfig(element_weight=1)).tolist() == [
        [0, 1, 2, 3]
    ]


LANGUAGE_MODEL = "distilbert/distilgpt2"
STORY = spoken_in_turn(
    ["What is your name?", "My name is Ann.", "How old are you, Ann?", "I am ten years old."]
)


def test_the_reranker_gives_the_differences_between_whole_dialogues_likelihoods():
    reranker = Reranker(LANGUAGE_MODEL, "float32", OrdererConfig(reranker_weight=2))
    scorer = LikelihoodScorer(load_language_model(LANGUAGE_MODEL, "float32", chat=False))
    orders, end = [(0, 1, 2, 3), (0, 3, 2, 1), (2, 3, 0, 1)], "<|endoftext|>"

    def likelihood(order):
        lines = "".join(f"{STORY[k].speaker}: {STORY[k].text}\n" for k in order)
        ids = scorer.pretrained.tokenizer(f"{end}{lines}{end}", return_tensors="pt").input_ids
        with torch.no_grad():
            return -scorer.pretrained.model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)

    for other in orders[1:]:
        first, second = reranker.corrections(STORY, [orders[0], other])
        true = likelihood(orders[0]) - likelihood(other)
        assert first - second == pytest.approx(2 * true, abs=0.01)
    assert reranker.corrections(STORY, [orders[0]] * 2) == [0, 0]


@pytest.mark.parametrize(
    ("lead", "tokens", "winner"),
    [(0.5, 500, 1), (30, 500, 0), (0.5, 20, 0)],
    ids=["close", "sure", "too long"],
)
def test_the_reranker_overturns_only_close_choices_that_it_can_afford(lead, tokens, winner):
    config = OrdererConfig(reranked_tokens=tokens)
    orders, scores = torch.tensor([[0, 3, 2, 1], [0, 1, 2, 3]]), torch.tensor([lead, 0.0])
    new = Reranker(LANGUAGE_MODEL, "float32", config).rescored(STORY, orders, scores)
    assert new.argmax() == winner
    assert torch.equal(new, scores) == (winner == 0)
    torch.testing.assert_close(
        *((each / config.temperature).logsumexp(0) for each in (new, scores))
    )


def test_the_large_orderer_restores_a_dialogue_and_scores_that_order_highest():
    orderer, shown = Orderer.load(MODELS / "orderer-large"), arranged(STORY, (3, 1, 4, 2))
    [order] = orderer.order_batch([shown])
    assert arranged(shown, order) == arranged(STORY, (1, 2, 3, 4))
    own, other = orderer.order_scores(shown, [order, (1, 3, 2, 4)])
    assert own > other


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["Hello.", "tea " * 63], "Turn 2 has 65 tokens"),
        (["Hello."] * 71, "71 turns"),
        (["tea " * 48] * 21, "1050 tokens"),
    ],
)
def test_what_is_too_long_is_reported_and_never_cut(untrained, texts, reason):
    turns = spoken_in_turn(texts)
    assert reason in untrained.too_long(turns)
    with pytest.raises(InputError, match=reason):
        untrained.order_batch([turns])


def test_a_folder_that_is_not_one_orderer_is_refused(untrained, tmp_path):
    with pytest.raises(InputError, match="could not be read"):
        Orderer.load(tmp_path)
    untrained.save(tmp_path)
    (tmp_path / CONFIG_FILE).write_text(json.dumps({**untrained.config.model_dump(), "depth": 2}))
    with pytest.raises(InputError, match="do not fit"):
        Orderer.load(tmp_path)


def test_training_names_the_dialogues_that_it_leaves_out(config):
    unusable = [
        Dialogue(id="long", turns=spoken_in_turn(["Hello.", "tea " * 99])),
        Dialogue(id="lone", turns=spoken_in_turn(["Hello."])),
    ]
    chosen = settings_for(config)
    assert set(OrdererRecipe(chosen, DIALOGUES + unusable, [], 0).skipped) == {"long", "lone"}
    with pytest.raises(InputError, match="nothing to train on"):
        OrdererRecipe(chosen, unusable, [], 0)


def test_batches_depend_only_on_the_seed_and_the_epoch(config):
    chosen = settings_for(config, spoken=1, windows=0.5)
    one, other = (OrdererRecipe(chosen, DIALOGUES, [], seed=3) for _ in range(2))
    assert one.batches(0) != one.batches(1) == other.batches(1)


@given(st.lists(st.text(max_size=40), min_size=1, max_size=6), st.integers())
def test_any_text_can_be_rewritten_as_speech_between_two_speakers(texts, seed):
    speakers = [
        turn.speaker for turn in augmentation.as_speech(spoken_in_turn(texts), seeded(seed))
    ]
    assert speakers
    assert all(one != other for one, other in pairwise(speakers))
