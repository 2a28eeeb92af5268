"""Loads a language model for replies, and writes a dialogue as the prompt for its next turn."""

import hashlib
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import regex

from coherence.backends.generation import HEADS
from coherence.backends.models import Pretrained, family_of, load_pretrained
from coherence.backends.prompts import chat_prompt
from coherence.records.errors import InputError
from coherence.records.items import Turn
from coherence.records.words import WORD

_OWN_TAG = re.compile(r"([^\s:]+)( ?:) ")
_WORD_OR_MARK = regex.compile(rf"\s*(?:{WORD.pattern}|\S)")


def load_language_model(name: str, precision: str, *, chat: bool) -> Pretrained:
    """Load a causal or encoder-decoder model, or an adapter of one, and refuse other kinds."""
    from coherence.backends import recurrent

    recurrent.register()
    family = family_of(name)
    # transformers would load BERT and its like as causal models, though they read ahead.
    pretrained = load_pretrained(name, HEADS[family], precision) if family in HEADS else None
    if pretrained is None or pretrained.untrained:
        raise InputError(
            f"'{name}' was not trained to continue a text, so it can neither score nor write "
            "replies. Choose a causal or encoder-decoder language model, such as "
            "hf:distilbert/distilgpt2."
        )
    if chat and not pretrained.tokenizer.chat_template:
        raise InputError(f"'{name}' has no chat template. Turn off the setting chat_template.")
    return pretrained


def trim_context(pretrained: Pretrained, prompt: str) -> str:
    """Cut a prompt to as many words of context as the generator was trained on."""
    if words := getattr(pretrained.model.config, "context_words", None):
        return "".join(_WORD_OR_MARK.findall(prompt)[-words:])
    return prompt


def context_key(context: Sequence[Turn], otherwise: str) -> str:
    """Return a name that items with the same context share, or `otherwise` if there is none."""
    if not context:
        return otherwise
    return hashlib.sha256(repr([turn.text for turn in context]).encode()).hexdigest()[:16]


def next_speaker(context: Sequence[Turn], known: str | None = None) -> str:
    """Return who gives the reply: unless it is known, whoever spoke before the last speaker."""
    if known:
        return known
    last = context[-1].speaker if context else None
    earlier = (turn.speaker for turn in reversed(context) if turn.speaker != last)
    return next(earlier, "B" if last == "A" else "A")


def reply_prompt(
    context: Sequence[Turn],
    replies: Sequence[str] = (),
    *,
    speaker: str | None = None,
    chat: Any = None,
) -> tuple[str, list[str]]:
    """The prompt for the next turn, and each of `replies` as the text that would continue it.

    `chat` is a tokenizer whose chat template to use; without one the prompt is a transcript.
    """
    speaker, colon, replies = _without_tag(context, speaker, [reply.strip() for reply in replies])
    if chat is not None:
        messages = _messages(context, speaker)
        prompt = chat_prompt(chat, messages)
        # A space before the reply belongs to its first token.
        bare = prompt.rstrip(" ")
        space = prompt[len(bare) :] or " " * (bool(replies) and _spaces_replies(chat))
        return bare, [space + reply for reply in replies]
    lines = [f"{turn.speaker}{colon} {turn.text}" for turn in context]
    return "\n".join([*lines, speaker + colon]), [f" {reply}" for reply in replies]


def _spaces_replies(chat: Any) -> bool:
    """Mistral's template ends the prompt at '[/INST]', and writes a space with the reply."""
    roles = {"user": "Tea?", "assistant": "Gladly."}
    messages = [{"role": role, "content": text} for role, text in roles.items()]
    return chat_prompt(chat, messages).startswith(f"{chat_prompt(chat, messages[:1])} Gladly.")


def _without_tag(
    context: Sequence[Turn], known: str | None, replies: list[str]
) -> tuple[str, str, list[str]]:
    """Where all replies begin with one speaker's tag, as MuTual's do, the tag joins the prompt."""
    tags = {match.groups() if (match := _OWN_TAG.match(reply)) else None for reply in replies}
    if len(tags) == 1 and (tag := tags.pop()):
        speaker, colon = tag
        if len(speaker) == 1 or any(turn.speaker == speaker for turn in context):
            return speaker, colon, [r.removeprefix(speaker + colon).lstrip() for r in replies]
    return next_speaker(context, known), ":", replies


def _messages(context: Sequence[Turn], speaker: str) -> list[dict[str, str]]:
    """Roles that alternate, beginning and ending with the user, as strict templates demand."""
    messages = [
        {"role": "assistant" if own else "user", "content": "\n".join(t.text for t in turns)}
        for own, turns in groupby(context, key=lambda turn: turn.speaker == speaker)
    ]
    silence = {"role": "user", "content": ""}
    if not messages or messages[0]["role"] != "user":
        messages.insert(0, silence)
    return messages if messages[-1]["role"] == "user" else [*messages, silence]
