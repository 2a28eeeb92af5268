"""The first visit to each of the demo's screens, on a new server with no model and no network.

The peer is the first visit to a plain page on a new server.

Run: python -m benchmarks.demo_opening
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.drawing import seconds_to_draw
from coherence.ui.screens import all_screens
from tests.browser.app import Server, chromium, new_page, visit


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with TemporaryDirectory() as temporary, chromium() as browser:
        folder, page = Path(temporary) / "workspace", new_page(browser)
        with Server(folder, Path(__file__).with_name("plain_page.py")) as server:
            peer, _ = seconds_to_draw(page, server)
        print(f"The plain page: {peer:.2f} s", flush=True)
        with Server(folder, HF_HUB_OFFLINE="1", HF_HUB_CACHE=f"{temporary}/models") as server:
            visit(page, server)
            for screen in all_screens():
                first, _ = seconds_to_draw(page, server, f"demo/{screen.removeprefix('home')}")
                print(f"{screen}: {first:.2f} s, {first / peer:.2f} of the peer", flush=True)


if __name__ == "__main__":
    main()
