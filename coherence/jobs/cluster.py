"""Work spread over a Ray cluster: an actor on each GPU, or on each machine that has none.

Actors load their model once and only compute. The driver alone writes to the store.
"""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from coherence.records.errors import InputError

_MOST_LOSSES = 3
"""How often one piece of work may take an actor down with it."""


class _Actor:
    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = load
        self._loaded: Any = None

    def apply(self, function: Callable[[Any, Any], Any], piece: Any) -> Any:
        if self._loaded is None:
            self._loaded = self._load()
        return function(self._loaded, piece)


class RayPool:
    """Ray actors that each call `load` once, and then compute with what it returned."""

    def __init__(self, ray: Any, load: Callable[[], Any]) -> None:
        self._ray, self._load = ray, load
        self.actors = self._start()

    def _start(self) -> list[Any]:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [node for node in self._ray.nodes() if node["Alive"]]
        has_gpus = any(node["Resources"].get("GPU") for node in nodes)
        actors = []
        for node in nodes:
            cores, gpus = (int(node["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
            for _ in range(gpus if has_gpus else min(cores, 1)):
                options = {
                    "num_cpus": cores // max(gpus, 1),
                    "num_gpus": int(has_gpus),
                    "scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], False),
                }
                actors.append(self._ray.remote(_Actor).options(**options).remote(self._load))
        if not actors:
            raise InputError(
                "The Ray cluster has no processor or GPU left. Add a node, and resume."
            )
        return actors

    def map(
        self, function: Callable[[Any, Any], Any], pieces: Iterable[Any]
    ) -> Iterator[tuple[Any, Any]]:
        """Yield each piece with `function(loaded, piece)`, in the order in which they end.

        What a lost actor was doing goes to another.
        """
        faults = self._ray.exceptions
        waiting = deque((piece, 0) for piece in pieces)
        busy: dict[Any, tuple[Any, Any, int]] = {}
        while waiting or busy:
            self.actors = self.actors or self._start()
            taken = [actor for actor, _, _ in busy.values()]
            for actor in [actor for actor in self.actors if actor not in taken][: len(waiting)]:
                piece, losses = waiting.popleft()
                busy[actor.apply.remote(function, piece)] = actor, piece, losses
            (ready,), _ = self._ray.wait(list(busy))
            actor, piece, losses = busy.pop(ready)
            try:
                found = self._ray.get(ready)
            except faults.RayTaskError as error:
                raise error.cause from None
            except faults.RayError:
                if losses + 1 >= _MOST_LOSSES:
                    raise InputError(
                        f"Ray lost {_MOST_LOSSES} actors at the same place, which most often means "
                        "too little memory. Use a smaller model or larger nodes, and resume."
                    ) from None
                self.actors.remove(actor)
                self._ray.kill(actor)
                waiting.appendleft((piece, losses + 1))
            else:
                yield piece, found


def _imported() -> Any:
    # Ray reads these when it is imported. The second keeps a cluster started here on loopback.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if (os.environ.get("RAY_ADDRESS") or "local") == "local":
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise InputError("Ray is not installed. Install it with `pip install ray`.") from None
    return ray


@contextmanager
def starting_privately() -> Iterator[Any]:
    """Yield the ray module, set up to start a cluster that talks to nothing beyond this computer.

    Even without a dashboard and with usage reports off, Ray starts its reporting process, which
    asks the cloud providers' metadata addresses where it is. No setting stops that, so a private
    method is patched, and Ray's version is pinned.
    """
    ray = _imported()
    with patch("ray._private.node.Node.start_api_server"):
        yield ray


def _connect(address: str) -> None:
    local = {"include_dashboard": False} if address == "local" else {}
    try:
        with starting_privately() as ray:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
    except (ConnectionError, ValueError):
        raise InputError(
            f"No Ray cluster answers at {address}. Check RAY_ADDRESS, or unset it for a local one."
        ) from None


@contextmanager
def ray_pool(load: Callable[[], Any]) -> Iterator[RayPool]:
    """Start a pool on the cluster at RAY_ADDRESS, or else on a cluster that is started here."""
    ray = _imported()
    with ExitStack() as afterwards:
        if not ray.is_initialized():
            _connect(os.environ.get("RAY_ADDRESS") or "local")
            afterwards.callback(ray.shutdown)
        pool = RayPool(ray, load)
        try:
            yield pool
        finally:
            for actor in pool.actors:
                ray.kill(actor)
