import threading
import zipfile

import pytest
import sqlalchemy as sa

from coherence.admin.housekeeping import back_up
from coherence.evaluation.control import run_now, specify_run
from coherence.records.errors import InputError
from coherence.records.systems import TrainedSystem
from coherence.store import archive, migrate
from coherence.store.restoring import restore_backup
from coherence.store.workspace import Workspace
from tests.sample import add_demo_dialogues, contents, judge, make_set, rows_of

pytestmark = pytest.mark.slow


def restore(workspace, path):
    restore_backup(workspace.database.url, workspace.folder, path)


def fill(workspace):
    curated = make_set(workspace, ratings=25, full_share=1)
    judge(workspace, curated, 0, "c1", "wrong", note="naïve 👋")
    run_now(
        workspace, specify_run("reconstruct", workspace.datasets.get("talks"), "random", limit=5)
    )
    workspace.systems.folder("mine").mkdir(parents=True)
    workspace.systems.register(TrainedSystem(name="mine", task="entail", recipe="r", digest="0"))
    return curated


def test_a_workspace_moves_to_either_database_and_back(any_workspace, tmp_path):
    first, last = Workspace(tmp_path / "first"), Workspace(tmp_path / "last")
    fill(first)
    restore(any_workspace, back_up(first, tmp_path / "there.zip"))
    restore(last, back_up(any_workspace, tmp_path / "back.zip"))
    assert rows_of(first) == rows_of(any_workspace) == rows_of(last)
    assert [system.name for system in last.systems.all()] == ["mine"]
    assert add_demo_dialogues(any_workspace, "more").id == 2


def test_a_backup_made_while_people_judge_is_of_one_moment(any_workspace, tmp_path):
    curated, rulings = fill(any_workspace), []
    judge(any_workspace, curated, 1, "c1", "wrong", kind="ruling")
    before, backing_up = rows_of(any_workspace), threading.current_thread()

    def rule():
        rulings.append(judge(any_workspace, curated, 1, "c1", "acceptable", kind="ruling"))

    @sa.event.listens_for(any_workspace.database.engine, "before_cursor_execute")
    def rule_between_two_tables(_connection, _cursor, statement, *_):
        if threading.current_thread() is backing_up and "ORDER BY judgements.id" in statement:
            (other := threading.Thread(target=rule)).start()
            other.join()

    file = back_up(any_workspace, tmp_path / "backup.zip")
    assert len(rulings) == 1
    restore(copy := Workspace(tmp_path / "copy"), file)
    assert rows_of(copy) == before


def test_restoring_never_overwrites_and_takes_only_a_sound_backup(workspace, cli, tmp_path):
    fill(workspace)
    file, before = tmp_path / "backup.zip", rows_of(workspace)
    cli("backup", "--out", file)
    assert "is not empty" in cli("restore", file, fails=2)
    assert rows_of(workspace) == before

    (cut := tmp_path / "cut.zip").write_bytes(file.read_bytes()[:5000])
    with zipfile.ZipFile(file, "a") as opened:
        opened.writestr("files/../escaped.txt", "text")
    empty = Workspace(tmp_path / "empty")
    for bad, says in ((cut, "damaged"), (file, "belongs in no workspace")):
        with pytest.raises(InputError, match=says):
            restore(empty, bad)
        assert contents(empty) == ([], [], [])
    assert not list(tmp_path.rglob("escaped.txt"))


def test_an_older_workspace_is_backed_up_and_then_migrated(tmp_path):
    engine = sa.create_engine(f"sqlite:///{tmp_path / 'coherence.db'}")
    with engine.begin() as connection:
        migrate.upgrade(connection, "0001")
        connection.exec_driver_sql(
            "INSERT INTO datasets VALUES (7, 'old', 'dialogues', 0, '', '{}', 0)"
        )
    assert Workspace(tmp_path).datasets.get("old").id == 7
    backup = tmp_path / "backups" / "format-0001.zip"
    with archive.reading(backup) as (_, manifest):
        assert manifest.revision == "0001"
    restore(again := Workspace(tmp_path / "again"), backup)
    assert rows_of(again) == rows_of(Workspace(tmp_path))
