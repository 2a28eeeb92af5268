"""How long the inspector takes to step to the next example, with 100 dialogues and with 10,000.

Run it from the repository's root: python -m benchmarks.stepping
"""

import argparse
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from coherence.records.items import Dialogue
from coherence.records.resources import DATA
from coherence.store.workspace import Workspace
from tests.browser import app

SIZES = (100, 10_000)
SYSTEMS = ("turn-taking", "random", "as-shown")
WARM_UP = 5

# Timed in the page, from the key's press to the frame that shows another dialogue.
_WATCH = """board => {
    const root = board.getRootNode();
    const text = () => root.querySelector('[aria-label="Original"] .remark').textContent;
    const before = text();
    window.stepped = new Promise((resolve) => window.addEventListener("keydown", (event) => {
        const look = () => text() === before
            ? requestAnimationFrame(look) : resolve(performance.now() - event.timeStamp);
        look();
    }, { capture: true, once: true }));
}"""


def fill(workspace: Workspace, size: int) -> str:
    """Add `size` of the demo's dialogues, over and over, and three runs. Returns their address."""
    lines = (DATA / "demo" / "dialogues.jsonl").read_bytes().splitlines()
    dialogues = (
        Dialogue(id=f"d{k}", turns=Dialogue.model_validate_json(line).turns)
        for k, line in enumerate(islice(cycle(lines), size))
    )
    dataset = workspace.datasets.add(f"dialogues-{size}", "dialogues", dialogues, Source())
    runs = [run_now(workspace, specify_run("reconstruct", dataset, system)) for system in SYSTEMS]
    ids = ",".join(str(run.id) for run in runs)
    # Both begin at the same dialogue, and in the larger set that lies near the end.
    first = (size - SIZES[0]) // len(lines) * len(lines)
    return f"reconstruct?dataset={dataset.id}&runs={ids}&item=d{first}"


def step(page: Page) -> float:
    page.locator(".board").evaluate(_WATCH)
    page.keyboard.press("ArrowRight")
    milliseconds = float(page.evaluate("window.stepped"))
    app.settle(page)
    return milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40, choices=range(2, 91), metavar="2..90")
    steps = parser.parse_args().steps
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder) / "workspace")
        addresses = {size: fill(workspace, size) for size in SIZES}
        with app.Server(workspace.folder) as server, app.chromium() as browser:
            pages = {size: app.new_page(browser) for size in SIZES}
            for size, page in pages.items():
                app.visit(page, server, addresses[size])
            # The two take turns, so that whatever else the machine does slows both alike.
            rounds = [{s: step(page) for s, page in pages.items()} for _ in range(WARM_UP + steps)]
    times = {size: [each[size] for each in rounds[WARM_UP:]] for size in SIZES}
    for size, taken in times.items():
        slow = quantiles(taken, n=10)[-1]
        print(f"{size:>6,} dialogues: median {median(taken):.0f} ms, 90th percentile {slow:.0f} ms")
    small, large = (median(taken) for taken in times.values())
    print(f"Ratio of the medians, over {steps} steps: {large / small:.2f}")


if __name__ == "__main__":
    main()
