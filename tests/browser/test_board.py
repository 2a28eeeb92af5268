"""The board's keys and undo, and the work that it passes to invited raters."""

import random
import re
import string

from playwright.sync_api import expect

from coherence.admin import access
from coherence.evaluation.control import run_now, specify_run
from coherence.features.curation import review
from coherence.features.curation.freezing import freeze
from coherence.features.curation.judging import change_judging
from coherence.features.curation.rules import judgements_by_reply
from coherence.records.curation import SetSource, Suggestion
from coherence.store.schema import sets
from tests.browser.app import click, new_page, settle, visit
from tests.browser.board_model import READ_SCREEN, VERDICTS, BoardModel
from tests.sample import make_set, sheet_at

STEPS = 160
KEYS = [*"11222344jkldfxqttuuuuuuu", "Enter", "ArrowUp", "ArrowUp", "ArrowDown", "ArrowLeft"]
OTHERS = ["ArrowRight", "note", "note", "write", "write", "edit", "edit", "click"]

_AT_REST = """async (board) => {
  const { screen } = board.parentElement;
  const { outbox } = screen;
  const isBusy = () => screen.loading || screen.held || outbox.sending || outbox.keys().length;
  while (isBusy() || !screen.board) await new Promise((resolve) => setTimeout(resolve, 10));
}"""


def rest(page):
    page.locator(".board").evaluate(_AT_REST)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        rest(page)


def play(page, model, draw, step):
    """Do one step on the page and in the model, and say whether the server must answer first."""
    if step in ("note", "write", "edit"):
        key = {"note": "n", "write": "a", "edit": "c"}[step]
        text = " ".join("".join(draw.sample(string.ascii_lowercase, 6)) for _ in range(3))
        for each in (key, "Control+a"):
            page.keyboard.press(each)
        page.keyboard.insert_text(text)
        page.keyboard.press("Enter")
        model.type(key, text)
        if step != "note":
            # The verdict comes before the new row does, and is meant for it.
            play(page, model, draw, draw.choice("122"))
        return True
    if step == "click":
        number, verdict = draw.randrange(1, 5), draw.choice(list(VERDICTS.values()))
        page.locator(".candidate").nth(number).locator(f"button.{verdict}").click()
        model.decide(model.rows[number], verdict, model.rows[number])
        model.deal_keys()
        return False
    changes_rows = step == "u" and model.snapshots and model.snapshots[-1][-1]
    page.keyboard.press(step)
    model.press(step)
    return changes_rows


def test_random_actions_with_undos_and_reloads_do_what_a_simple_model_does(page, server, workspace):
    curated = make_set(workspace, limit=5, k=16)
    model, draw, trail = BoardModel(workspace.sets.questions(curated.id)), random.Random(0), []
    visit(page, server, "curate?view=board")
    rest(page)
    for number in range(1, STEPS + 1):
        steps = [draw.choice(KEYS + OTHERS)]
        if number % 50 == 0:
            # The address is rewritten by a rerun, which may still be for the question before.
            settle(page)
            item = sheet_at(workspace, curated, model.at).stem.id
            expect(page).to_have_url(re.compile(rf"item={item}(&|$)"))
            page.reload()
            rest(page)
            model.open(model.at)
            trail.append("reload")
            steps = ["u"] * 4
        for step in steps:
            at = model.at
            trail.append(step)
            # Half the time, the next key does not wait for this one to be saved.
            if play(page, model, draw, step) or model.at != at or draw.random() < 0.5:
                rest(page)
                assert page.locator(".board").evaluate(READ_SCREEN) == model.screen(), str(trail)
    rest(page)
    assert {*KEYS, *OTHERS} <= set(trail)
    for question, rows in zip(workspace.sets.questions(curated.id), model.questions, strict=True):
        judged = judgements_by_reply(question)
        for reply, row in zip(question.current, rows, strict=True):
            said = judged[reply.id]
            stored = (reply.text, "unsure" if said.unsure else reply.outcome, said.reasons)
            assert stored == (row.text, row.verdict, tuple(sorted(row.reasons)))
            assert "".join(last.note for last in said.remarks[-1:]) == row.note


def guide(workspace, curated):
    """Give the set a model, which suggests that every candidate of its first question is wrong."""
    sources = [*curated.sources, SetSource(role="model", name="reply-fit")]
    with workspace.database.write() as connection:
        connection.execute(sets.update().values(sources=[each.model_dump() for each in sources]))
    wrong = {"suggestion": Suggestion(wrong=0.9, fit=0.1, like_gold=0.5, like_context=0.5)}
    with workspace.sets.editing(curated.id) as editor:
        candidates = sheet_at(workspace, curated).current[1:]
        editor.reorder(reply.model_copy(update=wrong) for reply in candidates)


def test_a_curator_and_an_invited_rater_finish_and_check_a_set_together(
    page, browser, server, workspace
):
    curated = make_set(workspace, limit=2, k=4)
    guide(workspace, curated)
    visit(page, server, "curate?rater=ada")
    rest(page)
    press(page, "j", "h")
    expect(page.locator(".suggestion")).to_have_count(4)
    press(page, "4", "Enter")
    # Two are kept, so the question stays until more come, and the outline goes to those.
    expect(page.locator(".candidate.marked.focus")).to_have_attribute("data-key", "c5")
    page.wait_for_timeout(500)
    press(page, "2")
    expect(page.get_by_text("Question 2", exact=True)).to_be_visible()
    first = sheet_at(workspace, curated)
    assert [(e.kind, e.verdict, e.suggested) for e in first.judgements] == [
        ("ruling", "acceptable", None),
        ("unsure", None, "wrong"),
        *[("ruling", "wrong", "wrong")] * 2,
        ("ruling", "wrong", None),
    ]

    guest = new_page(browser)
    with guest.expect_response("**/cards") as cards:
        guest.goto(access.link(server.url, access.invite(workspace, "guest", "rater")[1]))
    assert "suggest" not in cards.value.text()
    expect(guest.locator(".reply .co-text")).to_have_text(first.current[2].text)

    def rate(*keys):
        for key in keys:
            guest.keyboard.press(key)
        expect(guest.locator(".saving")).to_have_text("✓ All saved")

    rate("2", "t")
    assert judgements_by_reply(sheet_at(workspace, curated))[first.current[2].id].reasons == (
        "off topic",
    )
    while sheet_at(workspace, curated, 1).state != "ready":
        shown = guest.locator(".reply .co-text").inner_text()
        rate("1" if shown == sheet_at(workspace, curated, 1).gold else "2")

    review.ask_second_opinion(workspace, curated)
    guest.reload()
    expect(guest.locator(".face")).to_contain_text("question 1")
    guest.context.close()

    version = freeze(workspace, curated).dataset
    run_now(workspace, specify_run("select", version, "overlap"))
    visit(page, server, f"select?dataset={version.id}&item={first.stem.id}")
    page.get_by_text("Send back to curation").click()
    page.get_by_label("What is wrong with this question?").fill("GOLD is <b>dull</b>.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Sent back: open it in the queue")).to_be_visible()
    # The link names nobody, and opens a new session.
    visit(page, server, "curate?view=freeze")
    expect(page.get_by_text("1 ready question sent back")).to_be_visible()
    click(page, "Mend them")
    expect(page.locator(".flag")).to_have_text("Sent back by owner: GOLD is <b>dull</b>.")
    press(page, "Enter")
    last = sheet_at(workspace, curated).judgements[-1]
    assert (last.kind, last.rater, review.sent_back(workspace, curated)) == ("resolved", "ada", [])

    change_judging(workspace, curated, {"excluded": "ada"})
    expect(page.locator(".saving")).to_contain_text("Not counted")
    press(page, "2")
    assert sheet_at(workspace, curated).judgements[-1] == last
