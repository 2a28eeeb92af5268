"""A published site, opened from disk and from a static host."""

import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

from playwright.sync_api import expect

from coherence import Workbench
from coherence.records.datasets import Source
from coherence.report.site import explorer_data
from coherence.report.site.folder import check_folder
from coherence.views.explorer import payloads
from coherence.views.explorer.exploration import explore
from coherence.views.leaderboard import short_estimate
from tests.browser.app import click, visit
from tests.browser.inspecting import add_demo_file, listed, open_example, place_of, show_only
from tests.sample import MARKUP, dialogue, read_lines


@contextmanager
def hosted(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{host.server_port}"
        finally:
            host.shutdown()


def watch(page):
    """Returns the lists that gather the page's requests and its complaints."""
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    return requests, complaints


def test_a_site_shows_the_apps_figures_from_disk_and_under_a_prefix(
    page, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(explorer_data, "EXAMPLES_IN_A_FILE", 7)
    add_demo_file(workspace, "dialogues", "dialogues")
    bench = Workbench()
    runs = [bench.run("reconstruct", "dialogues", s, limit=24) for s in ("random", "turn-taking")]
    bench.mark("dialogues", bench.items("dialogues")[0].id, tags=["odd"])
    site = bench.publish(tmp_path / "www" / "~ada" / "my results")
    app = explore(workspace, runs[::-1])
    last, word = app.table.rows[-1], app.table.rows[-1].text.split("\n")[0]
    requests, complaints = watch(page)

    def expect_rows(address):
        expect(listed(page)).to_have_text([row.key for row in app.rows(address)])

    with hosted(tmp_path / "www") as host:
        for base in (site.as_uri(), f"{host}/~ada/my%20results"):
            requests.clear()
            page.goto(f"{base}/index.html")
            expect(page.locator(".js-plotly-plot")).to_contain_text("turn-taking")
            for run in runs:
                figure = short_estimate(run.metrics["element"])
                expect(page.locator("table").first).to_contain_text(figure)
            page.get_by_role("link", name="Explore the examples").first.click()
            expect(page.get_by_text("24 examples", exact=True)).to_be_visible()
            expect(page.locator(".ex-row").first).to_contain_text("odd")

            page.get_by_role("searchbox").fill(word)
            expect_rows({"text": word})
            listed(page).last.click()
            assert open_example(page) == last.key
            page.goto(f"{base}/reconstruct-1.html?{urlencode({'item': last.key})}")
            expect(page.locator(".ex-position")).to_contain_text("Example 24 of 24")
            expect(page.locator(".board")).to_contain_text(word)

            page.get_by_role("button", name="Slices").click()
            page.get_by_role("combobox", name="Metric").select_option("kendall_tau")
            for by in ("tag", "length", "link.after"):
                page.get_by_role("combobox", name="Slice by").select_option(by)
                slices = payloads.slices_json(app, by, "kendall_tau")["slices"]
                figures = [figure["text"] for each in slices for figure in each["figures"]]
                expect(page.locator(".ex-figure")).to_contain_text(figures)
            page.get_by_role("button", name="Find weak spots").click()
            scope = payloads.weak_spots_json(app, "kendall_tau")["scope"]
            expect(page.locator(".ex-spots")).to_contain_text(scope)
            page.locator(".ex-figure").last.click()
            assert "where.link.after" in place_of(page)
            page.reload()
            expect_rows(place_of(page))
            assert all(url.startswith(f"{base}/") for url in requests)
    assert complaints == []


def test_an_interview_replays_as_in_the_app(page, workspace, tmp_path):
    add_demo_file(workspace, "passages", "qa")
    bench = Workbench()
    runs = [bench.run("interview", "passages", s, limit=2) for s in ("abstain", "overlap")]
    address = (bench.publish(tmp_path / "site") / "interview-1.html").as_uri()
    app = explore(workspace, runs[::-1])
    questions = page.get_by_role("group", name="Question").get_by_role("button")
    focus, offered = page.locator(".co-qa-focus"), set()
    for filters in ({"show": "wrong", "of": str(runs[1].id)}, {"show": "disagree"}, {}):
        key = app.rows(filters)[0].key
        labels = [action.label for action in app.examples.actions(key, filters) if action.sets]
        offered.add(tuple(labels))
        page.goto(f"{address}?{urlencode({'item': key, **filters})}")
        expect(questions).to_have_text([*labels, "Play"])
        expect(focus).to_contain_text(f"Question {labels[0]}")
    assert len(offered) == 3
    expect(page.get_by_text("Overrule")).to_have_count(0)
    questions.nth(1).click()
    expect(focus).to_contain_text("Question 2")
    page.clock.install()
    questions.last.click()
    page.clock.run_for(3000)
    expect(focus).to_contain_text("Question 3")


def test_a_site_shows_markup_as_typed_and_names_a_missing_file(page, shared, tmp_path):
    bench, file = Workbench(), shared / "samples" / "markup.jsonl"
    bench.import_file(file, "markup")
    run = bench.run("reconstruct", "markup", "turn-taking")
    bench.pin(run, item="markup", note=MARKUP[1])
    bench.mark("markup", "markup", note="</script>" + MARKUP[1])
    site = bench.publish(tmp_path / "site", title=MARKUP[1], notes=True)
    typed = {turn["text"] for row in read_lines(file) for turn in row["turns"]}
    requests, complaints = watch(page)

    page.goto((site / "index.html").as_uri())
    assert set(page.locator(".cell .text").all_text_contents()) == typed
    assert page.title() == page.locator(".co-note").text_content() == MARKUP[1]
    page.get_by_role("link", name="Explore the examples").first.click()
    expect(page.locator(".ex-row")).to_contain_text(MARKUP[1])
    open_example(page, 0)
    assert set(page.locator(".cell .text").all_text_contents()) == typed
    expect(page.locator(".ex-marks")).to_have_text("Rater 1: </script>" + MARKUP[1])
    expect(page.locator("img")).to_have_count(0)
    assert all(url.startswith(site.as_uri()) for url in requests)
    assert complaints == []

    next(site.rglob("examples-0.js")).unlink()
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("examples-0.js could not be read")


def test_the_button_says_what_a_site_holds_and_gives_it(page, server, workspace, tmp_path):
    talks = [dialogue(str(k), *MARKUP[k:]) for k in range(3)]
    workspace.datasets.add("odd (text)", "dialogues", talks, Source(licence=MARKUP[2]))
    Workbench().run("reconstruct", "odd (text)", "as-shown")
    visit(page, server, "present")
    click(page, "Publish a site")
    expect(page.get_by_role("dialog")).to_contain_text(f"odd (text): {MARKUP[2]}")
    page.get_by_role("button", name="Make the site").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download the site").click()
    with zipfile.ZipFile(saved.value.path()) as archive:
        archive.extractall(tmp_path)
    assert "index.html" in check_folder(tmp_path / "site")
    page.goto((tmp_path / "site" / "reconstruct-1.html").as_uri())
    show_only(page, "Wrong")
    expect(listed(page)).to_have_text(["0", "1", "2"])
