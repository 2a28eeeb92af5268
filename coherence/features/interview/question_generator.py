"""Prompts a model to write hints or rewrite questions, and caches what it writes on disk."""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context

from coherence.backends import generation
from coherence.backends.metering import HaltError, UnansweredError
from coherence.backends.models import family_of, noted_precision
from coherence.backends.prompts import fill
from coherence.backends.replies import ReplyCache, digest, without_reasoning
from coherence.backends.server_model import ServerChatModel, ServerModel, concurrently
from coherence.backends.server_requests import server_host
from coherence.features.interview.records import FAULTS, HintRequest, format_history
from coherence.features.interview.scoring import abstains, target_answer
from coherence.features.interview.settings import TaskSettings
from coherence.records.errors import InputError
from coherence.store.folders import cache_folder

_MAX_TOKENS = 64
_FIRST, _LATEST = "first model", "latest model"


class QuestionGenerator:
    """A model that writes questions from prompts, with greedy decoding.

    All runs share its cache, so a run can be replayed while the server is away.

    Args:
        name: hf:MODEL_OR_FOLDER or openai:MODEL.
        precision: How a local model's weights are held.
    """

    def __init__(self, name: str, precision: str) -> None:
        kind, _, model = name.partition(":")
        source = _ServerGenerator(model) if kind == "openai" else _LocalGenerator(model, precision)
        self.remote, self._write = isinstance(source, _ServerGenerator), source
        folder = cache_folder("hints") / digest(f"{name} {source.origin}")
        index = ReplyCache(folder)
        if isinstance(source, _ServerGenerator) and not source.identify(index):
            self.provenance: Mapping[str, str] = source.origin
            with suppress(ValueError):
                self.provenance = json.loads(index.find(_LATEST) or "")
        else:
            self.provenance = source.provenance
            index.once(_FIRST, lambda: self.provenance)
            index.keep(_LATEST, json.dumps(self.provenance))
        # The first model of this name has the folder, and each later one a folder inside it.
        identity = json.dumps(self.provenance)
        is_first = index.find(_FIRST) in (None, identity)
        self._cache = index if is_first else ReplyCache(folder / digest(identity))

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        found = {prompt: self._cache.find(prompt) for prompt in prompts}
        missing = [prompt for prompt, text in found.items() if text is None]
        for prompt, text in zip(missing, self._write(missing) if missing else (), strict=True):
            found[prompt] = text
            if text:
                self._cache.keep(prompt, text)
        return [found[prompt] or "" for prompt in prompts]


def load_generator(settings: TaskSettings) -> QuestionGenerator | None:
    """Load the interviewer or rewriter that the settings name, if it is a model."""
    name = settings.generator_name
    return QuestionGenerator(name, settings.precision) if name else None


class _ServerGenerator:
    def __init__(self, model: str) -> None:
        self.origin = {"server": server_host()}
        self._model, self._lock = model, threading.Lock()
        # Another thread may be the first to ask, and its requests are this job's all the same.
        self._context = copy_context()
        self._served: ServerChatModel | UnansweredError | None = None

    @property
    def provenance(self) -> dict[str, str]:
        return self._connect().provenance

    def identify(self, cache: ReplyCache) -> bool:
        """Learn which model the server has. False means to replay the cache without knowing."""
        try:
            # The first release's hints name no model. No request is paid for to learn one.
            if not (cache.is_empty or cache.find(_FIRST) or ServerModel(self._model).weights):
                return False
            self._connect()
        except UnansweredError:
            if cache.is_empty:
                raise
            return False
        return True

    def _connect(self) -> ServerChatModel:
        with self._lock:
            if self._served is None:
                try:
                    self._served = self._context.run(ServerChatModel, self._model)
                except UnansweredError as error:
                    self._served = HaltError(str(error))
        if isinstance(self._served, UnansweredError):
            raise self._served
        return self._served

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        served = self._connect()
        replies = concurrently(lambda prompt: served.chat(prompt, _MAX_TOKENS), prompts)
        return ["" if reply.cut and "?" not in reply.text else reply.text for reply in replies]


class _UntilQuestionMark:
    """A decoding rule that allows any token, and stops at the end of a question."""

    limit = _MAX_TOKENS

    def __init__(self, generator: generation.TextGenerator) -> None:
        self._generator = generator
        self._ids: list[int] = []
        self.text, self.finished = "", False

    def allowed(self) -> None:
        return None

    def advance(self, token: int) -> None:
        self._ids.append(token)
        self.text = self._generator.tokenizer.decode(self._ids, skip_special_tokens=True)
        ended = token in self._generator.ends or len(self._ids) >= self.limit
        self.finished = ended or "?" in without_reasoning(self.text)


class _LocalGenerator:
    def __init__(self, model: str, precision: str) -> None:
        if (family := family_of(model)) not in generation.HEADS:
            raise InputError(
                f"'{model}' cannot write text. Choose a chat model, such as "
                "hf:HuggingFaceTB/SmolLM2-360M-Instruct."
            )
        self._generator = generation.TextGenerator.load(model, family, precision)
        self.origin = {"revision": self._generator.pretrained.revision} | noted_precision(precision)
        self.provenance = self._generator.pretrained.provenance

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        lines = [_UntilQuestionMark(self._generator) for _ in prompts]
        self._generator.write([self._generator.prompt(prompt) for prompt in prompts], lines)
        return [line.text for line in lines]


_EARLIER_TURNS = 4
_OPENINGS = ("Do you know", "Which", "Can you tell me")
_LABEL = re.compile(r"^\W*(?:\w+ ){0,2}(?:hint|question|rewrite)\W*:\W*", re.IGNORECASE)


def hint_prompt(template: str, request: HintRequest) -> str:
    """Fill in the prompt that asks a model for a hint."""
    conversation, tries = request.conversation, len(request.attempts)
    reference = target_answer(conversation, request.exchange).text
    return fill(
        template,
        passage=conversation.passage,
        history=format_history(request.history[:-tries][-_EARLIER_TURNS:]),
        attempts=format_history(request.history[-tries:]),
        question=request.exchange.question,
        reference="The passage does not say." if abstains(conversation, reference) else reference,
        rejected=_after_rejection(request),
    )


def _after_rejection(request: HintRequest) -> str:
    """Asked only for another draft, a small model writes the same one, so it is given a start."""
    if not request.rejected:
        return ""
    faults = (f"This draft {FAULTS[each.fault]}: {each.hint.text}\n" for each in request.rejected)
    opening = _OPENINGS[request.drafts % len(_OPENINGS)]
    return f'{"".join(faults)}Write another, and begin it with "{opening}".'


def extract_question(reply: str) -> str:
    """Take a reply's first line that asks something, or else its first, without label or quotes."""
    lines = [line.strip() for line in without_reasoning(reply).splitlines() if line.strip()]
    line = _LABEL.sub("", next((each for each in lines if "?" in each), "".join(lines[:1])))
    line = line[: line.rindex("?") + 1] if "?" in line else line
    return line.strip("*").removeprefix('"' * (line.count('"') % 2)).strip()
