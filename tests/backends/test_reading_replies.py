"""What a model's text is taken to say, wherever the text comes from."""

import json

import pytest

from coherence.backends.prompts import chat_prompt
from coherence.backends.reply_prompts import reply_prompt
from coherence.features.entailment.systems.text import read_label
from coherence.features.reconstruction.systems.prompted import FreeDecoding
from coherence.records.datasets import Source
from coherence.records.items import Claim, Dialogue, Turn
from tests.features.interview.scripts import WHO, conversation
from tests.training import tiny


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("**True**", True),
        ("Answer: false.", False),
        ("That is not true.", False),
        ("That isn’t **true**", False),
        ("It cannot be true", False),
        ("Untrue.", False),
        ("It is not false.", True),
        ("No, that is false.", False),
        ("False. It is not true that she left.", False),
        ("True, since she does not deny it.", True),
        ("True or false? False.", False),
        ("<think>True? False?</think>True", True),
        ("I don't think that is true.", None),
        ("It is neither true nor false.", None),
        ("It is unclear whether this is true.", None),
        ("True/False", None),
        ("True. No, false.", None),
        ("<think>It is true", None),
        ("Truest words.", None),
    ],
)
def test_a_label_is_read_for_what_it_says_or_not_at_all(reply, label):
    assert read_label(reply) is label


def test_a_local_model_is_not_stopped_at_a_list_in_its_reasoning():
    pieces = ["<think>", "[1, 2]", "</think>", "[2, 1]", " and more"]
    guide = FreeDecoding(10, [], lambda ids: "".join(pieces[k] for k in ids))
    for token in range(len(pieces)):
        if not guide.finished:
            guide.advance(token)
    assert guide.order == (2, 1)


@pytest.mark.parametrize(
    "ending",
    ["<think>", "{% if enable_thinking is false %}<think></think>{% endif %}"],
)
def test_a_local_models_answer_begins_after_its_reasoning(ending):
    tokenizer = tiny.tokenizer(framed=False, chat=True)
    tokenizer.chat_template += ending
    assert (
        chat_prompt(tokenizer, [{"role": "user", "content": "Tea?"}]).rstrip().endswith("</think>")
    )


@pytest.mark.parametrize("opening", ["<think>", ""])
@pytest.mark.parametrize(
    ("task", "dataset", "field", "metric"),
    [
        ("reconstruct", "talks", "order", "exact"),
        ("generate", "talks", "reply", "rouge_l"),
        ("entail", "claims", "label", "accuracy"),
        ("answer", "shops", "answer", "f1"),
        ("interview", "shops", "answer", "success"),
    ],
)
def test_reasoning_in_a_predictions_file_is_not_scored(
    cli, workspace, tmp_path, opening, task, dataset, field, metric
):
    turns = [Turn(speaker="A", text="It rains."), Turn(speaker="B", text="Then we stay in.")]
    claim = Claim(id="x", turns=turns, hypothesis="It is wet.", label=True)
    shop = conversation(WHO)
    workspace.datasets.add("talks", "dialogues", [Dialogue(id="x", turns=turns)], Source())
    workspace.datasets.add("claims", "entailment", [claim], Source())
    workspace.datasets.add("shops", "qa", [shop], Source())
    key = shop.exchanges[0].id if dataset == "shops" else "x"
    right = {"reply": turns[1].text, "label": "True", "answer": shop.exchanges[0].answer.text}
    if task == "reconstruct":
        cli("run", task, dataset, "--system", "random")
        right["order"] = next(workspace.results.all(1)).case["correct_order"]
    text = f"{opening}Is it [7, 7], or false, or a flood?</think>\n{right[field]}"
    (file := tmp_path / "given.jsonl").write_text(json.dumps({"id": key, field: text}))
    assert cli("score", task, dataset, "--predictions", file)["metrics"][metric]["value"] == 1


def test_a_chat_template_is_given_the_same_date_on_every_day():
    tokenizer = tiny.tokenizer(framed=False, chat=True)
    tokenizer.chat_template += "{{ strftime_now('%d %b %Y') }}"
    assert chat_prompt(tokenizer, [{"role": "user", "content": "Tea?"}]).endswith("01 Jan 2025")


@pytest.mark.parametrize("space", [" ", ""])
def test_a_reply_is_scored_with_the_space_that_its_template_writes_before_it(space):
    """Mistral-7B's template has the space, and Mistral-Nemo's has none."""
    tokenizer = tiny.tokenizer(framed=False)
    tokenizer.chat_template = (
        "{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }}[/INST]"
        "{% else %}" + space + "{{ m.content }}</s>{% endif %}{% endfor %}"
    )
    found = reply_prompt(tiny.turns("Tea?"), ["Yes."], chat=tokenizer)
    assert found == ("[INST] Tea?[/INST]", [f"{space}Yes."])
