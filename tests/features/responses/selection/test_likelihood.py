from dataclasses import replace
from itertools import permutations

import pytest

from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import load_language_model, reply_prompt
from coherence.records.errors import InputError
from coherence.records.items import Turn
from tests.features.responses.selection.tiny import WINDOW, turns

pytestmark = pytest.mark.slow

PROMPT = "A: Is this seat free?\nB:"
REPLIES = [" Yes, go ahead.", " Yes, go ahead. It is warm in here.", " No", " Yes, é 你好 👋"]


@pytest.fixture
def scorer(tiny):
    return lambda kind: LikelihoodScorer(
        load_language_model(str(tiny(kind)), "float32", chat=False)
    )


def reference(pretrained, prompt, reply):
    """The summed loss as transformers itself computes it, from labels."""
    import torch

    model, tokenizer = pretrained.model, pretrained.tokenizer
    context = tokenizer(prompt)["input_ids"]
    if model.config.is_encoder_decoder:
        *labels, _end = tokenizer(text_target=reply)["input_ids"]
        read = torch.tensor([[model.config.decoder_start_token_id, *labels[:-1]]])
        labels = [-100 if token == tokenizer.bos_token_id else token for token in labels]
        inputs = {"input_ids": torch.tensor([context]), "decoder_input_ids": read}
    else:
        whole = tokenizer(prompt + reply)["input_ids"]
        labels = [-100] * len(context) + whole[len(context) :]
        inputs = {"input_ids": torch.tensor([whole])}
    mean = model(**inputs, labels=torch.tensor([labels])).loss.item()
    return mean * sum(label != -100 for label in labels)


def totals(scored):
    return [sum(reply.losses) for reply in scored.replies]


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("gpt2", "shared-context"),
        ("llama", "shared-context"),
        ("t5", "shared-context"),
        ("bart", "shared-context"),
        ("bloom", "plain"),
    ],
)
def test_each_architecture_gets_a_pass_that_agrees_with_transformers(scorer, kind, method):
    found = scorer(kind)
    scored = found.score(PROMPT, REPLIES)
    assert found.method == method
    expected = [reference(found.pretrained, PROMPT, reply) for reply in REPLIES]
    assert totals(scored) == pytest.approx(expected, abs=1e-3)
    assert ["".join(reply.tokens) for reply in scored.replies] == REPLIES


def test_a_context_longer_than_a_sliding_window_is_scored_rightly(scorer):
    found, prompt = scorer("mistral"), "A: Do you mind if I open the window?\n" * 6 + "B:"
    assert found.method == "shared-context"
    expected = [reference(found.pretrained, prompt, reply) for reply in REPLIES]
    assert totals(found.score(prompt, REPLIES)) == pytest.approx(expected, abs=1e-3)


def test_a_model_that_silently_ignores_the_mask_gets_the_plain_pass(scorer):
    pretrained = scorer("gpt2").pretrained
    hook = pretrained.model.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"attention_mask": None}), with_kwargs=True
    )
    try:
        assert LikelihoodScorer(pretrained).method == "plain"
    finally:
        hook.remove()


def test_the_context_is_read_once_and_only_replies_reach_the_output_layer(scorer):
    found, seen = scorer("gpt2"), []
    model, tokenizer = found.pretrained.model, found.pretrained.tokenizer
    hooks = [
        layer.register_forward_hook(lambda _, args, output: seen.append(args[0].shape[1]))
        for layer in (model.get_input_embeddings(), model.get_output_embeddings())
    ]
    scored = found.score(PROMPT, [" Yes, go ahead.", " No way."])
    for hook in hooks:
        hook.remove()
    later_tokens = sum(len(reply.losses) - 1 for reply in scored.replies)
    assert seen == [len(tokenizer(PROMPT)["input_ids"]) + later_tokens, 1 + later_tokens]


@pytest.mark.parametrize("kind", ["gpt2", "t5"])
def test_losses_depend_on_neither_order_nor_padding_nor_the_other_replies(scorer, kind):
    found = scorer(kind)
    together = set(found.score(PROMPT, REPLIES[:3]).replies)
    for order in permutations(REPLIES[:3]):
        assert set(found.score(PROMPT, order).replies) == together
    for reply in together:
        (alone,) = found.score(PROMPT, [reply.text]).replies
        assert alone.losses == pytest.approx(reply.losses, abs=1e-4)


def test_a_token_that_joins_across_the_boundary_belongs_to_the_reply(scorer):
    found = scorer("gpt2")
    joined, apart = found.score("Do you mind if I open the win", ["dow?", " here"]).replies
    (whole,) = found.score("Do you mind if I open the", [" window?"]).replies
    assert joined.tokens == ("dow", "?")
    assert joined.losses == pytest.approx(whole.losses, abs=1e-4)
    assert apart.tokens == (" here",)


def test_a_tokenizer_without_offsets_finds_the_replys_tokens_too(scorer):
    from transformers import ByT5Tokenizer

    pretrained = replace(scorer("t5").pretrained, tokenizer=ByT5Tokenizer())
    (reply,) = LikelihoodScorer(pretrained).score(PROMPT, [" No"]).replies
    assert reply.tokens == (" ", "N", "o")
    assert sum(reply.losses) == pytest.approx(reference(pretrained, PROMPT, " No"), abs=1e-3)


def test_a_prompts_token_that_the_reply_splits_is_not_scored(scorer):
    found = scorer("gpt2")
    assert len(found.pretrained.tokenizer.tokenize("empty.\n\n")[-1]) == 2
    assert found.score("empty.\n\n", ["A"]).replies[0].tokens == ("A",)


@pytest.mark.parametrize("kind", ["gpt2", "bart"])
def test_an_empty_reply_is_scored_as_the_end_of_the_text(scorer, kind):
    (reply,) = scorer(kind).score(PROMPT, [" "]).replies
    assert reply.tokens == ("</s>",)
    assert reply.losses[0] > 0


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bart"])
def test_an_overlong_context_is_cut_from_the_left_and_alike_for_every_reply(scorer, kind):
    found, prompt = scorer(kind), "A: Is it far?\nB: No way.\n" * 40 + PROMPT
    scored = found.score(prompt, REPLIES)
    assert scored.truncated
    assert prompt.endswith(scored.prompt)
    assert WINDOW - 20 < len(found.pretrained.tokenizer(scored.prompt)["input_ids"]) <= WINDOW
    expected = [reference(found.pretrained, scored.prompt, reply) for reply in REPLIES]
    assert totals(scored) == pytest.approx(expected, abs=1e-3)


def test_a_reply_is_never_cut(scorer):
    with pytest.raises(InputError, match="never cut"):
        scorer("gpt2").score(PROMPT, [" No", " way" * WINDOW])


def test_a_chat_templates_text_and_trailing_space_are_not_scored_twice(scorer):
    found = scorer("llama")
    context = turns("Is this seat free?", "Yes, go ahead.", "Do you mind?")
    prompt, replies = reply_prompt(context, ["Not at all"], chat=found.pretrained.tokenizer)
    assert prompt == (
        "<s>user: Is this seat free?\nassistant: Yes, go ahead.\nuser: Do you mind?\nassistant:"
    )
    scored = found.score(prompt, replies)
    assert scored.replies[0].tokens == (" Not", " at", " all")
    # The tokenizer adds the <s> that the template wrote, and there must be only one.
    expected = reference(found.pretrained, prompt.removeprefix("<s>"), " Not at all")
    assert totals(scored) == pytest.approx([expected], abs=1e-3)


def test_an_adapter_is_scored_with_its_own_weights(tiny, scorer, tmp_path):
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    from coherence.backends.models import Pretrained

    base = scorer("llama")
    config = LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(str(tiny("llama"))), config)
    adapted.save_pretrained(tmp_path)
    found = LikelihoodScorer(load_language_model(str(tmp_path), "float32", chat=False))
    unmerged = Pretrained("", adapted.eval(), base.pretrained.tokenizer, "")
    expected = [reference(unmerged, PROMPT, reply) for reply in REPLIES]
    assert totals(found.score(PROMPT, REPLIES)) == pytest.approx(expected, abs=1e-3)
    assert totals(base.score(PROMPT, REPLIES)) != pytest.approx(expected, abs=1e-3)


def test_a_model_that_reads_ahead_is_refused(scorer):
    with pytest.raises(InputError, match="not trained to continue a text"):
        scorer("bert")


def test_a_missing_chat_template_is_refused_at_once(tiny):
    with pytest.raises(InputError, match="has no chat template"):
        load_language_model(str(tiny("gpt2")), "float32", chat=True)


def test_the_replies_own_speaker_tag_joins_the_prompt():
    context = [Turn(speaker="m", text="tea ?")]
    assert reply_prompt(context, ["f : yes .", "f : no ."]) == (
        "m : tea ?\nf :",
        [" yes .", " no ."],
    )
    assert reply_prompt(turns("Tea?"), ["Note: no", "Note: yes"]) == (
        "A: Tea?\nB:",
        [" Note: no", " Note: yes"],
    )
