"""Bring a database's tables to this version of Coherence."""

from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from coherence.records.errors import InputError
from coherence.store.archive import revision_of
from coherence.store.backups import write_backup

MIGRATIONS = Path(__file__).with_name("migrations")
_POSTGRES_LOCK = 0xC04E4E


def known_revisions() -> list[str]:
    """List the migrations' revisions, oldest first. Each begins its file's name."""
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def bring_up_to_date(engine: sa.Engine, folder: Path) -> None:
    """Migrate a database to this version, after backing it up into the folder `backups`."""
    known = known_revisions()
    # The lock also covers the first connection, whose switch to WAL mode cannot wait its turn.
    with FileLock(folder / "migrate.lock"):
        with engine.connect() as connection:
            found = revision_of(connection)
        if found == known[-1]:
            return
        if found is not None and found not in known:
            raise InputError(
                f"The workspace at {folder} was written by a newer version of Coherence, and was "
                "left untouched. Upgrade Coherence, or set COHERENCE_WORKSPACE to another folder."
            )
        if found is not None:
            write_backup(engine, folder, folder / "backups" / f"format-{found}.zip", own=True)
        with engine.begin() as connection:
            if engine.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            upgrade(connection, "head")


def upgrade(connection: sa.Connection, revision: str) -> None:
    """Migrate a database to a revision, inside the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
