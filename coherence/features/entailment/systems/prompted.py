"""Prompts a language model for the label, whether it runs here or on a server."""

import math
from collections.abc import Sequence

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.prompts import fill
from coherence.backends.server_model import Completion, ServerChatModel, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.entailment import records
from coherence.features.entailment.systems.text import LABELS, label_orders, read_label, transcript
from coherence.records.errors import InputError

_MOST_TOKENS = 16


def _prompts(template: str, case: records.EntailCase) -> list[str]:
    """The filled template, for each order of the labels."""
    values = {"dialogue": transcript(case), "hypothesis": case.hypothesis}
    return [fill(template, **values, labels=listing) for listing in label_orders(template)]


def _flipped(labels: Sequence[bool]) -> bool | None:
    return len(set(labels)) > 1 if len(labels) > 1 else None


class PromptedClassifier:
    """Asks with the labels in both orders, and goes by the mean of the two probabilities."""

    def __init__(self, generator: TextGenerator, template: str) -> None:
        self._generator, self._template = generator, template
        self._label_orders = label_orders(template)

    def __call__(self, cases: Sequence[records.EntailCase]) -> list[records.EntailOutput]:
        texts = [text for case in cases for text in _prompts(self._template, case)]
        prompts = [self._generator.prompt(text) for text in texts]
        scores = self._generator.likelihoods(prompts, LABELS)
        probabilities = [(1 + math.tanh((true - false) / 2)) / 2 for true, false in scores]
        step = len(self._label_orders)
        return [
            self._output(prompts[k], probabilities[k : k + step])
            for k in range(0, len(prompts), step)
        ]

    def _output(self, prompt: Prompt, probabilities: Sequence[float]) -> records.EntailOutput:
        mean = sum(probabilities) / len(probabilities)
        by_order = zip(self._label_orders, probabilities, strict=True)
        return records.EntailOutput(
            label=mean > 0.5,
            probability=mean,
            flipped=_flipped([probability > 0.5 for probability in probabilities]),
            raw="\n".join(f"Asked '{listing}': True {share:.1%}" for listing, share in by_order),
            prompt=prompt.text,
        )


def _label(reply: Completion) -> bool:
    label = read_label(reply.usable().text, cut=reply.cut)
    if label is None:
        trouble = "was cut off before a verdict" if reply.cut else "is neither True nor False"
        raise InputError(f"The reply {reply.text!r:.80} {trouble}. Try another prompt.")
    return label


def load_server_model(model: str, settings: records.EntailSettings) -> Loaded[records.Classifier]:
    """Connect to a chat model on a server, which is asked with the labels in both orders.

    There are no likelihoods to average, so the first order decides, and the second shows whether
    the answer flips.
    """
    server, orders = ServerChatModel(model), label_orders(settings.prompt)

    def one(case: records.EntailCase) -> records.EntailOutput:
        prompts = _prompts(settings.prompt, case)
        replies = [server.chat(prompt, _MOST_TOKENS) for prompt in prompts]
        labels = list(map(_label, replies))
        return records.EntailOutput(
            label=labels[0],
            flipped=_flipped(labels),
            raw="\n".join(f"Asked '{o}': {r.raw}" for o, r in zip(orders, replies, strict=True)),
            prompt=prompts[0],
        )

    return Loaded(lambda cases: concurrently(one, cases), server.provenance, server.concurrency)
