"""Only what a person edited is written, and an action uses what is on screen, once."""

import csv
from contextlib import closing

import pytest
from playwright.sync_api import expect

from coherence.admin import access
from coherence.features.curation.judging import change_judging
from coherence.records.datasets import Source
from coherence.report import pins
from coherence.report.exhibits import Exhibit
from tests.browser.app import Server, click, new_page, settle, visit
from tests.features.rating.conftest import replies  # noqa: F401
from tests.sample import dialogue, make_set, sheet_at


def all_saved(page):
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def downloaded(page, name):
    with page.expect_download() as saved:
        page.get_by_role("button", name=name).first.click()
    return saved.value.path()


def test_only_the_edited_field_is_written_and_a_download_has_it(page, server, workspace):
    pin = pins.add_pin(workspace, Exhibit(title="Old title", blocks=(), runs=()), "Old note")
    visit(page, server, "present")
    with closing(page.context.new_page()) as other:
        visit(other, server, "present")
        other.get_by_role("textbox", name="Note").fill("Newer note")
        other.keyboard.press("Control+Enter")
        settle(other)
    page.get_by_role("textbox", name="Title of pin 1").fill("New title")
    report = downloaded(page, "Download the report").read_text()
    assert ("New title" in report, "Newer note" in report) == (True, True)
    note = page.get_by_role("textbox", name="Note")
    expect(note).to_have_value("Newer note")
    page.get_by_text("Settings of the report").click()
    page.get_by_role("textbox", name="Title of the report").fill("Typed last")
    assert "<title>Typed last</title>" in downloaded(page, "Download the report").read_text()

    note.fill("x" * 10_001)
    note.blur()
    expect(page.get_by_text("the limit is 10,000")).to_be_visible()
    expect(note).to_have_value("x" * 10_001)
    assert pins.pins(workspace) == [
        pin.model_copy(update={"title": "New title", "note": "Newer note"})
    ]

    curated = make_set(workspace)
    visit(page, server, "curate?view=rules")
    change_judging(workspace, curated, {"ratings": 3})
    page.get_by_role("textbox", name="Guidelines").fill("Be strict.")
    click(page, "Save")
    judging = workspace.sets.get("set").judging
    assert (judging.ratings, judging.guidelines) == (3, "Be strict.")

    visit(page, server, "curate?view=raters")
    page.get_by_role("textbox", name="Rater's name").fill("outside")
    with downloaded(page, "Batch as CSV").open(encoding="utf-8-sig") as file:
        assert {row["rater"] for row in csv.DictReader(file)} == {"outside"}


def test_an_order_is_saved_once(page, server, workspace):
    talks = [dialogue(str(k), *(f"Turn {n} of talk {k}" for n in range(6))) for k in range(2)]
    dataset = workspace.datasets.add("talks", "dialogues", talks, Source())
    visit(page, server, "reconstruct?view=order")
    page.locator(".pad").wait_for()
    page.keyboard.type("abcdef")
    page.get_by_role("button", name="Save order").dblclick()
    expect(page.get_by_text("You have ordered 1 dialogue")).to_be_visible()
    assert len(workspace.notes.all(f"orders:{dataset.hash}")) == 1


def test_a_click_judges_once_and_under_the_name_on_screen(page, server, workspace, cli, replies):  # noqa: F811
    curated = make_set(workspace)
    visit(page, server, "curate?view=board")
    page.get_by_role("button", name="Drop: generic").dblclick(delay=90)
    all_saved(page)
    sheet = sheet_at(workspace, curated)
    assert (sheet.state, len(sheet.judgements)) == ("dropped", 1)
    assert not sheet_at(workspace, curated, 1).judgements

    cli("round", *replies, "--name", "round")
    visit(page, server, "rate")
    score, note = page.get_by_role("button", name="Good"), page.get_by_label("Note for this reply")
    note.fill("x" * 10_001)
    score.click()
    expect(note).to_have_value("x" * 10_001)
    note.fill("")
    score.dblclick(delay=90)
    page.get_by_role("textbox", name="Rating as").fill("second")
    score.click()
    settle(page)
    all_saved(page)
    log = workspace.rounds.log(workspace.rounds.get("round").id)
    assert [(entry.rater, entry.note) for entry in log] == [("owner", ""), ("second", "")]
    cli("remove", "round")
    expect(page.locator(".ended")).to_contain_text("has been removed")


@pytest.mark.parametrize("kind", ["set", "round"])
def test_a_revoked_raters_deck_stops_says_why_and_keeps_what_is_unsaved(
    browser, workspace, cli, request, kind
):
    if kind == "set":
        curated = make_set(workspace, rule="three-raters")
    else:
        cli("round", *request.getfixturevalue("replies"), "--name", "round")

    def stored():
        if kind == "set":
            return sheet_at(workspace, curated).judgements
        return workspace.rounds.log(workspace.rounds.get("round").id)

    invitation, token = access.invite(workspace, "guest", "rater")
    with Server(workspace.folder).shared() as server, closing(new_page(browser)) as page:
        page.goto(access.link(server.url, token))
        page.locator(".reply").wait_for()
        # The answer is on its way as the invitation ends.
        page.route("**/save", lambda route: route.abort())
        page.keyboard.press("2")
        access.revoke(workspace, invitation.id)
        page.unroute("**/save")
        expect(page.locator(".ended")).to_contain_text("has expired or been revoked")
        expect(page.locator(".ended")).to_contain_text("Your last judgement was not saved")
        page.keyboard.press("2")
        assert (page.locator(".reply").count(), len(stored())) == (0, 0)

        page.goto(access.link(server.url, access.invite(workspace, "guest", "rater")[1]))
        page.locator(".reply").wait_for()
        all_saved(page)
        assert [entry.rater for entry in stored()] == ["guest"]
