"""Models that write hints or rewrite questions. What they write is kept, and never asked twice."""

import hashlib
import os
import threading
from collections.abc import Mapping, Sequence
from contextvars import copy_context
from pathlib import Path
from urllib.parse import urlsplit

from coherence.backends import generation
from coherence.backends.served import Served
from coherence.backends.usage import family_of
from coherence.records.errors import InputError
from coherence.store.atomic import replacing
from coherence.store.folders import cache_folder

_TOKENS = 64


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Writer:
    """`name` is hf:MODEL_OR_FOLDER or openai:MODEL. Decoding is greedy."""

    def __init__(self, name: str) -> None:
        kind, _, model = name.partition(":")
        source = _Remote(model) if kind == "openai" else _Local(model)
        self.remote, self._write = isinstance(source, _Remote), source
        self.provenance: Mapping[str, str] = source.provenance
        self._folder = cache_folder("hints") / _digest(f"{name} {self.provenance}")
        if isinstance(source, _Remote) and not self._folder.is_dir():
            # With nothing to replay, a server that will not do is refused at once.
            source.connect()
        self._lock = threading.Lock()

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        missing = [prompt for prompt in dict.fromkeys(prompts) if not self._file(prompt).is_file()]
        for prompt, text in zip(missing, self._write(missing) if missing else (), strict=True):
            self._keep(self._file(prompt), text)
        return [self._file(prompt).read_bytes().decode() for prompt in prompts]

    def _file(self, prompt: str) -> Path:
        return self._folder / f"{_digest(prompt)}.txt"

    def _keep(self, file: Path, text: str) -> None:
        with self._lock:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not file.is_file():
                with replacing(file, own=True) as draft:
                    draft.write(text.encode(errors="replace"))


class _Remote:
    """It connects at the first prompt that is not cached, so that a replay needs no server."""

    def __init__(self, model: str) -> None:
        address = urlsplit(os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com")
        self.provenance = {"server": address.netloc.rpartition("@")[2]}
        self._model, self._lock = model, threading.Lock()
        # Another thread may be the first to ask, and its requests are this job's all the same.
        self._context = copy_context()
        self._served: Served | InputError | None = None

    def connect(self) -> Served:
        with self._lock:
            if self._served is None:
                try:
                    self._served = self._context.run(Served.for_chat, self._model)
                except InputError as error:
                    self._served = error
        if isinstance(self._served, InputError):
            raise self._served
        return self._served

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        served = self.connect()
        return served.each(lambda prompt: served.chat(prompt, _TOKENS), prompts)


class _Line:
    """Takes whatever the model writes, until it ends a question."""

    limit = _TOKENS

    def __init__(self, writer: generation.Writer) -> None:
        self._writer = writer
        self._ids: list[int] = []
        self.text, self.finished = "", False

    def allowed(self) -> None:
        return None

    def advance(self, token: int) -> None:
        self._ids.append(token)
        self.text = self._writer.tokenizer.decode(self._ids, skip_special_tokens=True)
        ended = token in self._writer.ends or len(self._ids) >= self.limit
        self.finished = ended or "?" in self.text


class _Local:
    def __init__(self, model: str) -> None:
        if (family := family_of(model)) not in generation.HEADS:
            raise InputError(
                f"'{model}' cannot write text. Choose a chat model, such as "
                "hf:HuggingFaceTB/SmolLM2-360M-Instruct."
            )
        self._writer = generation.Writer.load(model, family)
        self.provenance = {"revision": self._writer.pretrained.revision}

    def __call__(self, prompts: Sequence[str]) -> list[str]:
        lines = [_Line(self._writer) for _ in prompts]
        self._writer.write([self._writer.prompt(prompt) for prompt in prompts], lines)
        return [line.text for line in lines]
