"""A model behind a server that gives a prompt's log-probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from coherence.backends.server_model import ServedScorer
from coherence.backends.transcripts import reply_prompt
from coherence.evaluation.task import Loaded
from coherence.features.responses.selection.records import Losses, OptionLoss, SelectSettings
from coherence.features.responses.selection.systems import Selector
from coherence.records.errors import InputError
from coherence.records.items import Turn


@dataclass(frozen=True)
class ServedSelector:
    served: ServedScorer

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        if not all(map(str.strip, candidates)):
            raise InputError("A server cannot score an empty candidate. Remove it from the set.")
        prompt, continuations = reply_prompt(context, candidates, speaker=speaker)
        scored = self.served.losses(prompt, continuations)
        options = tuple(
            OptionLoss(
                total=math.fsum(loss for _, loss in tokens),
                length=len(tokens),
                continuation=continuation,
                tokens=tuple(token for token, _ in tokens),
                token_losses=tuple(round(loss, 4) for _, loss in tokens),
            )
            for continuation, tokens in zip(continuations, scored, strict=True)
        )
        return Losses(options=options, prompt=prompt)


def load_served(model: str, settings: SelectSettings) -> Loaded[Selector]:
    if settings.chat_template:
        raise InputError(
            "A server applies no chat template to the text that it scores. Turn off the setting "
            "chat_template, or load the model here as hf:MODEL_OR_FOLDER."
        )
    served = ServedScorer(model)
    return Loaded(ServedSelector(served), served.provenance, served.concurrency)
