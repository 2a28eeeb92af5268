import csv
import re

from playwright.sync_api import expect

from coherence.evaluation.control import specify_run, start_run
from coherence.features.curation.rules import judgements_by_reply
from coherence.records.datasets import Source
from tests.browser.app import click, visit
from tests.sample import (
    DEMO_DIALOGUES,
    MARKUP,
    dialogue,
    judge,
    make_set,
    read_lines,
    sheet_at,
    write_lines,
)

VERDICTS = {"1": "acceptable", "2": "wrong", "3": "ungrammatical"}

# Notes what was on screen at each key, before the deck itself hears of the key.
WITNESS = """
window.seen = [];
addEventListener("keydown", (event) => {
  const face = window.deckRoot?.querySelector(".face");
  const reply = face?.querySelector(".reply .co-text")?.textContent;
  if (face) window.seen.push([face.querySelector(".co-label")?.firstChild.data, reply, event.key]);
}, true);
"""


def open_deck(page, server, rater="owner"):
    visit(page, server, f"curate?view=deck&rater={rater}")
    page.locator(".reply").evaluate("(reply) => { window.deckRoot = reply.getRootNode(); }")


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_timeout(60)


def saved(page):
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def stored(workspace, curated):
    """Every rating, as the witness would have seen it."""
    return sorted(
        (f"Context of question {question.position + 1}", reply.text, entry.verdict)
        for question in workspace.sets.questions(curated.id)
        for entry in question.judgements
        for reply in question.replies
        if reply.id == entry.candidate_id and entry.kind == "rating"
    )


def witnessed(page):
    return [(where, text, VERDICTS[key]) for where, text, key in page.evaluate("window.seen")]


def test_500_quick_keys_land_on_the_right_replies_while_a_model_runs(
    page, server, workspace, cli, tmp_path
):
    curated = make_set(workspace, rule="three-raters", limit=70)
    questions = read_lines(DEMO_DIALOGUES.with_name("questions.jsonl"))
    many = [
        question | {"id": f"{question['id']}-{k}", "gold": f"{question['gold']} {k}"}
        for k in range(200)
        for question in questions
    ]
    cli("import", write_lines(tmp_path / "many.jsonl", many), "--name", "many")
    run = start_run(
        workspace, specify_run("select", workspace.datasets.get("many"), "hf:distilbert/distilgpt2")
    )
    page.add_init_script(WITNESS)
    open_deck(page, server)
    while (before := workspace.jobs.get(run.id)).active and not before.done:
        page.wait_for_timeout(200)

    press(page, ("12231" * 100))
    saved(page)
    after = workspace.jobs.get(run.id)
    assert after.status == "running"
    assert after.done > before.done
    assert len(set(witnessed(page))) == 500
    assert stored(workspace, curated) == sorted(witnessed(page))


def test_nothing_is_lost_to_a_reload_a_second_tab_or_a_killed_server(page, server, workspace):
    curated = make_set(workspace, rule="three-raters", limit=12)
    page.context.add_init_script(WITNESS)
    open_deck(page, server)
    press(page, "1212321")
    saved(page)
    expected, on_screen = witnessed(page), page.locator(".reply").inner_text()
    open_deck(page, server)
    assert page.locator(".reply").inner_text() == on_screen

    second = page.context.new_page()
    open_deck(second, server, "colleague")
    press(second, "321")
    saved(second)
    expected += witnessed(second)
    page.bring_to_front()
    press(page, "22")
    saved(page)
    server.kill()
    assert stored(workspace, curated) == sorted(expected + witnessed(page))

    press(page, "13131")
    press(second, "2")
    expect(page.locator(".saving")).to_have_text("6 not saved yet: waiting for the server")
    expected += witnessed(second)[3:]
    second.close()
    server.start()
    saved(page)
    assert len(expected + witnessed(page)) == 18
    assert stored(workspace, curated) == sorted(expected + witnessed(page))


def test_the_deck_takes_scores_reasons_notes_skips_and_undo_after_a_reload(page, server, workspace):
    curated = make_set(workspace, rule="five-raters", limit=1)
    open_deck(page, server)
    first = page.locator(".reply").inner_text()
    press(page, "tn")
    page.keyboard.type("sounds 100% odd")
    press(page, ["Enter", "0"])
    saved(page)
    (entry,) = sheet_at(workspace, curated).judgements
    assert (entry.score, entry.reasons, entry.note) == (0, ("off topic",), "sounds 100% odd")

    open_deck(page, server)
    press(page, "u")
    assert page.locator(".reply").inner_text() == first
    press(page, "s" + "4" * 10)
    page.get_by_role("button", name="Go back to the skipped ones").click()
    expect(page.locator(".reply")).to_have_text(first, use_inner_text=True)
    press(page, "5")
    saved(page)
    scores = [
        s.ratings["owner"].score for s in judgements_by_reply(sheet_at(workspace, curated)).values()
    ]
    assert sorted(scores) == [4] * 10 + [5]


def test_the_board_judges_edits_searches_and_keeps_its_place(page, server, workspace):
    curated = make_set(workspace)
    visit(page, server, "curate")
    expect(page.locator(".candidate")).to_have_count(11)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("Question 2", exact=True)).to_be_visible()
    press(page, "12t2u3")
    page.locator(".candidate").nth(6).get_by_role("button", name="Wrong").click()
    saved(page)
    outcomes = ["acceptable", "wrong", "ungrammatical", "pending", "pending", "wrong"]
    assert [reply.outcome for reply in sheet_at(workspace, curated, 1).current[1:7]] == outcomes

    page.reload()
    expect(page.get_by_text("Question 2", exact=True)).to_be_visible()
    expect(page.locator(".candidate.wrong")).to_have_count(2)
    expect(page.locator(".candidate.wrong").first).to_contain_text("off topic")
    for key, text in (("a", "The ferry left without us."), ("/", "tomorrow")):
        press(page, key)
        page.keyboard.type(text)
        page.keyboard.press("Enter")
        expect(page.locator(".candidate")).to_have_count(12)
    page.locator(".found button").first.click()
    expect(page.locator(".candidate")).to_have_count(13)
    page.get_by_role("button", name="Fetch more").click()
    expect(page.locator(".candidate")).to_have_count(23)
    origins = [reply.origin for reply in sheet_at(workspace, curated, 1).current]
    assert origins[:4] == ["gold", "written", "search", "bm25"]


def test_disagreements_are_adjudicated_from_the_raters_view(page, server, workspace):
    curated = make_set(workspace, rule="three-raters", full_share=1)
    for rater, verdict in (("first", "wrong"), ("second", "acceptable")):
        judge(workspace, curated, 2, "c4", verdict, rater)
        judge(workspace, curated, 2, "c5", "wrong", rater)
    visit(page, server, "curate?view=raters")
    expect(page.get_by_role("cell", name="Fleiss' kappa", exact=True)).to_be_visible()
    click(page, "Decide 1 question")
    expect(page.locator(".candidate.focus")).to_contain_text("second: acceptable")
    press(page, "2")
    saved(page)
    assert workspace.sets.positions(curated.id, disputed=True) == []


def test_the_first_judgement_is_three_clicks_from_uploading_a_spreadsheet(
    page, server, workspace, tmp_path
):
    with (tmp_path / "support chats.csv").open(
        "w", encoding="cp1252", errors="replace", newline=""
    ) as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Ticket ID", "Author", "Message"])
        for item in read_lines(DEMO_DIALOGUES)[:20]:
            writer.writerows([item["id"], turn["speaker"], turn["text"]] for turn in item["turns"])
    visit(page, server, "data")
    page.locator("input[type=file]").set_input_files(tmp_path / "support chats.csv")
    click(page, "Import and curate")
    click(page, "Find candidates")
    page.locator(".candidate").nth(1).get_by_role("button", name="Wrong").click()
    saved(page)
    question = sheet_at(workspace, workspace.sets.get("support-chats-set"))
    assert [(bool(r.suggestion), r.outcome) for r in question.current[1:2]] == [(True, "wrong")]


def test_markup_shows_as_typed_in_data_the_board_and_the_deck(page, server, workspace):
    items = [dialogue("<b>id</b>", *MARKUP), dialogue("other", "1 <i>or</i> $2$ :smile:")]
    workspace.datasets.add("talks", "dialogues", items, Source(description=MARKUP[2]))
    make_set(workspace, guidelines=MARKUP[1])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    for path, texts in (("data", MARKUP), ("curate", MARKUP[:4]), ("curate?view=deck", MARKUP[:3])):
        visit(page, server, path)
        for text in texts:
            expect(page.locator(".co-text").get_by_text(text, exact=True).first).to_be_visible()
        assert page.title() != "changed"
    assert not [url for url in requested if re.search(r"/x$|not-here", url)]
