"""The report says what its pins recorded, and nothing else."""

import html
import re

import pytest

from coherence import Workbench
from coherence.features.curation.datasheet import datasheet_of
from coherence.features.curation.freezing import build_twin, freeze
from coherence.records.datasets import Source
from coherence.records.items import RatedReply
from coherence.report import exhibits, pins
from coherence.ui import on_screen
from coherence.views import methods
from tests.sample import MARKUP, add_demo_dialogues, make_ready, make_set
from tests.test_contract import drawn


@pytest.fixture
def bench(workspace, monkeypatch):
    monkeypatch.setattr("plotly.offline.get_plotlyjs", lambda: "")
    add_demo_dialogues(workspace)
    return Workbench()


@pytest.fixture
def report(bench, tmp_path):
    """Writes the report, and gives the words that a reader sees."""

    def write():
        page = bench.report(tmp_path / "report.html").read_text("utf-8")
        main = page.partition("<main>")[2].partition("</main>")[0]
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())

    return write


def pin_from(workspace, screen, title, **address):
    offers = drawn(screen, **address).session_state[on_screen._KEY]
    assert title in offers, list(offers)
    return pins.add_pin(workspace, offers[title].make())


def test_a_curated_set_is_reported_with_its_datasheet_also_after_its_removal(
    bench, workspace, report, cli
):
    curated = make_set(workspace, guidelines=MARKUP[1] + " a\\b *c*")
    make_ready(workspace, curated, 0, 1, 2)
    version = freeze(workspace, curated).dataset
    twin = build_twin(workspace, curated, version)
    runs = [bench.run("select", each.name, "overlap") for each in (version, twin)]
    bench.pin(runs[0])
    across = bench.pin(*runs)

    said = report()
    recorded = re.findall(r"^- (.*)", datasheet_of(version), re.MULTILINE)
    assert [line for line in recorded if re.sub(r"\\(.)", r"\1", line) not in said] == []
    for fact in ("Questions: talks", "Method: bm25", MARKUP[1], f"{twin.name} has the same"):
        assert fact in said
    assert "Rater 1: 9 judgements" in said and "first:" not in said
    assert f"Data: {version.name} (3 model-written selection questions). n = 3." in said
    assert across.title == "Select across datasets: Accuracy"
    figures = [f"{run.metrics['accuracy'].value:.1%} \\([^)]*\\), n = 3" for run in runs]
    assert re.search(f"overlap \\(baseline\\) {figures[0]} {figures[1]}", said)
    assert all(run.signature in said for run in runs)

    for name in (twin.name, version.name, "talks"):
        cli("remove", name, "--yes")
    assert report() == said


def measures_of(said, section):
    """What the report lists for this section alone."""
    heading = "Measures and statistics of section"
    return said.partition(f"{heading} {section}")[2].partition(heading)[0]


def test_methods_name_only_the_statistics_and_settings_that_were_used(bench, report):
    first, second, third = (
        bench.run("reconstruct", "talks", system, limit=6)
        for system in ("turn-taking", "random", "as-shown")
    )
    bench.pin(first, item=bench.items("talks")[0].id)
    said = report().partition("Signatures")[0]
    assert "One example." in said and "tags=" in said
    for unused in ("jackknife", "permutation", "Holm", "decoding", "failed", "trained on"):
        assert unused not in said

    bench.pin(first, second)
    said = report()
    of_second = measures_of(said, 2)
    assert methods.JACKKNIFE in of_second and methods.PERMUTATION in of_second
    assert methods.HOLM not in said
    bench.pin(first, second, third)
    assert methods.HOLM in measures_of(report(), 3)


def test_charts_and_tables_on_screen_are_pinned_with_words_data_and_n(bench, workspace, report):
    other = bench.run("reconstruct", "talks", "random", limit=6)
    run = bench.run("reconstruct", "talks", "turn-taking", limit=5)
    chart = pin_from(
        workspace, "reconstruct", "Exact order by system", view="patterns", runs=run.id
    )
    assert re.fullmatch(r"Data: talks \(\d+ model-written dialogues\)\. n = 5\.", chart.basis)
    title = "Reconstruct: figures reported in papers"
    reported = pin_from(workspace, "results", title, view="leaderboard", runs=other.id)
    assert (reported.basis, reported.provenance.runs) == ("", ())
    said = report()
    assert run.signature in said and other.signature not in said


def test_a_correlation_says_whose_ratings_it_uses(bench, workspace, report):
    replies = [
        RatedReply(
            id=f"{system}-{context}",
            group=str(context),
            system=f"system {system}",
            ratings={"overall": (system + context % 2, system)},
            metrics={"own": system + context / 9},
        )
        for system in range(3)
        for context in range(4)
    ]
    workspace.datasets.add("rated", "ratings", replies, Source(citation="Ada et al. (2031)."))
    stale = bench.run("reconstruct", "talks", "random", limit=2)
    pin = pin_from(workspace, "results", "own against people", view="people", runs=stale.id)
    assert pin.basis == "Data: rated (12 rated replies). n = 3. Ratings: Ada et al. (2031)."
    said = report()
    assert "overall: 24 ratings of 12 replies by 3 systems." in said
    assert "bootstrap of both systems and contexts" in said
    assert methods.JACKKNIFE not in said and "talks" not in said


def test_a_pin_without_provenance_takes_the_workspaces_or_says_that_it_is_lost(
    bench, workspace, report, cli
):
    run = bench.run("reconstruct", "talks", "random", limit=2)
    stored = exhibits.exhibit_of(workspace, [run]).model_dump(mode="json")
    earlier = {"title": "Old", "runs": stored["runs"], "blocks": [{"kind": "html", "content": ""}]}
    workspace.notes.add("pins", "pin-old", earlier, by="owner")
    assert run.signature in report()
    cli("remove", "talks", "--yes")
    assert "Removed before a signature was kept with it: 1 run." in report()


def test_unpinning_is_undone_in_place_from_the_command_line_and_the_screen(bench, workspace, cli):
    run = bench.run("reconstruct", "talks", "random", limit=2)
    kept = [bench.pin(run, note=note) for note in "abc"]
    assert "pin-" in cli("unpin", kept[0].id, "--undo", fails=2)
    undo = cli("unpin", kept[1].id)["undo"]
    cli("unpin", kept[0].id)
    assert pins.unpinned(workspace) == kept[:2]
    cli(*undo.split()[1:])
    assert pins.pins(workspace) == kept[1:]
    with pytest.MonkeyPatch.context() as patch:
        screen = drawn("present")
        patch.setattr("coherence.ui.session.actor_of", lambda cookies: workspace.actor)
        screen.button(f"repin-{kept[0].id}").click().run()
    assert pins.pins(workspace) == kept
