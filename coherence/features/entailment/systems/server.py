"""A chat model behind a server, which writes its label."""

from coherence.backends.prompts import fill
from coherence.backends.server_model import Completion, ServedChat, concurrently
from coherence.evaluation.task import Loaded
from coherence.features.entailment.records import EntailCase, EntailOutput, Settings
from coherence.features.entailment.systems.interface import Classifier
from coherence.features.entailment.systems.text import listings, read_label, transcript
from coherence.records.errors import InputError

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
