"""A decoder or encoder-decoder, whose answer is the label that it finds likelier."""

import math
from collections.abc import Sequence

from coherence.backends.generation import Prompt, TextGenerator
from coherence.backends.prompts import fill
from coherence.backends.server_model import Completion, ServedChat, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.entailment.records import Classifier, EntailCase, EntailOutput, Settings
from coherence.features.entailment.systems.text import LABELS, listings, read_label, transcript
from coherence.records.errors import InputError


class Prompted:
    """Asks with the labels in both orders, and goes by the mean of the two probabilities."""

    def __init__(self, writer: TextGenerator, template: str) -> None:
        self._writer, self._template = writer, template
        self._listings = listings(template)

    def __call__(self, cases: Sequence[EntailCase]) -> list[EntailOutput]:
        prompts = [self._prompt(case, listing) for case in cases for listing in self._listings]
        scores = self._writer.likelihoods(prompts, LABELS)
        chances = [(1 + math.tanh((true - false) / 2)) / 2 for true, false in scores]
        step = len(self._listings)
        return [
            self._judged(prompts[k], chances[k : k + step]) for k in range(0, len(prompts), step)
        ]

    def _prompt(self, case: EntailCase, listing: str) -> Prompt:
        values = {"dialogue": transcript(case), "hypothesis": case.hypothesis, "labels": listing}
        return self._writer.prompt(fill(self._template, **values))

    def _judged(self, prompt: Prompt, chances: Sequence[float]) -> EntailOutput:
        mean = sum(chances) / len(chances)
        asked = zip(self._listings, chances, strict=True)
        return EntailOutput(
            label=mean > 0.5,
            probability=mean,
            flipped=len({chance > 0.5 for chance in chances}) > 1 if len(chances) > 1 else None,
            raw="\n".join(f"Asked '{listing}': True {chance:.1%}" for listing, chance in asked),
            prompt=prompt.text,
        )


_MOST_TOKENS = 16


def _label(reply: Completion) -> bool:
    label = read_label(reply.usable().text, cut=reply.cut)
    if label is None:
        trouble = "was cut off before a verdict" if reply.cut else "is neither True nor False"
        raise InputError(f"The reply {reply.text!r:.80} {trouble}. Try another prompt.")
    return label


def load_served(model: str, settings: Settings) -> Loaded[Classifier]:
    """It is asked with the labels in both orders. Without likelihoods to average, the first
    order decides, and the second shows whether the answer flips."""
    served, orders = ServedChat(model), listings(settings.prompt)

    def one(case: EntailCase) -> EntailOutput:
        values = {"dialogue": transcript(case), "hypothesis": case.hypothesis}
        prompts = [fill(settings.prompt, **values, labels=listing) for listing in orders]
        replies = [served.chat(prompt, _MOST_TOKENS) for prompt in prompts]
        labels = list(map(_label, replies))
        return EntailOutput(
            label=labels[0],
            flipped=len(set(labels)) > 1 if len(labels) > 1 else None,
            raw="\n".join(f"Asked '{o}': {r.raw}" for o, r in zip(orders, replies, strict=True)),
            prompt=prompts[0],
        )

    return Loaded(lambda cases: concurrently(one, cases), served.provenance, served.concurrency)
