"""Tables of contexts and systems' replies."""

import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.formats import read, write_items

REPLIES = {
    "alpha": {"q1": "At nine.", "q2": "Upstairs."},
    "beta": {"q1": "No idea.", "q2": "Here."},
}
LONG = (
    "id,context,model,response,domain\n"
    "q1,When?,alpha,At nine.,road trip\nq2,Where?,alpha,Upstairs.,home\n"
    "q2,Where?,beta,Here.,home\nq1,When?,beta,No idea.,road trip\n"
)
WIDE = "id,context,{},{},domain\n"
WIDE += "q1,When?,At nine.,No idea.,road trip\nq2,Where?,Upstairs.,Here.,home\n"
NESTED = [
    {"id": id, "prompt": prompt, "domain": domain, "outputs": {s: REPLIES[s][id] for s in REPLIES}}
    for id, prompt, domain in [("q1", "When?", "road trip"), ("q2", "Where?", "home")]
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("long.csv", LONG),
        ("wide.csv", WIDE.format("alpha", "beta")),
        ("named.csv", WIDE.format("response_alpha", "beta output")),
        ("nested.jsonl", NESTED),
    ],
)
def test_every_shape_gives_the_same_contexts_and_replies(save, name, content):
    parsed = read(save(name, content))
    assert (parsed.kind, parsed.outputs, parsed.warnings) == ("contexts", REPLIES, [])
    assert [(item.context[0].text, item.meta) for item in parsed.items] == [
        ("When?", {"domain": "road trip"}),
        ("Where?", {"domain": "home"}),
    ]


def test_the_columns_of_a_wide_table_are_announced_and_can_be_chosen(save):
    path = save("wide.csv", WIDE.format("alpha", "beta"))
    assert read(path).read_as.columns["beta"] == "output"
    chosen = read(path, columns={"output": "alpha", "reference": "beta"})
    assert (list(chosen.outputs), chosen.items[0].references) == (["alpha"], ("No idea.",))


def test_ids_that_number_the_rows_do_not_part_the_systems(save):
    parsed = read(save("t.csv", "id,prompt,model,output,ms\n1,Tea?,a,Yes.,5\n2,Tea?,b,No.,7\n"))
    assert parsed.outputs == {"a": {"0": "Yes."}, "b": {"0": "No."}}
    assert parsed.items[0].meta == {"id (a)": "1", "id (b)": "2", "ms (a)": "5", "ms (b)": "7"}


def test_a_second_sample_and_a_reference_row_are_kept(save):
    table = "prompt,model,output\nTea?,a,Yes.\nTea?,reference,Please.\nTea?,a,Sure.\n"
    parsed = read(save("t.csv", table))
    assert parsed.outputs == {"a": {"0": "Yes.", "1": "Sure."}}
    assert [item.references for item in parsed.items] == [("Please.",), ("Please.",)]


CHAT = [
    {"role": r, "content": t} for r, t in [("user", "Hi"), ("assistant", "Yo"), ("user", "Tea?")]
]


@pytest.mark.parametrize(
    ("fields", "turns"),
    [
        ({"messages": CHAT}, ["user: Hi", "assistant: Yo", "user: Tea?"]),
        ({"history": CHAT[:2], "question": "Tea?"}, ["user: Hi", "assistant: Yo", "user: Tea?"]),
        ({"context": "Ann: Hi\nBo: Tea?"}, ["Ann: Hi", "Bo: Tea?"]),
        ({"prompt": "Translate: tea\nBe brief."}, ["A: Translate: tea\nBe brief."]),
    ],
)
def test_a_context_is_text_lines_or_messages(save, fields, turns):
    (item,) = read(save("t.jsonl", [fields | {"model": "a", "response": "Yes."}])).items
    assert [f"{turn.speaker}: {turn.text}" for turn in item.context] == turns


def test_one_odd_output_costs_neither_its_context_nor_the_other_system(save):
    rows = [
        {"prompt": "Tea?", "a": "Yes.", "b": "No."},
        {"prompt": "Jam?", "a": "Hm.", "b": [1, 2]},
    ]
    parsed = read(save("t.jsonl", rows))
    assert parsed.outputs == {"a": {"0": "Yes.", "1": "Hm."}, "b": {"0": "No."}}
    assert parsed.read_as.left_out == {"outputs that are no text": 1}


@pytest.mark.parametrize("table", [LONG, "context,model,reply,reference\nTea?,a,Yes.,Please.\n"])
def test_contexts_come_back_the_same_from_an_export(save, tmp_path, table):
    items = read(save("t.csv", table)).items
    write_items(items, tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl").items == items


def test_rows_that_differ_only_in_spacing_or_stored_accents_belong_together(save):
    table = (
        "context,model,reply{0}\nA café?,a,A café.{1}\nA\xa0cafe\u0301?,{2},A\xa0cafe\u0301.{1}\n"
    )
    assert len(read(save("outputs.csv", table.format("", "", "b"))).items) == 1
    (rated,) = read(save("rated.csv", table.format(",score", ",4", "a"))).items
    assert rated.ratings == {"overall": (4, 4)}


def test_a_label_or_a_metric_beside_the_outputs_is_no_rating(save):
    table = "prompt,model,reply,quality,correct,bert_score\nTea?,a,Yes.,good,1,0.5\n"
    (item,) = read(save("t.csv", table)).items
    assert item.meta == {"quality": "good", "correct": "1", "bert_score": "0.5"}


def test_a_terse_or_silent_system_keeps_its_column_and_a_doubtful_one_is_named(save):
    table = "context,alpha,task_tuned,size\nwhen is it,,no idea,big\nwhere,up there,here,small\n"
    parsed = read(save("t.csv", table))
    assert list(parsed.outputs) == ["alpha", "task_tuned"]
    assert "'size' was kept as meta" in parsed.warnings[0]


FURTHER = ["topic", "Notes", "label", "name", "value", "time", "rater", "item", "gold", "question"]


@given(
    shape=st.sampled_from(["long", "wide", "nested", "table", "annotations", "usr", "export"]),
    further=st.lists(st.sampled_from(FURTHER), unique=True, max_size=3),
    systems=st.lists(st.sampled_from(["a", "b", "gold"]), min_size=2, max_size=3),
    as_chat=st.booleans(),
    as_csv=st.booleans(),
)
def test_no_cell_of_outputs_or_ratings_is_dropped_unless_it_is_counted(
    tmp_path_factory, shape, further, systems, as_chat, as_csv
):
    cells = []

    def cell():
        cells.append(f"<{len(cells)}>.")
        return cells[-1]

    def record(**fields):
        return fields | {name: cell() for name in further}

    context = cell()
    if as_chat:
        context = [{"role": "system", "content": cell()}, {"role": "user", "content": context}]
    rated = {
        "long": {},
        "table": {"score": 3},
        "annotations": {"annotations": {"overall": [3]}},
        "export": {"ratings": {"overall": [3]}},
    }
    if shape in rated:
        records = [record(context=context, system=s, reply=cell(), **rated[shape]) for s in systems]
    elif shape == "wide":
        records = [record(context=context, alpha=cell(), beta=cell())]
    else:
        scores = {"Overall": [3]} if shape == "usr" else {}
        replies = [record(model=system, response=cell(), **scores) for system in systems]
        records = [record(context=context, responses=replies)]
    as_csv &= shape != "usr"
    path = tmp_path_factory.getbasetemp() / ("cells.csv" if as_csv else "cells.jsonl")
    with path.open("w", newline="") as file:
        if as_csv:
            rows = [[c if type(c) is str else json.dumps(c) for c in r.values()] for r in records]
            csv.writer(file).writerows([list(records[0]), *rows])
        else:
            file.writelines(json.dumps(each) + "\n" for each in records)
    parsed = read(path)
    kept = set(re.findall(r"<\d+>\.", repr((parsed.items, parsed.outputs))))
    assert parsed.kind == ("contexts" if shape in ("long", "wide", "nested") else "ratings")
    assert (parsed.skipped, set(cells) - kept) == ([], {cells[1]} if as_chat else set())
    assert bool(parsed.read_as.left_out) == as_chat
