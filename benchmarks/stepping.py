"""How long a step to the next example takes: with 100 dialogues, with 10,000, and in a release.

Run it from the root of a clone: python -m benchmarks.stepping
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from shutil import unpack_archive
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import Page

from coherence.records.resources import DATA
from tests.browser import app

SMALL = 100
SYSTEMS = ("turn-taking", "random", "as-shown")
WARM_UP = 5

# Timed in the page, from the key's press until the frame that shows another dialogue is drawn.
_WATCH = """addEventListener("keydown", (event) => {
    const text = () => window.holder.querySelector('[aria-label="Original"] .remark')?.textContent;
    const before = text();
    window.stepped = new Promise((resolve) => {
        const drawn = () => resolve(performance.now() - event.timeStamp);
        const look = () => text() === before ? requestAnimationFrame(look) : setTimeout(drawn);
        requestAnimationFrame(look);
    });
}, true)"""
_FILL = f"""import sys, coherence
bench = coherence.Workbench(sys.argv[1])
bench.import_file(sys.argv[2], "talks")
print(",".join(str(bench.run("reconstruct", "talks", name).id) for name in {SYSTEMS}))"""


def serve(code: Path, folder: Path, size: int) -> tuple[app.Server, str]:
    """Have the code in `code` make three runs on the demo's dialogues, over and over.

    Returns:
        Its server, not yet started, and the address of the first example to show.
    """
    lines = (DATA / "demo" / "dialogues.jsonl").read_bytes().splitlines()
    turns = islice(cycle(json.loads(line)["turns"] for line in lines), size)
    folder.mkdir()
    file = folder / "talks.jsonl"
    file.write_text("\n".join(json.dumps({"id": f"d{k}", "turns": t}) for k, t in enumerate(turns)))
    own = {"PYTHONPATH": str(code), "PYTHONSAFEPATH": "1"}
    command = [sys.executable, "-c", _FILL, str(folder / "workspace"), str(file)]
    ids = subprocess.check_output(command, env=os.environ | own, text=True).strip()
    # All begin at the same dialogue, and in a larger set that lies near the end.
    first = (size - SMALL) // len(lines) * len(lines)
    server = app.Server(folder / "workspace", code / "app.py", **own)
    return server, f"reconstruct?runs={ids}&show=all&item=d{first}"


def step(page: Page) -> float:
    page.locator(".board").evaluate("board => { window.holder = board.getRootNode() }")
    page.keyboard.press("ArrowRight")
    milliseconds = float(page.evaluate("window.stepped"))
    app.settle(page)
    return milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40, choices=range(2, 91), metavar="2..90")
    parser.add_argument("--large", type=int, default=10_000, help="dialogues in the larger set")
    parser.add_argument("--release", default="7933c9d", help="the commit to compare with")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        archive = ["git", "archive", "-o", str(folder / "release.tar"), options.release]
        subprocess.run(archive, cwd=app.ROOT, check=True)
        unpack_archive(folder / "release.tar", folder / "release", filter="data")
        sides = {
            f"{options.release}, {SMALL} dialogues": (folder / "release", SMALL),
            f"Now, {SMALL} dialogues": (app.ROOT, SMALL),
            f"Now, {options.large:,} dialogues": (app.ROOT, options.large),
        }
        served = [serve(code, folder / str(k), n) for k, (code, n) in enumerate(sides.values())]
        browser = stack.enter_context(app.chromium())
        pages = [app.new_page(browser) for _ in served]
        for page, (server, address) in zip(pages, served, strict=True):
            page.add_init_script(_WATCH)
            app.visit(page, stack.enter_context(server), address)
            page.locator(".board").wait_for()
        # They take turns, so that whatever else the machine does slows all alike.
        rounds = [list(map(step, pages)) for _ in range(WARM_UP + options.steps)]
    times = list(zip(*rounds[WARM_UP:], strict=True))
    for name, taken in zip(sides, times, strict=True):
        slow = quantiles(taken, n=10)[-1]
        print(f"{name}: median {median(taken):.0f} ms, 90th percentile {slow:.0f} ms")
    before, small, large = map(median, times)
    print(f"Over {options.steps} steps, now to the release: {small / before:.2f}")
    print(f"The larger set to the smaller: {large / small:.2f}")


if __name__ == "__main__":
    main()
