"""Tiny, randomly initialised language models with a real byte-level tokenizer."""

from functools import cache

from coherence.records.items import Candidate, Question, Turn

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
WINDOW = 128
_TEXT = [
    "A: Is this seat free?\nB: Yes, go ahead.\nA: Do you mind if I open the window?",
    "user: Not at all, it is warm in here. assistant: The window of the shop was empty.\n\n",
    "Is it far? Ask me again when we have passed the old mill. No, it is not. No way.",
]
_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
_LLAMA = _SIZES | {"intermediate_size": 32, "num_key_value_heads": 2}
_LLAMA |= {"max_position_embeddings": WINDOW}
_SEQ2SEQ = {"d_model": 16, "decoder_start_token_id": 1}
ARCHITECTURES = {
    "gpt2": _SIZES | {"n_positions": WINDOW},
    "llama": _LLAMA,
    "mistral": _LLAMA | {"sliding_window": 40},
    "bloom": _SIZES,
    "t5": _SEQ2SEQ | {"d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2},
    "bart": _SEQ2SEQ
    | {f"{side}_layers": 1 for side in ("encoder", "decoder")}
    | {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
    | {f"{side}_ffn_dim": 32 for side in ("encoder", "decoder")}
    | {"max_position_embeddings": WINDOW, "init_std": 0.3, "forced_eos_token_id": None},
    "bert": _SIZES | {"intermediate_size": 32},
}
_FRAMES = {"llama": "<s> $A", "t5": "$A </s>", "bart": "<s> $A </s>"}


def _tokenizer(kind):
    from tokenizers import ByteLevelBPETokenizer, Tokenizer, processors
    from transformers import PreTrainedTokenizerFast

    trained = ByteLevelBPETokenizer()
    specials = ["<s>", "</s>", "<pad>"]
    trained.train_from_iterator(_TEXT, 500, 1, show_progress=False, special_tokens=specials)
    core = Tokenizer.from_str(trained.to_str())
    if kind in _FRAMES:
        marks = [("<s>", 0), ("</s>", 1)]
        core.post_processor = processors.TemplateProcessing(_FRAMES[kind], special_tokens=marks)
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="<pad>",
        model_max_length=WINDOW,
        chat_template=TEMPLATE if kind == "llama" else None,
    )


@cache
def tiny_model(root, kind):
    """The folder of a model of this architecture, made once under `root`."""
    import torch
    import transformers

    tokenizer, folder = _tokenizer(kind), root / f"tiny-{kind}"
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        bos_token_id=0,
        eos_token_id=1,
        pad_token_id=2,
        # Wide enough that a token which sees the wrong context gets a clearly different loss.
        initializer_range=0.3,
        **ARCHITECTURES[kind],
    )
    head = {"t5": "Seq2SeqLM", "bart": "Seq2SeqLM", "bert": "MaskedLM"}.get(kind, "CausalLM")
    torch.manual_seed(0)
    getattr(transformers, f"AutoModelFor{head}").from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def turns(*texts):
    return tuple(Turn(speaker="AB"[k % 2], text=text) for k, text in enumerate(texts))


def question(id, gold, *false, context=("Is this seat free?",), **fields):
    """A false candidate is its text, or its text and its other fields."""
    pairs = (one if isinstance(one, tuple) else (one, {}) for one in false)
    candidates = [Candidate(id=f"c{k}", text=text, **more) for k, (text, more) in enumerate(pairs)]
    return Question(id=id, context=turns(*context), gold=gold, candidates=candidates, **fields)
