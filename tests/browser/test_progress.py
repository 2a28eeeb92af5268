"""A job's progress disturbs nothing on any screen."""

import itertools
import re
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from coherence import Workbench
from coherence.evaluation.control import enqueue, specify_run
from coherence.features.curation.freezing import freeze
from coherence.features.rating.rounds import create_round
from coherence.store.jobs import LeaseLostError
from coherence.training.control import specify_training
from coherence.ui.screens import all_screens
from tests.browser.app import click, settle, visit
from tests.browser.inspecting import place_of
from tests.sample import add_demo_dialogues, make_ready, make_set, rows_of

RUNS = {
    "reconstruct": ("demo-dialogues", "turn-taking"),
    "entail": ("demo-hypotheses", "majority"),
    "select": ("demo-questions", "overlap"),
    "generate": ("demo-questions", "echo"),
    "interview": ("demo-passages", "overlap"),
}
DOWNLOADS = "[data-testid=stDownloadButton] button:visible"
FIELDS = "[data-testid=stTextInput] input:visible, [data-testid=stTextArea] textarea:visible"


class Jobs:
    """Jobs that report progress until the test ends them."""

    def __init__(self, workspace):
        self.workspace, self.leases, self.over = workspace, {}, threading.Event()
        self.thread = threading.Thread(target=self.report)

    def hold(self, job):
        self.leases[job.id] = self.workspace.jobs.claim(job.id)
        return job

    def run(self, task, dataset, system):
        spec = specify_run(task, self.workspace.datasets.get(dataset), system)
        return self.hold(enqueue(self.workspace, spec, "foreground"))

    def add(self, kind, spec, subject=None):
        where = {"lane": "foreground", "by": "owner", "subject": subject}
        return self.hold(self.workspace.jobs.add(kind, kind, spec, **where))

    def end(self, job):
        self.workspace.jobs.finish(job.id, self.leases.pop(job.id), "cancelled")

    def report(self):
        for step in itertools.count():
            for key, lease in list(self.leases.items()):
                with suppress(LeaseLostError):
                    self.workspace.jobs.report(key, lease, message=f"Step {step}")
            if self.over.wait(0.25):
                return


@pytest.fixture
def jobs(workspace):
    held = Jobs(workspace)
    held.thread.start()
    yield held
    held.over.set()
    held.thread.join()


@pytest.fixture
def requests(page):
    """The page's messages to its script: each asks for a rerun or a file."""
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    return sent


def see_progress(page):
    """Wait until a job's line has moved on, if this view shows one."""
    if (line := page.get_by_text(re.compile(r"Step \d+")).first).count():
        expect(line).not_to_have_text(line.text_content())
    return bool(line.count())


def download_all(page):
    buttons = page.locator(DOWNLOADS).all()
    for button in buttons:
        with page.expect_download() as saved:
            button.click()
        assert saved.value.failure() is None, saved.value.suggested_filename
    return len(buttons)


def fill_workspace(workspace, jobs):
    bench = Workbench()
    bench.demo_data()
    for task, names in RUNS.items():
        jobs.run(task, *names)
    done = {task: bench.run(task, *names, limit=3) for task, names in RUNS.items()}
    other = bench.run("generate", "demo-questions", "overlap", limit=3)
    create_round(workspace, "round", [done["generate"], other])
    bench.pin(done["reconstruct"])
    curated = make_set(workspace)
    make_ready(workspace, curated, 0, 1)
    dialogues = workspace.datasets.get("demo-dialogues")
    jobs.add("train", specify_training("orderer", dialogues, "mine").model_dump(mode="json"))
    jobs.add("mine", {}, curated.subject)
    jobs.add("pull", {"name": "zhao"})
    freeze(workspace, curated)


def test_stepping_typing_and_downloading_on_every_screen_is_undisturbed_by_jobs(
    page, server, workspace, jobs, requests
):
    fill_workspace(workspace, jobs)
    before = rows_of(workspace)
    main, followed, downloaded = page.get_by_test_id("stMain"), set(), set()

    def work_on(screen):
        if (step := main.locator(".stButton button:enabled:visible", has_text="Next")).count():
            was = page.url
            step.first.click()
            expect(page).not_to_have_url(was)
            settle(page)
        if download_all(page):
            downloaded.add(screen)
        if screen not in downloaded and (files := main.get_by_role("button", name="Files")).count():
            files.click()
            page.locator(DOWNLOADS).first.wait_for()
            download_all(page)
            downloaded.add(screen)
            page.keyboard.press("Escape")
            expect(page.locator(DOWNLOADS)).to_have_count(0)
        if (field := main.locator(FIELDS).first).count():
            text = field.input_value()
            field.click()
            page.keyboard.press("Control+a")
            page.keyboard.type("half typed")
        address, asked = page.url, len(requests)
        if see_progress(page):
            followed.add(screen)
        # The board tells the server which question it has opened.
        if place_of(page).get("view") != "board":
            assert (page.url, len(requests)) == (address, asked)
        if field.count():
            expect(field).to_have_value("half typed")
            field.fill(text)

    visit(page, server)
    for screen in all_screens():
        page.get_by_test_id("stSidebarNav").get_by_role(
            "link", name=re.compile(screen.title())
        ).click()
        expect(page).to_have_title(f"{screen.title()} · Coherence")
        settle(page)
        work_on(screen)
        for view in (
            main.get_by_role("radiogroup", name="View").first.get_by_role("radio").all()[1:]
        ):
            was = place_of(page)["view"]
            view.click()
            expect(page).not_to_have_url(re.compile(f"view={was}"))
            settle(page)
            work_on(screen)
            expect(view).to_be_checked()

    assert followed == set(all_screens()) - {"rate", "present", "workspace"}
    assert downloaded >= set(all_screens()) - {"home", "select", "rate"}
    after = rows_of(workspace)
    assert [name for name in after if after[name] != before[name]] == ["jobs"]


def test_a_jobs_end_redraws_once_and_waits_for_typing_and_dialogs(
    page, server, workspace, jobs, requests
):
    add_demo_dialogues(workspace)
    shown = Workbench().run("reconstruct", "talks", "random", limit=3)
    first, second, third = (jobs.run("reconstruct", "talks", "turn-taking") for _ in range(3))
    visit(page, server, f"reconstruct?runs={shown.id}&item={Workbench().items('talks')[0].id}")
    bars, note = page.get_by_role("progressbar"), page.get_by_placeholder("Write a note")
    address, asked = page.url, len(requests)
    jobs.end(first)
    expect(bars).to_have_count(2)
    see_progress(page)
    assert (page.url, len(requests)) == (address, asked + 1)

    click(page, "Run a system")
    page.get_by_role("dialog").get_by_label("Only the first").fill("7")
    asked = len(requests)
    jobs.end(second)
    expect(page.locator(".job").first).to_contain_text("Cancelled")
    for _ in range(8):
        see_progress(page)
    expect(page.get_by_role("dialog").get_by_label("Only the first")).to_have_value("7")
    assert len(requests) == asked
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(bars).to_have_count(1)
    settle(page)

    note.fill("half")
    jobs.end(third)
    expect(page.locator(".job")).to_contain_text("Cancelled")
    page.keyboard.type(" typed")
    note.press("Enter")
    expect(bars).to_have_count(0)
    expect(note).to_have_value("half typed")
    assert page.url == address


def test_results_so_far_are_drawn_when_asked_for(page, server, workspace, jobs):
    add_demo_dialogues(workspace)
    results = list(workspace.results.all(Workbench().run("reconstruct", "talks", "random").id))
    job = jobs.run("reconstruct", "talks", "random")
    visit(page, server, f"reconstruct?runs={job.id}&show=all")
    workspace.jobs.report(job.id, jobs.leases[job.id], results[:2], done=2, total=len(results))
    click(page, "Show results so far")
    expect(page.locator(".ex-row")).to_have_count(2)
    click(page, "Cancel")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    visit(page, server, "runs")
    with page.expect_request("**/api/jobs*"):
        page.get_by_role("button", name="Resume").click()
    settle(page)
    assert page.url.endswith(f"run={job.id}"), "the panel stays with the run that is resumed"
