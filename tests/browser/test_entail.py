import pytest
from playwright.sync_api import expect

from coherence.evaluation.listing import list_runs
from coherence.store.workspace import Workspace
from tests.browser.app import Server, choose, click, visit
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


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The system is always right, but for the first hypothesis when its turns are shuffled."""
    workspace = Workspace(tmp_path_factory.mktemp("entail") / "workspace")
    dataset = add_demo_file(workspace, "hypotheses", "entailment")
    claims = list(workspace.datasets.items(dataset))
    rows = [{"id": claim.id, "label": claim.label} for claim in claims]
    score_rows(workspace, "entail", dataset, "reader", rows)
    rows[0]["label"] = not rows[0]["label"]
    score_rows(workspace, "entail", dataset, "reader", rows, condition="shuffled")
    with Server(workspace.folder) as server:
        server.workspace, server.claims = workspace, claims
        yield server
    assert "Traceback" not in server.log.read_text()


def test_one_click_on_a_flip_shows_both_dialogues_and_the_evidence(page, app):
    claim = app.claims[0]
    visit(page, app, "entail?runs=2")
    expect(page.get_by_role("row", name="shuffled − original")).to_contain_text(
        f"−{100 / len(app.claims):.1f}"
    )
    click_mark(page, "flips")
    expect(listed(page)).to_have_text([claim.id])
    open_example(page, 0)
    expect(page.locator(".co-hypothesis")).to_contain_text(claim.hypothesis)
    expect(column(page, "Original")).to_contain_text("✓ Judged true")
    expect(column(page, "Shuffled")).to_contain_text("✗ Judged false")
    evidence = {turn.text for turn in claim.turns[claim.evidence[0] : claim.evidence[1] + 1]}
    for title in ("Original", "Shuffled"):
        assert set(column(page, title).locator(".evidence .text").all_inner_texts()) == evidence

    click(page, "Conditions", "radio")
    click_mark(page, "confusion-shuffled", index=1)
    assert place_of(page)["show"] == "true-said-false"
    expect(listed(page)).to_have_text([claim.id])


def test_one_form_starts_the_reconstruction_and_all_three_conditions(page, app, tmp_path):
    visit(page, app, "entail")
    click(page, "Run a system")
    start = page.get_by_role("button", name="Start", exact=True)
    expect(start).to_be_disabled()
    choose(page, "Reconstruct with", "turn-taking")
    page.get_by_role("dialog").get_by_role("button", name="Reconstruct").last.click()
    start.click()
    expect(page.get_by_role("row", name="reconstructed − shuffled")).to_be_visible()
    runs = [run for run in list_runs(app.workspace, "entail") if run.spec.system == "majority"]
    assert [(run.spec.settings["condition"], run.spec.settings["orders"]) for run in runs] == [
        ("reconstructed", "run-3"),
        ("shuffled", None),
        ("original", None),
    ]

    click(page, "Measure coherence")
    click_mark(page, "coherence", index=1)
    open_example(page, 0)
    page.get_by_text("Every span of consecutive turns").click()
    expect(page.get_by_role("cell", name="✗").first).to_be_visible()

    click(page, "Files")
    click(page, "Score predictions made elsewhere")
    rows = [{"id": claim.id, "label": True} for claim in app.claims]
    page.locator("input[type=file]").set_input_files(write_rows(tmp_path / "mine.jsonl", rows))
    page.get_by_text("How the items were presented").click()
    choose(page, "Order of turns", "reconstructed")
    choose(page, "Reconstruction run", "turn-taking")
    page.get_by_role("dialog").get_by_role("button", name="Score", exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert list_runs(app.workspace, "entail")[0].spec.settings["orders"] == "run-3"


def test_flips_leave_out_the_items_that_the_system_was_trained_on(page, app):
    dataset, runs = app.workspace.datasets.get("hypotheses"), []
    for condition, label in (("original", True), ("shuffled", False)):
        rows = [{"id": claim.id, "label": label} for claim in app.claims]
        runs.append(score_rows(app.workspace, "entail", dataset, "rote", rows, condition=condition))
        mark_as_seen(app.workspace, runs[-1], [claim.id for claim in app.claims[2:]])
    visit(page, app, f"entail?runs={runs[0].id}&system=nobody")
    expect(page.get_by_text("the original's: 2 when shuffled")).to_be_visible()
    expect(page.get_by_text("under System that is not offered here")).to_be_visible()
    click(page, "Examples", "radio")
    show_only(page, "The answer flips")
    expect(listed(page)).to_have_count(2)
    choose(page, "Another system", "Beside reader")
    expect(page.get_by_role("columnheader", name="reader")).to_have_count(2)
