"""Answers with a generative model: a decoder, an encoder-decoder, or a model behind a server."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from statistics import fmean

from coherence.backends.models import Pretrained
from coherence.backends.prompts import chat_prompt, fill
from coherence.backends.replies import without_reasoning
from coherence.backends.server_model import ServerChatModel, concurrently
from coherence.backends.tokens import escape_special_tokens
from coherence.features.interview.records import AnswerRequest, SystemAnswer, format_history
from coherence.features.interview.settings import QaSettings
from coherence.features.interview.systems.basic import parse_answer
from coherence.records.errors import InputError

_BATCH_SIZE = 4
_WORD_START = re.compile(r"(?<=\s)\S")
_MOST_CHARACTERS_PER_TOKEN = 16


def prompt_for(request: AnswerRequest, settings: QaSettings, passage: str) -> str:
    """Fill in the answering prompt. `passage` is the whole passage, or one window of it."""
    return fill(
        settings.prompt,
        passage=passage,
        question=request.question,
        history=format_history(request.recent(settings.history_turns)),
        background=request.background,
        abstention=request.abstention,
    )


def _reply(request: AnswerRequest, raw: str) -> SystemAnswer:
    reply = parse_answer(request, without_reasoning(raw).strip().partition("\n")[0] or raw)
    return reply.model_copy(update={"raw": raw})


class ServerAnswerer:
    """Asks a chat model behind an OpenAI-compatible server."""

    def __init__(self, model: str, settings: QaSettings) -> None:
        self.served, self._settings = ServerChatModel(model), settings

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        return concurrently(self._answer, requests)

    def _answer(self, request: AnswerRequest) -> SystemAnswer:
        prompt = prompt_for(request, self._settings, request.passage)
        reply = self.served.chat(prompt, self._settings.answer_tokens)
        if reply.unusable:
            return SystemAnswer(text="", raw=reply.raw, unusable=True)
        return _reply(request, reply.raw)


class GenerativeAnswerer:
    """Prompts a local model, in overlapping windows if the passage does not fit.

    It gives the answer of which it is surest, and abstains only if it does so in every window.
    """

    def __init__(self, pretrained: Pretrained, settings: QaSettings) -> None:
        self._model, self._tokenizer = pretrained.model, pretrained.tokenizer
        self._settings = settings
        self._decoder_only = not self._model.config.is_encoder_decoder
        reserved = settings.answer_tokens if self._decoder_only else 0
        self._max_prompt_tokens = pretrained.max_tokens - reserved

    def __call__(self, requests: Sequence[AnswerRequest]) -> list[SystemAnswer]:
        parts = [(k, part) for k, request in enumerate(requests) for part in self._parts(request)]
        windows = [(k, self._prompt(requests[k], part)) for k, part in parts]
        found: list[list[tuple[bool, float, SystemAnswer]]] = [[] for _ in requests]
        for first in range(0, len(windows), _BATCH_SIZE):
            indices, prompts = zip(*windows[first : first + _BATCH_SIZE], strict=True)
            for k, (raw, confidence) in zip(indices, self._write(prompts), strict=True):
                reply = _reply(requests[k], raw)
                found[k].append((reply.text != requests[k].abstention, confidence, reply))
        return [max(some, key=lambda each: each[:2])[2] for some in found]

    def _prompt(self, request: AnswerRequest, passage: str) -> list[int]:
        tokenizer = self._tokenizer
        prompt = escape_special_tokens(tokenizer, prompt_for(request, self._settings, passage))
        if chat := bool(tokenizer.chat_template):
            prompt = chat_prompt(tokenizer, [{"role": "user", "content": prompt}])
        return list(tokenizer(prompt, add_special_tokens=not chat)["input_ids"])

    def _parts(self, request: AnswerRequest) -> Iterator[str]:
        """Stretches of the passage that fit. Each repeats the last quarter of the one before."""

        def overflows(part: str) -> bool:
            return len(self._prompt(request, part)) > self._max_prompt_tokens

        rest = request.passage
        while overflows(rest):
            room = self._max_prompt_tokens - len(self._prompt(request, ""))
            if room < max(self._settings.answer_tokens, 4):
                raise InputError(
                    "The prompt leaves this model no room for the passage. Shorten it, or lower "
                    "history_turns or answer_tokens."
                )
            head = rest[: self._max_prompt_tokens * _MOST_CHARACTERS_PER_TOKEN]
            end = max(bisect_left(range(len(head)), True, key=lambda k: overflows(head[:k])) - 1, 1)
            starts = [word.start() for word in _WORD_START.finditer(head, 0, end + 1)]
            # Text without spaces is divided anywhere.
            end = starts[-1] if starts and starts[-1] > end // 2 else end
            yield rest[:end].rstrip()
            back = end - end // 4
            rest = rest[next((start for start in starts if back <= start < end), back) :]
        yield rest

    def _write(self, prompts: Sequence[list[int]]) -> list[tuple[str, float]]:
        """What is written for each, and the mean log-probability of its first line's tokens."""
        import torch

        width = max(map(len, prompts))
        known = (self._tokenizer.pad_token_id, self._tokenizer.eos_token_id, 0)
        pad = next(token for token in known if token is not None)

        def padded(row: list[int], filler: int) -> list[int]:
            gap = [filler] * (width - len(row))
            return gap + row if self._decoder_only else row + gap

        device, masks = self._model.device, [padded([1] * len(ids), 0) for ids in prompts]
        with torch.inference_mode():
            written = self._model.generate(
                input_ids=torch.tensor([padded(ids, pad) for ids in prompts], device=device),
                attention_mask=torch.tensor(masks, device=device),
                max_new_tokens=self._settings.answer_tokens,
                pad_token_id=pad,
                return_dict_in_generate=True,
                output_logits=True,
            )
        new = written.sequences[:, -len(written.logits) :]
        best = [step.float().log_softmax(-1).amax(-1) for step in written.logits]
        log_probs = torch.stack(best, 1)
        return [self._read(*row) for row in zip(new.tolist(), log_probs.tolist(), strict=True)]

    def _read(self, ids: list[int], log_probs: list[float]) -> tuple[str, float]:
        def text(length: int) -> str:
            return str(self._tokenizer.decode(ids[:length], skip_special_tokens=True))

        raw = text(len(ids))
        line = raw.strip().partition("\n")[0]
        length = next(k for k in range(1, len(ids) + 1) if line in text(k))
        # With the token that ends it, whose likelihood tells a whole answer from a piece of one.
        return raw, fmean(log_probs[: length + 1])
