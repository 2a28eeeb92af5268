"""How long a screen takes to draw, as a person waits for it."""

import time
from statistics import median

from playwright.sync_api import Page

from tests.browser.app import Server

REPEATS = 3
_DRAWN = """() => document.querySelector("h1")
  && document.querySelector('[data-test-script-state="notRunning"]')
  && !document.querySelector('[data-testid="stSkeleton"]')
  && [...document.querySelectorAll('[data-testid="stPlotlyChart"]')]
    .every((chart) => chart.querySelector(".main-svg"))"""


def seconds_to_draw(page: Page, server: Server, path: str = "") -> tuple[float, float]:
    """From opening the address until it is whole: the first time, and the median after that."""
    server.sign_in(page)
    times = []
    for _ in range(1 + REPEATS):
        page.goto("about:blank")
        started = time.perf_counter()
        page.goto(f"{server.url}/{path}", wait_until="commit")
        page.wait_for_function(_DRAWN)
        times.append(time.perf_counter() - started)
        if page.get_by_test_id("stAlertContentError").count():
            raise RuntimeError(page.get_by_test_id("stAlertContentError").first.inner_text())
    return times[0], median(times[1:])
