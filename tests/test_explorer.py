"""What the explorer does, through Python and the command line."""

import numpy as np
import pandas as pd
import pytest

from coherence import InputError, Workbench
from coherence.evaluation.cases import cases_of
from coherence.evaluation.control import specify_run
from coherence.evaluation.listing import get_run
from coherence.evaluation.topics import topic_names
from coherence.records.datasets import Source
from coherence.records.items import Context, Turn
from coherence.report.pins import pins
from coherence.views.explorer.exploration import explore
from tests.browser.inspecting import mark_as_seen, score_rows
from tests.features.responses.selection.tiny import question
from tests.sample import dialogue


@pytest.fixture
def bench(workspace):
    return Workbench()


def ordered(workspace, dataset, name, orders, **settings):
    """A run that gives each case the order, as positions from 0, that `orders` has for it."""
    cases = cases_of(workspace, specify_run("reconstruct", dataset, "random", settings))
    rows = [
        {"id": case.id, "order": [case.correct_order[k] for k in orders[case.id]]} for case in cases
    ]
    return score_rows(workspace, "reconstruct", dataset, name, rows, **settings)


@pytest.fixture
def animals(workspace):
    talks = [
        dialogue(key, *(f"{key} {k}{'?' * (k == 0)}" for k in range(size)), meta={"legs": legs})
        for key, size, legs in (("ant", 3, 6), ("bee", 3, 6), ("cow", 4, 4))
    ]
    dataset = workspace.datasets.add("animals", "dialogues", talks, Source())
    ordered(workspace, dataset, "a", {"ant": (0, 1, 2), "bee": (1, 0, 2), "cow": (3, 2, 1, 0)})
    ordered(workspace, dataset, "b", {"ant": (0, 2, 1), "bee": (0, 1, 2), "cow": (3, 2, 1, 0)})
    return dataset


def ids(frame):
    return " ".join(dict.fromkeys(frame.get("id", ())))


def test_examples_are_filtered_and_sorted(bench, animals):
    bench.mark("animals", "cow", tags="large", note="Moo.")
    first = {"of": "run-1"}
    for filters, keys in [
        ({}, "ant bee cow"),
        ({"show": "wrong"}, "ant bee cow"),
        ({"show": "wrong", **first}, "bee cow"),
        ({"show": "right", "of": "run-2"}, "bee"),
        ({"show": "run-2-beats-run-1"}, "bee"),
        ({"show": "disagree"}, "ant bee"),
        ({"show": "all-wrong"}, "cow"),
        ({"show": "neighbours", **first}, "bee"),
        ({"text": " BEE 1"}, "bee"),
        ({"where": {"length": "4-9"}}, "cow"),
        ({"where": {"legs": 6}}, "ant bee"),
        ({"where": {"tag": "large", "mark": "With a note"}}, "cow"),
        ({"where": {"position": 4}, **first}, "cow"),
        ({"where": {"position": 1, "place": 2}, **first}, "bee"),
        ({"where": {"link.after": "A question"}, **first}, "bee cow"),
        ({"sort": "of.run-1"}, "cow bee ant"),
        ({"sort": "-length"}, "cow ant bee"),
        ({"sort": "disagreement"}, "cow ant bee"),
        ({"text": "horse"}, ""),
    ]:
        assert ids(bench.examples("run-1", "run-2", **filters)) == keys, filters


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("slices run-1 --by lgs", "no column named 'lgs'"),
        ("slices run-1 --by legs --metric best", "no metric named 'best'"),
        ("examples run-1 --where legs=5", "Choose one of: 4, 6"),
        ("examples run-1 --where legs", "KEY=NAME"),
        ("examples run-1 --show odd", "no kind of example"),
        ("examples run-1 --of run-2", "Did you mean 'run-1'"),
        ("examples run-1 --text horse --save none", "No example passes"),
        ("mark animals horse --tag odd", "no item"),
    ],
)
def test_a_mistake_is_named(cli, animals, arguments, said):
    assert said in cli(*arguments.split(), fails=2)


def test_what_passes_is_exported_saved_and_pinned(bench, workspace, cli, animals, tmp_path):
    cli("mark", "animals", "bee", "--tag", "<b>odd</b>", "--tag", "old", "--note", "=1+1")
    assert cli("mark", "animals", "bee", "--untag", "old")["tags"] == ["<b>odd</b>"]
    asked = ("examples", "run-1", "--show", "neighbours")
    reply = cli(*asked, "--out", tmp_path / "a.xlsx", "--save", "swapped", "--pin")
    assert (reply["items"], [item.id for item in bench.items("swapped")]) == (1, ["bee"])
    (row,) = pd.read_excel(tmp_path / "a.xlsx").to_dict("records")
    assert (row["note"], row["tags"], row["meta.legs"]) == ("=1+1", '["<b>odd</b>"]', 6)
    assert row["errors"] == '["Neighbours swapped", "Wrong opening"]'
    drawn = pins(workspace)[0].blocks[0].content
    assert "1 of 3 examples: Neighbours swapped" in drawn and "&lt;b&gt;odd" in drawn


def test_slices_equal_a_group_by_of_the_export(bench, workspace, cli, tmp_path):
    rng = np.random.default_rng(0)
    talks = [
        dialogue(
            f"d{k}",
            *(f"Turn {n} of {k}" for n in range(rng.integers(2, 18))),
            meta={"domain": "abc"[k % 3], "acts": ["ask", "tell"][: k % 3], "heat": rng.random()},
        )
        for k in range(60)
    ]
    workspace.datasets.add("talks", "dialogues", talks, Source())
    runs = [bench.run("reconstruct", "talks", name).name for name in ("turn-taking", "random")]
    mark_as_seen(workspace, bench.get_run(runs[1]), ["d0", "d1"])
    for k in range(0, 60, 7):
        bench.mark("talks", f"d{k}", tags=["seventh", "even"][: 2 - k % 2])
    cli("examples", *runs, "--out", tmp_path / "all.jsonl")
    export = pd.read_json(tmp_path / "all.jsonl", lines=True, dtype=False).query("counted")
    columns = {"domain": "meta.domain", "acts": "meta.acts", "speakers": "speakers", "tag": "tags"}
    for by, column in {**columns, "length": "length.slice", "heat": "meta.heat.slice"}.items():
        rows = export.explode(column).fillna({column: "(none)"}).astype({column: str})
        groups = rows.groupby([column, "run"])
        expected = groups["stats.placed"].sum() / groups["stats.turns"].sum()
        found = bench.slices(*runs, by=by, metric="element").query("~system.str.contains('−')")
        keys = zip(found["name"], np.resize(runs, len(found)), strict=True)
        assert dict(zip(keys, found["value"], strict=True)) == pytest.approx(expected.to_dict()), by

    own = export[export["run"] == runs[0]].explode("errors").fillna({"errors": "No error"})
    expected = own.groupby("errors")["exact"].agg(["size", "mean"])
    found = cli("slices", *runs, "--by", "error")["slices"]
    assert {s["name"]: [s["items"], s["metrics"]["exact"]["value"]] for s in found} == {
        name: list(row) for name, row in expected.iterrows()
    }
    (whole,) = cli("slices", *runs, "--by", "speakers")["slices"]
    assert whole["metrics"]["element"] == bench.get_run(runs[0]).metrics["element"].model_dump()
    assert whole["differences"][runs[1]]["element"] == bench.compare(*runs)["element"].model_dump()


def test_a_system_is_not_tested_on_slices_of_its_own_errors(bench, workspace):
    talks = [dialogue(f"talk{k}", *(f"Turn {j} of {k}" for j in range(4))) for k in range(40)]
    dataset = workspace.datasets.add("talks", "dialogues", talks, Source())
    right, wrong = (0, 1, 2, 3), (1, 0, 2, 3)
    runs = [
        ordered(workspace, dataset, name, {t.id: orders[k % 2] for k, t in enumerate(talks)})
        for name, orders in (("even", (right, wrong)), ("odd", (wrong, right)))
    ]
    gaps = bench.slices(*runs, by="error", metric="exact").query("system.str.contains('−')")
    assert set(gaps["value"]) == {-1, 1} and gaps["p"].isna().all()
    assert bench.examples(runs[0])["output"][:2].tolist() == ["1, 2, 3, 4", "2, 1, 3, 4"]


def test_links_are_sliced(bench, animals):
    found = bench.slices("run-1", by="link.after")
    assert list(zip(found["name"], found["n"], found["value"], strict=True)) == [
        ("No question", 4, 1 / 4),
        ("A question", 3, 1 / 3),
    ]


def test_a_dialogue_that_is_right_on_some_shuffles_only_is_found(bench, workspace, animals):
    orders = {key: (0, 1, 2, 3)[: 3 + ("cow" in key)] for key in ("ant", "bee", "cow")}
    orders |= {f"{key}#2": order for key, order in orders.items()} | {"bee#2": (1, 0, 2)}
    run = ordered(workspace, animals, "twice", orders, repeats=2)
    assert ids(bench.examples(run, show="sometimes", where={"shuffle": 2})) == "bee#2"


def test_a_tag_shows_in_every_task_and_flips_are_found_against_the_original(bench, workspace):
    bench.demo_data()
    dataset, claims = workspace.datasets.get("demo-hypotheses"), bench.items("demo-hypotheses")
    rows = [{"id": claim.id, "label": claim.label} for claim in claims]
    original = score_rows(workspace, "entail", dataset, "reader", rows)
    rows[1]["label"] = not rows[1]["label"]
    shuffled = score_rows(workspace, "entail", dataset, "reader", rows, condition="shuffled")
    bench.mark(dataset.name, claims[1].id, tags="odd")
    found = bench.examples(original, shuffled, show="flips")
    assert list(found["system"]) == ["Original", "Shuffled"] and ids(found) == claims[1].id
    assert found["errors"][0] == [] and "Flips from right to wrong" in found["errors"][1]
    orders = bench.run("reconstruct", dataset.name, "random", limit=3)
    assert ids(bench.examples(orders, where={"tag": "odd"})) == claims[1].id
    with pytest.raises(InputError, match="different tasks"):
        bench.examples(orders, original)


def test_selection_names_what_beat_gold_by_the_chosen_loss(bench, workspace):
    questions = [question(key, "Gold.", "One.", "Two.", "Three.") for key in "abcde"]
    dataset = workspace.datasets.add("set", "selection", questions, Source())
    losses = ([1, 2, 3, 4], [2, 1, 3, 4], [3, 1, 2, 4], [4, 1, 2, 3], [1, 1, 2, 3])
    rows = [
        {"id": key, "loglikelihoods": [-x for x in own], "token_counts": [1, 1, 1, 1]}
        for key, own in zip("abcde", losses, strict=True)
    ]
    rows[1]["token_counts"][0] = 4
    run = score_rows(workspace, "select", dataset, "losses", rows)
    assert [", ".join(errors) for errors in bench.examples(run, loss="sum")["errors"]] == [
        "",
        "Fooled by one candidate",
        "Fooled by several",
        "GOLD comes last",
        "GOLD ties for first",
    ]
    assert ids(bench.examples(run, show="right")) == "a b"


def test_generated_replies_are_named_by_their_faults(bench, workspace):
    replies = ["At two.", "", "When is it?", "at two at two at two at two", *["No idea."] * 5]
    asked = (Turn(speaker="A", text="When is it?"),)
    items = [Context(id=str(k), context=asked, references=("At two.",)) for k in range(9)]
    dataset = workspace.datasets.add("ferry", "contexts", items, Source())
    rows = [{"id": str(k), "reply": reply} for k, reply in enumerate(replies)]
    run = score_rows(workspace, "generate", dataset, "mine", rows)
    kinds = {"empty": "1", "copy": "2", "loop": "3", "stock": "4 5 6 7 8", "unlike": "2 4 5 6 7 8"}
    assert {kind: ids(bench.examples(run, show=kind)) for kind in kinds} == kinds


def test_an_interview_opens_on_the_question_that_was_asked_for(bench, workspace):
    bench.demo_data()
    run = get_run(workspace, bench.run("interview", "demo-passages", "overlap", limit=3).name)
    found = explore(workspace, [run])
    row = found.rows({"show": "never"})[0]
    never = [str(k) for k, letter in enumerate(row.outcomes[0].strip, 1) if letter == "w"]
    offered = found.examples.actions(row.key, {"show": "never"})
    assert [action.label for action in offered if action.group == "Question"] == never
    next(action for action in offered if action.label == "Attempt 1").do("")
    assert ids(bench.examples(run, where={"mark": "Overruled"})) == row.key
    kinds = bench.slices(run, by="question.kind")
    assert (kinds["value"] * kinds["n"]).sum() / kinds["n"].sum() == pytest.approx(
        run.metrics["success"].value
    )


def test_a_topic_is_named_by_the_words_that_set_it_apart():
    texts = [
        "Hello, a room in the hotel?",
        "Hello, which hotel? I don't",
        "Hello, the train is late.",
    ]
    assert topic_names(texts, [0, 0, 1]) == ["1. hotel, room, hello", "2. late, train, hello"]


@pytest.mark.slow
def test_a_weak_topic_is_found_although_no_column_names_it(workspace, cli):
    subjects = {
        "food": ("What soup is on the menu", "The chef cooks onion soup", "I will eat {} bowls"),
        "train": ("When does the train leave", "From the second platform", "{} tickets, please"),
        "doctor": ("Doctor, my throat hurts", "You have a fever", "Take {} pills a day"),
    }
    talks = [
        dialogue(f"{name}{k}", *(text.format(k + 2) for text in texts))
        for name, texts in subjects.items()
        for k in range(16)
    ]
    dataset = workspace.datasets.add("talks", "dialogues", talks, Source())
    orders = {talk.id: (2, 1, 0) if "train" in talk.id else (0, 1, 2) for talk in talks}
    run = ordered(workspace, dataset, "mine", orders)
    assert "cluster" not in {s["by"] for s in cli("slices", run.name, "--no-topics")["weak_spots"]}
    (spot,) = [s for s in cli("slices", run.name)["weak_spots"] if s["by"] == "cluster"]
    assert (spot["n"], spot["value"], spot["elsewhere"]) == (16, 0, 1)
    listed = cli("examples", run.name, "--where", f"cluster={spot['name']}")["examples"]
    assert {each["id"][:5] for each in listed} == {"train"}
