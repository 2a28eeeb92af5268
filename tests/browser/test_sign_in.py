"""Loopback is open to every account on a computer, so the owner signs in there too."""

import os
import subprocess
import sys
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from coherence.ui import server as serving
from tests.browser.app import ROOT, Server, click, free_port, new_page, settle, visit
from tests.browser.test_sharing import status
from tests.sample import make_set


def test_on_loopback_nothing_is_served_without_the_link(workspace, server, page):
    make_set(workspace)
    routes = [route.path.replace("{", "").replace("}", "") for route in serving.ROUTES]
    for path in ["/", "/data", "/join?token=", "/join?token=%C3%A9", "/_stcore/metrics", *routes]:
        assert status(server.url + path) == status(server.url + path, b"{}") == 401, path
    with pytest.raises(InvalidStatus):
        connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", proxy=None)

    visit(page, server, "data")
    with page.expect_download() as saved:
        click(page, "JSON Lines")
    assert saved.value.path().read_text()
    assert status(saved.value.url) == 401


def test_a_deep_link_keeps_its_place_through_signing_in_restarts_and_another_workspace(
    workspace, server, page, cli, tmp_path
):
    place = f"{server.url}/curate?set={make_set(workspace).id}&view=rules"
    page.goto(place)
    expect(page.locator("main")).to_contain_text("coherence open", timeout=1000)
    for pasted in ("a guess", cli("open", "--no-browser")["link"]):
        page.get_by_label("Paste the link").fill(pasted)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_load_state()
    expect(page.get_by_role("textbox", name="Guidelines")).to_be_visible()
    assert page.url.startswith(place)
    away = page.request.get(f"{server.owner_link}&next=//elsewhere.example", max_redirects=0)
    assert away.headers["location"] == "./elsewhere.example"

    link = server.owner_link
    server.kill()
    assert "coherence serve" in cli("open", fails=2)
    with Server(tmp_path / "other") as other:
        assert status(link.replace(server.url, other.url)) == 401
        page.goto(other.owner_link)
    server.start()
    assert server.owner_link == link
    assert workspace.invitations.all() == []
    # A new browser keeps only the cookies that outlast a session.
    kept = [cookie for cookie in page.context.cookies() if cookie["expires"] > time.time()]
    with closing(new_page(page.context.browser).context) as restarted:
        restarted.add_cookies(kept)
        again = restarted.pages[0]
        again.goto(place)
        expect(again.get_by_role("textbox", name="Guidelines")).to_be_visible()

        cli("revoke", "owner")
        assert again.request.get(place).status == status(link) == 401
        again.goto(cli("open", "--no-browser")["link"])
        assert again.request.get(place).status == 200


@pytest.mark.skipif(os.name != "posix", reason="the stand-in browser is a shell script")
def test_serve_opens_the_link_without_putting_it_in_any_arguments(page, tmp_path):
    given, browser = tmp_path / "given", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {given}.part && mv {given}.part {given}\n')
    browser.chmod(0o700)
    command = [sys.executable, "-m", "coherence", "serve", "--port", str(free_port())]
    environment = os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE) as served:
        try:
            deadline = time.monotonic() + 90
            while not given.exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            opened = given.read_text().strip()
            page.goto(opened)
            settle(page)
            expect(page.get_by_role("link", name="Open the demo")).to_be_visible()
        finally:
            served.kill()
        printed = next(line for line in served.stdout if b"token=" in line).decode()
    token = printed.partition("token=")[2].strip()
    assert token not in opened + page.url
    files = [path for path in (tmp_path / "workspace").rglob("*") if path.is_file()]
    assert {
        path.stat().st_mode & 0o77 for path in files if token.encode() in path.read_bytes()
    } == {0}
