"""Prompts a language model for the label, whether it runs here or on a server."""

import math
from collections.abc import Sequence

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.prompts import fill
from coherence.backends.server_model import Completion, ServerChatModel, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.entailment.records import (
    Classifier,
    EntailCase,
    EntailOutput,
    EntailSettings,
)
from coherence.features.entailment.systems.text import LABELS, label_orders, read_label, transcript
from coherence.records.errors import InputError

_MOST_TOKENS = 16


class PromptedClassifier:
    """Asks with the labels in both orders, and goes by the mean of the two probabilities."""

    def __init__(self, generator: TextGenerator, template: str) -> None:
        self._generator, self._template = generator, template
        self._label_orders = label_orders(template)

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        prompts = [self._prompt(case, listing) for case in cases for listing in self._label_orders]
        scores = self._generator.likelihoods(prompts, LABELS)
        probabilities = [(1 + math.tanh((true - false) / 2)) / 2 for true, false in scores]
        step = len(self._label_orders)
        return [
            self._output(prompts[k], probabilities[k : k + step])
            for k in range(0, len(prompts), step)
        ]

    def _prompt(self, case: EntailCase, listing: str) -> Prompt:
        values = {"dialogue": transcript(case), "hypothesis": case.hypothesis, "labels": listing}
        return self._generator.prompt(fill(self._template, **values))

    def _output(self, prompt: Prompt, probabilities: Sequence[float]) -> EntailOutput:
        mean = sum(probabilities) / len(probabilities)
        by_order = zip(self._label_orders, probabilities, strict=True)
        return EntailOutput(
            label=mean > 0.5,
            probability=mean,
            flipped=len({probability > 0.5 for probability in probabilities}) > 1
            if len(probabilities) > 1
            else None,
            raw="\n".join(
                f"Asked '{listing}': True {probability:.1%}" for listing, probability in by_order
            ),
            prompt=prompt.text,
        )


def _label(reply: Completion) -> bool:
    label = read_label(reply.usable().text, cut=reply.cut)
    if label is None:
        trouble = "was cut off before a verdict" if reply.cut else "is neither True nor False"
        raise InputError(f"The reply {reply.text!r:.80} {trouble}. Try another prompt.")
    return label


def load_server_model(model: str, settings: EntailSettings) -> Loaded[Classifier]:
    """Connect to a chat model on a server, which is asked with the labels in both orders.

    There are no likelihoods to average, so the first order decides, and the second shows whether
    the answer flips.
    """
    server, orders = ServerChatModel(model), label_orders(settings.prompt)

    def one(case: EntailCase) -> EntailOutput:
        values = {"dialogue": transcript(case), "hypothesis": case.hypothesis}
        prompts = [fill(settings.prompt, **values, labels=listing) for listing in orders]
        replies = [server.chat(prompt, _MOST_TOKENS) for prompt in prompts]
        labels = list(map(_label, replies))
        return EntailOutput(
            label=labels[0],
            flipped=len(set(labels)) > 1 if len(labels) > 1 else None,
            raw="\n".join(f"Asked '{o}': {r.raw}" for o, r in zip(orders, replies, strict=True)),
            prompt=prompts[0],
        )

    return Loaded(lambda cases: concurrently(one, cases), server.provenance, server.concurrency)
