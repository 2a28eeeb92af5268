"""The figures of a run that a server left unfinished, as it is stored now and as it once was."""

import re

import pytest

from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import enqueue, specify_run
from coherence.evaluation.runner import result_of
from coherence.jobs.execution import run_job
from coherence.records.datasets import Source
from coherence.records.items import Dialogue, Turn
from tests.backends.server import ModelServer

COUNT, ANSWERED = 10, 4


def in_order(prompt):
    steps = re.findall(r"(\d+)\) \w+: Step (\d)", prompt)
    return str([int(place) for place, _ in sorted(steps, key=lambda pair: pair[1])])


def through_a_server(cli, workspace, monkeypatch):
    def fault(prompt, before):
        return "503" if re.search(rf"talk [{ANSWERED}-9]", prompt) else None

    with ModelServer(in_order, fault) as server:
        for name, value in (server.environment | {"COHERENCE_OPENAI_RETRIES": "0"}).items():
            monkeypatch.setenv(name, value)
        cli("run", "reconstruct", "talks", "--system", "openai:model", fails=1)


def as_the_release_stored_it(cli, workspace, monkeypatch):
    from coherence.evaluation.figures import measure
    from coherence.features.reconstruction.records import Ordering
    from coherence.features.reconstruction.task import TASK

    spec = specify_run("reconstruct", workspace.datasets.get("talks"), "openai:model")
    said = "The server at example.org answered 503 (busy), at the last of 6 tries."
    results = [
        result_of(TASK, k, case, Ordering(order=case.correct_order), None)
        if k < ANSWERED
        else result_of(TASK, k, case, None, said)
        for k, case in enumerate(cases_of(workspace, spec))
    ]

    def store(context):
        context.progress("Running", total=COUNT)
        context.save(results, done=COUNT, failed=COUNT - ANSWERED)
        context.summarise(metrics={k: v.model_dump() for k, v in measure(TASK, results).items()})

    run_job(workspace, enqueue(workspace, spec, "foreground").id, handler=store)


@pytest.fixture(params=[through_a_server, as_the_release_stored_it], autouse=True)
def runs(request, cli, workspace, monkeypatch):
    """run-1 has every answer right, but only some items answered. run-2 is whole."""
    talks = [
        Dialogue(
            id=f"d{n}",
            turns=[Turn(speaker="AB"[k % 2], text=f"Step {k} of talk {n}.") for k in range(5)],
        )
        for n in range(COUNT)
    ]
    workspace.datasets.add("talks", "dialogues", talks, Source())
    request.param(cli, workspace, monkeypatch)
    cli("run", "reconstruct", "talks", "--system", "as-shown")


def test_it_is_measured_and_compared_on_answered_items_and_not_ranked(cli):
    listed = cli("list", "runs")["runs"]
    assert [(run["complete"], run["unanswered"]) for run in listed] == [(False, 6), (True, 0)]
    compared = cli("compare", "run-1", "run-2")
    assert compared["metrics"]["exact"]["n"] == ANSWERED
    assert "only 4 of 10 items were answered" in compared["warnings"][0]
    board = cli("leaderboard", "reconstruct", "talks")
    order = [row["run"] for row in board["systems"]]
    row = board["systems"][order.index("run-1")]
    assert (row["value"], row["n"], row["ranked"]) == (1, ANSWERED, False)
    assert order.index("run-2") < order.index("run-1")
    assert [test["n"] for test in board["tests"]] == [ANSWERED]


def test_latex_pins_and_the_report_say_that_it_is_incomplete(cli, tmp_path):
    cli("leaderboard", "reconstruct", "talks", "--out", tmp_path / "table.tex")
    cli("pin", "run-1", "run-2")
    cli("report", "--out", tmp_path / "report.html")
    for name in ("table.tex", "report.html"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "incomplete: 4 of 10" in text
        assert "only 4 of 10 items were answered" in text
