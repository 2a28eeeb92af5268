import json
import re
import urllib.error
import urllib.request
from contextlib import closing

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from coherence.admin import access
from coherence.evaluation.control import run_now, specify_run
from coherence.ui.screens import all_screens
from tests.browser.app import Server, click, new_page, settle, visit
from tests.sample import judge, make_set, rows_of, sheet_at


def status(url, body=None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body)) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


def join(browser, link):
    page = new_page(browser)
    page.goto(link)
    settle(page)
    assert "token" not in page.url
    return page


@pytest.fixture
def shared_server(workspace):
    with Server(workspace.folder).shared() as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def test_served_to_other_computers_it_gives_a_stranger_nothing(workspace, browser):
    curated = make_set(workspace)
    server = Server(workspace.folder, address="0.0.0.0")
    with server:
        # The first of these is the new server's first request for a page.
        paths = ["curate", *all_screens(), "", "queue", "join?token=guess", "_stcore/host-config"]
        assert {status(f"{server.url}/{path}") for path in paths} == {401}
        assert status(f"{server.url}/api/sets/{curated.id}/cards", b'{"rater": "owner"}') == 401
        with pytest.raises(InvalidStatus):
            connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", proxy=None)

        printed = re.search(r"/join\?token=\S+", server.log.read_text())[0]
        with closing(join(browser, server.url + printed)) as owner:
            visit(owner, server, "data")
            with owner.expect_download() as saved:
                click(owner, "JSON Lines")
            assert (
                saved.value.path().read_text().count("\n") == workspace.datasets.get("talks").size
            )
            assert status(saved.value.url) == 401


def test_a_rater_has_only_a_blind_queue_until_revoked(workspace, browser, shared_server):
    server, curated = shared_server, make_set(workspace, rule="three-raters")
    judge(workspace, curated, 0, "c1", "wrong", "another", note="a private note")
    owner = join(browser, access.link(server.url, access.invite(workspace, "owner", "owner")[1]))
    visit(owner, server, "workspace")
    owner.get_by_role("textbox", name="Name").fill("guest")
    click(owner, "Invite")
    rater = join(browser, owner.locator("code", has_text="/join").inner_text())

    for screen in ("curate?view=board", "workspace"):
        visit(rater, server, screen)
        expect(rater.locator("h1")).to_have_text("Your queue")
    visit(rater, server)
    rater.locator(".reply").wait_for()
    rater.keyboard.press("2")
    expect(rater.locator(".last")).not_to_be_empty()
    expect(rater.locator(".saving")).to_have_text("✓ All saved")
    assert [entry.rater for entry in sheet_at(workspace, curated).judgements] == [
        "another",
        "guest",
    ]

    def call(route, **body):
        url = f"{server.url}/api/sets/{curated.id}/{route}"
        return rater.request.post(url, data=json.dumps({"rater": "another", **body}))

    cards = call("cards").text()
    assert not any(secret in cards for secret in ("gold", "candidate_id", 'another"', "private"))
    curators = ("question", "actions", "overview", "add", "edit", "reuse", "more", "search", "job")
    assert {call(route).status for route in curators} == {403}
    assert rater.request.get(f"{server.url}/media/anything.csv").status == 403

    with rater.expect_websocket() as opened:
        visit(rater, server)
    owner.get_by_role("button", name="Revoke").first.click()
    if not opened.value.is_closed():
        opened.value.wait_for_event("close")
    assert call("cards").status == 401
    rater.reload()
    expect(rater.get_by_text("Sign in to Coherence")).to_be_visible()
    for page in (owner, rater):
        page.context.close()


def test_a_viewer_sees_results_and_can_change_nothing(workspace, browser, shared_server):
    server, curated = shared_server, make_set(workspace)
    run_now(workspace, specify_run("reconstruct", workspace.datasets.get("talks"), "random"))
    viewer = join(browser, access.link(server.url, access.invite(workspace, "guest", "viewer")[1]))
    before = rows_of(workspace)
    expect(viewer.get_by_test_id("stSidebarNav")).not_to_contain_text("Workspace")
    visit(viewer, server, "reconstruct")
    viewer.locator(".ex-row").first.click()
    expect(viewer.locator(".board")).to_contain_text("random")
    expect(viewer.get_by_label("Note", exact=True)).to_have_count(0)
    visit(viewer, server, "curate?view=rules")
    expect(viewer.get_by_role("heading", name="Agreement")).to_be_visible()
    url = f"{server.url}/api/sets/{curated.id}/save"
    assert viewer.request.post(url, data=json.dumps({"rater": "guest"})).status == 403
    assert viewer.request.put(f"{server.url}/_stcore/upload_file/a/b").status == 403
    assert viewer.request.get(f"{server.url}/demo/").status == 403
    assert rows_of(workspace) == before
    viewer.context.close()
