"""The Data screen: how a file was read, and the ways on from it."""

import json
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from coherence.datasets.importing import import_file
from tests.browser.app import choose, click, settle, visit
from tests.sample import add_demo_dialogues, contents

WIDE = pd.DataFrame(
    {
        "id": f"q{k}",
        "context": f"When does ferry {k} leave?",
        "reference": f"Ferry {k} leaves at {k + 1} o'clock.",
        "alpha": f"It leaves at {k + 1} o'clock.",
        "beta": "I am sorry, I do not know.",
        "domain": ("travel", "<b>work</b>")[k % 2],
    }
    for k in range(8)
)
LONG = WIDE.melt(["id", "context", "reference", "domain"], var_name="model", value_name="response")
COUNT_CLICKS = """addEventListener("pointerdown", () => {
  sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1;
}, true)"""


@pytest.fixture
def clicks(page):
    """How many times the mouse has been pressed on the page."""
    page.add_init_script(COUNT_CLICKS)
    return lambda: int(page.evaluate("sessionStorage.clicks"))


@pytest.fixture
def saved(tmp_path):
    def save(table, name="ferry.csv", **options):
        table.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save


def upload(page, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_test_id("stFileUploaderDropzone").locator("button").click()
    chooser.value.set_files(path)


def press(page, name, within=None):
    (within or page).get_by_role("button", name=name).last.click()
    settle(page)


def press_import(page):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("button", name="Filter")).to_be_visible()
    settle(page)


def facts(page):
    return page.locator(".co-facts")


@pytest.mark.parametrize("table", [WIDE, LONG], ids=["wide", "long"])
def test_a_table_of_outputs_reaches_a_comparison_in_five_clicks(
    page, server, workspace, clicks, saved, table
):
    visit(page, server, "data")
    upload(page, saved(table))
    expect(page.get_by_text("8 contexts, with the replies of 2 systems")).to_be_visible()
    expect(facts(page)).to_contain_text("Kept as it is domain")
    expect(page.locator(".co-card").nth(1)).to_contain_text("It leaves at 2 o'clock.")
    expect(page.locator(".co-meta").nth(1)).to_have_text("domain <b>work</b>")
    settle(page)
    assert contents(workspace) == ([], [], [])
    press_import(page)
    click(page, "Compare the systems")
    for reply in ("It leaves at", "I do not know"):
        expect(page.locator(".ex-row").first).to_contain_text(reply)
    click(page, "See the leaderboard", "link")
    for system in ("alpha", "beta"):
        expect(page.locator(".js-plotly-plot").get_by_text(system).first).to_be_visible()
    expect(page.get_by_role("cell", name="alpha is better")).to_be_visible()
    # One more leads to Data from any other screen.
    assert clicks() + 1 <= 5
    page.go_back()
    page.locator(".ex-row").first.click()
    expect(page.locator(".co-generated .co-system")).to_have_count(2)


def test_outputs_without_references_are_compared_and_rated(page, server, workspace, saved):
    import_file(workspace, saved(WIDE.drop(columns="reference")), "ferry")
    visit(page, server, "data")
    click(page, "Compare the systems")
    expect(page.locator(".ex-row").first).to_contain_text("I do not know")
    visit(page, server, "data")
    click(page, "Have them rated")
    click(page, "Make the round")
    expect(page.get_by_text("When does ferry").first).to_be_visible()
    assert set(workspace.rounds.all()[0].runs) == {"alpha", "beta"}


def test_a_score_added_to_zhaos_file_is_plotted_against_people(
    page, server, workspace, shared, clicks, tmp_path
):
    records = json.loads((shared / "data/ratings/dailydialog-zhao_eval.json").read_text())
    for record in records:
        ratings = record["annotations"]["appropriateness"]
        record["mine"] = sum(ratings) / len(ratings)
    (tmp_path / "zhao.json").write_text(json.dumps(records))
    visit(page, server, "data")
    upload(page, tmp_path / "zhao.json")
    expect(facts(page)).to_contain_text("Metric mine")
    settle(page)
    press_import(page)
    click(page, "Check metrics against people")
    expect(page.get_by_text("mine against people: Spearman's rho 1.00")).to_be_visible()
    expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
    assert clicks() + 1 <= 5

    visit(page, server, "data")
    with page.expect_download() as download:
        click(page, "Excel")
    download.value.save_as(sheet := tmp_path / "sheet.xlsx")
    table = pd.read_excel(sheet)
    table.assign(contrary=-table["metric.mine"]).to_csv(tmp_path / "more.csv", index=False)
    click(page, "Add a metric")
    upload(page, tmp_path / "more.csv")
    expect(page.get_by_text("contrary scores 900 of 900 replies")).to_be_visible()
    settle(page)
    click(page, "Add and plot against people")
    expect(page.get_by_text("contrary against people: Spearman's rho -1.000")).to_be_visible()
    expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
    assert [dataset.name for dataset in workspace.datasets.all()] == ["zhao", "zhao-scored"]


def test_the_screen_asks_whose_a_numeric_column_is_and_any_role_can_be_changed(
    page, server, workspace, saved
):
    rated = LONG.assign(fluency=[1, 2, 4, 5] * 4, empathy=[2, 3] * 8, coherence=[2.5, 3.25] * 8)
    visit(page, server, "data")
    upload(page, saved(rated))
    expect(page.get_by_text("could be people's ratings or a metric's scores")).to_be_visible()
    settle(page)
    choose(page, "coherence", "People's rating")
    expect(facts(page)).to_contain_text("People's rating fluencyempathycoherence")
    choose(page, "empathy", "Metric")
    expect(facts(page)).not_to_contain_text("fluencyempathy")
    press_import(page)
    first = next(workspace.datasets.items(workspace.datasets.get("ferry")))
    assert (first.ratings, first.metrics) == (
        {"fluency": (1,), "coherence": (2.5,)},
        {"empathy": 2},
    )


def test_the_encoding_the_grouping_and_what_is_left_out_can_be_changed(
    page, server, workspace, saved
):
    said = [("system", "Be kind"), ("user", "Un café ?"), ("assistant", "Voilà")]
    rows = [{"chat_id": k, "role": role, "content": text} for k in "ab" for role, text in said]
    visit(page, server, "data")
    upload(page, saved(pd.DataFrame(rows), encoding="mac_roman"))
    page.get_by_text("Change how it is read").click()
    settle(page)
    choose(page, "Encoding", "utf-8")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("is not utf-8")
    choose(page, "Encoding", "mac_roman")
    expect(facts(page)).to_contain_text("System messages (2)")
    choose(page, "Grouping", "The whole file is one dialogue")
    choose(page, "Also keep", "System messages")
    page.keyboard.press("Escape")
    expect(page.locator(".co-card .co-text")).to_have_text([text for _, text in said] * 2)
    press_import(page)
    (dialogue,) = workspace.datasets.items(workspace.datasets.get("ferry"))
    assert [(turn.speaker, turn.text) for turn in dialogue.turns] == said * 2


def test_the_screen_asks_which_part_and_what_parts_its_dialogues(page, server, tmp_path):
    rows = [
        {"dialogue_id": 1, "day": day, "turn": k, "speaker": "AB"[k % 2], "text": f"{day} {k}"}
        for day in ("Monday", "Friday")
        for k in range(3)
    ]
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
        archive.writestr("dev.csv", pd.DataFrame(rows[:3]).to_csv(index=False))
        archive.writestr("test.csv", pd.DataFrame(rows).to_csv(index=False))
    visit(page, server, "data")
    upload(page, tmp_path / "days.zip")
    expect(page.locator(".co-card")).to_have_count(1)
    choose(page, "several parts", "test")
    expect(page.get_by_test_id("stAlertContentInfo")).to_contain_text("begin again")
    settle(page)
    choose(page, "Grouping", "A new dialogue begins")
    expect(page.get_by_text("2 dialogues")).to_be_visible()


def test_pasted_text_is_read_like_a_file(page, server, workspace):
    visit(page, server, "data")
    page.get_by_label("Or paste text").fill("[10:02] Bob: Hi\n[10:03] Ann: Hello")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".co-who")).to_have_text(["Bob", "Ann"])
    expect(page.locator(".co-meta")).to_have_text("time 10:02, 10:03")
    settle(page)
    press_import(page)
    assert workspace.datasets.get("pasted").size == 1


def test_a_dataset_is_filtered_by_meta_renamed_removed_and_brought_back(
    page, server, workspace, saved
):
    import_file(workspace, saved(WIDE), "ferry")
    visit(page, server, "data")
    dialog = page.get_by_role("dialog")
    click(page, "Rename")
    page.get_by_label("New name").fill("boat")
    press(page, "Rename", dialog)
    expect(dialog).to_have_count(0)
    click(page, "Remove")
    expect(dialog).to_contain_text("alpha")
    press(page, "Remove", dialog)
    expect(page.get_by_text("Dataset boat was removed.")).to_be_visible()
    assert contents(workspace) == ([], [], [])
    click(page, "Undo")
    click(page, "Filter")
    for label, option in (("other columns", "domain"), ("domain is one of", "travel")):
        choose(page, label, option)
        dialog.get_by_text("Filter into a new dataset").click()
    click(page, "Keep 4 of 8")
    expect(page.locator(".co-meta")).to_have_text(["domain travel"] * 4)
    assert len(workspace.jobs.all("run")) == 2


def test_a_split_shows_all_its_parts(page, server, workspace):
    whole = add_demo_dialogues(workspace)
    visit(page, server, "data")
    click(page, "Split")
    press(page, "Split", page.get_by_role("dialog"))
    for part in ("test", "dev", "train"):
        click(page, f"{whole.name}-{part} ·")
        expect(page.get_by_text(f"The {part} part")).to_be_visible()
