import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
_USE = """
import os
import sys
import coherence
from coherence.records.resources import PAGES, ROOT
os.chdir(ROOT)  # For Streamlit's settings, which `streamlit run` finds beside app.py.
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner
from coherence.cli.main import app
from coherence.records.actors import OWNER
from coherence.ui import screens, session

session.actor_of = lambda cookies: OWNER  # AppTest has no browser to sign in.
assert ROOT.is_relative_to(sys.argv[1]), ROOT
assert CliRunner().invoke(app, ["--help"]).exit_code == 0
bench = coherence.Workbench()
bench.demo_data()
bench.run("reconstruct", "demo-dialogues", "turn-taking")
bench.report("report.html")
for page in (PAGES / "your_queue.py", *(one.script for one in screens.all_screens().values())):
    drawn = AppTest.from_file(str(page), default_timeout=60).run()
    faults = drawn.exception
    assert not faults, (page, faults[0].message, faults[0].stack_trace)
    assert not drawn.error, (page, drawn.error[0].value)
assert not {"torch", "transformers", "faiss"} & set(sys.modules)
for needed in ("app.py", ".streamlit/config.toml", "data/demo/recorded.zip"):
    assert (ROOT / needed).is_file(), needed
for task, dataset, system in (
    ("reconstruct", "demo-dialogues", "orderer"),
    ("select", "demo-questions", "reply-fit"),
):
    assert bench.run(task, dataset, system, limit=1).job.status == "done", system
"""


def test_the_wheel_works_outside_the_checkout_and_no_screen_loads_a_model_library(tmp_path):
    def python(*arguments, cwd=tmp_path, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    python("-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path, cwd=ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as source:
        source.extractall(tmp_path / "source", filter="data")
    python(
        "-m",
        "hatchling",
        "build",
        "-t",
        "wheel",
        "-d",
        tmp_path,
        cwd=next((tmp_path / "source").iterdir()),
    )
    site = tmp_path / "site"
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        "--target",
        site,
        *tmp_path.glob("*.whl"),
    )
    python("-c", _USE, site, PYTHONPATH=str(site))
