"""Writes the next turn with a local model, a model on a server, or a lookup by word overlap."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from coherence.backends.models import Pretrained
from coherence.backends.replies import without_reasoning
from coherence.backends.reply_prompts import next_speaker, reply_prompt, trim_context
from coherence.backends.server_model import ServerChatModel
from coherence.backends.spans import ReplyTokenizer, cut_left
from coherence.backends.tokens import escape_turns
from coherence.features.responses.generation.records import (
    GenerateCase,
    GeneratedReply,
    GenerateSettings,
)
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.words import words


class ModelGenerator:
    """Decodes replies with a Hugging Face model, each alone so that batching changes none."""

    def __init__(self, pretrained: Pretrained, settings: GenerateSettings) -> None:
        self._model, self._tokenizer = pretrained.model, pretrained.tokenizer
        self._pretrained, self._encoding = pretrained, ReplyTokenizer(pretrained)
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

        turns = escape_turns(self._tokenizer, context)
        whole, _ = reply_prompt(turns, speaker=speaker, chat=self._chat)
        prompt = trim_context(self._pretrained, whole)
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


_REQUEST = "Write the next turn of this dialogue. Reply with that speaker's words alone.\n\n"


class ServerGenerator:
    """Asks a chat model on a server for the next turn."""

    def __init__(self, model: str, settings: GenerateSettings) -> None:
        if settings.decoding == "beam":
            raise InputError("A server offers no beam search. Set decoding to greedy or sampling.")
        self._settings = settings
        self._samples = settings.decoding == "sampling"
        sampling = settings.model_dump(include={"temperature", "top_p"}) if self._samples else {}
        self.served = ServerChatModel(model, **sampling)

    def __call__(self, case: GenerateCase, seed: int) -> GeneratedReply:
        settings, speaker = self._settings, next_speaker(case.context, case.speaker)
        prompt = _REQUEST + reply_prompt(case.context, speaker=speaker)[0]
        reply = self.served.chat(prompt, settings.max_new_tokens, seed if self._samples else None)
        return GeneratedReply(
            text=reply.usable().text.removeprefix(f"{speaker}:").strip(), prompt=prompt
        )


class TurnIndex:
    """Finds the turn that shares most words with a context, for the baseline `overlap`."""

    def __init__(self, turns: Iterable[tuple[str, str]]) -> None:
        """Each turn is its text and the cluster that it comes from."""
        # Of turns that share equally many words, the first, and so the shortest, is taken.
        self._turns = sorted(set(turns), key=lambda turn: (len(turn[0]), turn))
        by_word: dict[str, list[int]] = defaultdict(list)
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._by_cluster: dict[str, list[int]] = defaultdict(list)
        for number, (text, cluster) in enumerate(self._turns):
            self._by_text[text].append(number)
            self._by_cluster[cluster].append(number)
            for word in set(words(text)):
                by_word[word].append(number)
        self._by_word = {word: np.array(numbers) for word, numbers in by_word.items()}

    def nearest(self, context: Sequence[Turn], cluster: str) -> str:
        """Return the best turn, but never one of the context or of the reference's `cluster`."""
        shared = np.zeros(len(self._turns), dtype=np.int32)
        for word in self._by_word.keys() & words(" ".join(turn.text for turn in context)):
            shared[self._by_word[word]] += 1
        shared[self._by_cluster.get(cluster, [])] = -1
        for turn in context:
            shared[self._by_text.get(turn.text, [])] = -1
        return self._turns[int(shared.argmax())][0] if shared.max(initial=-1) >= 0 else ""
