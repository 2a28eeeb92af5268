import json
import os
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Most of the servers that tests start never use a model.
os.environ.setdefault("COHERENCE_WARM_UP", "0")

SHARED = Path(os.environ.get("COHERENCE_TEST_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public datasets and sample files, which the repository does not contain."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the public datasets are not at {SHARED}")
    return SHARED


@pytest.fixture(autouse=True)
def temporary_home(tmp_path, monkeypatch):
    monkeypatch.setenv("COHERENCE_WORKSPACE", str(tmp_path / "workspace"))
    # Streamlit's AppTest leaves its page as __main__, which a spawned process would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    servers = [name for name in os.environ if "OPENAI_" in name]
    for name in ("COHERENCE_DATABASE_URL", "COHERENCE_DATA_MIRROR", *servers):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def workspace(temporary_home):
    from coherence.store.workspace import Workspace

    return Workspace()


@pytest.fixture
def cli(temporary_home):
    """Run a command in this process. Returns its JSON, or with `fails=CODE` its standard error."""
    from typer.testing import CliRunner

    from coherence.cli.main import app

    def call(*arguments, fails=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == fails, result.output
        return result.stderr if fails else json.loads(result.stdout)

    return call


@pytest.fixture(params=["sqlite", "postgresql"])
def any_workspace(request, temporary_home):
    """A workspace on each database in turn."""
    import sqlalchemy as sa

    from coherence.store.workspace import Workspace

    if request.param == "sqlite":
        yield Workspace()
        return
    if not (server := os.environ.get("COHERENCE_TEST_POSTGRES")):
        pytest.skip("COHERENCE_TEST_POSTGRES does not name a PostgreSQL server")
    url, name = sa.make_url(server).set(drivername="postgresql+psycopg"), f"t{uuid4().hex}"
    with sa.create_engine(
        url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool
    ).connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        opened = Workspace(url=url.set(database=name).render_as_string(hide_password=False))
        yield opened
        opened.database.engine.dispose()
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def no_network(tmp_path):
    """Environment variables under which a new process finds no model, here or on the hub."""
    return {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty-hub")}
