"""Requests to an OpenAI-compatible server: time-outs, back-off, and messages without the key."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import tenacity
from pydantic import Field, ValidationError

from coherence.backends.metering import HaltError, UnansweredError, current_meter
from coherence.records.base import Record
from coherence.records.errors import InputError
from coherence.records.texts import is_secret

_PREFIX = "COHERENCE_OPENAI_"
_LONGEST_WAIT = 600
_LONGEST_BACKOFF = 30
_PASSING_STATUSES = (408, 409, 429)
_OUTAGE = 64
"""So many requests in a row, each with all its tries, show that the server is down."""
_NO_CREDIT = re.compile(r"insufficient[_ ](quota|credits|balance)|key limit exceeded", re.I)
_START_IT = "Start it, or correct OPENAI_BASE_URL."
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class RequestLimits(Record):
    """Limits on requests. They belong to a server, not a task, so the environment sets them."""

    concurrency: int = Field(default=32, ge=1, le=512)
    timeout: float = Field(default=120, gt=0)
    retries: int = Field(default=5, ge=0)
    backoff: float = Field(default=0.5, ge=0)
    max_requests: int | None = Field(default=None, ge=1)
    reasoning_tokens: int = Field(default=4096, ge=0)


def limits() -> RequestLimits:
    """Read the limits from the COHERENCE_OPENAI_ variables."""
    given = {name: os.environ.get(_PREFIX + name.upper()) for name in RequestLimits.model_fields}
    try:
        return RequestLimits.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        name = _PREFIX + str(first["loc"][0]).upper()
        raise InputError(f"{name} cannot be {first['input']!r}. {first['msg']}.") from None


def server_host() -> str:
    """Return the server's host and port, without any password."""
    address = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
    return urlsplit(address).netloc.rpartition("@")[2]


class RejectedError(UnansweredError):
    """The server understood a request and declined it, so sending it again would not help."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _PassingError(Exception):
    """A fault that another try may not meet."""

    def __init__(self, trouble: str, wait: float | None = None, *, gone: bool = False) -> None:
        super().__init__(trouble)
        self.wait, self.gone = wait, gone


class ServerConnection:
    """Sends metered requests to the server that OPENAI_BASE_URL names."""

    def __init__(self) -> None:
        import openai

        address, self._key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
        if not (address or self._key):
            raise HaltError(
                "No model server is named. Set OPENAI_BASE_URL, such as http://localhost:8000/v1, "
                "or OPENAI_API_KEY for OpenAI's own, and start Coherence again."
            )
        if address and not address.startswith(("http://", "https://")):
            raise InputError("OPENAI_BASE_URL must begin with http:// or https://.")
        self.limits, self.meter, self.host = limits(), current_meter(), server_host()
        # The client's own retries would not count against the cap.
        self._client = openai.OpenAI(
            base_url=address or None,
            api_key=self._key or "none",
            timeout=self.limits.timeout,
            max_retries=0,
        )
        self._failed_in_a_row = 0

    def models(self) -> list[dict[str, Any]]:
        """Return the models that the server lists. This request is free, and is not counted."""
        import openai

        try:
            listing: Any = self._client.get("/models", cast_to=object, options={"timeout": 10})
            return [each for each in listing["data"] or () if isinstance(each["id"], str)]
        except openai.APIStatusError as error:
            status = error.status_code
            if status in (*_PASSING_STATUSES, 502, 503, 504):
                raise HaltError(self.says(f"answered {status}. Try again later.")) from None
            trouble = f"answered {status}. Check OPENAI_BASE_URL and OPENAI_API_KEY."
        except openai.APIError:
            raise HaltError(self.says(f"cannot be reached. {_START_IT}")) from None
        except _MALFORMED:
            status, trouble = 200, "gave no list of models. Check that OPENAI_BASE_URL ends in /v1."
        raise RejectedError(self.says(trouble), status)

    def post(self, path: str, body: dict[str, Any], read: Callable[[Any], object]) -> Any:
        """Send a request, with retries, and return the reply's JSON.

        Args:
            path: The endpoint, such as '/chat/completions'.
            body: The request's JSON.
            read: Parses a reply. If it finds one malformed, the request is sent again.
        """
        backoff = tenacity.wait_exponential_jitter(
            multiplier=self.limits.backoff, max=_LONGEST_BACKOFF, jitter=self.limits.backoff
        )

        def wait(state: Any) -> float:
            asked: float | None = state.outcome.exception().wait
            return backoff(state) if asked is None else asked

        tries = self.limits.retries + 1
        try:
            for attempt in tenacity.Retrying(
                sleep=self.meter.sleep,
                stop=tenacity.stop_after_attempt(tries),
                wait=wait,
                retry=tenacity.retry_if_exception_type(_PassingError),
                reraise=True,
            ):
                with attempt:
                    retry = attempt.retry_state.attempt_number > 1
                    self.meter.admit(self.limits.max_requests, retry=retry)
                    reply = self._attempt(path, body, read)
        except _PassingError as error:
            self._failed_in_a_row += 1
            if error.gone:
                raise self.halt(f"{error}. {_START_IT}") from None
            if self._failed_in_a_row >= _OUTAGE:
                raise self.halt(f"{error}, again and again. Resume when it is back.") from None
            raise UnansweredError(self.says(f"{error}, at the last of {tries} tries.")) from None
        self._failed_in_a_row = 0
        return reply

    def says(self, trouble: str) -> str:
        """Make a message that names the server, and goes on with `trouble`."""
        return f"The server at {self.host} {trouble}"

    def halt(self, trouble: str) -> HaltError:
        """Stop all of the job's requests, and return the error to raise."""
        return self.meter.halt(self.says(trouble))

    def _attempt(self, path: str, body: dict[str, Any], read: Callable[[Any], object]) -> Any:
        import openai

        try:
            reply: Any = self._client.post(path, body=body, cast_to=object)
            for name in ("prompt_tokens", "completion_tokens"):
                with suppress(*_MALFORMED):
                    self.meter.add(**{name: int(reply["usage"][name])})
            read(reply)
        except openai.APITimeoutError:
            raise _PassingError(f"gave no answer in {self.limits.timeout:g} s") from None
        except openai.APIConnectionError:
            raise _PassingError("cannot be reached", gone=True) from None
        except openai.APIStatusError as error:
            wait = _retry_after(error.response.headers.get("retry-after", ""))
            raise self._error_for(error.status_code, error.body, wait) from None
        except _MALFORMED:
            raise _PassingError("gave an empty or malformed reply") from None
        return reply

    def _error_for(self, status: int, body: Any, wait: float | None) -> Exception:
        trouble = f"answered {status} ({self._reason(body)})"
        if status == 402 or _NO_CREDIT.search(str(body)):
            return self.halt(f"{trouble}. The account's quota is used up. Add to it, and resume.")
        if status == 401:
            return self.halt(f"{trouble}. Check OPENAI_API_KEY.")
        if status == 404:
            return self.halt(
                f"{trouble}. Check the model's name, and that OPENAI_BASE_URL ends in /v1."
            )
        if status < 500 and status not in _PASSING_STATUSES:
            return RejectedError(self.says(f"{trouble}."), status)
        if wait is not None and wait > _LONGEST_WAIT:
            return self.halt(f"asks for a wait of {wait / 60:.0f} minutes. Resume after that.")
        return _PassingError(trouble, wait)

    def _reason(self, body: Any) -> str:
        """Some servers quote the key, or its ends, when they refuse it."""
        said = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
        words = str(said or "no reason given").split()
        if is_secret(key := self._key or ""):
            words = ["[key]" if key[:6] in word or key[-4:] in word else word for word in words]
        return " ".join(words)[:300]


def _retry_after(header: str) -> float | None:
    """The header gives seconds, or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
