"""A workspace whose database has been deleted."""

import pytest

from coherence.records.errors import InputError
from coherence.records.systems import TrainedSystem
from coherence.store.database import open_database
from coherence.store.folders import DATABASE_MARK
from coherence.store.workspace import Workspace
from tests.sample import add_demo_dialogues, rows_of


@pytest.mark.parametrize("from_first_release", [False, True])
def test_a_deleted_database_is_named_and_restored(cli, workspace, tmp_path, from_first_release):
    add_demo_dialogues(workspace)
    if from_first_release:
        workspace.systems.register(TrainedSystem(name="m", task="entail", recipe="r", digest="1"))
        (workspace.folder / DATABASE_MARK).unlink()
    before = rows_of(workspace)
    cli("backup", "--out", tmp_path / "backup.zip")
    workspace.database.engine.dispose()
    open_database.cache_clear()
    (file := workspace.folder / "coherence.db").unlink()

    said = cli("list", "datasets", fails=2)
    assert f"{file} is missing" in said
    assert "coherence restore" in said
    assert not file.exists()
    cli("restore", tmp_path / "backup.zip")
    assert rows_of(Workspace()) == before


def test_a_folder_whose_first_opening_failed_is_still_new(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        Workspace(tmp_path, url=f"sqlite:///{tmp_path}/nowhere/other.db")
    assert Workspace(tmp_path).datasets.all() == []
