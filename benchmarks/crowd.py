"""Scripted raters, who use the deck's routes as its outbox does: they send until acknowledged."""

import http.client
import json
import secrets
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from coherence.admin.access import invite
from coherence.features.curation.mining import create_set, plan_set
from coherence.records.curation import CuratedSet
from coherence.store.workspace import Workspace
from coherence.ui.session import guest_cookie


def crowded_set(workspace: Workspace, questions: int) -> CuratedSet:
    """One in which every rater is asked about every reply."""
    data = workspace.datasets.get("dailydialog-test")
    settings = {"method": "bm25", "limit": questions, "ratings": 25, "full_share": 1}
    return create_set(workspace, plan_set(workspace, "crowded", data, [data], settings))


class Rater(threading.Thread):
    def __init__(
        self, workspace: Workspace, port: int, curated: CuratedSet, name: str, pause: float
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._cookie = f"{guest_cookie(workspace.folder)}={invite(workspace, name, 'rater')[1]}"
        self._port, self._api, self._pause = port, f"/api/sets/{curated.id}", pause
        self.stopping = threading.Event()
        self.acknowledged: list[str] = []
        self.waits: list[float] = []
        self.resent = 0

    def call(self, route: str, **body: Any) -> Any:
        while True:
            connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=20)
            try:
                sent = json.dumps({"rater": self.name, **body})
                connection.request("POST", f"{self._api}/{route}", sent, {"Cookie": self._cookie})
                if (reply := connection.getresponse()).status == 200:
                    return json.load(reply)
            except (OSError, http.client.HTTPException):
                pass
            finally:
                connection.close()
            self.resent += 1
            time.sleep(0.5)

    def run(self) -> None:
        while cards := self.call("cards", position=0)["cards"]:
            for card in cards:
                if self.stopping.wait(self._pause * secrets.SystemRandom().uniform(0.5, 1.5)):
                    return
                entry = {"token": secrets.token_hex(12), "rater": self.name, "verdict": "wrong"}
                started = time.perf_counter()
                self.acknowledged += self.call("save", entries=[entry | {"code": card["code"]}])[
                    "saved"
                ]
                self.waits.append(time.perf_counter() - started)
                if len(self.waits) % 5 == 0:
                    self.call("progress", position=card["position"])


@contextmanager
def judging(raters: list[Rater]) -> Iterator[None]:
    for rater in raters:
        rater.start()
    yield
    for rater in raters:
        rater.stopping.set()
    for rater in raters:
        rater.join()


def audit(workspace: Workspace, curated: CuratedSet, raters: list[Rater]) -> str:
    names = {rater.name for rater in raters}
    stored = [
        e for s in workspace.sets.questions(curated.id) for e in s.judgements if e.rater in names
    ]
    acknowledged = {token for rater in raters for token in rater.acknowledged}
    lost = acknowledged - {entry.token for entry in stored}
    twice = sum(n - 1 for n in Counter((e.rater, e.candidate_id) for e in stored).values())
    return f"{len(acknowledged):,} judgements acknowledged, {len(lost)} lost, {twice} duplicated"
