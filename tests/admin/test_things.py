import sys
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from coherence.admin import housekeeping
from coherence.cli.admin import doctor
from coherence.datasets.subsets import save_split
from coherence.evaluation.control import run_now, specify_run
from coherence.features.curation.freezing import freeze
from coherence.records.errors import InputError
from coherence.records.rounds import RoundSettings
from tests.sample import add_demo_dialogues, contents, judge, make_ready, make_set, rows_of

pytestmark = pytest.mark.slow


def test_removal_takes_what_depends_and_undo_brings_back_every_row(any_workspace):
    workspace = any_workspace
    judge(workspace, make_set(workspace), 0, "c1", "wrong")
    run_now(
        workspace, specify_run("reconstruct", workspace.datasets.get("talks"), "random", limit=3)
    )
    before = rows_of(workspace)
    removal = housekeeping.remove(workspace, housekeeping.entry_named(workspace, "talks"))
    assert "Set set, with 1 judgements" in removal.contents
    assert not any(rows_of(workspace).values())
    housekeeping.undo(workspace, removal)
    assert (rows_of(workspace), housekeeping.removals(workspace)) == (before, [])


def test_the_command_names_what_depends_before_it_removes_anything(cli, workspace):
    make_set(workspace)
    before = contents(workspace)
    assert "Set set, with 0 judgements" in cli("remove", "talks", fails=2)
    assert contents(workspace) == before
    undo = cli("remove", "talks", "--yes")["undo"].split()[1:]
    add_demo_dialogues(workspace)
    assert "Rename that" in cli(*undo, fails=2)
    cli("rename", "talks", "newer")
    cli(*undo)
    assert [each["name"] for each in cli("list", "datasets")["datasets"]] == ["talks", "newer"]


def test_a_run_does_not_come_back_without_its_dataset(workspace):
    run = run_now(workspace, specify_run("reconstruct", add_demo_dialogues(workspace), "random"))
    first, _ = (
        housekeeping.remove(workspace, housekeeping.entry_named(workspace, n))
        for n in (run.name, "talks")
    )
    with pytest.raises(InputError, match="Undo that first"):
        housekeeping.undo(workspace, first)


def test_a_renamed_run_has_its_name_in_tables(cli, workspace):
    run = run_now(
        workspace, specify_run("reconstruct", add_demo_dialogues(workspace), "turn-taking")
    )
    cli("rename", run.name, "Our heuristic")
    cli("rename", "talks", "chats")
    assert "Our heuristic" in [
        s["system"] for s in cli("leaderboard", "reconstruct", "chats")["systems"]
    ]
    assert workspace.jobs.get(run.id).title == "Reconstruct: Our heuristic on chats"


def test_the_doctor_says_what_to_do_about_everything_that_is_missing(cli, monkeypatch):
    monkeypatch.setenv("COHERENCE_DATABASE_URL", "nonsense")
    assert "These need attention: Workspace" in cli("doctor", fails=1)
    checks = {check["name"]: check for check in doctor()["checks"]}
    assert (checks["torch"]["status"], checks["Workspace"]["status"]) == ("ok", "problem")
    assert all(check["fix"] for check in checks.values() if check["status"] != "ok")


def test_an_undo_gives_no_two_things_one_name(any_workspace):
    workspace = any_workspace
    make_set(workspace)
    removal = housekeeping.remove(workspace, housekeeping.entry_named(workspace, "set"))
    add_demo_dialogues(workspace, "set")
    with pytest.raises(InputError, match="a dataset is now named 'set'"):
        housekeeping.undo(workspace, removal)
    with pytest.raises(InputError, match="already exists"):
        workspace.rounds.add("set", RoundSettings(), {}, [])
    housekeeping.rename(workspace, housekeeping.entry_named(workspace, "set"), "other")
    housekeeping.undo(workspace, removal)
    assert [thing.name for thing in housekeeping.list_entries(workspace)] == [
        "talks",
        "other",
        "set",
    ]


@contextmanager
def killed_at_commit(workspace):
    def die(_connection):
        raise SystemExit

    sa.event.listen(workspace.database.engine, "commit", die)
    with pytest.raises(SystemExit):
        yield
    sa.event.remove(workspace.database.engine, "commit", die)
    workspace.database.engine.dispose()


def test_a_killed_removal_or_undo_is_all_or_nothing(any_workspace, monkeypatch):
    workspace = any_workspace
    judge(workspace, make_set(workspace), 0, "c1", "wrong")
    before, talks = rows_of(workspace), housekeeping.entry_named(workspace, "talks")
    with killed_at_commit(workspace):
        housekeeping.remove(workspace, talks)
    assert (rows_of(workspace), housekeeping.removals(workspace)) == (before, [])

    removal = housekeeping.remove(workspace, talks)
    with killed_at_commit(workspace):
        housekeeping.undo(workspace, removal)
    assert (contents(workspace), housekeeping.removals(workspace)) == (([], [], []), [removal])

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(workspace.removals, "forget", sys.exit)
        housekeeping.undo(workspace, removal)
    assert (rows_of(workspace), housekeeping.removals(workspace)) == (before, [])


def test_a_killed_split_leaves_no_part(any_workspace, monkeypatch):
    talks, add = add_demo_dialogues(any_workspace), any_workspace.datasets.add
    monkeypatch.setattr(
        any_workspace.datasets,
        "add",
        lambda name, *rest: sys.exit() if name == "talks-test" else add(name, *rest),
    )
    with pytest.raises(SystemExit):
        save_split(any_workspace, talks, 0.1, 0.1)
    assert any_workspace.datasets.all() == [talks]


@pytest.mark.parametrize("noted", [True, False], ids=["frozen now", "by the first version"])
@pytest.mark.parametrize("for_good", [False, True], ids=["removed", "deleted"])
def test_a_version_s_number_is_never_given_out_again(any_workspace, noted, for_good):
    workspace, curated = any_workspace, make_set(any_workspace)
    for position in (0, 1):
        make_ready(workspace, curated, position)
        freeze(workspace, curated)
    if not noted:
        with workspace.database.write() as connection:
            connection.execute(sa.text("DELETE FROM notes"))
    removal = housekeeping.remove(workspace, housekeeping.entry_named(workspace, "set-v2"))
    if for_good:
        housekeeping.forget(workspace, removal)
    make_ready(workspace, curated, 2)
    assert freeze(workspace, curated).dataset.name == "set-v3"
