"""Gives candidates a loss by a heuristic, a user's code, a judge, a local model or a server."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from coherence.backends.likelihood import LikelihoodScorer
from coherence.backends.reply_prompts import reply_prompt
from coherence.backends.server_model import ServerScoringModel
from coherence.backends.tokens import escape_special_tokens, escape_turns
from coherence.evaluation.task import Loaded
from coherence.features.responses.selection.records import Losses, OptionLoss, SelectSettings
from coherence.judges.judge import Judge, ReplyInContext
from coherence.records.base import fingerprint
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.words import words
from coherence.store.cache import cached
from coherence.store.folders import cache_folder


class LossCache:
    """Keeps on disk the losses that a model has given, by model and input."""

    def __init__(self, *model: object) -> None:
        """`model` is all that can change a loss, apart from the input."""
        self._path = cache_folder("losses") / f"{fingerprint(*model)}.db"

    def get(
        self, prompt: str, replies: Sequence[str], score: Callable[[Sequence[str]], Losses]
    ) -> Losses:
        """The replies are kept together, because rounding depends on which share a pass."""
        distinct = sorted(set(replies))
        key = fingerprint(prompt, distinct).encode()
        found = cached(
            self._path, {key: distinct}, lambda _: [score(distinct).model_dump_json().encode()]
        )
        losses = Losses.model_validate_json(found[key])
        by_text = dict(zip(distinct, losses.options, strict=True))
        return losses.model_copy(update={"options": tuple(by_text[text] for text in replies)})


class Selector(Protocol):
    """Anything that gives each candidate a loss."""

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        """One loss per candidate, in the order given. Nothing tells it which is GOLD."""


def _heuristic(loss: Callable[[set[str], list[str]], int]) -> Selector:
    """A system from a function of the context's words and one candidate's."""

    def select(
        context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        said = {word for turn in context for word in words(turn.text)}
        return Losses(options=tuple(OptionLoss(total=loss(said, words(c))) for c in candidates))

    return select


def _guess(
    context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
) -> Losses:
    return Losses(options=(OptionLoss(total=0),) * len(candidates), kind="chance")


BUILTINS: dict[str, tuple[str, Selector]] = {
    "random": ("Ties all the candidates, and so earns exactly what guessing would.", _guess),
    "overlap": (
        "Picks the candidate that shares most words with the context.",
        _heuristic(lambda said, own: -len(said.intersection(own))),
    ),
    "longest": (
        "Picks the candidate with most words.",
        _heuristic(lambda said, own: -len(own)),
    ),
    "shortest": (
        "Picks the candidate with fewest words.",
        _heuristic(lambda said, own: len(own)),
    ),
}


def finite_numbers(given: Any, count: int, what: str) -> list[float]:
    """Check one number per candidate, from a user's code or file."""
    wanted = f"{what} must be {count} finite numbers, one for GOLD and each false candidate"
    try:
        numbers = [] if isinstance(given, str | dict) else [float(value) for value in given]
    except (TypeError, ValueError, OverflowError):
        raise ValueError(wanted) from None
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise ValueError(wanted)
    return numbers


@dataclass(frozen=True)
class PluginSelector:
    """Scores candidates with a user's object that has `losses(context, candidates)`."""

    target: Any

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        given = self.target.losses(list(context), list(candidates))
        numbers = finite_numbers(given, len(candidates), "What `losses` returns")
        return Losses(options=tuple(OptionLoss(total=number) for number in numbers))


@dataclass(frozen=True)
class JudgeSelector:
    """Scores candidates with a judge. A loss is the negative of the judge's score."""

    judge: Judge

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        replies = [ReplyInContext(context=tuple(context), reply=text) for text in candidates]
        scores = self.judge.score(replies)
        return Losses(options=tuple(OptionLoss(total=-each.score) for each in scores))


def _from_tokens(text: str, tokens: Sequence[str], losses: Sequence[float]) -> OptionLoss:
    return OptionLoss(
        total=math.fsum(losses),
        length=len(losses),
        continuation=text,
        tokens=tuple(tokens),
        token_losses=tuple(round(loss, 4) for loss in losses),
    )


@dataclass(frozen=True)
class ModelSelector:
    """Scores candidates by a local language model's cross-entropy."""

    scorer: LikelihoodScorer
    chat: bool
    cache: LossCache | None = None

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        tokenizer = self.scorer.pretrained.tokenizer
        prompt, replies = reply_prompt(
            escape_turns(tokenizer, context),
            [escape_special_tokens(tokenizer, text) for text in candidates],
            speaker=speaker,
            chat=tokenizer if self.chat else None,
        )
        score = partial(self._losses, prompt)
        return self.cache.get(prompt, replies, score) if self.cache else score(replies)

    def _losses(self, prompt: str, replies: Sequence[str]) -> Losses:
        scored = self.scorer.score(prompt, replies)
        options = tuple(_from_tokens(one.text, one.tokens, one.losses) for one in scored.replies)
        return Losses(options=options, prompt=scored.prompt, truncated=scored.truncated)


@dataclass(frozen=True)
class ServerSelector:
    """Scores candidates by the log-probabilities that a server gives to a prompt."""

    served: ServerScoringModel

    def __call__(
        self, context: Sequence[Turn], candidates: Sequence[str], speaker: str | None = None
    ) -> Losses:
        if not all(map(str.strip, candidates)):
            raise InputError("A server cannot score an empty candidate. Remove it from the set.")
        prompt, continuations = reply_prompt(context, candidates, speaker=speaker)
        scored = self.served.losses(prompt, continuations)
        options = tuple(
            _from_tokens(text, [token for token, _ in pairs], [loss for _, loss in pairs])
            for text, pairs in zip(continuations, scored, strict=True)
        )
        return Losses(options=options, prompt=prompt)


def load_server_selector(model: str, settings: SelectSettings) -> Loaded[Selector]:
    """Connect to the model `model` on a server."""
    if settings.chat_template:
        raise InputError(
            "A server applies no chat template to the text that it scores. Turn off the setting "
            "chat_template, or load the model here as hf:MODEL_OR_FOLDER."
        )
    served = ServerScoringModel(model)
    return Loaded(ServerSelector(served), served.provenance, served.concurrency)
