"""Loads the answerer that a system's name stands for."""

from coherence.backends.models import Pretrained, load_config, load_pretrained
from coherence.backends.plugins import load_object
from coherence.evaluation.task import Loaded
from coherence.features.interview.settings import QaSettings
from coherence.features.interview.systems.basic import BASELINES, Answerer, wrap_user_answerer
from coherence.features.interview.systems.extractive import ExtractiveAnswerer
from coherence.features.interview.systems.generative import GenerativeAnswerer, ServerAnswerer
from coherence.features.interview.systems.readers.config import ReaderConfig, reader_config
from coherence.records.errors import InputError
from coherence.records.resources import MODELS
from coherence.records.systems import SystemSpec

_READERS = {
    "graphflow": ("carries a graph of the passage from turn to turn", 500),
    "ham": ("marks its earlier answers in the passage", 330),
    "bert": ("reads the history before the question", 330),
    "excord": ("learnt to answer as if each question were self-contained", 330),
}
BUILTINS = {
    **{
        name: f"A reader trained on QuAC that {how}. Its encoder is a download of {megabytes} MB."
        for name, (how, megabytes) in _READERS.items()
    },
    "overlap": "Answers with the sentence that shares most words with the question. No model.",
    "abstain": "Always says that the passage has no answer. No model.",
}

_EXTRACTIVE = "AutoModelForQuestionAnswering"
# A conversation takes a model dozens of calls, and nothing is saved until its batch has ended.
_CONVERSATIONS_ON_CPU = 1
_CONVERSATIONS_ON_GPU = 16


def load_answerer(spec: SystemSpec, settings: QaSettings) -> Loaded[Answerer]:
    """Load a baseline, a user's object, a server's model, a reader or a Hugging Face model."""
    if spec.kind == "builtin" and spec.target in BASELINES:
        return Loaded(BASELINES[spec.target], batch_size=64)
    if spec.kind == "py":
        return Loaded(wrap_user_answerer(load_object(spec.target, "answer")), batch_size=1)
    if spec.kind == "openai":
        remote = ServerAnswerer(spec.target, settings)
        return Loaded(remote, remote.served.provenance, _CONVERSATIONS_ON_CPU)
    name = str(MODELS / spec.target if spec.kind == "builtin" else spec.folder or spec.target)
    config = reader_config(name)
    return _reader(name, config, settings) if config else _pretrained(name, settings)


def _reader(name: str, config: ReaderConfig, settings: QaSettings) -> Loaded[Answerer]:
    from coherence.features.interview.systems.readers.system import Reader, load_network

    network = load_network(name, config, settings.precision)
    return _loaded(Reader(network, settings), network.encoding.pretrained)


def _pretrained(name: str, settings: QaSettings) -> Loaded[Answerer]:
    head = _head_of(name)
    pretrained = load_pretrained(name, head, settings.precision)
    if head == _EXTRACTIVE and not pretrained.tokenizer.is_fast:
        raise InputError(
            f"The tokenizer of '{name}' gives no character offsets, so its spans cannot be "
            "placed in the passage. Choose a model that comes with a tokenizer.json."
        )
    kind = ExtractiveAnswerer if head == _EXTRACTIVE else GenerativeAnswerer
    return _loaded(kind(pretrained, settings), pretrained)


def _loaded(answerer: Answerer, pretrained: Pretrained) -> Loaded[Answerer]:
    on_cpu = pretrained.model.device.type == "cpu"
    size = _CONVERSATIONS_ON_CPU if on_cpu else _CONVERSATIONS_ON_GPU
    return Loaded(answerer, pretrained.provenance, size)


def _head_of(name: str) -> str:
    config = load_config(name)
    architecture = (config.architectures or [""])[0]
    if "ForQuestionAnswering" in architecture:
        return _EXTRACTIVE
    if config.is_encoder_decoder:
        return "AutoModelForSeq2SeqLM"
    if architecture.endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")):
        return "AutoModelForCausalLM"
    raise InputError(
        f"'{name}' was trained neither to pick a span nor to write text. Choose a "
        "question-answering model such as hf:deepset/roberta-base-squad2, or a language model."
    )
