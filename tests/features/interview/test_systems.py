from dataclasses import replace
from types import SimpleNamespace

import pytest

from coherence.backends.hub import ModelUnavailableError
from coherence.features.interview.records import AnswerRequest, AttemptIndex, SystemAnswer
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.systems.basic import abstain, overlap, wrap_user_answerer
from coherence.features.interview.systems.generative import prompt_for
from coherence.features.interview.task import INTERVIEW
from coherence.records.errors import InputError
from coherence.records.systems import SystemSpec
from tests.features.interview.scripts import NO, PASSAGE, demo_conversations, measured

pytestmark = pytest.mark.slow

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "gold", "coin", "sand", "where", "?", ".", ":"]
SIZES = ("layers", "attention_heads", "ffn_dim")
ASK = AnswerRequest(AttemptIndex(0, 0), PASSAGE, (), "What ruined the ovens?", NO)


def load(name, **settings):
    spec = SystemSpec(text=f"hf:{name}", kind="hf", target=str(name))
    return INTERVIEW.load(spec, InterviewSettings(**settings)).system


def saved(model, folder):
    from transformers import BertTokenizer

    model.save_pretrained(folder)
    BertTokenizer(vocab={word: k for k, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


def bert_config():
    from transformers import BertConfig

    sizes = {"hidden_size": 4, "num_attention_heads": 1, "max_position_embeddings": 48}
    return BertConfig(vocab_size=len(WORDS), num_hidden_layers=0, **sizes)


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    """A real span model, wired to start at 'gold' and end at 'coin', and else to abstain."""
    import torch
    from transformers import BertForQuestionAnswering

    model = BertForQuestionAnswering(bert_config()).requires_grad_(False)
    for name, weights in model.named_parameters():
        weights.fill_(float(name.endswith("LayerNorm.weight")))
    vectors = {"gold": [1, 0, -1, 0], "coin": [0, 1, -1, 0], "[CLS]": [1, 1, 1, -3]}
    for word, vector in vectors.items():
        model.bert.embeddings.word_embeddings.weight[WORDS.index(word)] = torch.tensor(vector)
    model.qa_outputs.weight[:] = torch.eye(4)[:2]
    return saved(model, tmp_path_factory.mktemp("finder"))


def test_a_span_has_exact_offsets_wherever_the_windows_fall(finder):
    passages = ["👋  Sand é " * k + "Gold \n COIN" + ". sand" * (40 - k) for k in range(41)]
    replies = load(finder)([replace(ASK, passage=passage) for passage in passages])
    assert replies == [
        SystemAnswer(text="Gold \n COIN", start=(start := passage.index("Gold")), end=start + 11)
        for passage in passages
    ]


def test_a_span_model_abstains_and_never_answers_from_the_question(finder):
    history = (("gold coin? " * 30, "gold coin"),)
    request = replace(ASK, passage="sand " * 90, history=history, question="gold coin?")
    assert (
        load(finder, prepend_history=True)([request, replace(request, passage=" ")])
        == [SystemAnswer(text=NO)] * 2
    )
    assert load(finder, abstain_margin=99)([request]) == [SystemAnswer(text="sand", start=0, end=4)]


def test_a_span_model_reads_the_whole_question_and_no_history_unless_asked(finder):
    from coherence.backends.models import load_pretrained

    read, model = [], load_pretrained(str(finder), "AutoModelForQuestionAnswering").model

    def note(_, arguments, inputs):
        words = [WORDS[token] for token in inputs["input_ids"][0]]
        read.append(" ".join(words[1 : words.index("[SEP]")]))

    request = replace(ASK, passage="coin", history=(("gold?", "sand"),), question="where?")
    with model.register_forward_pre_hook(note, with_kwargs=True):
        load(finder)([request])
        load(finder, prepend_history=True)([request])
        load(finder)([replace(request, question="where" + " sand" * 20)])
    assert read == ["where ?", "gold ? sand where ?", "where" + " sand" * 20]
    with pytest.raises(InputError, match="Nothing was cut"):
        load(finder)([replace(request, question="sand " * 50)])


def test_a_span_models_next_best_answers_begin_with_its_own_and_do_not_overlap(finder):
    request = replace(ASK, passage="sand " * 50 + "gold coin. Where gold sand")
    reader = load(finder).answerer
    texts, shares = zip(*reader.ranked(request, 4), strict=True)
    assert texts[0] == reader([request])[0].text == "gold coin"
    assert sum("coin" in text for text in texts) == 1
    assert list(shares) == sorted(shares, reverse=True)
    assert sum(shares) < 1


def test_a_span_is_no_longer_than_allowed(finder):
    (reply,) = load(finder, answer_tokens=3)([replace(ASK, passage="gold sand sand coin")])
    assert len(reply.text.split()) <= 3


@pytest.mark.parametrize("family", ["decoder", "encoder-decoder"])
def test_a_generative_model_writes_the_same_alone_and_in_a_batch(family, tmp_path):
    import torch
    import transformers as t

    torch.manual_seed(0)
    shared = {"vocab_size": len(WORDS), "bos_token_id": 2, "eos_token_id": 3, "pad_token_id": 0}
    if family == "decoder":
        config = t.GPT2Config(n_embd=8, n_layer=1, n_head=1, n_positions=64, **shared)
        model = t.GPT2LMHeadModel(config)
    else:
        sizes = {f"{side}_{size}": 1 for side in ("encoder", "decoder") for size in SIZES}
        config = t.BartConfig(d_model=8, max_position_embeddings=64, **sizes, **shared)
        model = t.BartForConditionalGeneration(config)
    answerer = load(saved(model, tmp_path), answer_tokens=4)
    requests = [replace(ASK, passage="gold coin"), replace(ASK, passage="sand " * 200)]
    together = answerer(requests)
    assert together == [answerer([request])[0] for request in requests]
    assert all(len(reply.raw.split()) <= 4 for reply in together)


def test_flan_t5_finds_an_answer_wherever_it_lies_in_a_long_passage():
    try:
        flan = load("google/flan-t5-small", answer_tokens=8)
    except ModelUnavailableError as error:
        pytest.skip(str(error))
    fact, filler = (
        "The ferry's captain is Ingrid Solheim. ",
        "Rain fell on the hills that day. " * 60,
    )
    requests = [
        replace(ASK, passage=passage, question="Who is the ferry's captain?")
        for passage in (fact + filler, filler + fact)
    ]
    assert [reply.text.rstrip(".") for reply in flan(requests)] == ["Ingrid Solheim"] * 2


def test_a_model_that_cannot_answer_is_refused_at_once(tmp_path):
    from transformers import BertModel

    with pytest.raises(InputError, match="neither to pick a span nor to write text"):
        load(saved(BertModel(bert_config()), tmp_path))


def test_text_reaches_the_prompt_unchanged():
    text = "{question} {{ 7*7 }} \\1 %s <b>$5</b>"
    request = replace(ASK, question=text, history=(("Old?", "gone"), (text, text)))
    prompt = prompt_for(request, InterviewSettings(history_turns=1), text)
    assert prompt.count(text) == 4 and "Old?" not in prompt


def test_overlap_answers_with_the_closest_sentence():
    (reply,) = overlap([ASK])
    assert reply.text == PASSAGE[reply.start : reply.end] == PASSAGE[PASSAGE.index("The shop") :]


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("Edda", SystemAnswer(text="Edda", start=0, end=4)),
        (("the", 134, 137), SystemAnswer(text="the", start=134, end=137)),
        (("Edda", 7, 9), SystemAnswer(text="Edda", start=0, end=4)),
        ("Yes", SystemAnswer(text="Yes")),
        ("Unknown.", SystemAnswer(text=NO)),
        (None, SystemAnswer(text=NO)),
    ],
)
def test_a_users_object_may_return_text_a_span_or_nothing(returned, expected):
    assert wrap_user_answerer(SimpleNamespace(answer=lambda *_: returned))([ASK]) == [expected]


def test_roberta_fails_less_than_abstaining_or_returning_the_whole_passage():
    try:
        roberta = load("deepset/roberta-base-squad2")
    except ModelUnavailableError as error:
        pytest.skip(str(error))

    def whole(requests):
        return [SystemAnswer(text=request.passage) for request in requests]

    conversations = demo_conversations()[:2]
    hinted = measured(roberta, conversations)
    assert all(measured(each, conversations)["pfr"] > hinted["pfr"] for each in (abstain, whole))
