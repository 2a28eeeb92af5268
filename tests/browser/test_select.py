from playwright.sync_api import expect

from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from tests.browser.app import choose, click, settle, visit
from tests.browser.inspecting import open_example
from tests.features.responses.selection.tiny import question, tiny_model
from tests.sample import write_lines

MARKUP = "<b>bold</b> $5 and $6 ![logo](/not-here.png) **stars**"


def test_a_curated_set_is_scored_diagnosed_and_compared_with_its_twin(
    page, server, workspace, tmp_path_factory
):
    tense = {"reasons": ["wrong tense"]}
    questions = [
        question("seat", "Yes, it is free, go ahead.", "No.", context=[MARKUP]),
        question("window", "Not at all.", ("It was warm in here last May.", tense)),
    ]
    curated = workspace.datasets.add("curated", "selection", questions, Source(details={"set": 1}))
    easy = [question(one.id, one.gold, "Boats") for one in questions]
    workspace.datasets.add("twin", "selection", easy, Source(details={"twin_of": curated.id}))

    visit(page, server, f"select?dataset={curated.id}")
    click(page, "Run a system")
    choose(page, "System", "longest")
    click(page, "Start")
    expect(page.locator(".co-figures")).to_contain_text("longest 50.0%")
    open_example(page, 0)
    expect(page.locator(".co-dialogue")).to_contain_text(MARKUP)

    click(page, "Curated against random", "radio")
    click(page, "Run 1 system on twin too")
    expect(page.locator(".co-table")).to_contain_text("-50.0")

    click(page, "By reason", "radio")
    expect(page.get_by_text("wrong tense (n = 1)")).to_be_visible()
    click(page, "Most fooling", "radio")
    page.get_by_role("link", name="It was warm in here last May.").click()
    settle(page)
    expect(page.get_by_text("Question 2 of 2")).to_be_visible()

    model = tiny_model(tmp_path_factory.getbasetemp(), "gpt2")
    run = run_now(workspace, specify_run("select", curated, f"hf:{model}"))
    visit(page, server, f"select?runs={run.id}&item=window&panel=why")
    gold = page.locator(".co-tokens").first.locator(".co-token-text")
    expect(gold).to_have_text([" Not", " at", " all", "."])


def test_scores_without_token_counts_are_shown_by_summed_loss(
    page, server, workspace, cli, tmp_path
):
    questions = [question("seat", "Yes.", "No."), question("tea", "Please.", "A boat.")]
    dataset = workspace.datasets.add("set", "selection", questions, Source())
    rows = [{"id": one.id, "loglikelihoods": [-1, -2]} for one in questions]
    cli("score", "select", "set", "--predictions", write_lines(tmp_path / "outside.jsonl", rows))
    visit(page, server, f"select?dataset={dataset.id}")
    figures = page.locator(".co-figures")
    expect(figures).to_contain_text("Accuracy by summed loss")
    expect(figures).to_contain_text("outside.jsonl 100.0%")
    expect(page.get_by_text("By mean loss", exact=True)).to_have_count(0)
