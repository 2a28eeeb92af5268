import re
import shlex

from playwright.sync_api import expect

from coherence import Workbench
from coherence.records.datasets import Source
from coherence.report.pins import pins
from tests.browser.app import click, settle, visit
from tests.sample import MARKUP, dialogue, read_lines


def opened_from_disk(page, path):
    """Returns the requests that it made."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_load_state("networkidle")
    return [url for url in requests if url != path.as_uri()]


def test_pins_are_made_ordered_presented_and_sent(page, server, workspace, cli, tmp_path):
    talks = [dialogue(str(k), *MARKUP[k:]) for k in range(3)]
    workspace.datasets.add("odd (text)", "dialogues", talks, Source())
    run = cli(
        "run",
        "reconstruct",
        "odd (text)",
        "--system",
        "random",
        "--seed",
        4,
        "--set",
        "tags=hidden",
    )
    visit(page, server, "reconstruct?item=0")
    click(page, "Copy link")
    expect(page.get_by_role("dialog").locator("code")).to_have_text(page.url)
    page.keyboard.press("Escape")
    click(page, "Show the command")
    shown = shlex.split(page.get_by_role("dialog").locator("pre code").inner_text())
    page.keyboard.press("Escape")

    for screen, note in (("reconstruct?item=0", MARKUP[1]), ("results", "The chart")):
        visit(page, server, screen)
        page.locator(".st-key-co-share").get_by_role("button", name="Pin").click()
        page.get_by_role("dialog").get_by_role("textbox", name="Note").fill(note)
        click(page, "Pin it")
        expect(page.get_by_role("dialog")).to_have_count(0)
    visit(page, server, "present")
    click(page, re.compile("^Down$"))
    assert [pin.note for pin in pins(workspace)] == ["The chart", MARKUP[1]]
    with page.expect_download() as saved:
        click(page, "Download the report")
    saved.value.save_as(tmp_path / "report.html")

    click(page, "Start presenting")
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page.locator(".js-plotly-plot")).to_contain_text("random")
    page.keyboard.press("ArrowRight")
    settle(page)
    expect(page.locator(".co-note")).to_have_text(MARKUP[1])

    assert opened_from_disk(page, tmp_path / "report.html") == []
    expect(page.locator(".js-plotly-plot")).to_contain_text("random")
    expect(page.locator(".co-note").last).to_have_text(MARKUP[1])
    expect(page.locator(".co-signatures")).to_contain_text(run["signature"])
    expect(page.get_by_text("The settings were")).to_contain_text("tags=hidden")
    assert cli(*shown[1:])["signature"] == run["signature"]


def test_the_report_shows_markup_as_typed(page, shared, tmp_path):
    bench, file = Workbench(), shared / "samples" / "markup.jsonl"
    bench.import_file(file, "markup")
    run = bench.run("reconstruct", "markup", "turn-taking")
    for item in bench.items("markup"):
        bench.pin(run, item=item.id)
    assert opened_from_disk(page, bench.report(tmp_path / "report.html", everything=True)) == []
    typed = {turn["text"] for row in read_lines(file) for turn in row["turns"]}
    assert set(page.locator(".cell .text").all_text_contents()) == typed
    assert page.title() == "Evaluation report"
