"""What users stored with a release opens whole, and what its manual shows still works."""

import inspect
import json
import re
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import coherence
from coherence import formats
from coherence.admin import access
from coherence.evaluation.marks import marks_of
from coherence.evaluation.task import task_named
from coherence.features.interview import jobs
from coherence.records.resources import ROOT
from coherence.store.datasets import content_hash
from coherence.store.workspace import Workspace
from coherence.training.recipes import recipe_named
from tests.backends.server import ModelServer
from tests.release.manual import call, exported, fill, follow_manual, keys_of, options

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).with_name("7933c9d")
RECORDED = json.loads((RELEASE / "recorded.json").read_text("utf-8"))
# Two things read otherwise on purpose, as the changelog says. An interview with the release's
# default interviewer names it, and the export of one holds the ruling that a person made on it.
(_INTERVIEW,) = (row for row in RECORDED["lists"]["runs"] if row["run"] == "run-9")
_INTERVIEW["name"] = "overlap (end_i=2, interviewer=built-in)"
RECORDED["runs"]["run-9"]["rows"][0]["answered_at"] = 1
SERVER_LIMITS = [name for name in RECORDED["variables"] if name.startswith("COHERENCE_OPENAI_")]


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unpack(name):
    with zipfile.ZipFile(RELEASE / f"{name}.zip") as archive:
        archive.extractall(name)


@pytest.fixture
def released(in_a_temporary_folder):
    unpack("workspace")
    return Workspace()


def within(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: within(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(within, now, then))
    return now


def assert_is_whole(workspace):
    for what, rows in RECORDED["lists"].items():
        now = call(f"list {what}")[what]
        # Invitations end at a local time.
        rows = [{key: value for key, value in row.items() if key != "until"} for row in rows]
        assert within(now, rows) == rows
    datasets = workspace.datasets.all()
    assert {one.name: one.hash for one in datasets} == RECORDED["hashes"]
    assert all(content_hash(workspace.datasets.items(one)) == one.hash for one in datasets)
    for name, then in RECORDED["runs"].items():
        assert coherence.Workbench().get_run(name).signature == then["signature"]
        assert within(exported(name), then["rows"]) == then["rows"]
    assert within(exported("daily"), RECORDED["set"]) == RECORDED["set"]
    assert access.holder_of(workspace, RECORDED["token"]).name == "second"
    assert jobs.get_session(workspace, RECORDED["session"]).state.request is None
    (marked,) = marks_of(workspace, workspace.datasets.get("few")).values()
    assert (marked["owner"].tags, marked["owner"].note) == (["repair"], "Both openings would do.")
    assert call("report --out report.html --all")["items"] > len(RECORDED["lists"]["pins"])
    call(f"undo {RECORDED['lists']['removals'][0]['name']}")
    assert call("leaderboard reconstruct mistake")["systems"]


def test_the_workspace_opens_whole(released):
    assert_is_whole(released)


def test_no_stored_row_is_lost_by_opening():
    unpack("workspace")
    with closing(sqlite3.connect("workspace/coherence.db")) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_sequence")]
        count = {name: f"SELECT count(*) FROM {name}" for name in (*tables, "items", "results")}
        before = {name: database.execute(query).fetchone()[0] for name, query in count.items()}
    with Workspace().database.read() as connection:
        assert {name: connection.scalar(sa.text(query)) for name, query in count.items()} == before
    assert all(before.values())


def test_the_backup_restores_whole(any_workspace, monkeypatch):
    if not any_workspace.database.is_sqlite:
        monkeypatch.setenv("COHERENCE_DATABASE_URL", any_workspace.database.url)
    call(f"restore {RELEASE / 'backup.zip'}")
    assert_is_whole(any_workspace)


@pytest.mark.parametrize("run", RECORDED["unbroken"])
def test_a_stopped_run_ends_with_an_unbroken_runs_figures(released, run):
    ended = call(f"resume {run}")
    assert (ended["status"], ended["done"], ended["failed"]) == ("done", ended["items"], 0)
    scores = released.results.scores(coherence.Workbench().get_run(run).id)
    totals = sum((Counter(score.stats) for score in scores), Counter())
    then = RECORDED["unbroken"][run]
    assert within(totals, then) == pytest.approx(then, rel=1e-4)


def test_a_stopped_training_ends(released):
    assert call(f"resume {RECORDED['training']}")["system"] == "halfway"
    assert call("run generate few-test --system halfway")["failed"] == 0


def test_stored_hints_replay_without_a_request(released, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OPENAI_BASE_URL", "http://models.invalid/v1")
        again = call(RECORDED["hinted"]["command"])
    then = RECORDED["runs"][RECORDED["hinted"]["run"]]["rows"]
    assert within(exported(again["run"]), then) == then
    assert not server.prompts


def test_exported_datasets_import_with_the_same_hashes(workspace):
    unpack("files")
    for name in RECORDED["hashes"]:
        call(f"import files/{name}.jsonl --name {name}")
    assert {one.name: one.hash for one in workspace.datasets.all()} == RECORDED["hashes"]


def test_exported_runs_and_sheets_are_read(released):
    unpack("files")
    scored = call("score reconstruct few --predictions files/run-1.jsonl --set tags=renamed")
    assert scored["metrics"]["element"]["value"] == RECORDED["runs"]["run-1"]["metrics"]["element"]
    assert call("judge daily --file files/judgements.csv")["added"] == 0
    for name in ("batch.csv", "sheet.csv"):
        Path("files", name).rename(name)
    fill("batch.csv", "verdict", lambda row: "wrong", 2)
    fill("sheet.csv", "score", lambda row: 4, 2)
    assert call("judge daily --file filled-batch.csv --rater third")["added"] == 2
    assert call("rate first --file filled-sheet.csv")["added"] == 2


def test_every_command_runs_and_keeps_the_keys_of_its_json():
    replies = follow_manual()
    lost = {line: set(keys) - keys_of(replies[line]) for line, keys in RECORDED["keys"].items()}
    assert not {line: keys for line, keys in lost.items() if keys}


def test_every_option_and_setting_is_still_there():
    now = options()
    for command, spellings in RECORDED["options"].items():
        assert set(spellings) <= set(now[command]), command
    for task, settings in RECORDED["settings"].items():
        assert set(settings) <= set(task_named(task).settings_type.model_fields), task
    for name, then in RECORDED["recipes"].items():
        assert set(then["presets"]) <= set(recipe_named(name).presets), name
        assert set(then["settings"]) <= set(recipe_named(name).settings_type.model_fields), name


@pytest.mark.parametrize("variable", SERVER_LIMITS)
def test_each_limit_on_a_server_is_still_read(released, cli, monkeypatch, variable):
    with ModelServer() as server:
        for name, value in (server.environment | {variable: "many"}).items():
            monkeypatch.setenv(name, value)
        assert variable in cli("run", "generate", "few", "--system", "openai:any", fails=2)


def test_every_other_variable_is_still_named_in_the_code():
    files = [*(ROOT / "coherence").rglob("*.py"), *(ROOT / "tests").rglob("*.py")]
    source = "".join(path.read_text("utf-8") for path in files)
    assert {name for name in RECORDED["variables"] if name not in source} <= set(SERVER_LIMITS)


def test_the_python_names_are_still_there():
    for name, parameters in RECORDED["methods"].items():
        now = list(inspect.signature(getattr(coherence.Workbench, name)).parameters)
        assert [each for each in now if each in parameters] == parameters, name
    for name, fields in RECORDED["records"].items():
        assert set(fields) <= set(getattr(getattr(coherence, name), "model_fields", ())), name
    parsed = formats.read(Path(__file__).with_name("inputs") / "ratings.csv")
    assert (parsed.kind, len(parsed.items)) == ("ratings", 6)
    assert not (parsed.skipped or parsed.warnings)
    assert {"dialogue_id", "speaker", "text"} <= set(formats.COLUMN_ROLES)


def test_the_python_examples_run():
    names = {"__name__": "example"}
    for example in re.findall(r"```python\n(.*?)```", (RELEASE / "python.md").read_text(), re.S):
        exec(example, names)
    runs = names["bench"].runs()
    assert (runs["task"].nunique(), set(runs["status"])) == (6, {"done"})
