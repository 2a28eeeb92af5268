import re
from contextlib import closing

from playwright.sync_api import expect

from coherence.admin import access
from coherence.datasets.importing import import_file
from coherence.features.rating.deck import current_ratings
from coherence.formats import write_table
from coherence.records.datasets import Source
from tests.backends.server import ModelServer
from tests.browser.app import Server, choose, click, new_page, settle, visit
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
    plots = page.locator(".js-plotly-plot").filter(has_text="People: mean")
    expect(plots.locator(".scatterlayer .point")).to_have_count(3)
    click(page, "Settings")
    choose(page, "The camera on a chart saves", "Save charts as PNG")
    page.locator("h1").click()
    page.locator(".js-plotly-plot").first.hover()
    with page.expect_download() as saved:
        page.locator(".modebar-btn").first.click()
    assert saved.value.path().read_bytes().startswith(b"\x89PNG")


def import_outputs(workspace, folder):
    """Alpha answers each of six questions, and beta only the first two."""
    rows = [
        [
            f"When does ferry {k} leave?",
            f"Ferry {k} leaves at noon.",
            "At noon." if k < 2 else "Hm.",
        ]
        for k in range(6)
    ]
    write_table(["prompt", "alpha", "beta"], rows, folder / "ferry.csv")
    import_file(workspace, folder / "ferry.csv", "ferry")


def next_card(page, last):
    face = page.locator(".face")
    expect(face).to_have_attribute("data-card", re.compile(f"^(?!{last}$)c"))
    return face.get_attribute("data-card")


def compare_all(page, keys):
    """A scripted rater, who chooses the full answer, and calls a tie if both say when."""
    code = ""
    for _ in range(6):
        code = next_card(page, code)
        assert not re.search("alpha|beta", page.locator(".deck").inner_text())
        left, right = page.locator(".sides .co-text").all_inner_texts()
        page.keyboard.press(keys[2 if "At noon." in (left, right) else len(left) < len(right)])
    expect(page.locator(".ending")).to_contain_text("Nothing is left")
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def test_two_raters_finish_a_side_by_side_round_and_a_served_judge_is_checked_against_them(
    page, browser, workspace, tmp_path
):
    def prefers_the_full_answer(prompt):
        return "First" if re.search(r"First reply:\n.*leaves at noon", prompt) else "Second"

    import_outputs(workspace, tmp_path)
    with (
        ModelServer(prefers_the_full_answer) as models,
        Server(workspace.folder, **models.environment) as server,
        closing(new_page(browser)) as guest,
    ):
        visit(page, server, "data")
        click(page, "Have them rated")
        click(page, "Side by side", "radio")
        click(page, "Make the round")
        expect(page.get_by_text("only 6 of the 50 that were asked for")).to_be_visible()
        compare_all(page, "123")
        guest.goto(access.link(server.url, access.invite(workspace, "guest", "rater")[1]))
        compare_all(guest, ("ArrowLeft", "ArrowRight", "t"))

        click(page, "Progress and results", "radio")
        expect(page.get_by_role("cell", name="6 of 6")).to_have_count(2)
        expect(page.get_by_text("nominal alpha: 1.000")).to_be_visible()
        expect(page.get_by_role("row", name=re.compile("^alpha beta 4 2 0"))).to_be_visible()
        click(page, "Check the metrics")
        click(page, "Add a judge")
        choose(page, "Judge", "openai:judge")
        click(page, "Start")
        click(page, "Trust in a judge", "radio")
        expect(page.get_by_role("row", name=re.compile("same choice 4 100"))).to_be_visible()
    assert sum("Which reply is better?" in prompt for prompt in models.answered) == 12
    assert {entry.rater for entry in workspace.rounds.log(1)} == {"owner", "guest"}
    assert "Traceback" not in server.log.read_text()


def test_each_aspect_shows_its_own_question_and_keys(page, server, workspace, tmp_path):
    import_outputs(workspace, tmp_path)
    visit(page, server, "rate")
    choose(page, "What is rated", "rudeness")
    page.keyboard.press("Escape")
    page.get_by_text("What raters are asked and told").click()
    for label, text in (("Question", "How <b>rude</b> is it?"), ("Labels", "Polite | Rude")):
        page.get_by_role("textbox", name=f"{label} for rudeness").fill(text)
        page.keyboard.press("Enter")
        settle(page)
    click(page, "Make the round")
    first = next_card(page, "")
    page.keyboard.press("5")
    expect(page.locator(".question strong")).to_have_text("How <b>rude</b> is it?")
    expect(page.locator(".choice")).to_have_text(["1Polite", "2Rude"])
    for key in "52u":
        page.keyboard.press(key)
    expect(page.locator(".last")).to_contain_text("5, Fits well")
    page.get_by_role("button", name="Polite").click()
    # The count was the same before the undo, so it does not show that this rating has arrived.
    expect(page.locator(".last")).to_contain_text("1, Polite")
    expect(page.locator(".saving")).to_have_text("✓ All saved")
    expect(page.locator(".status")).to_contain_text("You have rated 1 of 12 replies")
    standing = current_ratings(workspace.rounds.log(1))
    assert [(entry.code, entry.score) for entry in standing] == [(first, 5), (f"{first}-1", 1)]
