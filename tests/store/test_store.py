import threading

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.jobs import Result
from coherence.store.jobs import LeaseLostError
from coherence.store.migrate import bring_up_to_date
from coherence.store.schema import metadata
from coherence.store.workspace import Workspace
from tests.sample import MARKUP, dialogue, judge, make_set, sheet_at

pytestmark = pytest.mark.slow


def test_migrations_make_the_tables_that_the_schema_describes(any_workspace):
    with any_workspace.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_items_come_back_as_stored(any_workspace):
    items = [dialogue("z", *MARKUP), dialogue("'; DROP TABLE items; --", "a\x00b")]
    stored = any_workspace.datasets.add("odd", "dialogues", items, Source())
    assert list(any_workspace.datasets.items(stored)) == items
    assert any_workspace.datasets.item(stored, items[1].id) == items[1]


def test_a_dataset_that_fails_halfway_leaves_nothing(any_workspace):
    def items():
        yield from (dialogue(str(number), "Hello") for number in range(5001))
        raise InputError("The file ended early.")

    with pytest.raises(InputError):
        any_workspace.datasets.add("half", "dialogues", items(), Source())
    assert any_workspace.datasets.all() == []


@pytest.mark.parametrize("name", ["talks", "set", "run-3", "../up", "", "a\nb"])
def test_a_taken_or_unusable_name_is_refused(workspace, name):
    make_set(workspace)
    with pytest.raises(InputError, match="name"):
        workspace.datasets.add(name, "dialogues", [dialogue("1", "Hello")], Source())
    workspace.check_name(workspace.free_name(name))


def test_a_workspace_from_a_newer_version_is_refused(workspace):
    with workspace.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer version"):
        bring_up_to_date(workspace.database.engine, workspace.folder)


def test_a_damaged_database_is_explained(tmp_path):
    (tmp_path / "coherence.db").write_text("not a database, " * 50)
    with pytest.raises(InputError, match="COHERENCE_WORKSPACE"):
        Workspace(tmp_path)


def together(count, action):
    threads = [threading.Thread(target=action, args=(number,)) for number in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_only_one_of_many_workers_gets_a_job(any_workspace):
    job, leases = any_workspace.jobs.add("run", "A run", {}, lane="runs", by="owner"), []
    together(6, lambda _: leases.append(any_workspace.jobs.claim(job.id)))
    assert len(leases) == 6
    assert len([lease for lease in leases if lease]) == 1


def test_a_worker_that_has_lost_its_job_can_save_nothing(any_workspace):
    job = any_workspace.jobs.add("run", "A run", {}, lane="runs", by="owner")
    lease = any_workspace.jobs.claim(job.id)
    any_workspace.jobs.report(job.id, lease, [Result(position=0, key="a")], done=1)
    any_workspace.jobs.cancel(job.id)
    with pytest.raises(LeaseLostError):
        any_workspace.jobs.report(job.id, lease, [Result(position=1, key="b")], done=2)
    assert [result.key for result in any_workspace.results.all(job.id)] == ["a"]


def test_a_job_that_keeps_killing_its_worker_is_given_up(any_workspace):
    job, states = any_workspace.jobs.add("run", "A run", {}, lane="runs", by="owner"), []
    for _ in range(3):
        any_workspace.jobs.claim(job.id)
        with any_workspace.database.write() as connection:
            connection.execute(sa.text("UPDATE jobs SET heartbeat = 0"))
        any_workspace.jobs.recover()
        states.append(any_workspace.jobs.get(job.id).status)
    assert states == ["queued", "queued", "failed"]


def test_raters_who_judge_at_once_all_count(any_workspace):
    curated = make_set(any_workspace, ratings=5, full_share=1)
    together(5, lambda number: judge(any_workspace, curated, 0, "c1", "wrong", f"rater {number}"))
    sheet = sheet_at(any_workspace, curated)
    assert len(sheet.judgements) == 5
    assert [(r.outcome, r.wanted) for r in sheet.replies if r.key == "c1"] == [("wrong", False)]
    assert any_workspace.sets.to_ask(curated.id, "rater 0", 0, 2) == [0, 1]
