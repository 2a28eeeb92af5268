"""What the tests of the Reconstruct and Entail screens share."""

import json
from urllib.parse import parse_qsl, urlsplit

from coherence.evaluation.files import score_predictions
from coherence.records.datasets import Source
from coherence.records.items import ITEM_TYPES
from coherence.records.resources import DATA
from tests.browser.app import settle


def add_demo_file(workspace, name, kind):
    lines = (DATA / "demo" / f"{name}.jsonl").read_bytes().splitlines()
    items = map(ITEM_TYPES[kind].model_validate_json, lines)
    return workspace.datasets.add(name, kind, items, Source())


def write_rows(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    return path


def score_rows(workspace, task, dataset, name, rows, **settings):
    path = write_rows(workspace.folder.parent / f"{name}.jsonl", rows)
    return score_predictions(workspace, task, dataset, path, settings)


def place_of(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def column(page, title):
    return page.get_by_role("group", name=title, exact=True)


def click_mark(page, chart, index=0):
    """One click of the mouse on a bar or square; Plotly takes it on a layer above the marks."""
    mark = page.locator(f'[class*="st-key-{chart}-"] .trace .point').nth(index)
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)
    listed(page).first.wait_for()
    settle(page)


def listed(page):
    """The ids in the explorer's table, as links."""
    return page.locator(".ex-row a")


def open_example(page, place=None):
    """Open the example at a place of the table, or wait for the open one. Returns its id."""
    if place is not None:
        listed(page).nth(place).click()
    drawing = page.locator('.ex-drawing[aria-busy="false"]')
    drawing.wait_for()
    return drawing.get_attribute("data-key")


def show_only(page, label):
    page.get_by_role("combobox", name="Show", exact=True).select_option(label=label)


def mark_as_seen(workspace, run, keys):
    """Note on a run that its system was trained on these items, as the runner does."""
    summary = run.job.summary | {"seen": len(keys), "seen_keys": keys}
    workspace.jobs.retitle(run.job, run.job.title, summary)
