"""From a key to the next card: the deck against plain Streamlit buttons, in small and large sets.

On the board, the time is from Enter to the next question.

Run: python -m benchmarks.keys
"""

import argparse
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.workspaces import workspace_with
from coherence.features.curation.mining import create_set, plan_set
from tests.browser.app import Server, chromium, new_page, visit

PRESSES = 100
QUESTIONS = 40
SIZES = (100, 10_000)

# A card counts as shown in the first animation frame in which its text has changed.
_STOPWATCH = """(element) => {
  const text = element.getRootNode().host
    ? () => element.dataset.card ?? element.textContent
    : () => document.body.innerText.match(/Reply number \\d+/)?.[0];
  window.timeNextCard = () => {
    const before = text();
    window.shown = new Promise((resolve) => {
      const look = () => text() !== before
        ? resolve(performance.now() - window.pressed)
        : requestAnimationFrame(look);
      requestAnimationFrame(look);
    });
  };
}"""
_KEY_CLOCK = "addEventListener('keydown', (e) => (window.pressed = e.timeStamp), true)"
_SAVE_TIMES = """() => performance.getEntriesByType('resource')
  .filter((entry) => entry.name.endsWith('/save')).map((entry) => entry.duration)"""


def press(
    page: Page, selector: str, key: str = "2", presses: int = PRESSES, pause: int = 150
) -> float:
    """The 95th percentile, in milliseconds."""
    page.locator(selector).first.evaluate(_STOPWATCH)
    times = []
    for _ in range(presses):
        page.evaluate("window.timeNextCard()")
        page.keyboard.press(key)
        times.append(page.evaluate("window.shown"))
        page.wait_for_timeout(pause)
    return float(np.percentile(times, 95))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with workspace_with("dailydialog-train", "dailydialog-test") as workspace:
        dialogues, repository = workspace.datasets.all()
        sets = []
        for size in SIZES:
            settings = {"method": "bm25", "gold": "every", "limit": size}
            plan = plan_set(workspace, f"of-{size}", dialogues, [repository], settings)
            sets.append(create_set(workspace, plan))
        with chromium() as browser:
            page = new_page(browser)
            page.add_init_script(f"{_KEY_CLOCK}; performance.setResourceTimingBufferSize(5000)")
            with Server(workspace.folder, Path(__file__).with_name("plain_buttons.py")) as server:
                visit(page, server)
                peer = press(page, "body")
            print(f"plain Streamlit buttons: key to card {peer:.1f} ms")
            with Server(workspace.folder) as server:
                visit(page, server, "curate?view=rules")
                time.sleep(15)  # The worker that this screen warms up would disturb the timing.
                for size, curated in zip(SIZES, sets, strict=True):
                    started = time.perf_counter()
                    page.goto(f"{server.url}/curate?set={curated.id}&view=deck")
                    page.locator(".reply").wait_for()
                    opened = time.perf_counter() - started
                    ours = press(page, ".face")
                    saving = np.percentile(page.evaluate(_SAVE_TIMES), 95)
                    print(
                        f"deck, {size:,} questions: key to card {ours:.1f} ms ({ours / peer:.2f} "
                        f"of the peer), save {saving:.1f} ms, first card after {opened:.2f} s"
                    )
                    page.goto(f"{server.url}/curate?set={curated.id}&view=board")
                    page.locator(".candidate").first.wait_for()
                    ours = press(page, ".context", "Enter", QUESTIONS, pause=1000)
                    print(
                        f"board, {size:,} questions: key to question {ours:.1f} ms "
                        f"({ours / peer:.2f} of the peer)"
                    )


if __name__ == "__main__":
    main()
