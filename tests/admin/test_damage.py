import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from coherence.admin import doctor, housekeeping
from coherence.cli import admin
from coherence.records.errors import InputError
from coherence.records.systems import TrainedSystem
from coherence.store.database import open_database
from coherence.store.workspace import Workspace
from tests.admin.test_backups import fill
from tests.sample import add_demo_dialogues, judge, make_set, rows_of

pytestmark = pytest.mark.slow


@pytest.fixture
def problems(cli, monkeypatch):
    """What the doctor finds, without its look at the network."""
    monkeypatch.setattr(doctor, "_models", lambda downloads: [])
    monkeypatch.setattr(doctor, "_packages", list)
    return lambda: {
        check["name"]: check["fix"]
        for check in admin.doctor()["checks"]
        if check["status"] == "problem" and check["name"] != "Disk"
    }


def stopped(workspace):
    """The database's file, as it is once every process has ended."""
    workspace.database.engine.dispose()
    open_database.cache_clear()
    return workspace.folder / "coherence.db"


def zero_items(data):
    start = data.rindex(b'"turns":[') // 4096 * 4096
    return data[:start] + bytes(4096) + data[start + 4096 :]


DAMAGES = {
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "overwritten": lambda data: b"not a database, " * 500,
    "a page zeroed": zero_items,
    "words zeroed": lambda data: data.replace(b'"turns":[', bytes(9)),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_database_is_named_and_restored(cli, workspace, problems, tmp_path, damage):
    fill(workspace)
    before, backup = rows_of(workspace), tmp_path / "backup.zip"
    cli("backup", "--out", backup)
    assert problems() == {}
    file, saved = stopped(workspace), backup.read_bytes()
    file.write_bytes(damaged := DAMAGES[damage](file.read_bytes()))

    opens = damage in ("a page zeroed", "words zeroed")
    for command in (("export", "talks", "--out", tmp_path / "x"), ("backup", "--out", backup)):
        assert f"{file} is damaged" in cli(*command, fails=1 if opens else 2)
    assert "coherence restore" in problems()["Workspace"]
    assert backup.read_bytes() == saved

    aside = Path(cli("restore", backup)["set_aside"])
    assert {path.name: path.read_bytes() for path in aside.iterdir()} == {"coherence.db": damaged}
    assert (rows_of(Workspace()), problems()) == (before, {})


def test_restoring_keeps_all_that_is_newer_than_the_backup(cli, workspace, tmp_path):
    curated = fill(workspace)
    cli("backup", "--out", tmp_path / "backup.zip")
    workspace.systems.register(TrainedSystem(name="new", task="entail", recipe="r", digest="1"))
    judge(workspace, curated, 1, "c1", "wrong")
    add_demo_dialogues(workspace, "later")
    newer_set, later = (cli("remove", name)["undo"].split()[-1] for name in ("set", "later"))
    log = (workspace.folder / "coherence.db-wal").read_bytes()
    stopped(workspace).write_bytes(b"")
    (workspace.folder / "coherence.db-wal").write_bytes(log)

    assert "is damaged" in cli("list", "datasets", fails=2)
    assert "no backup" in cli("restore", __file__, fails=2)
    aside = Path(cli("restore", tmp_path / "backup.zip")["set_aside"])
    assert (aside / "coherence.db-wal").read_bytes() == log
    restored = Workspace()
    assert [system.name for system in restored.systems.all()] == ["mine", "new"]
    add_demo_dialogues(restored, "newest")
    assert [removal.name for removal in restored.removals.all()] == [later]
    assert cli("undo", later)["restored"] == ["Dataset later"]
    cli("remove", "newest")
    assert len(list(workspace.folder.glob(f"backups/set-aside-*/{newer_set}.zip"))) == 1


def test_a_damaged_database_is_not_moved_from_under_a_running_app(cli, workspace, tmp_path):
    cli("backup", "--out", tmp_path / "backup.zip")
    (file := stopped(workspace)).write_bytes(b"")
    with (
        file.open() as held,
        subprocess.Popen(
            [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=held
        ) as app,
    ):
        assert f"Process {app.pid}" in cli("restore", tmp_path / "backup.zip", fails=2)
        app.kill()


def test_the_doctor_finds_a_dataset_that_has_changed(any_workspace, problems, monkeypatch):
    monkeypatch.setenv("COHERENCE_DATABASE_URL", any_workspace.database.url)
    add_demo_dialogues(any_workspace)
    with any_workspace.database.write() as connection:
        connection.execute(sa.text("UPDATE items SET payload = replace(payload, 'you', 'yau')"))
    assert "the dataset 'talks' has changed" in problems()["Workspace"]


def test_a_backup_fills_a_new_database_beside_the_old_files(
    any_workspace, cli, tmp_path, monkeypatch
):
    fill(old := Workspace(any_workspace.folder, url=f"sqlite:///{tmp_path}/old.db"))
    for workspace, *command in ((old, "backup", "--out"), (any_workspace, "restore")):
        monkeypatch.setenv("COHERENCE_DATABASE_URL", workspace.database.url)
        assert "set_aside" not in cli(*command, tmp_path / "backup.zip")
    assert rows_of(any_workspace) == rows_of(old)


@pytest.mark.parametrize("where", ["everywhere", "in its rows"])
def test_a_damaged_removal_costs_only_itself(cli, workspace, problems, where):
    make_set(workspace)
    add_demo_dialogues(workspace, "other")
    bad, good = (cli("remove", name)["undo"].split()[-1] for name in ("other", "set"))
    data = (file := workspace.folder / "removed" / f"{bad}.zip").read_bytes()
    file.write_bytes(b"" if where == "everywhere" else data[:1000] + bytes(500) + data[1500:])
    assert {each["name"] for each in cli("list", "removals")["removals"]} == {bad, good}
    assert list(problems()) == [f"Removal {bad}"]
    assert "is damaged" in cli("undo", bad, fails=2)
    cli("undo", good)
    cli("undo", bad, "--forget")
    assert (housekeeping.removals(workspace), problems()) == ([], {})


def test_a_damaged_description_costs_only_its_system(cli, workspace, problems):
    for name in ("bad", "good"):
        workspace.systems.folder(name).mkdir(parents=True)
        workspace.systems.register(
            TrainedSystem(name=name, task="reconstruct", recipe="r", digest="0")
        )
    (workspace.systems.folder("bad") / "system.json").write_text('{"name": "b')
    add_demo_dialogues(workspace)
    assert [system.name for system in workspace.systems.all()] == ["good"]
    assert "is damaged" in cli("run", "reconstruct", "talks", "--system", "bad", fails=2)
    assert list(problems()) == ["System bad"]
    with pytest.raises(InputError, match="is damaged"):
        workspace.systems.find("bad")


def test_a_database_that_a_question_mark_put_outside_its_workspace_comes_home(workspace, tmp_path):
    add_demo_dialogues(workspace)
    with closing(sqlite3.connect(stopped(workspace))) as connection:
        connection.execute("VACUUM INTO ?", (str(tmp_path / "why"),))
    (tmp_path / "why?").mkdir()
    shutil.copy(workspace.folder / "migrate.lock", tmp_path / "why?")
    assert Workspace(tmp_path / "why?").datasets.find("talks")
    assert not Workspace(tmp_path / "why?not").datasets.all()
