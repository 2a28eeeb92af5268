import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from coherence import Workbench
from coherence.ui.screens import all_screens
from tests.browser.app import new_page, settle, visit
from tests.sample import make_set, sheet_at

# What Streamlit draws by itself is beyond our reach.
_OURS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
  .filter((fault) => ["serious", "critical"].includes(fault.impact))
  .flatMap((fault) => fault.nodes
    .filter((node) => Array.isArray(node.target[0])
      || document.querySelector(node.target[0])?.closest('[data-testid="stHtml"]'))
    .map((node) => [fault.id, node.html.slice(0, 200)]))"""
_DATA = {
    "reconstruct": ("demo-dialogues", "turn-taking"),
    "entail": ("demo-hypotheses", "majority"),
    "select": ("demo-questions", "overlap"),
    "interview": ("demo-passages", "overlap"),
}
_VIEWS = {"entail": "Examples", "interview": "Replay"}


def press_on(page, locator):
    locator.focus()
    page.keyboard.press("Enter")
    settle(page)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_screen_opens_by_keyboard_fits_and_passes_axe(scheme, browser, server, workspace):
    if not (axe := os.environ.get("COHERENCE_TEST_AXE")):
        pytest.skip("COHERENCE_TEST_AXE does not name axe-core's axe.min.js")
    bench = Workbench()
    bench.demo_data()
    for task, (dataset, system) in _DATA.items():
        bench.run(task, dataset, system, limit=3)
    make_set(workspace)
    page, faults = new_page(browser, color_scheme=scheme), {}
    visit(page, server)
    page.evaluate(Path(axe).read_text(encoding="utf-8"))
    for screen in all_screens():
        press_on(
            page,
            page.get_by_test_id("stSidebarNav").get_by_role(
                "link", name=re.compile(screen.title())
            ),
        )
        expect(page).to_have_title(f"{screen.title()} · Coherence")
        if screen in _VIEWS:
            press_on(page, page.get_by_role("radio", name=_VIEWS[screen]))
        assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth"), screen
        faults[screen] = page.evaluate(_OURS)
    page.context.close()
    assert faults == {screen: [] for screen in all_screens()}


def test_the_deck_works_at_a_phones_width(page, server, workspace):
    curated = make_set(workspace)
    page.set_viewport_size({"width": 375, "height": 667})
    visit(page, server, "curate?view=deck")
    page.get_by_role("button", name="Wrong reply").click()
    expect(page.locator(".last")).not_to_be_empty()
    expect(page.locator(".saving")).to_have_text("✓ All saved")
    assert len(sheet_at(workspace, curated).judgements) == 1
    assert page.get_by_test_id("stMain").evaluate("e => e.scrollWidth <= e.clientWidth")
