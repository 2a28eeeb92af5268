import json

import pytest
from playwright.sync_api import expect

from coherence.datasets.importing import import_file
from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import run_now, specify_run
from coherence.features.reconstruction.human_baseline import progress_of
from coherence.records.datasets import Source
from coherence.records.items import Dialogue, Turn
from coherence.store.workspace import Workspace
from tests.browser.app import Server, click, settle, visit
from tests.browser.inspecting import (
    add_demo_file,
    click_mark,
    column,
    listed,
    mark_as_seen,
    open_example,
    place_of,
    score_rows,
    show_only,
    write_rows,
)
from tests.sample import MARKUP


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """Run 1 is right but for the second and third turn of every other dialogue."""
    workspace = Workspace(tmp_path_factory.mktemp("reconstruct") / "workspace")
    dataset = add_demo_file(workspace, "dialogues", "dialogues")
    rows = []
    for k, case in enumerate(cases_of(workspace, specify_run("reconstruct", dataset, "random"))):
        first, second, third, *rest = case.correct_order
        order = [first, third, second, *rest] if k % 2 else case.correct_order
        rows.append({"id": case.id, "order": order, "raw": f"Raw words for {case.id}"})
    score_rows(workspace, "reconstruct", dataset, "careful", rows)
    for system, seed in (("turn-taking", 0), ("random", 0), ("random", 1)):
        run_now(workspace, specify_run("reconstruct", dataset, system, seed=seed))
    with Server(workspace.folder) as server:
        server.workspace, server.dataset = workspace, dataset
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("width", [1280, 420])
def test_no_turn_of_twenty_is_cut_off_and_only_the_followed_one_has_a_line(page, app, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, app, "reconstruct?dataset=1&runs=1,2,3&item=holiday-plan")
    expect(page.locator(".board .cell")).to_have_count(100)
    assert page.locator(".board .cell, .board .head").evaluate_all(
        "all => all.every(e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        " && e.getBoundingClientRect().right <= innerWidth && e.clientWidth >= 150)"
    )
    tops = page.locator(".board .head").evaluate_all("all => all.map(head => head.offsetTop)")
    assert len(set(tops)) == (1 if width == 1280 else 3)
    dialogue = app.workspace.datasets.item(app.dataset, "holiday-plan")
    expect(column(page, "Original").locator(".text")).to_have_text([t.text for t in dialogue.turns])
    expect(column(page, "Original").locator(".block")).to_have_count(1)
    expect(column(page, "turn-taking").get_by_role("img", name="moved").first).to_be_visible()

    column(page, "Original").locator(".cell").nth(6).focus()
    expect(page.locator(".cell.followed .text")).to_have_text([dialogue.turns[6].text] * 5)
    assert page.locator(".board path").get_attribute("d").count("M") == 5 - len(set(tops))
    column(page, "random").locator('[data-turn="2"]').hover()
    expect(page.locator(".cell.followed .text")).to_have_text([dialogue.turns[2].text] * 5)


def test_one_click_on_a_mark_lists_its_examples_and_back_is_the_chart_again(page, app):
    keys = app.workspace.datasets.keys(app.dataset)
    visit(page, app, "reconstruct?dataset=1&runs=1,4&view=patterns")
    chart = page.url
    click_mark(page, "scores-exact")
    assert open_example(page, 0) == keys[1]
    careful = column(page, "careful.jsonl")
    expect(careful).to_contain_text("Neighbours swapped")
    expect(careful.locator(".cell:not(.right) .number")).to_have_text(["3", "2"])
    expect(page.locator(".board"), "run 4 had another shuffle").to_have_count(2)
    page.keyboard.press("ArrowRight")
    expect(column(page, "Original").first).to_contain_text(keys[3])
    page.get_by_text("Prompts and raw outputs").click()
    expect(page.get_by_text(f"Raw words for {keys[3]}")).to_be_visible()

    page.go_back()
    expect(listed(page).first).to_have_text(keys[1])
    expect(listed(page).first).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="By length")).to_be_visible()
    assert page.url == chart
    settle(page)
    click_mark(page, "position-map-1", index=2)
    expect(page.get_by_role("button", name="Turn 2 put at 3")).to_be_visible()
    expect(page.get_by_text(f"{len(keys) // 2} of {len(keys)} examples")).to_be_visible()


def test_an_order_is_marked_as_coherent_once_and_exported_with_the_note(page, app):
    visit(page, app, "reconstruct?dataset=1&runs=1&show=wrong")
    marked = open_example(page, 0)
    page.get_by_label("Note", exact=True).fill("Costs $5 or $6")
    page.get_by_role("button", name="careful.jsonl", exact=True).dblclick(delay=90)
    expect(column(page, "careful.jsonl")).to_contain_text("Also coherent")
    click(page, "Files")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export tags and notes").first.click()
    row = json.loads(download.value.path().read_text())
    assert (row["id"], row["note"]) == (marked, "Costs $5 or $6")
    assert row["also_coherent"][0][:3] == [1, 3, 2]


def test_an_example_is_edited_by_keyboard_tried_beside_the_original_and_saved(page, app):
    first, second, *rest = app.workspace.datasets.item(app.dataset, "lost-cello").turns
    visit(page, app, "reconstruct?dataset=1&runs=1,2&item=lost-cello")
    panels = page.locator(".panels")
    panels.get_by_role("button", name="Why").press("Enter")
    expect(panels).to_contain_text("came from a file")
    expect(panels).to_contain_text("It is a baseline")

    panels.get_by_role("button", name="What if").press("Enter")
    panels.get_by_role("button", name="Run the systems").press("Enter")
    expect(panels.get_by_role("alert")).to_contain_text("Nothing was changed")
    panels.get_by_role("button", name="Move turn 1", exact=True).press("ArrowDown")
    panels.get_by_role("textbox", name="Text of turn 2").fill(MARKUP[1])
    page.keyboard.press("Control+Enter")
    texts = [second.text, MARKUP[1], *(turn.text for turn in rest)]
    expect(column(panels, "Edited").locator(".text")).to_have_text(texts)
    expect(panels.get_by_role("row", name="careful.jsonl")).to_contain_text("no system to run")
    expect(column(page, "Original").first).to_contain_text(first.text)
    assert place_of(page)["panel"] == "what-if"

    panels.get_by_role("button", name="Save as a dataset").press("Enter")
    expect(panels.get_by_role("link", name="dialogues-edited")).to_be_visible()
    (saved,) = app.workspace.datasets.items(app.workspace.datasets.get("dialogues-edited"))
    assert [turn.text for turn in saved.turns] == texts


def test_a_person_orders_a_dialogue_and_stands_beside_the_systems(page, app):
    case = progress_of(app.workspace, app.dataset)[1]
    visit(page, app, "reconstruct?dataset=1&view=order")
    column(page, "Shuffled").get_by_role("button").nth(case.correct_order[1] - 1).click()
    page.keyboard.press("Backspace")
    page.keyboard.type("".join(chr(96 + place) for place in case.correct_order))
    page.keyboard.press("Enter")
    expect(column(page, "Your order").filter(has_text="Exactly right")).to_be_visible()
    click(page, "Compare with the systems")
    paired = page.get_by_role("row", name="person:owner − careful.jsonl Exact order")
    expect(paired.get_by_role("cell").last, "n is the one shared dialogue").to_have_text("1")


def test_orders_from_elsewhere_are_scored_and_variations_start_with_one_button(page, app, tmp_path):
    turns = tuple(Turn(speaker="AB"[k % 2], text=f"Turn {k}") for k in range(3))
    dialogue = Dialogue(id="d", turns=turns, correct_order=(2, 3, 1))
    dataset = app.workspace.datasets.add("one", "dialogues", [dialogue], Source())
    visit(page, app, f"reconstruct?dataset={dataset.id}")
    click(page, "Files")
    click(page, "Score predictions made elsewhere")
    file = write_rows(tmp_path / "mine.jsonl", [{"id": "d", "order": [2, 9]}])
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("dialog").get_by_role("button", name="Score", exact=True).click()
    open_example(page, 0)
    expect(column(page, "mine.jsonl").locator(".text")).to_have_text(
        ["Turn 0", "There is no turn 9", "1 place left empty"]
    )

    visit(page, app, "reconstruct?dataset=1&runs=2&view=variations")
    click(page, "Run with speakers renamed and hidden")
    click(page, "Run on 5 shuffles")
    expect(page.get_by_role("cell", name="hidden − given").first).to_be_visible()
    expect(page.get_by_text("Over 5 shuffles")).to_be_visible()


def test_a_pasted_dialogue_shows_as_typed(page, app, shared):
    import_file(app.workspace, shared / "samples" / "markup.jsonl", "markup")
    (dialogue,) = app.workspace.datasets.items(app.workspace.datasets.get("markup"))
    visit(page, app, "reconstruct?view=paste")
    page.get_by_role("button", name="Remove orderer").click()
    page.get_by_role("textbox").fill("\n".join(f"{t.speaker}: {t.text}" for t in dialogue.turns))
    click(page, "Shuffle and try")
    expect(column(page, "turn-taking").locator(".cell")).to_have_count(6)
    expect(column(page, "Original").locator(".text")).to_have_text([t.text for t in dialogue.turns])
    assert page.title() == "Reconstruct · Coherence"


def test_a_pasted_dialogue_is_previewed_and_tried_without_its_times(page, app):
    visit(page, app, "reconstruct?view=paste")
    page.get_by_role("button", name="Remove orderer").click()
    page.get_by_role("textbox").fill("[10:02] Bob: Tea?\n[10:03] Ann: Please.\n[10:04] Bob: Milk?")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".co-card .co-who")).to_have_text(["Bob", "Ann", "Bob"])
    click(page, "Shuffle and try")
    expect(column(page, "Original").locator(".text")).to_have_text(["Tea?", "Please.", "Milk?"])
    expect(page.locator(".co-card")).to_be_hidden()


def test_patterns_leave_out_the_dialogues_that_the_system_was_trained_on(page, app):
    cases = cases_of(app.workspace, specify_run("reconstruct", app.dataset, "random"))
    swapped = ((*case.correct_order[1::-1], *case.correct_order[2:]) for case in cases)
    rows = [{"id": case.id, "order": order} for case, order in zip(cases, swapped, strict=True)]
    run = score_rows(app.workspace, "reconstruct", app.dataset, "swapped", rows)
    mark_as_seen(app.workspace, run, [case.id for case in cases[2:]])
    visit(page, app, f"reconstruct?dataset=1&runs={run.id}&view=patterns")
    hovers = page.locator('[class*="st-key-position-map-"] .js-plotly-plot')
    expect(hovers.locator(".trace .point").first).to_be_visible()
    drawn = hovers.evaluate("plot => JSON.stringify(plot.data)")
    assert "of 2 dialogues" in drawn
    assert f"of {len(cases)} dialogues" not in drawn
    click_mark(page, "scores-element")
    expect(listed(page)).to_have_count(2)
    show_only(page, "All examples")
    expect(page.locator(".ex-row").nth(2)).to_contain_text("Not counted")


def test_a_link_to_an_unknown_order_or_system_says_so(page, app):
    visit(page, app, "reconstruct?dataset=1&view=order&ordered=nothing")
    expect(page.get_by_text("You have not ordered that dialogue.")).to_be_visible()
    visit(page, app, "reconstruct?dataset=1&system=nobody")
    expect(page.get_by_text("under System that is not offered here")).to_be_visible()
    visit(page, app, "reconstruct?dataset=1&system=turn-taking")
    expect(page.get_by_role("columnheader", name="turn-taking")).to_be_visible()
    expect(page.get_by_role("columnheader", name="careful.jsonl")).to_have_count(0)
