"""Counts and caps a job's requests to model servers, and stops them when the job ends."""

import secrets
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from coherence.records.errors import InputError

T = TypeVar("T")

_POLL_SECONDS = 0.2


class UnansweredError(InputError):
    """The server gave no answer, which says nothing about the model."""


class HaltError(UnansweredError):
    """No other request would be answered either, so the job stops."""


class Meter:
    """Shared by all of a job's servers and threads, so that one cap holds for them together.

    Args:
        owner: Whose replies these are. A later job with the same owner finds them again.
        record: Stores counts, to be added to those that it was given before.
        check: Raises once the job has been cancelled.
    """

    def __init__(
        self,
        owner: str | None = None,
        record: Callable[[Mapping[str, int]], None] = lambda counts: None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self.owner = owner or secrets.token_hex(8)
        self._record, self._check = record, check
        self._unrecorded: Counter[str] = Counter()
        self._sent = 0
        self._lock, self._recording = threading.Lock(), threading.Lock()
        self._halt: str | None = None
        self._halted, self._closed = threading.Event(), threading.Event()
        self._pending: set[Future[Any]] = set()

    def admit(self, cap: int | None, *, retry: bool) -> None:
        """Count a request that is about to be sent, or raise why it may not be."""
        self._check()
        with self._lock:
            if cap is not None and self._sent >= cap:
                self.halt(
                    f"The cap of {cap:,} requests was reached. Resume to allow as many again, or "
                    "raise COHERENCE_OPENAI_MAX_REQUESTS."
                )
            if self._halt:
                raise HaltError(self._halt)
            self._sent += 1
            self._unrecorded += Counter(requests=1, retries=int(retry))

    def add(self, **counts: int) -> None:
        """Count tokens or other amounts, until the next `flush` records them."""
        with self._lock:
            self._unrecorded.update(counts)

    def flush(self) -> None:
        """Record what has been counted. Threads that queue here share one write."""
        with self._recording:
            with self._lock:
                counts, self._unrecorded = self._unrecorded, Counter()
            if counts:
                self._record(counts)

    def halt(self, reason: str) -> HaltError:
        """Send nothing more. Replies that are on their way are still awaited."""
        self._halt = self._halt or reason
        self._halted.set()
        return HaltError(self._halt)

    def sleep(self, seconds: float) -> None:
        """Wait between two tries, but no longer than the job goes on."""
        self._halted.wait(seconds)

    def awaited(self, request: Callable[[], T]) -> T:
        """Call `request` and wait for its result, or raise once the job is cancelled.

        The request has a thread of its own, so a cancelled job need not wait for it, and its reply
        can be kept all the same.
        """
        future: Future[T] = Future()

        def run() -> None:
            try:
                try:
                    reply = request()
                finally:
                    self.flush()
                future.set_result(reply)
            except Exception as error:
                future.set_exception(error)

        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        threading.Thread(target=run, daemon=True).start()
        while not wait([future], _POLL_SECONDS).done:
            self._check()
            if self._closed.is_set():
                raise HaltError(self._halt)
        return future.result()

    def close(self, patience: float) -> None:
        """Stop asking, and give the replies that are on their way so many seconds to arrive."""
        self.halt("The job has ended.")
        self._closed.set()
        self.flush()
        wait(self._pending.copy(), patience)


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)


def current_meter() -> Meter:
    """Return the running job's meter, or a new one outside a job."""
    return _current.get() or Meter()


@contextmanager
def metered(meter: Meter) -> Iterator[None]:
    """Count the requests made inside the block on this meter."""
    token = _current.set(meter)
    try:
        yield
    finally:
        _current.reset(token)
