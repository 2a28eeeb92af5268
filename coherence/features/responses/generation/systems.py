"""A Hugging Face model that writes the next turn."""

from collections.abc import Sequence
from typing import Any

from coherence.backends.models import Pretrained
from coherence.backends.replies import without_reasoning
from coherence.backends.spans import Encoding, cut_left
from coherence.backends.tokens import turns_as_text
from coherence.backends.transcripts import recent, reply_prompt
from coherence.features.responses.generation.records import GeneratedReply, GenerateSettings
from coherence.records.errors import InputError
from coherence.records.items import Turn


class ModelGenerator:
    """Each reply is decoded alone, so that none depends on what else is in its batch."""

    def __init__(self, pretrained: Pretrained, settings: GenerateSettings) -> None:
        self._model, self._tokenizer = pretrained.model, pretrained.tokenizer
        self._pretrained, self._encoding = pretrained, Encoding(pretrained)
        self._chat = self._tokenizer if settings.chat_template else None
        self._is_causal = not self._model.config.is_encoder_decoder
        # In a transcript, a new line begins the other speaker's turn.
        self._one_line = self._is_causal and not settings.chat_template
        if settings.max_new_tokens >= pretrained.max_tokens - 1:
            raise InputError(
                f"'{pretrained.name}' holds {pretrained.max_tokens:,} tokens, which leaves no room "
                "for the context. Lower the setting max_new_tokens."
            )
        self._room = pretrained.max_tokens - (settings.max_new_tokens if self._is_causal else 0)
        self._options = self._options_for(settings)

    def __call__(
        self, context: Sequence[Turn], seed: int, speaker: str | None = None
    ) -> GeneratedReply:
        import torch

        turns = turns_as_text(self._tokenizer, context)
        whole, _ = reply_prompt(turns, speaker=speaker, chat=self._chat)
        prompt = recent(self._pretrained, whole)
        prompt = cut_left(prompt, lambda kept: len(self._encoding.prompt_ids(kept)) <= self._room)
        ids = torch.tensor([self._encoding.prompt_ids(prompt)], device=self._model.device)
        torch.manual_seed(seed)
        written = self._model.generate(
            input_ids=ids, attention_mask=torch.ones_like(ids), **self._options
        )[0, ids.shape[1] if self._is_causal else 0 :]
        text = without_reasoning(self._tokenizer.decode(written, skip_special_tokens=True))
        text = text.split("\n")[0] if self._one_line else text
        return GeneratedReply(text=text.strip(), prompt=prompt, truncated=prompt != whole)

    def _options_for(self, settings: GenerateSettings) -> dict[str, Any]:
        decodings: dict[str, dict[str, Any]] = {
            "greedy": {},
            "beam": {"num_beams": settings.beams},
            "sampling": {
                "do_sample": True,
                "temperature": settings.temperature,
                "top_p": settings.top_p,
                "top_k": 0,
            },
        }
        lengths = {"min_new_tokens": 1, "max_new_tokens": settings.max_new_tokens}
        return {**decodings[settings.decoding], **lengths, "eos_token_id": self._ends()}

    def _ends(self) -> list[int] | None:
        own = self._model.generation_config.eos_token_id
        ends = {self._tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])}
        if self._one_line:
            pieces = self._tokenizer.batch_decode([[k] for k in range(len(self._tokenizer))])
            ends |= {token for token, piece in enumerate(pieces) if "\n" in piece}
        return sorted(ends - {None}) or None
