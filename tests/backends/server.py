"""An OpenAI-compatible server on loopback that answers, dawdles and fails as it is told."""

import json
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

FAULTS = ("429", "500", "timeout", "empty", "malformed", "no choices")
REFUSALS = {
    "quota": (429, {"message": "You exceeded your current quota.", "code": "insufficient_quota"}),
    "moderation": (403, {"message": "Your input was flagged."}),
}
TIMEOUT_SECONDS = 2.0
"""What a client must be given for the fault 'timeout' to be one."""


class ModelServer(ThreadingHTTPServer):
    """`reply` makes an answer from a request's messages, joined: its text, or a whole choice.
    `fault` is given that text and how often it has come before, and names one of FAULTS or
    REFUSALS, a status, or nothing."""

    request_queue_size = 256

    def __init__(
        self,
        reply: Callable[[str], str | dict[str, Any]] = lambda prompt: "Yes.",
        fault: Callable[[str, int], str | None] = lambda prompt, before: None,
        latency: float = 0.0,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.fault, self.latency = reply, fault, latency
        self.retry_after, self.echoes, self.length_field = "0", True, "max_tokens"
        self.models: list[dict[str, Any]] | None = None
        self.extras: dict[str, str] = {}
        """Further fields of each reply."""
        self.refuse: Callable[[dict[str, Any]], str | None] = lambda body: None
        self.count: Callable[[str], int] = lambda prompt: 10
        self.bodies: list[dict[str, Any]] = []
        self.prompts: list[str] = []
        self.answered: list[str] = []
        self.lock = threading.Lock()
        self.environment = {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1",
            "OPENAI_API_KEY": "sk-made-up-for-a-test-0451",
            "COHERENCE_OPENAI_BACKOFF": "0.001",
            "COHERENCE_OPENAI_TIMEOUT": str(TIMEOUT_SECONDS),
        }

    def __enter__(self) -> "ModelServer":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def _scored(text: str, echo: bool) -> dict[str, Any]:
    """A word's loss is its length. As in vLLM, a start token comes first and has none."""
    words = [*re.findall(r"\s*\S+", text), " next"] if echo else [" next"]
    losses = [-float(len(word.strip())) for word in words]
    return {"tokens": ["<s>"] * echo + words, "token_logprobs": [None] * echo + losses}


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_GET(self) -> None:
        models = self.server.models
        self._send(404 if models is None else 200, {"data": models})

    def do_POST(self) -> None:
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "\n".join(body.get("prompt") or [each["content"] for each in body["messages"]])
        with server.lock:
            fault = server.fault(prompt, server.prompts.count(prompt))
            server.prompts.append(prompt)
            server.bodies.append(body)
        time.sleep(TIMEOUT_SECONDS + 0.2 if fault == "timeout" else server.latency)
        if server.length_field not in body:
            self._send(400, {"error": {"message": f"Use '{server.length_field}' instead."}})
        elif said := server.refuse(body):
            self._send(400, {"error": {"message": said}})
        elif fault in REFUSALS:
            self._send(REFUSALS[fault][0], {"error": REFUSALS[fault][1]})
        elif fault and fault.isdigit():
            said = f"Refused for {self.headers['Authorization']}"
            self._send(int(fault), {"error": {"message": said}})
        elif fault:
            empty = {"choices": [{"message": {"content": ""}}]}
            self._send(200, {"empty": empty, "no choices": {"choices": []}}.get(fault))
        else:
            server.answered.append(prompt)
            usage = {"prompt_tokens": server.count(prompt), "completion_tokens": 2}
            self._send(
                200, {"choices": self._choices(body, prompt), "usage": usage} | server.extras
            )

    def _choices(self, body: dict[str, Any], prompt: str) -> list[dict[str, Any]]:
        if "messages" in body:
            reply = self.server.reply(prompt)
            return [reply if isinstance(reply, dict) else {"message": {"content": reply}}]
        scored = (_scored(text, self.server.echoes) for text in body["prompt"])
        return [{"index": k, "logprobs": each} for k, each in enumerate(scored)][::-1]

    def _send(self, status: int, body: object) -> None:
        data = b'{"choices": [{"mess' if body is None else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            if status == 429:
                self.send_header("Retry-After", self.server.retry_after)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_: Any) -> None:
        """Tests look at `prompts` instead."""
