"""A model behind an OpenAI-compatible server: `openai:MODEL`."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from coherence.backends.metering import HaltError, UnansweredError
from coherence.backends.replies import ReplyCache, digest, without_reasoning
from coherence.backends.server_requests import RejectedError, ServerConnection, limits
from coherence.backends.spans import shared_length
from coherence.records.errors import InputError
from coherence.records.jobs import Json

T = TypeVar("T")
R = TypeVar("R")
TokenLosses = list[tuple[str, float]]

_CHAT = "/chat/completions"
_PROBE = "One, two, three, four, five,"
_PROBE_TOKENS = 512
"""Enough to see the end of a model's reasoning."""
_STANDARD = {"temperature": 0.0, "top_p": 1.0, "frequency_penalty": 0.0, "presence_penalty": 0.0}
_EXTRA = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
"""Not in OpenAI's protocol. Unless told, vLLM and llama.cpp apply values of their own."""
_ALTERNATIVES = (20, 5)
"""The limits that servers set on `top_logprobs`."""
_OLLAMA = "fp_ollama"
_LEAST_WINDOW = 1000


@dataclass(frozen=True)
class Completion:
    """A chat model's reply to one prompt."""

    text: str
    """The answer, without the reasoning before it."""
    raw: str
    cut: bool = False
    """It reached the limit on its length."""
    unusable: str | None = None
    """Why the model's reply holds no answer."""
    tokens: Sequence[tuple[str, Sequence[tuple[str, float]]]] = ()
    """If asked for: each token, with the likeliest in its place and their log-probabilities."""

    def usable(self) -> "Completion":
        """Return the reply, or raise why it holds no answer."""
        if self.unusable:
            raise InputError(self.unusable)
        return self


class ServerModel:
    """A model on an OpenAI-compatible server.

    Safe to call from many threads. Each reply is kept as it arrives, so a job that is tried again
    or resumed asks for nothing twice.
    """

    def __init__(self, model: str) -> None:
        if not model:
            raise InputError("Name the server's model, as in openai:MODEL.")
        self.model, self._connection = model, ServerConnection()
        self.concurrency = self._connection.limits.concurrency
        self._replies = ReplyCache.of(self._connection.meter.owner)
        self._unanswered: dict[str, UnansweredError] = {}
        self._listed = self._connection.meter.awaited(self._listing)
        self.weights = _weights(self._listed)
        self._identity = [self._connection.host, model, self.weights]
        self._probe_key, self._probed = "", Json()

    @property
    def provenance(self) -> dict[str, str]:
        """The server and the model that answers there, as a run's signature records them."""
        names = (self._listed.get("root"), self._listed.get("id"), self._probed["model"])
        served = next((str(name) for name in names if name and name != self.model), self.model)
        found = {"server": self._connection.host, "served": served}
        if self.weights:
            found["weights"] = digest(json.dumps(self.weights))[:12]
        return found

    def _listing(self) -> Json:
        try:
            models = self._connection.models()
        except RejectedError:
            return {}
        for each in models:
            if {self.model, f"{self.model}:latest"} & {each["id"], *(each.get("aliases") or ())}:
                return each
        if len(models) != 1 or "*" in models[0]["id"]:
            return {}
        # llama.cpp answers for any name, with the one model that it has.
        if _letters(self.model) not in _letters(only := models[0]["id"]):
            raise InputError(
                self._connection.says(f"has only '{only}', not '{self.model}'. ")
                + f"Load the model that you mean, or name this one: openai:{only}."
            )
        return models[0]

    def _probe(self, kind: object, ask: Callable[[], Json]) -> None:
        """One short request shows at once whether the server, the key and the model will do."""
        self._probe_key = json.dumps([self._identity, kind])
        self._probed = self._once(self._probe_key, ask)

    def _post(self, path: str, body: Json, read: Callable[[Any], T]) -> T:
        def ask() -> Any:
            reply = self._send(path, body, read)
            before, now = self._probed["model"], reply.get("model")
            if before and now and before != now:
                self._replies.forget(self._probe_key)
                raise self._connection.halt(
                    f"now answers with '{now}', and before with '{before}'. Start again."
                )
            self._require_whole_prompt(body, reply)
            return reply

        return read(self._once(json.dumps([self._identity, self._probed["model"], body]), ask))

    def _require_whole_prompt(self, body: Json, reply: Any) -> None:
        """Scored text comes back whole, so only a chat can be cut unseen."""

    def _send(self, path: str, body: Json, read: Callable[[Any], object]) -> Any:
        return self._connection.post(path, {"model": self.model, **body}, read)

    def _once(self, key: str, ask: Callable[[], Json]) -> Any:
        """Failures are remembered too, until the job ends."""
        if failure := self._unanswered.get(digest(key)):
            raise failure
        try:
            return self._connection.meter.awaited(lambda: self._replies.once(key, ask))
        except UnansweredError as error:
            self._unanswered[digest(key)] = error
            raise


class ServerChatModel(ServerModel):
    """A server's model that answers prompts, greedily unless given a temperature and top_p."""

    def __init__(self, model: str, **sampling: float) -> None:
        super().__init__(model)
        self._probe(sampling, lambda: self._negotiate(sampling))
        self._reasoning = self._connection.limits.reasoning_tokens * self._probed["reasons"]

    @property
    def provenance(self) -> dict[str, str]:
        """The server, the model, and the sampling settings that the server accepted."""
        sent = self._probed["sampling"]
        found = super().provenance | {name: f"{value:g}" for name, value in sent.items()}
        found |= {name: "server's" for name in _STANDARD if name not in sent}
        return found | ({"reasoning_tokens": str(self._reasoning)} if self._reasoning else {})

    def chat(
        self, prompt: str, max_tokens: int, seed: int | None = None, *, alternatives: int = 0
    ) -> Completion:
        """Ask for the reply to a prompt.

        Args:
            max_tokens: For the answer. A model that reasons first is given room for that.
            alternatives: For each token, how many of the likeliest to ask the probabilities of.
        """
        body = _asking(prompt) | self._probed["sampling"] | ({} if seed is None else {"seed": seed})
        body |= {"logprobs": True, "top_logprobs": alternatives} if alternatives else {}
        body[self._probed["length_field"]] = max_tokens + self._reasoning
        choice = self._post(_CHAT, body, _choice)
        if choice.get("finish_reason") == "content_filter":
            raise UnansweredError(self._connection.says("withheld the reply: its content filter."))
        completion = _completion(choice, reasons=self._probed["reasons"])
        return replace(completion, tokens=_tokens(choice)) if alternatives else completion

    def most_alternatives(self) -> int:
        """Find how many tokens' probabilities a chat may ask for. Some models allow none."""
        for alternatives in _ALTERNATIVES:
            with suppress(RejectedError):
                self.chat(_PROBE, 16, alternatives=alternatives)
                return alternatives
        return 0

    def _negotiate(self, chosen: Mapping[str, float]) -> Json:
        """Send every setting, and then leave out those that the server refuses.

        What each refusal taught is stored, so a job that its cap stops here resumes from there.
        """
        key = json.dumps([self._identity, "negotiation", chosen])
        sampling, length_field = {**_STANDARD, **_EXTRA, **chosen}, "max_tokens"
        if learnt := self._replies.find(key):
            sampling, length_field = json.loads(learnt)
        prompt = _asking(f"Reply with the next word alone. {_PROBE}")
        while True:
            body = prompt | sampling | {length_field: _PROBE_TOKENS}
            try:
                reply = self._send(_CHAT, body, _choice)
                break
            except RejectedError as error:
                # If no setting explains a refusal, those left out before may have been harmless.
                self._replies.forget(key)
                said = set(re.findall(r"\w+", str(error)))
                if error.status not in (400, 422):
                    raise InputError(f"{error} Check OPENAI_API_KEY.") from None
                # OpenAI's newer models take only this name, and many servers only the old one.
                if "max_completion_tokens" in said - {length_field}:
                    length_field = "max_completion_tokens"
                elif refused := (sampling.keys() & said or sampling.keys() & _EXTRA) - {*chosen}:
                    sampling = {name: sampling[name] for name in sampling if name not in refused}
                else:
                    raise
                self._replies.keep(key, json.dumps([sampling, length_field]))
        self._replies.forget(key)
        first = _completion(_choice(reply))
        details = (reply.get("usage") or {}).get("completion_tokens_details") or {}
        reasoned = without_reasoning(first.raw) != first.raw or details.get("reasoning_tokens")
        return {
            "sampling": sampling,
            "length_field": length_field,
            "reasons": bool(reasoned or (first.cut and not first.text)),
            "model": reply.get("model"),
            "tokens": _prompt_tokens(reply),
        }

    def _require_whole_prompt(self, body: Json, reply: Any) -> None:
        """Ollama cuts a long prompt and answers as usual. Where the count of tokens allows that,
        a longer prompt shows it: the count stays the same."""
        prompt, tokens = body["messages"][0]["content"], _prompt_tokens(reply)
        too_few = self._probed["tokens"] < tokens < len(prompt.split())
        if too_few or (reply.get("system_fingerprint") == _OLLAMA and tokens >= _LEAST_WINDOW):
            longer = _asking(f"{prompt} {_PROBE}") | {self._probed["length_field"]: 1}
            if _prompt_tokens(self._send(_CHAT, longer, _choice)) == tokens:
                raise UnansweredError(
                    self._connection.says(f"read only {tokens:,} tokens of the prompt. ")
                    + "Give it a longer context, in Ollama with OLLAMA_CONTEXT_LENGTH."
                )


class ServerScoringModel(ServerModel):
    """A server's model that gives the log-probabilities of a text's tokens."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._probe("echo", self._require_echo)

    def losses(self, prompt: str, continuations: Sequence[str]) -> list[TokenLosses]:
        """Each continuation's tokens with their losses.

        The server's offsets count a start token's letters, so they cannot say where the prompt
        ends. It is sent alone too, and a token that joins across its end goes to the continuation.
        """
        texts = [prompt, *(prompt + continuation for continuation in continuations)]

        def read(reply: Any) -> list[TokenLosses]:
            by_index = {choice["index"]: choice["logprobs"] for choice in reply["choices"]}
            bare, *whole = (by_index[index] for index in range(len(texts)))
            return [_after(bare["tokens"][:-1], scored) for scored in whole]

        return self._post("/completions", _echo(texts), read)

    def _require_echo(self) -> Json:
        """Ask as a run does, for several texts at once. Some servers accept `echo` and ignore it,
        or answer only the first text, so the reply is looked at."""
        texts = [_PROBE, f"{_PROBE} {_PROBE}"]
        try:
            reply, reason = self._send("/completions", _echo(texts), _echoes_prompt), ""
            if _echoes_prompt(reply) and len(reply["choices"]) == len(texts):
                return {"model": reply.get("model")}
        except HaltError:
            raise
        except UnansweredError as error:
            # llama-cpp-python declines a list with the status of a passing fault.
            if not isinstance(error, RejectedError):
                self._send("/completions", _echo(texts[:1]), _echoes_prompt)
            reason = f" {error}"
        raise InputError(
            f"'openai:{self.model}' does not give the log-probabilities of a list of prompts, "
            "which selection needs. Serve the model with vLLM, or load it here as "
            f"hf:MODEL_OR_FOLDER.{reason}"
        )


def concurrently(ask: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Call `ask` on the items at once, up to the limit. All end before a failure is raised."""
    threads = ThreadPoolExecutor(limits().concurrency)
    try:
        wait(futures := [threads.submit(ask, item) for item in items])
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if halts := [error for each in futures if isinstance(error := each.exception(), HaltError)]:
        raise halts[0]
    return [future.result() for future in futures]


def for_each(system: object, ask: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Call `ask` on each item: at once if the system has a `served` model, and else in turn."""
    is_served = isinstance(getattr(system, "served", None), ServerModel)
    return concurrently(ask, items) if is_served else list(map(ask, items))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _weights(listed: Json) -> Json:
    """What tells two models of one name apart. Only Ollama's date is the model's own."""
    facts = {name: (listed.get("meta") or {}).get(name) for name in ("n_params", "size")}
    facts |= {name: listed.get(name) for name in ("root", "parent")}
    if listed.get("owned_by") == "llamacpp":
        facts["file"] = listed["id"]
    elif listed.get("owned_by") == "library":
        facts["modified"] = listed.get("created")
    return {name: value for name, value in facts.items() if value}


def _asking(prompt: str) -> Json:
    return {"messages": [{"role": "user", "content": prompt}]}


def _prompt_tokens(reply: Any) -> int:
    return int((reply.get("usage") or {}).get("prompt_tokens") or 0)


def _choice(reply: Any) -> Any:
    """Silence is the model's own only if the server says how it ended."""
    choice = reply["choices"][0]
    ending = choice.get("finish_reason")
    if ending == "content_filter":
        return choice
    if ending in ("error", "abort") or not (_completion(choice).raw or ending):
        raise ValueError("no reply")
    return choice


def _completion(choice: Any, *, reasons: bool = False) -> Completion:
    message, cut = choice.get("message") or {}, choice.get("finish_reason") == "length"
    if refusal := message.get("refusal"):
        return Completion("", str(refusal), unusable=f"The model refused: {refusal!s:.200}")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    raw = content = str.strip(content)
    if reasoning := message.get("reasoning_content") or message.get("reasoning"):
        raw = f"<think>{reasoning}</think>{content}"
    # Reasoning that the prompt opened, and that was cut off, has no tag at all.
    text = "" if reasons and cut and without_reasoning(raw) == raw else without_reasoning(content)
    if text or not (raw or cut):
        return Completion(text, raw, cut)
    fix = " Raise COHERENCE_OPENAI_REASONING_TOKENS, and start a new run." * cut
    return Completion("", raw, cut, "The model reasoned, and gave no answer." + fix)


def _tokens(choice: Any) -> list[tuple[str, list[tuple[str, float]]]]:
    """A server may accept the request for probabilities, and give none."""
    with suppress(LookupError, TypeError, ValueError):
        return [
            (str(each["token"]), [(str(t["token"]), float(t["logprob"])) for t in alternatives])
            for each in choice["logprobs"]["content"]
            for alternatives in [each["top_logprobs"]]
        ]
    return []


def _echo(texts: Sequence[str]) -> dict[str, Any]:
    """Not every server accepts a request for no new token, so one is written and dropped."""
    return {"prompt": list(texts), "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}


def _echoes_prompt(reply: Any) -> bool:
    scored = (reply["choices"][0].get("logprobs") or {}).get("token_logprobs") or []
    return len(scored) > len(_PROBE.split()) and None not in scored[1:]


def _after(prompt: Sequence[str], scored: Any) -> TokenLosses:
    pairs = list(zip(scored["tokens"], scored["token_logprobs"], strict=True))[:-1]
    shared = shared_length(prompt, [token for token, _ in pairs])
    losses = [(str(token), -float(value)) for token, value in pairs[shared:]]
    if not losses or not all(math.isfinite(loss) for _, loss in losses):
        raise ValueError("no losses")
    return losses
