"""How long a published site takes to open, with 100 examples and with 10,000.

Run it from the root of a clone: python -m benchmarks.site_opening
"""

import argparse
import json
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser

from coherence import Workbench
from coherence.records.resources import DATA
from tests.browser import app

SMALL = 100
SYSTEMS = ("turn-taking", "random", "as-shown")
EXPLORER = "reconstruct-1.html"
# By what is opened: its address, and what is on the page once it has opened.
OPENINGS = {
    "The first page, with its chart": ("index.html", ".js-plotly-plot .trace"),
    "The explorer's first rows": (EXPLORER, ".ex-row"),
    "The explorer, ready to filter all rows": (EXPLORER, '[aria-rowcount="{rows}"]'),
    "A link to the last example": (EXPLORER + "?item=d{last}", ".board"),
}
# Timed in the page, from the start of the navigation until the frame that shows it is drawn.
_WATCH = """window.opened = new Promise((resolve) => {
    const drawn = () => resolve(performance.now());
    const look = () => document.querySelector(%s) ? setTimeout(drawn) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})"""


def publish(folder: Path, size: int) -> Path:
    """Publish three runs on the demo's dialogues, numbered so that no two share a turn."""
    lines = (DATA / "demo" / "dialogues.jsonl").read_bytes().splitlines()
    talks = islice(cycle(json.loads(line)["turns"] for line in lines), size)
    rows = (
        {"id": f"d{k}", "turns": [turn | {"text": f"{k} {turn['text']}"} for turn in turns]}
        for k, turns in enumerate(talks)
    )
    bench, file = Workbench(folder / "workspace"), folder / "talks.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    bench.import_file(file, "talks")
    for system in SYSTEMS:
        bench.run("reconstruct", "talks", system)
    start = time.process_time()
    site = bench.publish(folder / "site")
    seconds = time.process_time() - start
    megabytes = sum(path.stat().st_size for path in site.rglob("*.*")) / 1e6
    print(f"{size:,} examples: {megabytes:.1f} MB, written in {seconds:.0f} s of processor time")
    return site


def opening(browser: Browser, site: Path, size: int, address: str, selector: str) -> float:
    page = app.new_page(browser)
    page.add_init_script(_WATCH % json.dumps(selector.format(rows=size + 1)))
    page.goto(f"{site.as_uri()}/{address.format(last=size - 1)}", wait_until="commit")
    milliseconds = float(page.evaluate("window.opened"))
    page.context.close()
    return milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=9, help="how often each is opened")
    parser.add_argument("--large", type=int, default=10_000, help="examples in the larger site")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        sites = [(publish(Path(folder, str(n)), n), n) for n in (SMALL, options.large)]
        with app.chromium() as browser:
            for name, where in OPENINGS.items():
                # They take turns, so that whatever else the machine does slows both alike.
                rounds = [
                    [opening(browser, *site, *where) for site in sites]
                    for _ in range(options.times)
                ]
                small, large = map(median, zip(*rounds, strict=True))
                print(f"{name}: {small:.0f} ms and {large:.0f} ms, a ratio of {large / small:.2f}")


if __name__ == "__main__":
    main()
