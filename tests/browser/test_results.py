import re
from pathlib import Path

from playwright.sync_api import expect

from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from coherence.records.items import RatedReply
from tests.browser.app import click, settle, visit
from tests.features.responses.selection.tiny import question

REFERENCE = "one two three four five six"


def click_mark(page, selector):
    """Plotly takes clicks on a layer above its marks."""
    mark = page.locator(selector).first
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)


def scripted_ratings():
    """Six systems, each of which says one more word of the reference and is rated higher."""
    return [
        RatedReply(
            id=f"{size}-{context}",
            group=str(context),
            system=f"<i>${size}$</i>",
            reply=" ".join(REFERENCE.split()[:size]),
            references=[REFERENCE],
            ratings={"overall": [size, size + context]},
        )
        for size in range(1, 7)
        for context in range(3)
    ]


def test_every_chart_leads_to_its_examples_and_every_table_to_a_file(page, server, workspace):
    visit(page, server, "results?view=people")
    expect(page.get_by_role("button", name="Pull Zhao's ratings")).to_be_visible()
    expect(page.get_by_text("Reported, not measured here")).to_be_visible()

    questions = [question(str(k), "the long one", "no", context=[f"Say {k}"]) for k in range(8)]
    dataset = workspace.datasets.add("questions", "selection", questions, Source())
    for task, system in (("select", "longest"), ("select", "shortest"), ("generate", "echo")):
        run = run_now(workspace, specify_run(task, dataset, system))
    workspace.datasets.add("scripted", "ratings", scripted_ratings(), Source())

    click(page, "Overview", "radio")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    click(page, "Leaderboard")
    expect(page.get_by_text("longest is better")).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="LaTeX").first.click()
    assert r"longest & 8 & 100.0\%" in Path(saved.value.path()).read_text()
    click_mark(page, ".bars .point")
    expect(page).to_have_url(re.compile(r"/select\?.*runs=1"))
    settle(page)
    expect(page.locator(".ex-row")).to_have_count(8)

    visit(page, server, f"results?dataset={dataset.id}&runs={run.id}")
    expect(page.locator(".ex-row td").nth(1)).to_contain_text("Say 0")

    click(page, "Metrics against people", "radio")
    expect(page.get_by_text("Spearman's rho 1.000")).to_be_visible()
    expect(page.locator(".ytick", has_text="<i>$6$</i>")).to_be_visible()
    click_mark(page, ".scatterlayer .point")
    expect(page.get_by_text("<i>$6$</i>: 3 rated replies")).to_be_visible()

    visit(page, server, "results?view=people&system=nobody")
    expect(page.get_by_text("No system's replies are shown.")).to_be_visible()
