"""Nothing goes out but what the user named. Every attempt is caught before it is sent."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from coherence import Workbench
from coherence.ui.screens import all_screens
from tests.browser.app import ROOT, Server, visit
from tests.sample import make_set
from tests.training import tiny

_STUB = """
import os
import socket


def stub(owner, name, position):
    real = getattr(owner, name)

    def checked(*arguments, **options):
        target = arguments[:2] if position is None else arguments[position]
        if str(tuple(target)) == os.environ["ALLOWED"]:
            return real(*arguments, **options)
        with open(os.environ["ATTEMPTS"], "a") as attempts:
            print(name, target, file=attempts)
        raise OSError("The test lets nothing out.")

    setattr(owner, name, checked)


for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr"):
    stub(socket, name, None)
for name in ("connect", "connect_ex", "sendto"):
    stub(socket.socket, name, -1)
"""


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """New Python processes cannot look up or connect. Gives the file that lists their attempts."""
    (tmp_path / "sitecustomize.py").write_text(_STUB)
    attempts = tmp_path / "attempts"
    attempts.touch()
    for name in list(os.environ):
        if name.startswith(("HF_", "DISABLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("ATTEMPTS", str(attempts))
    monkeypatch.setenv("ALLOWED", "")
    return attempts


def test_neither_the_server_nor_any_screen_contacts_anyone(workspace, page, sealed):
    bench = Workbench()
    bench.demo_data()
    bench.pin(bench.run("reconstruct", "demo-dialogues", "turn-taking"))
    make_set(workspace)
    outside = []
    with Server(workspace.folder, address="0.0.0.0") as server:

        def stop(route):
            outside.append(route.request.url)
            route.abort()

        page.context.route(re.compile(f"^(?!{server.url}/)"), stop)
        for screen in (
            *(name for name in all_screens() if name not in ("home", "results")),
            "",
            "results",
        ):
            visit(page, server, screen)
        expect(page.locator(".main-svg").first).to_be_visible()
        visit(page, server, "curate?view=new")
        expect(page.get_by_text("first downloads sentence-transformers/")).to_be_visible()
    assert (outside, sealed.read_text()) == ([], "")


def test_a_download_asks_the_hub_only_for_the_named_model(sealed, tmp_path):
    import torch
    from safetensors.torch import load_file

    # Transformers would ask for weights in this older format to be converted.
    folder, asked = tiny.bert(tmp_path / "model"), []
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["User-Agent"]))
            file = folder / self.path.rpartition("/")[2]
            data = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if data else 404)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("X-Error-Code", "" if data else "EntryNotFound")
            self.end_headers()
            self.wfile.write(data if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

    script = """
from coherence.backends.hub import fetch
from transformers import AutoModel
fetch("lab/small", lambda name, local: AutoModel.from_pretrained(name, local_files_only=local))
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        named = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "ALLOWED": str(hub.server_address),
        }
        subprocess.run([sys.executable, "-c", script], env=os.environ | named, check=True)
        hub.shutdown()
    assert [path for path, _ in asked if not re.match("(/api/models)?/lab/small", path)] == []
    assert {"telemetry/off" in agent for path, agent in asked if path.endswith(".bin")} == {True}
    assert sealed.read_text() == ""
