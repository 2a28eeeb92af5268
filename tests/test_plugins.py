"""Other people's packages: the manual's example, faulty ones, and one that was uninstalled."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from coherence import InputError, Workbench, registry
from coherence.evaluation.control import specify_run, start_run
from coherence.evaluation.task import task_names
from coherence.ui import screens
from coherence.ui.command_lines import run_command
from tests.test_contract import drawn, html_of

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "intruder"


def python(*arguments, site):
    path = os.pathsep.join(map(str, (site, ROOT)))
    done = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def announce(site, target):
    """What pip writes for a package with one entry point."""
    (info := site / "theirs-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[coherence.features]\nextra = {target}\n")


@contextmanager
def installed(site, target):
    announce(site, target)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.syspath_prepend(EXAMPLE)
        registry._installed.cache_clear()
        try:
            yield
        finally:
            registry._installed.cache_clear()
            sys.modules.pop("theirs", None)


@pytest.fixture
def bench(workspace):
    bench = Workbench()
    bench.demo_data()
    return bench


def test_the_example_installs_and_passes_the_contract_suite(tmp_path):
    site, offline = tmp_path / "site", ("--no-deps", "--no-index", "--no-build-isolation")
    python("pip", "install", *offline, "--target", site, EXAMPLE, site=site)
    options = ("-k", "intruder", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner")
    assert " passed" in python("pytest", "tests/test_contract.py", *options, site=site).stdout


def test_the_example_takes_own_objects_and_adds_a_system_to_another_task(bench, cli, tmp_path):
    class First:
        def find(self, turns):
            return 1

    with installed(tmp_path / "site", "coherence_intruder:FEATURE"):
        run = bench.run("intruder", "demo-dialogues", First(), limit=20)
        outputs = bench.outputs(run)
        assert run.metrics["accuracy"].value == (outputs["true_place"] == 1).mean()
        bench.export(whole := bench.run("intruder", "demo-dialogues", First()), tmp_path / "a.csv")
        assert (
            bench.score("intruder", "demo-dialogues", tmp_path / "a.csv").metrics == whole.metrics
        )
        assert any("came from another dialogue" in text.value for text in drawn("home").markdown)
        key = outputs["id"][0]
        example = bench.pin(run, item=key).blocks[0].content
        intruder = outputs["turns"][0][outputs["true_place"][0] - 1]["text"]
        assert f"{outputs['true_place'][0]}. {intruder[:1]}" in example
        assert "word-chain" in [system["name"] for system in cli("list", "systems")["systems"]]
        chained = bench.run("reconstruct", "demo-dialogues", "word-chain", limit=4)
        assert (chained.job.done, chained.job.failed) == (4, 0)


@pytest.mark.parametrize(
    ("feature", "cause"),
    [
        ("__import__('not_there')", "No module named 'not_there'"),
        ("object()", "must name a coherence.Feature"),
        ("Feature(tasks={'new': 'not_there:TASK'})", "No module named 'not_there'"),
        ("Feature(tasks={'new': 'coherence_intruder.task:TASK'})", "whose name is 'new'"),
        ("Feature(position=0, tasks={'select': 'theirs:TASK'})", "taken: the task 'select'"),
        ("Feature(jobs={'run': 'theirs:run'})", "taken: the job 'run'"),
        ("Feature(screens=[Screen('home', 'home', Path(__file__))])", "taken: the screen 'home'"),
        ("Feature(systems=[System('random', 'select', '', '')])", "the system 'select/random'"),
        ("Feature(recipes=[Path('gone.toml')])", "gone.toml"),
    ],
)
def test_a_faulty_plugin_is_left_out_and_named(feature, cause, tmp_path):
    before = list(registry.features())
    with installed(tmp_path / "site", "theirs:FEATURE"):
        imports = "from pathlib import Path\nfrom coherence import Feature, Screen, System\n"
        (tmp_path / "site" / "theirs.py").write_text(f"{imports}FEATURE = {feature}\n")
        assert registry.features() == before
        (problem,) = registry.problems()
        assert "'extra' of theirs" in problem and cause in problem


def test_home_names_a_plugin_that_was_left_out(tmp_path):
    with installed(tmp_path / "site", "not_there:FEATURE"):
        assert "No module named" in drawn("home").warning[0].value


def test_a_plugin_replaces_no_command_and_its_faults_stop_none(tmp_path):
    announce(site := tmp_path / "site", "theirs:FEATURE")
    (site / "theirs.py").write_text(
        "from coherence import Feature\n"
        "def list_(): return {}\n"
        "COMMANDS = {'Theirs': [list_]}\n"
        "FEATURE = Feature(commands='theirs:COMMANDS', lists={'more': 'not_there:rows'})\n"
    )
    done = python("coherence", "list", "runs", "--json", site=site)
    assert done.stdout.strip() == '{"runs": []}'
    assert "the name is taken: 'list'" in done.stderr and "not_there" in done.stderr


def test_runs_outlive_their_package(bench, workspace, cli, tmp_path):
    with installed(tmp_path / "site", "coherence_intruder:FEATURE"):
        run = bench.run("intruder", "demo-dialogues", "middle", limit=4, min_turns=4)
        bench.pin(run)
        dataset = workspace.datasets.get("demo-dialogues")
        waiting = start_run(workspace, specify_run("intruder", dataset, "middle"))
        workspace.jobs.cancel(waiting.id)
    assert "intruder" not in task_names()
    other = bench.run("reconstruct", "demo-dialogues", "random", limit=4)

    for screen in screens.all_screens():
        said = [warning.value for warning in drawn(screen).warning if "intruder" in warning.value]
        assert bool(said) == (screen in ("home", "results", "runs")), screen
    assert "Its task is not installed" in html_of(drawn("runs", run=run.id))
    assert "min_turns=4" in run_command(workspace, bench.get_run(run))
    assert run.signature in bench.report(tmp_path / "report.html", everything=True).read_text(
        "utf-8"
    )
    with pytest.raises(InputError, match="install that package"):
        bench.resume(waiting)
    assert bench.get_run(waiting).job.status == "cancelled"

    assert bench.backup(tmp_path / "backup.zip").is_file()
    cli("rename", run.name, "kept")
    assert bench.get_run(run).job.title == "Intruder: kept on demo-dialogues"
    cli("remove", other.name, "--yes")
    cli("remove", waiting.name, "--yes")
    assert [row["run"] for row in cli("list", "runs")["runs"]] == [run.name]
    with installed(tmp_path / "again", "coherence_intruder:FEATURE"):
        assert bench.get_run(run).metrics == run.metrics
        assert "kept" in bench.leaderboard("intruder", "demo-dialogues").to_csv()
