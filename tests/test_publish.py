"""What a published site holds, and where it may be written."""

import json
from pathlib import Path

import pytest

from coherence import Workbench
from coherence.evaluation.marks import change_marks, marks_topic
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from coherence.report.exhibits import Exhibit
from coherence.report.pins import add_pin
from coherence.report.site import publishing
from coherence.report.site.contents import choose_contents
from coherence.report.site.folder import MANIFEST, write_folder
from coherence.store.schema import results
from tests.sample import dialogue


@pytest.fixture
def bench(workspace):
    """The dataset 'open' has run-1 and run-2, and 'closed' has run-3."""
    for name, licence in (("open", "CC BY 4.0"), ("closed", None)):
        talks = [dialogue(f"d{k}", f"{name} hello {k}", "Hi.", "Bye.") for k in range(3)]
        talks[0] = talks[0].model_copy(update={"meta": {"ward": "north"}})
        workspace.datasets.add(name, "dialogues", talks, Source(licence=licence))
    bench = Workbench()
    for name, system in (("open", "as-shown"), ("open", "random"), ("closed", "as-shown")):
        bench.run("reconstruct", name, system)
    return bench


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in paths}


def words_in(folder):
    return "\n".join(text for name, text in files_in(folder).items() if "assets/" not in name)


def test_names_choose_the_runs_and_the_pins_and_publishing_again_drops_the_rest(
    bench, workspace, cli, tmp_path
):
    bench.pin("run-1", item="d1", note="An open note")
    bench.pin("run-3", item="d1", note="A closed note")
    add_pin(workspace, Exhibit(title="A pasted dialogue", blocks=()))
    site = tmp_path / "site"
    said = cli("publish", "--out", site)
    assert (said["path"], said["runs"], said["pins"]) == (str(site), ["run-1", "run-2", "run-3"], 3)
    assert all(text in words_in(site) for text in ("closed hello", "A closed note", "A pasted"))

    (site / "CNAME").write_text("mine")
    assert cli("publish", "--out", site, "open")["runs"] == ["run-1", "run-2"]
    assert "An open note" in words_in(site)
    assert "closed" not in words_in(site)
    assert "A pasted" not in words_in(site)
    assert set(files_in(site)) == {
        "CNAME",
        MANIFEST,
        *json.loads(files_in(site)[MANIFEST])["files"],
    }

    said = cli("publish", "--out", site, "run-2", "closed")
    assert (said["runs"], said["pins"]) == (["run-2", "run-3"], 1)


def test_it_says_what_it_will_hold_before_it_writes(bench, workspace, cli, tmp_path, capsys):
    bench.pin("run-3")
    site = tmp_path / "site"
    assert cli("publish", "--out", site, "--dry-run")["datasets"] == [
        {"name": "open", "licence": "CC BY 4.0"},
        {"name": "closed", "licence": None},
    ]
    assert not site.exists()
    publishing.announce(workspace, choose_contents(workspace), site)
    assert "closed: No licence is recorded" in capsys.readouterr().err

    assert bench.publish(site, "open") == site
    said = capsys.readouterr().err
    for part in (
        "random and as-shown",
        "3 examples",
        "columns: ward",
        "open: CC BY 4.0.",
        "1 pin of",
    ):
        assert part in said
    assert "CC BY 4.0" in files_in(site)["index.html"]


def test_notes_and_names_are_left_out_unless_asked(bench, workspace, cli, tmp_path):
    talks = workspace.datasets.get("open")
    change_marks(workspace, talks, "d0", note="My own doubt")
    marks = {"tags": ["ambiguous"], "note": "Her doubt"}
    workspace.notes.add(marks_topic(talks), "d1", marks, by="Ada Lovelace")
    every = ("ambiguous", "Rater 1", "My own doubt", "Her doubt", "Ada Lovelace")

    def published(*options):
        cli("publish", "--out", tmp_path / "site", "run-1", *options)
        return {text for text in every if text in words_in(tmp_path / "site")}

    assert published("--notes") == set(every) - {"Ada Lovelace"}
    assert published("--name-raters") == {"ambiguous", "Ada Lovelace"}
    assert published() == {"ambiguous", "Rater 1"}


def test_a_site_has_no_folder_and_no_reason_for_a_failure(bench, workspace, tmp_path):
    run = bench.get_run("run-1")
    label = f"hf:{Path.home()}/private-folder/small"
    workspace.jobs.retitle(run.job, run.job.title, run.job.summary | {"label": label})
    with workspace.database.write() as connection:
        first = results.update().where(results.c.position == 0)
        connection.execute(first.values(output=None, error="The account of Ada is overdrawn"))
    bench.pin("run-1", item="d0")
    words = words_in(bench.publish(tmp_path / "site", "open"))
    assert "hf:…/small failed" in words
    assert "overdrawn" not in words
    assert "private-folder" not in words


def test_a_folder_that_is_no_site_is_left_as_it_is(bench, workspace, cli, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "index.html").write_text("My home page")
    for place in (mine, mine / "index.html", workspace.folder):
        assert "is not a published site" in cli("publish", "--out", place, fails=2)
    assert "workspace's own" in cli("publish", "--out", workspace.folder / "cache" / "x", fails=2)
    assert "cannot be written" in cli("publish", "--out", mine / "index.html" / "x", fails=2)
    assert files_in(mine) == {"index.html": "My home page"}


def test_replacing_a_site_spares_other_files_and_a_failure_spares_the_site(tmp_path):
    site, outside = tmp_path / "site", tmp_path / "outside.txt"
    write_folder(site, [("index.html", "first"), ("data/a.js", "a")])
    (site / "mine.html").write_text("mine")
    before = files_in(site)

    def failing():
        yield "index.html", "second"
        raise InputError("A run was removed meanwhile.")

    with pytest.raises(InputError, match="removed meanwhile"):
        write_folder(site, failing())
    with pytest.raises(InputError, match="not the site's own file"):
        write_folder(site, [("index.html", "second"), ("mine.html", "theirs")])
    assert files_in(site) == before

    outside.write_text("kept")
    (site / MANIFEST).write_text(
        json.dumps({"files": ["index.html", "data/a.js", "../outside.txt"]})
    )
    write_folder(site, [("index.html", "second")])
    assert {path.name for path in site.iterdir()} == {"index.html", "mine.html", MANIFEST}
    assert outside.read_text() == "kept"


def test_what_cannot_be_published_is_refused_with_a_reason(workspace, cli, tmp_path):
    def refusal(*names):
        return cli("publish", "--out", tmp_path / "site", *names, fails=2)

    workspace.datasets.add("idle", "dialogues", [dialogue("d", "Hi.", "Bye.")], Source())
    assert "nothing to publish" in refusal()
    assert "No run on 'idle'" in refusal("idle")
    assert "idel" in refusal("idel")
    assert "run-9" in refusal("run-9")
    assert not (tmp_path / "site").exists()
    with pytest.raises(NotAllowedError):
        choose_contents(workspace.acting_as(Actor(name="Bo", role="viewer")))
