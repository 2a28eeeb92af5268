import json

import pytest

from coherence import Workbench
from coherence.evaluation import what_if
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.errors import InputError, NotAllowedError
from coherence.views.edits import edit_blocks
from coherence.views.explorer.runs import examples_of

NEW = "Zebras <b>yodel</b>?"


@pytest.fixture
def bench(workspace):
    opened = Workbench()
    opened.demo_data()
    return opened


def reworded(turns, place=0):
    return [(turn.speaker, NEW if k == place else turn.text) for k, turn in enumerate(turns)]


def asked_otherwise(item):
    return {"questions": [(NEW, item.exchanges[0].answer.text)]}


@pytest.mark.parametrize(
    ("task", "dataset", "system", "change"),
    [
        ("reconstruct", "dialogues", "turn-taking", lambda item: {"turns": reworded(item.turns)}),
        ("entail", "hypotheses", "majority", lambda item: {"hypothesis": NEW}),
        ("select", "questions", "overlap", lambda item: {"candidates": [NEW]}),
        ("generate", "dialogues", "overlap", lambda item: {"turns": reworded(item.turns)}),
        ("answer", "passages", "overlap", asked_otherwise),
        ("interview", "passages", "overlap", asked_otherwise),
    ],
)
def test_an_edit_gives_what_a_run_on_the_edited_dataset_would_and_changes_no_run(
    bench, workspace, task, dataset, system, change
):
    source = workspace.datasets.get(f"demo-{dataset}")
    run = bench.run(task, source.name, system, limit=3, seed=5)
    key = workspace.results.scores(run.id)[1].key
    edit = what_if.try_edit(workspace, [run], key, change(workspace.datasets.item(source, key)))
    run_job(workspace, (trial := edit.trials[run.id, key]).id)

    items = [edit.item if item.id == key else item for item in bench.items(source.name)]
    workspace.datasets.add("whole", source.kind, items, source.source)
    expected = workspace.results.find(bench.run(task, "whole", system, limit=3, seed=5).id, key)
    found = workspace.results.find(trial.id, key)
    assert (found.case, found.output, found.stats) == (
        expected.case,
        expected.output,
        expected.stats,
    )
    assert bench.get_run(run) == run

    drawn = json.dumps(
        [block.content for block in edit_blocks(examples_of(workspace, [run]), key, edit)[1:]]
    )
    assert "yodel" in drawn
    assert bench.run(task, bench.save_edits(source.name, "edits").name, system).job.failed == 0


class Keyword:
    def entails(self, turns, hypothesis):
        return "zebra" in hypothesis.lower()


def test_python_shows_both_results_and_the_app_does_not_run_a_users_code(bench, workspace):
    run = bench.run("entail", "demo-hypotheses", Keyword(), limit=1)
    key = bench.outputs(run)["id"][0]
    table = bench.what_if([run], key, hypothesis=NEW)
    assert list(zip(table["version"], table["label"], strict=True)) == [
        ("original", False),
        ("edited", True),
    ]
    with pytest.raises(InputError, match="your own code"):
        what_if.try_edit(workspace, [run], key, {"hypothesis": "Other"})
    viewer = workspace.acting_as(Actor(name="v", role="viewer"))
    with pytest.raises(NotAllowedError):
        what_if.try_edit(viewer, [run], key, {"hypothesis": "Other"})
    with pytest.raises(NotAllowedError):
        what_if.save_edits(viewer, workspace.datasets.get("demo-hypotheses"), "theirs")


def test_an_edit_keeps_a_repeats_shuffle_and_a_reconstructions_order(bench):
    orders = bench.run("reconstruct", "demo-hypotheses", "random", limit=1, repeats=2)
    key = bench.outputs(orders)["id"][0]
    (claim,) = (item for item in bench.items("demo-hypotheses") if item.id == key)
    table = bench.what_if([orders], f"{key}#2", turns=reworded(claim.turns))
    assert table["true_order"][0] == table["true_order"][1]

    settings = {"condition": "reconstructed", "orders": orders.name, "limit": 1}
    run = bench.run("entail", "demo-hypotheses", "majority", **settings)
    before, after = bench.what_if([run], key, turns=reworded(claim.turns))["turns"]
    renamed = {claim.turns[0].text: NEW}
    assert [t["text"] for t in after] == [renamed.get(t["text"], t["text"]) for t in before]
    with pytest.raises(InputError, match="Keep that many"):
        bench.what_if([run], key, turns=claim.turns[1:])


def test_an_edited_candidate_is_tried_though_the_run_took_only_one_origin(bench):
    question = bench.items("demo-questions")[0]
    origin = question.candidates[0].origin
    run = bench.run("select", "demo-questions", "longest", origin=origin)
    table = bench.what_if([run], question.id, candidates=["one two three"])
    assert -3 in [-value for value in table["loglikelihoods"][1]]


def test_each_different_edit_is_saved_once_and_grouped_with_its_original(bench, workspace, cli):
    run = bench.run("entail", "demo-hypotheses", "majority", limit=1)
    key = bench.outputs(run)["id"][0]
    with pytest.raises(InputError, match="No edited example"):
        bench.save_edits("demo-hypotheses", "none")
    for text in ("One", "Two", "Two"):
        tried = cli("what-if", run.name, "--item", key, "--set", f"hypothesis={text}")
    assert [row["hypothesis"] for row in tried["results"]][1:] == ["Two"]
    assert "as JSON" in cli("what-if", run.name, "--item", key, "--set", "turns=A: Hi", fails=2)

    assert cli("save-edits", "demo-hypotheses", "--name", "edits")["items"] == 2
    first, second = bench.items("edits")
    assert (first.id, first.hypothesis, second.hypothesis) == (f"{key}-edit-1", "One", "Two")
    assert first.group == second.group is not None
    assert first.meta["edited_from"] == key
    assert workspace.datasets.get("edits").source.model_written

    bench.remove("demo-hypotheses", dependents=True)
    assert workspace.jobs.all() == []
