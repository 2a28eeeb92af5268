import re

from playwright.sync_api import expect

from coherence.records.datasets import Source
from tests.browser.app import choose, click, visit
from tests.features.responses.selection.tiny import question, tiny_model


def test_from_three_systems_through_ratings_to_the_correlation_chart(
    page, server, workspace, tmp_path
):
    asked = ("Is this seat free?", "Is the window open?", "Is the shop far?")
    questions = [
        question(str(k), f"Yes, it is, number {k}.", "No.", context=[text])
        for k, text in enumerate(asked)
    ]
    workspace.datasets.add("questions", "selection", questions, Source())
    visit(page, server, "rate")
    for system in ("echo", "overlap", f"hf:{tiny_model(tmp_path, 'gpt2')}"):
        click(page, "Generate replies")
        choose(page, "System", system)
        click(page, "Start")
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_test_id("stMultiSelect").filter(has_text="tiny-gpt2")).to_be_visible()
    click(page, "Make the round")

    rated = workspace.rounds.get("round-1")
    replies = {reply.code: reply for reply in workspace.rounds.replies(rated.id)}
    face, script = page.locator(".face"), {"overlap": "5", "echo": "3", "tiny-gpt2": "1"}
    for _ in replies:
        expect(face).to_have_attribute("data-card", re.compile("^c"))
        assert not any(system in face.inner_text() for system in script)
        page.keyboard.press(script[replies[face.get_attribute("data-card")].systems[0]])
    expect(page.locator(".saving")).to_have_text("✓ All saved")
    given = {e.code: str(e.score) for e in workspace.rounds.log(rated.id)}
    assert given == {code: script[reply.systems[0]] for code, reply in replies.items()}

    click(page, "Progress and results", "radio")
    click(page, "Check the metrics")
    expect(page.get_by_text("With only 3 systems")).to_be_visible()
    expect(page.locator(".js-plotly-plot").first.locator(".scatterlayer .point")).to_have_count(3)
    choose(page, "The camera on a chart saves", "Save charts as PNG")
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as saved:
        page.locator(".modebar-btn").first.click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")
