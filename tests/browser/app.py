"""A real server and a real Chromium, for tests and benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE_MS = int(os.environ.get("COHERENCE_TEST_PATIENCE_MS", 90_000))
_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    # Whatever a page asks for, nothing leaves this computer.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    # For the tests' own TLS proxy. A page's `ignore_https_errors` does not cover its downloads.
    "--ignore-certificate-errors",
]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """`streamlit run` on a free loopback port, over the workspace in `folder`."""

    def __init__(
        self,
        folder: str | Path,
        script: Path = ROOT / "app.py",
        address: str = "127.0.0.1",
        **environment: str,
    ):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder, self.script, self.address = Path(folder), script, address
        self.environment = {"COHERENCE_WORKSPACE": str(folder), **environment}
        self.log = self.folder.parent / f"server-{self.port}.log"

    def start(self) -> "Server":
        options = [
            f"--server.port={self.port}",
            f"--server.address={self.address}",
            "--server.headless=true",
        ]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "streamlit", "run", str(self.script), *options],
                env=os.environ | self.environment,
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=5).close()
                return self
            except OSError:
                time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def shared(self) -> "Server":
        """As behind a proxy. `visit` then leaves signing in to the test."""
        self.environment["COHERENCE_PUBLIC_URL"] = self.url
        return self

    @property
    def owner_link(self) -> str | None:
        """As last printed. A plain Streamlit script prints none."""
        printed = re.findall(r"/join\?token=\S+", self.log.read_text())
        return self.url + printed[-1] if printed else None

    @property
    def cookie(self) -> str:
        """The owner's Cookie header."""
        if not self.owner_link:
            return ""
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", self.owner_link.removeprefix(self.url))
            return connection.getresponse().headers["Set-Cookie"].partition(";")[0]

    def sign_in(self, page: Page) -> None:
        """As the owner, unless the page has signed in as somebody already."""
        if self.owner_link and page.request.head(self.url).status == 401:
            page.request.get(self.owner_link, max_redirects=0)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.kill()


def chromium_path() -> str | None:
    # The headless shell takes a third less processor time than the whole browser.
    usual = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    names = (os.environ.get("COHERENCE_CHROMIUM"), *usual)
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS)


def new_page(browser: Browser, **options: Any) -> Page:
    context = browser.new_context(viewport={"width": 1366, "height": 768}, **options)
    context.set_default_timeout(PATIENCE_MS)
    return context.new_page()


def settle(page: Page) -> None:
    """Wait until the screen has been drawn."""
    page.locator("h1").first.wait_for()
    for _ in range(2):
        page.wait_for_timeout(150)
        page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]').wait_for()


def visit(page: Page, server: Server, path: str = "") -> None:
    if "COHERENCE_PUBLIC_URL" not in server.environment:
        server.sign_in(page)
    page.goto(f"{server.url}/{path}")
    settle(page)


def click(page: Page, name: str, role: Any = "button") -> None:
    page.get_by_role(role, name=name).first.click()
    settle(page)


def choose(page: Page, label: str, option: str) -> None:
    """Pick an option of a select box, or enter a new one where it accepts that."""
    page.get_by_role("combobox", name=label).last.click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)
