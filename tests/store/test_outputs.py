import os
import stat

import pytest

from coherence import InputError, Workbench
from coherence.evaluation.control import run_now, specify_run
from coherence.records.datasets import Source
from coherence.store.workspace import Workspace
from tests.features.responses.selection.tiny import question
from tests.sample import add_demo_dialogues, read_lines, rows_of

pytestmark = pytest.mark.slow


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def run(workspace):
    talks = add_demo_dialogues(workspace)
    return run_now(workspace, specify_run("reconstruct", talks, "random", limit=3)).name


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_no_output_replaces_a_file_of_the_workspace(cli, workspace, run, tmp_path):
    folder, before = workspace.folder, rows_of(workspace)
    (tmp_path / "link").symlink_to(folder / "coherence.db")
    (tmp_path / "hard").hardlink_to(folder / "coherence.db")
    (tmp_path / "same").symlink_to(folder)
    own = ("coherence.db", "coherence.db-wal", "removed/1.zip", "systems/a/system.json", "cache/x")
    paths = [*(folder / name for name in own), tmp_path / "link", tmp_path / "hard"]
    for path in (*paths, tmp_path / "same" / "coherence.db"):
        for command in (["export", "talks"], ["export", run], ["report"], ["backup"]):
            assert "workspace's own files" in cli(*command, "--out", path, fails=2)
    assert rows_of(workspace) == before
    cli("export", "talks", "--out", folder / "talks.jsonl")
    cli("backup", "--out", folder / "backups" / "monday.zip")


def test_python_spares_a_database_and_a_cache_that_lie_elsewhere(workspace, tmp_path):
    (elsewhere := tmp_path / "disk").mkdir()
    (workspace.folder / "cache").symlink_to(elsewhere)
    bench = Workbench(tmp_path / "other", database_url=f"sqlite:///{tmp_path}/mine")
    name = bench.demo_data()[0].name
    for path in (tmp_path / "mine", elsewhere / "x", workspace.folder / "coherence.db"):
        with pytest.raises(InputError, match="workspace's own files"):
            bench.export(name, path)


def test_another_file_is_replaced_and_keeps_its_mode(cli, run, tmp_path, usual_umask):
    (link := tmp_path / "link.jsonl").symlink_to(file := tmp_path / "old.jsonl")
    for mode, path in ((0o600, file), (0o664, link)):
        file.write_text("old")
        file.chmod(mode)
        cli("export", run, "--out", path)
        assert (len(read_lines(file)), mode_of(file), link.is_symlink()) == (3, mode, True)
    cli("export", run, "--out", tmp_path / "new.jsonl")
    assert mode_of(tmp_path / "new.jsonl") == 0o644


def test_a_pipe_is_not_replaced_by_a_file(cli, run, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert "not an ordinary file" in cli("export", run, "--out", pipe, fails=2)
    assert pipe.is_fifo()


def test_a_file_is_what_its_ending_says(cli, run, tmp_path):
    for *command, name in (
        ("export", "talks", "x.parquet"),
        ("export", run, "x.json"),
        ("export", "talks", "x.jsonl.gz"),
        ("export", "talks", "--format", "csv", "x.xlsx"),
        ("export", "talks", "--format", "study", "x.csv"),
        ("report", "x.pdf"),
        ("backup", "x.tar"),
    ):
        assert "Change the ending" in cli(*command, "--out", tmp_path / name, fails=2)
        assert not (tmp_path / name).exists()
    for name in ("plain", "v1.2", "x.txt", "X.JSONL"):
        assert cli("export", run, "--out", tmp_path / name)["items"] == 3


@pytest.mark.parametrize("name", ["what?", "a?mode=ro", "100%25", "a%20b", "#1 é"])
def test_the_database_lies_in_the_workspace_whatever_that_is_called(tmp_path, name):
    workspace = Workspace(tmp_path / name)
    add_demo_dialogues(workspace)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (tmp_path / name / "coherence.db").is_file()
    assert workspace.acting_as(workspace.actor).datasets.find("talks")


def test_a_new_workspace_and_its_backups_are_private(usual_umask, any_workspace, tmp_path):
    (backup := tmp_path / "backup.zip").touch()
    bench = Workbench(any_workspace.folder, database_url=any_workspace.database.url)
    files = bench.backup(backup), bench.backup(tmp_path / "new.zip")
    assert list(map(mode_of, (any_workspace.folder, *files))) == [0o700, 0o600, 0o600]


@pytest.mark.parametrize("shared_with", [None, "paper.tex"])
def test_an_old_workspace_is_made_private_but_not_what_lies_beside_it(
    usual_umask, tmp_path, shared_with
):
    (tmp_path / "old" / "systems").mkdir(parents=True)
    if shared_with:
        (tmp_path / "old" / shared_with).touch()
    folder = Workspace(tmp_path / "old").folder
    assert mode_of(folder) == (0o755 if shared_with else 0o700)
    readable = [path.name for path in folder.iterdir() if mode_of(path) & 0o077]
    assert readable == ([shared_with] if shared_with else [])


def test_lm_eval_tasks_share_a_folder(cli, workspace, tmp_path, monkeypatch):
    import datasets
    from lm_eval.tasks import TaskManager

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    for name in ("one", "two", "Two"):
        workspace.datasets.add(name, "selection", [question(name, "Yes.", "No.")], Source())
    options = "--format", "lm-eval", "--out", tmp_path / "tasks"
    for name in ("one", "two", "two"):
        cli("export", name, *options)
    assert "would replace it" in cli("export", "Two", *options, fails=2)
    manager = TaskManager(include_path=str(tmp_path / "tasks"), include_defaults=False)
    tasks = manager.load(["coherence_one", "coherence_two"])["tasks"].values()
    assert [[row["id"] for row in task.test_docs()] for task in tasks] == [["one"], ["two"]]
