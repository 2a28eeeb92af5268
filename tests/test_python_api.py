import pandas as pd
import pytest

import coherence
from tests.sample import read_lines, write_lines


def test_python_goes_from_dialogues_to_a_scored_set_in_a_folder_of_its_own(tmp_path, workspace):
    bench = coherence.Workbench(tmp_path / "own")
    bench.demo_data()
    bench.mine("demo-dialogues", ["demo-dialogues"], "set", method="bm25", limit=3)
    bench.export("set", tmp_path / "set.jsonl")
    verdicts = [
        {"question": row["id"], "candidate": each["id"], "rater": "script", "verdict": "wrong"}
        for row in read_lines(tmp_path / "set.jsonl")
        for each in row["candidates"][:3]
    ]
    assert bench.judge("set", write_lines(tmp_path / "verdicts.jsonl", verdicts)) == 9
    assert bench.agreement("set").raters[0].judgements == 9
    run = bench.run("select", bench.freeze("set").name, "longest")
    bench.export(run, tmp_path / "run.jsonl")
    again = bench.score("select", "set-v1", tmp_path / "run.jsonl")
    assert bench.resume(again).metrics["accuracy"] == run.metrics["accuracy"]
    assert bench.backup(tmp_path / "own.zip").is_file()
    assert workspace.datasets.all() == []


def test_a_mistake_raises_an_error_that_names_the_fix():
    bench = coherence.Workbench()
    bench.demo_data()
    with pytest.raises(coherence.InputError, match="Give it a method named `order`"):
        bench.run("reconstruct", "demo-dialogues", object())
    with pytest.raises(coherence.InputError, match="nothing to report"):
        bench.report("report.html")


@pytest.fixture
def ferry(tmp_path):
    """A workbench with a long table of outputs, and what its import gave."""
    rows = [
        {"id": f"q{k}", "context": f"When is ferry {k}?", "model": model, "response": reply}
        | {"Sea-Area": ("north", "south", "west")[k % 3], "year": 2020 + k % 2}
        for k in range(6)
        for model, reply in (("alpha", f"At {k}."), ("beta", "No idea."))
    ]
    bench = coherence.Workbench()
    return bench, bench.import_file(write_lines(tmp_path / "outputs.jsonl", rows), "ferry")


def test_an_import_takes_every_choice(tmp_path):
    table = "role,content\nsystem,Be kind\nuser,Café?\nassistant,Oui\n"
    (tmp_path / "chat.csv").write_text(table, "cp850")
    bench, choices = coherence.Workbench(), {"encoding": "cp850", "grouping": "none"}
    imported = bench.import_file(tmp_path / "chat.csv", "chat", keep="system messages", **choices)
    assert imported.read_as.model_dump(include=set(choices)) == choices
    assert [turn.text for turn in bench.items("chat")[0].turns] == ["Be kind", "Café?", "Oui"]


def test_meta_filters_any_kind_in_python_and_on_the_command_line(ferry, cli):
    bench, _ = ferry
    made = bench.filter("ferry", "some", meta={"Sea-Area": ["north", "west"], "year": 2020})
    assert [item.id for item in bench.items("some")] == ["q0", "q2"]
    assert made.source.description.endswith("meta.Sea-Area=north or west, meta.year=2020")
    conditions = ("--set", "meta.Sea-Area=south", "--set", "meta.year=2021")
    cli("filter", "ferry", "--name", "one", *conditions)
    assert [item.id for item in bench.items("one")] == ["q1"]
    with pytest.raises(coherence.InputError, match="Did you mean 'year'"):
        bench.filter("ferry", "none", meta={"years": 2020})


def test_scores_in_a_sheet_become_ratings_and_an_unread_sheet_is_not_replaced(ferry, tmp_path):
    bench, imported = ferry
    bench.make_round(imported.runs.values(), "round", contexts=4)
    path = tmp_path / "sheet.csv"
    assert bench.rating_sheet("round", "Ann", path) == 8
    sheet = pd.read_csv(path)
    sheet.assign(score=[1 if r == "No idea." else 5 for r in sheet.reply]).to_csv(path, index=False)
    with pytest.raises(coherence.InputError, match="coherence rate"):
        bench.rating_sheet("round", "Ann", path)
    assert [bench.rate("round", path), bench.rate("round", path)] == [8, 0]
    rated = bench.items(bench.save_ratings("round").name)
    assert {(one.system, *one.ratings.values()) for one in rated} == {
        ("alpha", (5,)),
        ("beta", (1,)),
    }


def test_a_datasets_runs_are_removed_only_when_asked_and_come_back(ferry):
    bench, _ = ferry
    bench.rename("ferry", "boat")
    with pytest.raises(coherence.InputError, match="dependents=True"):
        bench.remove("boat")
    removal = bench.remove("boat", dependents=True)
    assert bench.datasets().empty
    bench.undo(removal)
    assert list(bench.runs()["dataset"]) == ["boat", "boat"]


def test_score_takes_a_name_a_limit_a_seed_and_a_qa_log(tmp_path):
    bench = coherence.Workbench()
    bench.demo_data()
    run = bench.run("reconstruct", "demo-dialogues", "turn-taking", limit=5, seed=3)
    bench.export(run, path := tmp_path / "run.jsonl")
    again = bench.score("reconstruct", "demo-dialogues", path, name="mine", limit=5, seed=3)
    assert (again.label, again.metrics["element"]) == ("mine (seed=3)", run.metrics["element"])

    run = bench.run("interview", "demo-passages", "overlap", limit=2)
    bench.export(run, log := tmp_path / "run.qa-log", "qa-log")
    again = bench.score("interview", "demo-passages", log)
    headline = next(iter(run.metrics))
    assert again.metrics[headline].value == run.metrics[headline].value
