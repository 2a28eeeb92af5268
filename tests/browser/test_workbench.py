"""The whole product, as a new user meets it."""

import json
import re
import urllib.error
import urllib.request

from playwright.sync_api import expect

from coherence.demo.workspace import demo_workspace, tour
from coherence.evaluation.control import specify_run, start_run
from coherence.ui.screens import all_screens
from tests.browser.app import Server, choose, click, settle, visit
from tests.browser.inspecting import open_example, show_only
from tests.browser.test_interview import start_with_overlap
from tests.sample import add_demo_dialogues, contents, make_set, rows_of

OWN_WORDS = {
    "data": "Import a file",
    "reconstruct": "needs dialogues",
    "entail": "needs hypotheses",
    "curate": "Make a set",
    "select": "needs selection questions",
    "rate": "In a round",
    "interview": "Paste a passage",
    "results": "Open the demo",
    "present": "Nothing is pinned",
    "workspace": "Invite",
    "runs": "Nothing has run yet",
}


def go_to(page, screen):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=screen, exact=True).click()
    expect(page.locator("h1")).to_have_text(screen)
    settle(page)


def open_the_demo(page, server):
    visit(page, server)
    click(page, "Open the demo", "link")
    expect(page.get_by_text("A tour of three papers")).to_be_visible()


def test_from_an_empty_workspace_to_the_charts_by_clicks_alone(page, server, workspace):
    before = rows_of(workspace)
    open_the_demo(page, server)

    go_to(page, "Reconstruct")
    show_only(page, "Wrong")
    open_example(page, 0)
    expect(page.locator(".board")).to_contain_text("orderer")
    expect(page.locator(".cell.wrong").first).to_be_visible()

    go_to(page, "Entail")
    expect(page.get_by_text("nli-deberta-v3-base").first).to_be_visible()

    go_to(page, "Curate")
    for number in (21, 22):
        expect(page.get_by_text(f"Question {number}", exact=True)).to_be_visible()
        for row, verdict in enumerate(("Acceptable", "Wrong", "Wrong", "Wrong"), 1):
            page.locator(".candidate").nth(row).get_by_role("button", name=verdict).click()
    expect(page.locator(".saving")).to_have_text("✓ All saved")
    click(page, "Freeze", "radio")
    click(page, "Freeze 22 questions as version 2")
    with page.expect_download() as download:
        click(page, "Sato et al.'s TSV")
    lines = download.value.path().read_text().splitlines()
    assert [len(line.split("\t")) for line in lines] == [7] * 22

    click(page, "Score a system")
    click(page, "Run a system")
    click(page, "Start")
    expect(page.locator(".co-figures")).to_contain_text("distilgpt2")
    open_example(page, 0)
    click(page, "Why")
    expect(page.locator(".co-token-text").first).to_be_visible()

    go_to(page, "Interview")
    click(page, "Live", "radio")
    start_with_overlap(page)
    expect(page.locator(".co-qa-answer").first).to_be_visible()
    click(page, "Play to the end")
    expect(page.get_by_text("The interview is over")).to_be_visible()

    go_to(page, "Results")
    click(page, re.compile(r"Show \d+ more"))
    for system in ("orderer", "nli-deberta-v3-base", "distilgpt2", "roberta-base-squad2"):
        expect(page.locator(".js-plotly-plot").get_by_text(system).first).to_be_visible()
    click(page, "Metrics against people", "radio")
    expect(page.get_by_role("button", name="Zhao")).to_be_visible()
    assert rows_of(workspace) == before


def test_a_deep_link_works_as_a_new_servers_first_request_and_on_every_screen(page, server):
    for screen in (name for name in all_screens() if name != "home"):
        visit(page, server, screen)
        expect(page.locator("h1")).to_have_text(screen.title())
        expect(page.get_by_text(OWN_WORDS[screen]).first).to_be_visible()
        # Only the shell gives the navigation its icons and the page its title.
        expect(page.get_by_test_id("stSidebarNav")).to_contain_text(all_screens()[screen].icon)
        expect(page).to_have_title(f"{screen.title()} · Coherence")


def test_the_demo_needs_no_network_and_is_reset_and_left_beside_a_tab_of_real_work(
    page, workspace, no_network
):
    curated = make_set(workspace)
    before = rows_of(workspace)
    with Server(workspace.folder, **no_network) as server:
        real = page.context.new_page()
        open_the_demo(page, server)
        visit(real, server)
        expect(real.get_by_text(f"{curated.name} has 0 questions ready")).to_be_visible()
        expect(real.get_by_text("New here?")).to_have_count(0)
        for stop in tour(demo_workspace()):
            for link in stop["links"]:
                click(page, link["label"], "link")
                expect(page.locator("h1")).to_have_text(link["screen"].title())
                expect(page.get_by_test_id("stAlert")).to_have_count(0)
                page.get_by_role("link", name="Home").click()

        def ready(questions):
            go_to(page, "Curate")
            expect(page.get_by_text(f"{questions} of 40 questions ready")).to_be_visible()

        ready(20)
        click(page, "Keep the 3 marked")
        expect(page.locator(".saving")).to_have_text("✓ All saved")
        click(page, "Reset the demo")
        click(page, "Undo the reset")
        expect(page.get_by_role("button", name="Reset the demo")).to_be_visible()
        ready(21)
        click(page, "Reset the demo")
        expect(page.get_by_role("button", name="Undo the reset")).to_be_visible()
        ready(20)

        click(page, "Leave the demo", "link")
        click(page, "Go on curating", "link")
        expect(page.get_by_text("Question 1", exact=True)).to_be_visible()
        go_to(page, "Reconstruct")
        click(page, "Run a system")
        assert rows_of(workspace) == before
        choose(page, "System", "hf:distilbert/distilgpt2")
        untouched = contents(workspace)
        click(page, "Start")
        expect(page.get_by_text("cannot be reached. Connect to the network")).to_be_visible()
        click(page, "Dismiss")
        expect(page.get_by_text("Connect to the network")).to_have_count(0)
        assert contents(workspace) == untouched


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
