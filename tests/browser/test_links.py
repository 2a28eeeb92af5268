"""A link opens what it names, or the screen says why not."""

import shlex

from playwright.sync_api import expect

from coherence import Workbench
from coherence.admin import housekeeping
from tests.browser.app import click, visit
from tests.browser.inspecting import listed, open_example, place_of
from tests.sample import add_demo_dialogues, make_set


def test_a_link_to_something_removed_opens_no_other(page, server, workspace):
    make_set(workspace, "kept")
    curated, dataset = make_set(workspace, "gone"), add_demo_dialogues(workspace, "other")
    kept, run = (Workbench().run("reconstruct", d, "random", limit=2) for d in ("talks", "other"))
    for thing in housekeeping.list_entries(workspace):
        if (thing.table, thing.id) in (("sets", curated.id), ("datasets", dataset.id)):
            housekeeping.remove(workspace, thing)
    for link, noun in (
        (f"data?dataset={dataset.id}", "a dataset"),
        (f"curate?set={curated.id}", "a set"),
        ("rate?round=9", "a round"),
        (f"runs?run={run.id}", "a run"),
        (f"reconstruct?runs={run.id},{kept.id}", "a run"),
    ):
        visit(page, server, link)
        assert f"This link names {noun} that" in page.get_by_test_id("stMain").inner_text()
        assert page.url.endswith(link)
    click(page, "Open the screen without it")
    expect(listed(page)).to_have_count(2)
    assert place_of(page)["runs"] == str(kept.id)

    visit(page, server, "curate?view=board&item=none")
    expect(page.get_by_text("This link names “none”, which is not in this set.")).to_be_visible()
    click(page, "Go to the first")
    expect(page.get_by_text("Question 1", exact=True)).to_be_visible()


def test_a_link_opens_its_item_outside_the_filter_and_says_what_it_cannot_open(
    page, server, workspace
):
    bench = Workbench()
    bench.demo_data()
    run = bench.run("reconstruct", "demo-dialogues", "random", limit=6)
    first, second, *_ = (score.key for score in workspace.results.scores(run.id))
    main = page.get_by_test_id("stMain")
    visit(page, server, f"reconstruct?text={first}&item={second}")
    assert open_example(page) == second
    expect(page.get_by_text("Outside the filters")).to_be_visible()
    click(page, "Next")
    assert place_of(page)["item"] == first

    visit(page, server, "reconstruct?item=none&show=nothing")
    expect(page.get_by_text("names “none”, which is not among the 6 here.")).to_be_visible()
    expect(page.get_by_text("a filter that is not offered here")).to_be_visible()
    expect(listed(page)).to_have_count(6)

    visit(page, server, f"reconstruct?dataset={workspace.datasets.get('demo-passages').id}")
    expect(main).to_contain_text("something under Dataset that is not offered here")


def test_the_leaderboards_command_leaves_out_the_same_runs(page, server, workspace, cli):
    add_demo_dialogues(workspace)
    kept, hidden = (Workbench().run("reconstruct", "talks", "random", seed=k) for k in (1, 2))
    visit(page, server, f"results?view=leaderboard&hide={hidden.id}")
    click(page, "Show the command")
    shown = page.get_by_role("dialog").locator("pre code").inner_text().splitlines()[-1]
    ranked = cli(*shlex.split(shown)[1:])["systems"]
    assert [row["run"] for row in ranked if row["run"]] == [kept.name]
