"""Prompts a decoder or an encoder-decoder, to generate an answer or to score given ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from coherence.backends.models import Family, Pretrained, load_pretrained
from coherence.backends.prompts import chat_prompt
from coherence.backends.tokens import Ids, encode, length_batches, padded, plain_ids, require_room

HEADS: dict[Family, str] = {
    "decoder": "AutoModelForCausalLM",
    "encoder-decoder": "AutoModelForSeq2SeqLM",
}

_SLOT = "\ue000"
_ANSWER_CUE = "\n\nAnswer:\n"


@dataclass(frozen=True)
class Prompt:
    """A request as the model reads it, in text and in tokens."""

    text: str
    """All that the model reads, with its chat template."""
    ids: Ids


class DecodingRule(Protocol):
    """Constrains one answer as it is decoded, and collects its tokens."""

    @property
    def limit(self) -> int:
        """The most tokens that it can take."""

    @property
    def finished(self) -> bool:
        """Whether the answer is complete."""

    def allowed(self) -> Sequence[int] | None:
        """The tokens that may come next; None allows any."""

    def advance(self, token: int) -> None:
        """Accept the token that the model chose."""


class TextGenerator:
    """A local language model that generates or scores answers to prompts."""

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained
        self.tokenizer = tokenizer = pretrained.tokenizer
        config = pretrained.model.generation_config
        own = config.eos_token_id
        ends = [tokenizer.eos_token_id, *(own if isinstance(own, list) else [own])]
        self.ends: Ids = [token for token in ends if token is not None]
        self._start: Ids = []
        if pretrained.model.config.is_encoder_decoder:
            # BART's answers begin with <s> after the decoder's own first token; T5's do not.
            opening = encode(tokenizer, "")["input_ids"][:-1]
            self._start = [config.decoder_start_token_id, *opening]

    @classmethod
    def load(cls, name: str, family: Family, precision: str = "float32") -> Self:
        """Load a model, which must be a decoder or an encoder-decoder."""
        return cls(load_pretrained(name, HEADS[family], precision))

    def ids(self, text: str) -> Ids:
        """Tokenize a text without special tokens."""
        return plain_ids(self.tokenizer, text)

    def prompt(self, request: str) -> Prompt:
        """Turn a request into the model's input, with its chat template if it has one."""
        tokenizer = self.tokenizer
        if self._start or not tokenizer.chat_template:
            text = request if self._start else request + _ANSWER_CUE
            return Prompt(text, encode(tokenizer, text)["input_ids"])
        text, ids = self._in_chat(request), self.ids(request)
        if ids == tokenizer.encode(request, add_special_tokens=False):
            return Prompt(text, tokenizer.encode(text, add_special_tokens=False))
        # The request holds something like '<|im_end|>', so only the template's tokens are special.
        parts = self._in_chat(_SLOT).split(_SLOT, 1)
        before, after = (tokenizer.encode(part, add_special_tokens=False) for part in parts)
        return Prompt(text, before + ids + after)

    def _in_chat(self, request: str) -> str:
        return chat_prompt(self.tokenizer, [{"role": "user", "content": request}])

    def needed(self, prompt: Prompt, answer: int) -> int:
        """Return the context length needed for a prompt and an answer of `answer` tokens."""
        if self._start:
            return max(len(prompt.ids), len(self._start) + answer)
        return len(prompt.ids) + answer

    def room(self, prompt: Prompt) -> int:
        """Return how many tokens an answer to this prompt can have."""
        return self.pretrained.max_tokens - len(self._start or prompt.ids)

    def write(self, prompts: Sequence[Prompt], rules: Sequence[DecodingRule]) -> None:
        """Decode greedily, and hand each prompt's tokens to its rule."""
        for prompt, rule in zip(prompts, rules, strict=True):
            require_room(self.pretrained, self.needed(prompt, rule.limit))
        for group in length_batches([len(prompt.ids) for prompt in prompts]):
            longest = max(rules[k].limit for k in group)
            # A finished row goes on taking up positions until the last one ends.
            fits = longest <= min(self.room(prompts[k]) for k in group)
            for part in [group] if fits else [[k] for k in group]:
                self._generate([prompts[k] for k in part], [rules[k] for k in part])

    def _generate(self, prompts: Sequence[Prompt], rules: Sequence[DecodingRule]) -> None:
        import torch

        def steer(_: Any, scores: Any) -> Any:
            chosen = torch.full_like(scores, -torch.inf)
            for row, rule in enumerate(rules):
                token = self.ends[0]
                if not rule.finished:
                    allowed = rule.allowed()
                    best = int((scores[row, allowed] if allowed else scores[row]).argmax())
                    rule.advance(token := allowed[best] if allowed else best)
                chosen[row, token] = 0
            return chosen

        def stop(ids: Any, scores: Any, **_: Any) -> Any:
            return torch.tensor([rule.finished for rule in rules], device=ids.device)

        rows = [{"input_ids": prompt.ids} for prompt in prompts]
        inputs = padded(self.pretrained, rows, left=not self._start)
        if self._start:
            inputs["decoder_input_ids"] = inputs["input_ids"].new_tensor([self._start] * len(rows))
        self.pretrained.model.generate(
            **inputs,
            forced_bos_token_id=None,
            max_new_tokens=max(rule.limit for rule in rules),
            eos_token_id=self.ends,
            pad_token_id=self.ends[0],
            logits_processor=[steer],
            stopping_criteria=[stop],
            use_cache=True,
        )

    def next_token_scores(self, prompts: Sequence[Prompt], begun: Sequence[Ids]) -> list[Any]:
        """Return log-probabilities before each token of each `begun` answer, and after its last."""
        heads = [self._start or prompt.ids for prompt in prompts]
        rows = [{"input_ids": head + ids} for head, ids in zip(heads, begun, strict=True)]
        inputs = padded(self.pretrained, rows)
        width = inputs["input_ids"].shape[1]
        if self._start:
            sources = padded(self.pretrained, [{"input_ids": prompt.ids} for prompt in prompts])
            inputs = {**sources, "decoder_input_ids": inputs["input_ids"]}
        else:
            inputs["logits_to_keep"] = width - min(map(len, heads)) + 1
        logits = self.pretrained.model(**inputs, use_cache=False).logits
        firsts = [len(head) - 1 - (width - logits.shape[1]) for head in heads]
        return [
            row[first : first + len(ids) + 1].float().log_softmax(-1)
            for row, first, ids in zip(logits, firsts, begun, strict=True)
        ]

    def inputs(self, prompt: Prompt) -> tuple[Ids, Ids]:
        """Return what the encoder reads, if there is one, and what precedes the answer."""
        return (prompt.ids, self._start) if self._start else ([], prompt.ids)

    def likelihoods(self, prompts: Sequence[Prompt], answers: Sequence[str]) -> list[list[float]]:
        """Return each answer's summed log-probability, for each prompt."""
        import torch

        options = [self.ids(answer) for answer in answers]
        for prompt in prompts:
            require_room(self.pretrained, self.needed(prompt, max(map(len, options))))
        # Answers that differ only in their last token, as single words do, share one pass.
        stems = list(dict.fromkeys(tuple(option[:-1]) for option in options))
        rows = [(k, stem) for k in range(len(prompts)) for stem in stems]
        found = [[0.0] * len(options) for _ in prompts]
        for group in length_batches([len(prompts[k].ids) for k, _ in rows], padding=0.1):
            part = [rows[index] for index in group]
            with torch.inference_mode():
                scored = self.next_token_scores(
                    [prompts[k] for k, _ in part], [list(stem) for _, stem in part]
                )
            for (k, stem), scores in zip(part, scored, strict=True):
                for number, option in enumerate(options):
                    if tuple(option[:-1]) == stem:
                        found[k][number] = float(scores[range(len(option)), option].sum())
        return found
