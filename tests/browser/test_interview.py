from playwright.sync_api import expect

from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from tests.browser.app import click, settle, visit
from tests.browser.inspecting import listed, open_example, show_only
from tests.features.interview.scripts import PRICE, SOLD, WHO, conversation

CLOSED = ("What happened in 1971?", "The shop closed in 1971, when a flood ruined the ovens")
MARKUP = "<b>bold</b> **stars** $5 and $6 ![x](/no.png) :red[red]"


def type_into(page, placeholder, text):
    settle(page)
    page.get_by_placeholder(placeholder).fill(text)
    page.get_by_placeholder(placeholder).press("Enter")


def start_with_overlap(page):
    page.get_by_role("combobox", name="System").click()
    click(page, "overlap", role="option")
    click(page, "Start the interview")


def test_a_live_interview_survives_a_reload_and_is_finished(workspace, server, page):
    workspace.datasets.add("bakery", "qa", [conversation(WHO, SOLD, PRICE)], Source())
    answers = page.locator(".co-qa-answer")
    visit(page, server, "interview")
    start_with_overlap(page)
    expect(answers).to_contain_text("Wrong")
    expect(page.locator(".co-qa-passage .co-qa-reference")).to_have_text("Edda Varga")
    click(page, "Give the interviewer’s hint")
    expect(answers).to_have_count(2)
    type_into(page, "Type your own hint", "Was it Edda Varga?")
    expect(page.get_by_text("gives the answer away, so it was not asked")).to_be_visible()
    type_into(page, "Type your own hint", MARKUP)
    expect(answers).to_have_count(3)

    page.reload()
    expect(answers).to_have_count(3)
    expect(page.locator(".co-qa-hint .co-text").last).to_have_text(MARKUP)
    click(page, "Overrule")
    click(page, "Call it right")
    expect(page.get_by_text("0 right by the rule, 1 by your verdicts")).to_be_visible()
    page.keyboard.press("Escape")
    click(page, "Ask the next question")
    expect(answers).to_have_count(4)
    click(page, "Play to the end")
    expect(page.get_by_text("The interview is over")).to_be_visible()
    expect(page.get_by_text("3 of 3 questions asked")).to_be_visible()

    click(page, "New interview")
    click(page, "Paste a passage and ask freely", role="radio")
    page.get_by_role("textbox", name="Passage").fill(f"Owls hunt at night. {MARKUP}")
    start_with_overlap(page)
    type_into(page, "Ask a question about the passage", "When do owls hunt?")
    expect(answers).to_contain_text("Owls hunt at night.")
    expect(page.locator(".co-qa-passage")).to_contain_text(MARKUP)
    settle(page)
    page.keyboard.type("And by day?\n")
    expect(answers).to_have_count(2)


def test_a_chart_leads_to_a_replay_that_a_person_takes_over(workspace, server, page):
    dialogues = [conversation(WHO, CLOSED, PRICE, id=name) for name in ("one", "two")]
    dataset = workspace.datasets.add("bakery", "qa", dialogues, Source())
    for system in ("abstain", "overlap"):
        run_now(workspace, specify_run("interview", dataset, system))
    visit(page, server, "interview?view=charts")
    click(page, "Run the controls")
    expect(page.get_by_role("columnheader", name="Gain over asking again")).to_be_visible()
    for chart, text in (
        ("Success by attempt", "mismatched (control)"),
        ("F1 by turn", "F1 of the first attempt"),
        ("Ranking", "repeat interviewer"),
        ("Other measures", "Hints given"),
    ):
        click(page, chart, role="radio")
        expect(page.get_by_text(text).first).to_be_visible()
    page.locator(".bars .point").first.click(force=True)
    expect(listed(page)).to_have_text(["one", "two"])
    assert "show=never" in page.url

    visit(page, server, "interview?runs=1,2")
    show_only(page, "They disagree")
    open_example(page, 1)
    expect(page.locator(".co-qa-focus")).to_contain_text(CLOSED[0])
    page.get_by_text("Play", exact=True).click()
    expect(page.locator(".co-qa-focus")).to_contain_text(PRICE[0])
    page.get_by_role("group", name="Overrule overlap").get_by_text("Attempt 1").click()
    expect(page.get_by_text("overlap, with overruled verdicts")).to_be_visible()
    click(page, "Take over here")
    expect(page.get_by_text("abstain · 3 of 3 questions asked · 1 right")).to_be_visible()


def test_a_person_answers_without_seeing_the_reference(workspace, server, page):
    workspace.datasets.add("bakery", "qa", [conversation(WHO, PRICE)], Source())
    visit(page, server, "interview?view=train")
    expect(page.get_by_role("cell", name="GraphFlow")).to_be_visible()
    click(page, "Live", role="radio")
    page.get_by_text("I answer the questions myself").click()
    settle(page)
    click(page, "Start the interview")
    type_into(page, "Your answer", "a flood")
    expect(page.locator(".co-qa-hint")).to_have_count(1)
    expect(page.locator(".co-qa-talk")).not_to_contain_text("Edda Varga")
    expect(page.locator(".co-qa-reference")).to_have_count(0)
    settle(page)
    page.keyboard.type("Edda Varga\n")
    expect(page.locator(".co-qa-talk")).to_contain_text(PRICE[0])
    click(page, "The passage does not say")
    expect(page.get_by_text("2 of 2 questions asked · 2 right")).to_be_visible()
