"""The whole product, as a new user meets it."""

import json
import re
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from coherence.evaluation.control import specify_run, start_run
from coherence.ui.screens import all_screens
from tests.browser.app import Server, choose, click, settle, visit
from tests.browser.inspecting import open_example, show_only
from tests.sample import add_demo_dialogues, contents, make_set

OWN_WORDS = {
    "data": "Import a file",
    "reconstruct": "needs dialogues",
    "entail": "needs hypotheses",
    "curate": "Make a set",
    "select": "needs selection questions",
    "rate": "In a round",
    "interview": "Paste a passage",
    "results": "Load the demo",
    "present": "Nothing is pinned",
    "workspace": "Invite",
    "runs": "Nothing has run yet",
}


def go_to(page, screen):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen).click()
    expect(page.locator("h1")).to_have_text(screen)
    settle(page)


def wait_until_idle(page, workspace):
    while workspace.jobs.all(active=True):
        page.wait_for_timeout(300)


def test_from_an_empty_workspace_to_the_charts_by_clicks_alone(page, server, workspace):
    visit(page, server)
    click(page, "Load the demo")
    wait_until_idle(page, workspace)
    assert {job.status for job in workspace.jobs.all()} == {"done"}

    go_to(page, "Reconstruct")
    show_only(page, "Wrong")
    open_example(page, 0)
    expect(page.locator(".board")).to_contain_text("orderer")
    expect(page.locator(".cell.wrong").first).to_be_visible()

    go_to(page, "Entail")
    expect(page.get_by_text("nli-deberta-v3-small").first).to_be_visible()

    go_to(page, "Curate")
    for number in (1, 2):
        expect(page.get_by_text(f"Question {number}", exact=True)).to_be_visible()
        for row, verdict in enumerate(("Acceptable", "Wrong", "Wrong", "Wrong"), 1):
            page.locator(".candidate").nth(row).get_by_role("button", name=verdict).click()
    expect(page.locator(".saving")).to_have_text("✓ All saved")
    click(page, "Freeze", "radio")
    click(page, "Freeze 2 questions as version 1")
    with page.expect_download() as download:
        click(page, "Sato et al.'s TSV")
    assert [len(line.split("\t")) for line in download.value.path().read_text().splitlines()] == [
        7,
        7,
    ]

    click(page, "Score a system")
    click(page, "Run a system")
    click(page, "Start")
    expect(page.locator(".co-figures")).to_contain_text("distilgpt2")
    open_example(page, 0)
    click(page, "Why")
    expect(page.locator(".co-token-text").first).to_be_visible()

    go_to(page, "Interview")
    click(page, "Start the interview")
    expect(page.locator(".co-qa-answer").first).to_be_visible()
    click(page, "Play to the end")
    expect(page.get_by_text("The interview is over")).to_be_visible()

    go_to(page, "Results")
    for system in ("orderer", "nli-deberta-v3-small", "distilgpt2", "roberta-base-squad2"):
        expect(page.locator(".js-plotly-plot").get_by_text(system).first).to_be_visible()
    click(page, "Metrics against people", "radio")
    expect(page.get_by_role("button", name="Zhao")).to_be_visible()


@pytest.mark.parametrize("screen", [name for name in all_screens() if name != "home"])
def test_a_deep_link_is_a_new_servers_first_request(page, server, screen):
    visit(page, server, screen)
    expect(page.locator("h1")).to_have_text(screen.title())
    expect(page.get_by_text(OWN_WORDS[screen]).first).to_be_visible()
    # Only the shell gives the navigation its icons and the page its title.
    expect(page.get_by_test_id("stSidebarNav")).to_contain_text(all_screens()[screen].icon)
    expect(page).to_have_title(f"{screen.title()} · Coherence")


def test_without_a_network_the_demo_works_and_says_what_a_download_would_add(
    page, workspace, no_network
):
    with Server(workspace.folder, **no_network) as server:
        visit(page, server)
        click(page, "Load the demo")
        expect(page.get_by_text("would add an entailment model")).to_be_visible()
        go_to(page, "Curate")
        expect(page.get_by_text("Found by BM25")).to_be_visible()
        expect(page.get_by_text("retrieval by meaning")).to_be_visible()
        wait_until_idle(page, workspace)
        assert {job.status for job in workspace.jobs.all()} == {"done"}

        before = contents(workspace)
        go_to(page, "Reconstruct")
        click(page, "Run a system")
        choose(page, "System", "hf:distilbert/distilgpt2")
        click(page, "Start")
        expect(page.get_by_text("cannot be reached. Connect to the network")).to_be_visible()
        click(page, "Dismiss")
        expect(page.get_by_text("Connect to the network")).to_have_count(0)
        assert contents(workspace) == before


def test_the_data_screen_explains_a_wrong_file_maps_columns_and_splits(
    page, server, workspace, tmp_path
):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00")
    visit(page, server, "data")
    page.locator("input[type=file]").set_input_files(tmp_path / "photo.png")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("photo.png")
    assert contents(workspace) == ([], [], [])

    rows = [f"{k // 2},{'xy'[k % 2]},Line number {k}" for k in range(20)]
    (tmp_path / "odd.csv").write_text("\n".join(["nr,wer,was", *rows]))
    page.locator("input[type=file]").set_input_files(tmp_path / "odd.csv")
    for column, role in (("nr", "Dialogue id"), ("wer", "Speaker"), ("was", "Text")):
        choose(page, column, role)
    expect(page.get_by_text("10 dialogues")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    click(page, "Split")
    page.get_by_role("dialog").get_by_role("button", name="Split").click()
    expect(page.get_by_text("The train part")).to_be_visible()
    sizes = {dataset.name: dataset.size for dataset in workspace.datasets.all()}
    assert sizes == {"odd": 10, "odd-train": 8, "odd-dev": 1, "odd-test": 1}


def test_a_run_goes_on_without_a_tab_and_can_be_cancelled_and_resumed(page, server, workspace):
    spec = specify_run("reconstruct", add_demo_dialogues(workspace), "hf:distilbert/distilgpt2")
    visit(page, server, "runs")
    run = start_run(workspace, spec)
    page.goto("about:blank")
    while (job := workspace.jobs.get(run.id)).active and not job.done:
        page.wait_for_timeout(200)
    visit(page, server, "runs")
    expect(page.get_by_text(re.compile("about .+ left"))).to_be_visible()
    click(page, "Cancel")
    expect(page.get_by_role("cell", name="Cancelled")).to_be_visible()
    click(page, "Resume")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    assert workspace.jobs.get(run.id).done >= job.done > 0


def test_requests_for_another_host_or_from_another_origin_are_refused(server, workspace):
    def status(path, **headers):
        body = json.dumps({"rater": "owner"}).encode() if path.startswith("/api") else None
        try:
            with urllib.request.urlopen(
                urllib.request.Request(server.url + path, body, headers | {"Cookie": server.cookie})
            ) as reply:
                return reply.status
        except urllib.error.HTTPError as error:
            return error.code

    for path in ("/curate", f"/api/sets/{make_set(workspace).id}/cards"):
        assert status(path, Origin=server.url) == 200
        assert status(path, Forwarded="for=192.0.2.1") == 403
        assert status(path, Host="elsewhere.example") == 403
        assert status(path, Origin="https://elsewhere.example") == 403


def test_serve_refuses_a_port_in_use(cli, server):
    assert "--port" in cli("serve", "--port", server.port, fails=2)
