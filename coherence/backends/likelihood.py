"""Computes the loss that a language model gives each token of several replies to one prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from coherence.backends.models import Pretrained
from coherence.backends.reply_prompts import trim_context
from coherence.backends.spans import Ids, ReplyTokenizer, Span
from coherence.records.errors import InputError

TokenLosses = tuple[float, ...]

# One long reply lies between the context and the others, so that a model which lets replies see
# each other, or takes positions from the layout, is far off.
_PROBE_PROMPT = "A: Is it far?\nB:"
_PROBE_REPLIES = (" Ask me again when we have passed the old mill.", " No, it is not.", " No way.")
_EXACT_TOLERANCE = 5e-4
_ROUNDED_TOLERANCE = 0.25

# Past these lengths a model attends differently, which a short probe cannot show.
_WINDOWS = (
    "sliding_window",
    "window_size",
    "attention_chunk_size",
    "original_max_position_embeddings",
)


def plain_pass(model: Any, source: Ids, spans: Sequence[Span]) -> list[TokenLosses]:
    """Score each reply in an unpadded pass of its own, which is right for any architecture."""
    found = []
    for span in spans:
        read = _tensor(model, [span.ids[:-1]])
        inputs = {"input_ids": read}
        if model.config.is_encoder_decoder:
            inputs = {"input_ids": _tensor(model, [source]), "decoder_input_ids": read}
        found.append(_span_losses(model(**inputs, use_cache=False).logits[0], span))
    return found


def shared_encoder_pass(model: Any, source: Ids, spans: Sequence[Span]) -> list[TokenLosses]:
    """Encode the context once, and decode all the replies together."""
    encoded = model.get_encoder()(input_ids=_tensor(model, [source]))
    states = encoded.last_hidden_state.expand(len(spans), -1, -1)
    width = max(len(span.ids) for span in spans) - 1
    # Padding is on the right, where a decoder's earlier positions cannot see it.
    rows = [(span.ids + span.ids[-1:] * width)[:width] for span in spans]
    logits = model(
        encoder_outputs=type(encoded)(last_hidden_state=states),
        decoder_input_ids=_tensor(model, rows),
        use_cache=False,
    ).logits
    return [_span_losses(row, span) for row, span in zip(logits, spans, strict=True)]


class _PrefixTree:
    """Spans merged where they begin alike: the context, and any words that replies share."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.nodes: dict[tuple[int, int], int] = {}
        """From a parent's number and a token to the node's own number."""
        self.paths: list[list[int]] = []
        for span in spans:
            path = [-1]
            # Nothing is predicted from the last token, so it is not read.
            for token in span.ids[:-1]:
                path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
            self.paths.append(path[1:])


def prefix_tree_pass(model: Any, source: Ids, spans: Sequence[Span]) -> list[TokenLosses]:
    """Score all replies in one pass over their prefix tree, where a token sees only its ancestors.

    The output layer is applied only where a reply's token is predicted.
    """
    import torch

    tree = _PrefixTree(spans)
    size = len(tree.nodes)
    positions = torch.zeros(size, dtype=torch.long)
    mask = torch.full((size, size), torch.finfo(model.dtype).min, dtype=model.dtype)
    for path in map(torch.tensor, tree.paths):
        positions[path] = torch.arange(len(path))
        # Numbers grow along a path, so its lower triangle is what each of its tokens may see.
        mask[path[:, None], path] = mask[path[:, None], path].triu(1)
    predicting = [path[span.start - 1 :] for path, span in zip(tree.paths, spans, strict=True)]
    rows = {node: row for row, node in enumerate(sorted(set().union(*predicting)))}
    logits = model(
        input_ids=_tensor(model, [[token for _, token in tree.nodes]]),
        position_ids=positions[None].to(model.device),
        attention_mask=mask[None, None].to(model.device),
        logits_to_keep=_tensor(model, list(rows)),
        use_cache=False,
    ).logits[0]
    logits = logits.float()
    # A few rows at a time stay in the processor's cache.
    totals = torch.cat([part.logsumexp(dim=-1) for part in logits.split(8)])
    found = []
    for nodes, span in zip(predicting, spans, strict=True):
        at, targets = [rows[node] for node in nodes], list(span.ids[span.start :])
        found.append(tuple((totals[at] - logits[at, targets]).tolist()))
    return found


def _span_losses(logits: Any, span: Span) -> TokenLosses:
    predicted = logits[span.start - 1 : len(span.ids) - 1].float()
    chosen = predicted[list(range(len(predicted))), list(span.ids[span.start :])]
    return tuple((predicted.logsumexp(dim=-1) - chosen).tolist())


def _tensor(model: Any, values: Sequence[Any]) -> Any:
    import torch

    return torch.tensor(values, device=model.device)


@dataclass(frozen=True)
class ScoredReply:
    """A reply's tokens, each with its loss."""

    text: str
    tokens: tuple[str, ...]
    losses: tuple[float, ...]
    """In nats."""


@dataclass(frozen=True)
class ScoredReplies:
    """The scored replies to one prompt, with the prompt as the model read it."""

    prompt: str
    truncated: bool
    replies: tuple[ScoredReply, ...]


class LikelihoodScorer:
    """Scores replies by their likelihood under a local language model.

    The replies share one pass over the context if, on a probe, that agrees with a pass for each.
    Each prompt has a pass of its own, so no loss depends on what else is being scored.
    """

    def __init__(self, pretrained: Pretrained) -> None:
        self.pretrained = pretrained
        self._encoding = ReplyTokenizer(pretrained)
        config = pretrained.model.config
        self._fast = shared_encoder_pass if config.is_encoder_decoder else prefix_tree_pass
        windows = (getattr(config.get_text_config(), name, None) for name in _WINDOWS)
        self._room = min([pretrained.max_tokens, *(w for w in windows if type(w) is int and w > 0)])
        self._is_fast = self._passes_probe()

    @property
    def method(self) -> str:
        """The name of the kind of forward pass in use."""
        return "shared-context" if self._is_fast else "plain"

    def score(self, prompt: str, continuations: Sequence[str]) -> ScoredReplies:
        """Return the token losses of each continuation of a prompt.

        An empty reply is scored as the end of the text: with no token it could never lose.
        """
        silence = self.pretrained.tokenizer.eos_token or "\n"
        texts = [text if text.strip() else silence for text in continuations]
        # Sorted, so that not even rounding depends on the order in which they came.
        distinct = sorted(set(texts))
        encoded = self._encoding.encode(trim_context(self.pretrained, prompt), distinct)
        losses = self.span_losses(encoded.source, encoded.spans)
        scored = map(ScoredReply, distinct, encoded.tokens, losses)
        by_text = dict(zip(distinct, scored, strict=True))
        replies = tuple(by_text[text] for text in texts)
        return ScoredReplies(encoded.prompt, encoded.prompt != prompt, replies)

    def span_losses(self, source: Ids, spans: Sequence[Span]) -> list[TokenLosses]:
        """Return the token losses of spans. `source` is what an encoder reads, if there is one."""
        import torch

        has_room = bool(source) or len(_PrefixTree(spans).nodes) <= self._room
        forward = self._fast if self._is_fast and has_room else plain_pass
        with torch.inference_mode():
            losses = forward(self.pretrained.model, source, spans)
        if not all(map(math.isfinite, chain(*losses))):
            raise InputError("The model gave a loss that is not a number. Set precision=float32.")
        return losses

    def _passes_probe(self) -> bool:
        import torch

        model = self.pretrained.model
        try:
            probe = self._encoding.encode(_PROBE_PROMPT, _PROBE_REPLIES)
            with torch.inference_mode():
                fast = self._fast(model, probe.source, probe.spans)
                plain = plain_pass(model, probe.source, probe.spans)
        except Exception:
            # Architectures refuse a mask, positions or logits_to_keep each in a way of their own.
            return False
        is_exact = self.pretrained.precision == "float32"
        tolerance = _EXACT_TOLERANCE if is_exact else _ROUNDED_TOLERANCE
        return all(
            abs(a - b) <= tolerance for a, b in zip(chain(*fast), chain(*plain), strict=True)
        )
