"""The one explorer, on every task."""

import re
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from coherence import Workbench
from coherence.evaluation.marks import change_marks, marks_of
from coherence.evaluation.task import task_named
from coherence.report.pins import pins
from coherence.store.workspace import Workspace
from coherence.views.explorer.exploration import explore
from tests.browser.app import Server, click, visit
from tests.browser.inspecting import listed, open_example, place_of

SCREENS = {
    "reconstruct": ("demo-dialogues", "reconstruct?"),
    "entail": ("demo-hypotheses", "entail?view=examples&"),
    "select": ("demo-questions", "select?"),
    "generate": ("demo-dialogues", "results?"),
    "answer": ("demo-passages", "interview?"),
    "interview": ("demo-passages", "interview?"),
}
TAG, NOTE = "<b>odd</b> $5 and $6", "=1+1 **stars**"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("explorer") / "workspace")
    bench, runs = Workbench(workspace.folder), {}
    bench.demo_data()
    for task, (dataset, _) in SCREENS.items():
        systems = task_named(task).baselines[:2]
        runs[task] = [bench.run(task, dataset, system) for system in systems]
    # These questions differ in no column of their own.
    for k, question in enumerate(bench.items("demo-questions")):
        bench.mark("demo-questions", question.id, tags=["early" if k < 8 else "late"])
    with Server(workspace.folder) as server:
        server.workspace, server.runs = workspace, runs
        yield server
    assert "Traceback" not in server.log.read_text()


def show(page, app, task, **address):
    runs = ",".join(str(run.id) for run in app.runs[task])
    visit(page, app, SCREENS[task][1] + urlencode({"runs": runs, **address}))


def tab_to(page, control, key="Tab"):
    for _ in range(40):
        if control.evaluate("node => node.matches(':focus')"):
            return page.keyboard.press("Enter")
        page.keyboard.press(key)
    raise AssertionError(f"{key} does not reach {control}")


@pytest.mark.parametrize("task", SCREENS)
def test_keys_alone_lead_to_the_worst_slice_an_example_a_tag_a_note_and_an_export(page, app, task):
    columns = {"select": "tag", "answer": "question.turn", "interview": "question.turn"}
    show(page, app, task, **({"by": columns[task]} if task in columns else {}))
    expect(page.locator(".ex-row").first).to_be_visible()
    page.keyboard.press("/")
    tab_to(page, page.get_by_role("button", name="Slices"), "Shift+Tab")
    tab_to(page, page.get_by_role("button", name="worst").first)
    expect(page.locator(".ex-row a:focus")).to_be_visible()
    sliced = explore(app.workspace, app.runs[task]).rows(place_of(page))
    assert any(name.startswith("where.") for name in place_of(page))
    page.keyboard.press("Enter")
    key = open_example(page)
    page.keyboard.press("t")
    page.keyboard.type(f"{TAG} {task}\n")
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    page.keyboard.press("Control+a")
    page.keyboard.type(NOTE)
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    expect(page.locator(".ex-row", has=page.locator("a:focus"))).to_contain_text(f"{TAG} {task}")
    tab_to(page, page.locator("summary", has_text="Export"), "Shift+Tab")
    with page.expect_download() as saved:
        tab_to(page, page.get_by_role("button", name="JSON Lines"))
    export = pd.read_json(saved.value.path(), lines=True, dtype=False)
    assert list(dict.fromkeys(export["id"])) == [row.key for row in sliced]
    marked = export[export["id"] == key].iloc[0]
    assert (f"{TAG} {task}" in marked["tags"], marked["note"]) == (True, NOTE)


def test_the_browser_lists_what_python_does_and_the_address_holds_it(page, app):
    found, (first, second) = explore(app.workspace, runs := app.runs["reconstruct"]), runs
    show(page, app, "reconstruct")

    def agrees():
        keys = [row.key for row in found.rows(place_of(page))]
        assert keys
        for place, key in enumerate(keys[:12]):
            expect(listed(page).nth(place)).to_have_text(key)

    for label, value in (
        ("Sort", "-disagreement"),
        ("Show", f"{first.id}-above-{second.id}"),
        ("Show", "opening"),
        ("Of which system", str(second.id)),
        ("Sort", f"-of.{second.id}"),
    ):
        page.get_by_role("combobox", name=label, exact=True).select_option(value)
        agrees()
    page.get_by_role("button", name="Turns").click()
    page.get_by_role("searchbox").fill("YOU ")
    page.wait_for_url("**/*text=YOU*")
    agrees()
    page.keyboard.press("Escape")
    page.keyboard.press("Enter")
    before = open_example(page)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("Example 2 of")).to_be_visible()
    key = open_example(page)
    click(page, "Copy link")
    link = page.get_by_role("dialog").locator("code").inner_text()
    assert f"item={key}" in link and key != before
    page.goto(link)
    expect(page.get_by_text("Example 2 of")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("YOU ")

    page.keyboard.press("Escape")
    page.locator("summary", has_text="Export").click()
    page.get_by_role("button", name="Pin the table").click()
    expect(page.get_by_text("Pinned.")).to_be_visible()
    assert "Wrong opening" in pins(app.workspace)[-1].blocks[0].content
    page.locator("summary", has_text="Export").click()
    page.get_by_label("Name of a new dataset").fill("chosen")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="chosen")).to_be_visible()
    assert app.workspace.datasets.get("chosen").size == len(found.rows(place_of(page)))


def test_a_mark_is_kept_until_it_is_saved_and_lands_on_its_own_example(page, app):
    dataset = app.workspace.datasets.get("demo-questions")
    key = app.workspace.datasets.keys(dataset)[-1]
    show(page, app, "select", item=key)
    open_example(page)
    change_marks(app.workspace, dataset, key, ["from another tab"])
    page.route("**/api/explorer/mark", lambda route: route.abort())
    page.get_by_label("Add a tag").fill("from here")
    page.get_by_label("Note", exact=True).fill("Typed last")
    page.get_by_role("button", name="Previous").click()
    expect(page.get_by_text(re.compile(f"on {key} is not saved"))).to_be_visible()
    expect(page.get_by_label("Note", exact=True)).not_to_have_value("Typed last")
    page.unroute("**/api/explorer/mark")
    with page.expect_response(lambda reply: "Typed last" in (reply.request.post_data or "")):
        page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("is not saved")).to_have_count(0)
    own = marks_of(app.workspace, dataset)[key]["owner"]
    assert (own.tags[-2:], own.note) == (["from another tab", "from here"], "Typed last")
