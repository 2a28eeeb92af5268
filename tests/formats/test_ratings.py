import json
from statistics import mean

import pytest

from coherence.formats import parse_number, read, write_items
from coherence.records.errors import ColumnsNeededError, InputError
from coherence.records.items import RatedReply, Turn


def test_rows_that_rate_one_reply_are_gathered(save):
    table = (
        "System;Item;Rater;Aspect;Score;Reply;BLEU\n"
        "GRU;d1;1;Fluency;3,5;Hello;0,12\n"
        "GRU;d1;2;Fluency;4;Hello;0,12\n"
        "ground-truth;d1;1;Fluency;5;Hi;1\n"
        "GRU;d2;1;Fluency;n/a;Bye;0,3\n"
    )
    parsed = read(save("ratings.csv", table))
    gru, truth = parsed.items
    assert (gru.ratings, gru.metrics) == ({"fluency": (3.5, 4)}, {"bleu": 0.12})
    assert (truth.is_reference, truth.group) == (True, gru.group)
    assert [skipped.place for skipped in parsed.skipped] == ["line 5"]


def test_a_score_for_each_system_is_read_without_the_total(save, workbook):
    rows = [["Model", "Human", "ROUGE-L", "Note"], ["GRU", 3.5, 0.2, "small"], ["Mean", 3.5, 0.2]]
    parsed = read(save("systems.xlsx", workbook(Results=rows)))
    assert [(item.system, item.ratings, item.metrics) for item in parsed.items] == [
        ("GRU", {"overall": (3.5,)}, {"rouge_l": 0.2})
    ]
    assert parsed.skipped[0].place == "row 3"


def test_a_column_for_each_rater_gives_several_ratings(save):
    (item,) = read(save("wide.csv", "system,rater 1,rater 2,rater 3\nGRU,3,,5\n")).items
    assert (item.ratings, item.metrics) == ({"overall": (3, 5)}, {})


def test_mapped_ratings_keep_the_other_columns_as_metrics(save):
    path = save("de.csv", "Modell;Note;BLEU\nGRU;2,5;0,1\n")
    (item,) = read(path, columns={"system": "Modell", "score": "Note"}).items
    assert (item.ratings, item.metrics) == ({"overall": (2.5,)}, {"bleu": 0.1})


def test_a_comma_that_may_group_thousands_is_not_guessed(save):
    with pytest.raises(InputError, match="line 2: '1,200' could be"):
        read(save("systems.csv", 'system,human,perplexity\nGRU,3.5,"1,200"\n'))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("3,5", 3.5),
        (" 4,144 ", 4.144),
        ("−.5", -0.5),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1 200", 1200),
        ("45 %", 0.45),
        ("1e-3", 0.001),
        ("３", 3),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["", "nan", "inf", "1e999", "1,2,3", "1_000", "about 3"])
def test_anything_else_is_no_number(text):
    with pytest.raises(InputError, match="is not a number"):
        parse_number(text)


def means(parsed, aspect="overall"):
    return [mean(item.ratings[aspect]) for item in parsed.items]


@pytest.mark.parametrize(
    ("header", "cells", "people", "metrics"),
    [
        ("fluency,empathy,safety,bleu", "1,2,5,0.1", ["fluency", "empathy", "safety"], ["bleu"]),
        ("fluency,Coherence", "4,0.83", ["fluency"], ["coherence"]),
        ("human,Coherence,score", "3.5,2.7,12", ["overall"], ["coherence", "score"]),
        ("score,fluency,gpt4_fluency", "4,3,5", ["overall", "fluency"], ["gpt4_fluency"]),
        ("human_fluency_1,human_fluency_2,my_score", "4,3,0.5", ["fluency"], ["my_score"]),
        ("rating,lead_time,annotation_id,wit", "4,4.5,7,3", ["overall"], []),
    ],
)
def test_columns_are_peoples_or_metrics_by_name_and_values(save, header, cells, people, metrics):
    parsed = read(save("r.csv", f"system,reply,{header}\nGRU,Hi.,{cells}\n"))
    (item,) = parsed.items
    assert (list(item.ratings), sorted(item.metrics)) == (people, metrics)
    said = [parsed.read_as.columns[name] for name in header.split(",")]
    assert (said.count("metric"), said.count("meta")) == (len(metrics), len(item.meta))


def test_a_column_that_could_be_either_is_asked_about_and_can_be_named(save):
    path = save("r.csv", "system,reply,fluency,Coherence,wit\nGRU,Hi.,4,3.71,2\n")
    with pytest.raises(ColumnsNeededError, match="'Coherence' could be people's ratings or a"):
        read(path)
    parsed = read(path, columns={"metric": "Coherence"})
    assert (parsed.items[0].metrics, parsed.items[0].meta) == ({"coherence": 3.71}, {"wit": "2"})
    assert "'wit' holds numbers" in parsed.warnings[0]
    parsed = read(path, columns={"score": ["fluency", "wit"], "metric": "Coherence"})
    assert parsed.items[0].ratings == {"fluency": (4,), "wit": (2,)}
    assert parsed.read_as.columns["wit"] == "score"


@pytest.mark.parametrize(
    ("cell", "ratings"),
    [
        ("[3, 5, 4]", (3, 5, 4)),
        ("3;5;4", (3, 5, 4)),
        ("3,5,4", (3, 5, 4)),
        ("3,5", (3.5,)),
        ('[{"rating": 5}]', (5,)),
        ('{"ann": 2, "bo": 3}', (2, 3)),
        ("4 - Good", (4,)),
        ('[1, "N/A", 2]', (1, 2)),
    ],
)
def test_ratings_are_found_however_a_cell_wraps_them(save, cell, ratings):
    parsed = read(save("r.jsonl", [{"DialogModel": "m", "Response": "Hi.", "HumanScores": cell}]))
    assert parsed.items[0].ratings == {"overall": ratings}
    assert sum(parsed.read_as.left_out.values()) == cell.count("N/A")


def test_lists_in_cells_and_numbered_columns_are_turns_and_references(save):
    table = "model,score,response,reference 1,reference 2,context\nm,4,Hi,a\tb,c,Tea?||||Yes.\n"
    (item,) = read(save("r.csv", table)).items
    assert (item.references, [t.text for t in item.context]) == (("a", "b", "c"), ["Tea?", "Yes."])


def test_one_rater_counts_once_and_rejected_work_is_counted(save):
    rows = ["r1,Approved,5", "r1,Approved,4", "r2,Approved,1", "r3,Rejected,1"]
    table = "system,reply,WorkerId,AssignmentStatus,score\n" + "".join(f"m,Hi,{r}\n" for r in rows)
    parsed = read(path := save("r.csv", table))
    assert parsed.items[0].ratings == {"overall": (4.5, 1)}
    assert parsed.read_as.left_out == {"rejected work": 1, "repeated ratings by one rater": 1}
    assert read(path, keep=["rejected work"]).items[0].ratings == {"overall": (4.5, 1, 1)}


def test_a_rated_dialogue_keeps_its_turns_and_an_added_score(save):
    turns = [{"speaker": "human", "text": "Tea?"}, {"speaker": "model", "text": "Yes."}]
    record = {"model": "m", "dialog": turns, "annotations": {"Overall": [3, "N/A"]}}
    (item,) = read(save("r.json", [record | {"mine": 0.5, "latency": 1.5, "topic": "tea"}])).items
    assert (len(item.context), item.ratings) == (2, {"overall": (3,)})
    assert (item.metrics, item.meta) == ({"mine": 0.5}, {"latency": 1.5, "topic": "tea"})


RATED = [
    RatedReply(
        id="007",
        group="g",
        system="GRU",
        context=(Turn(speaker="Dr. Lee", text="a|||b\nB: c"), Turn(speaker="system", text="=1")),
        reply="=SUM(1)",
        references=("a\tb", "[1]"),
        ratings={"Overall fit": (1.5, 2), "wit": (1 / 3,)},
        metrics={"BLEU-2": 0.1 + 0.2},
        meta={"topic": "tea", "rater": ["a", "b"], "score": "3", "n": 2},
    ),
    RatedReply(id="b", system="human", is_reference=True, ratings={"wit": (1, 2, 3)}),
]


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_ratings_come_back_the_same_from_an_export(tmp_path, format):
    write_items(RATED, tmp_path / f"r.{format}", format)
    parsed = read(tmp_path / f"r.{format}")
    assert (parsed.items, parsed.warnings) == (RATED, [])


def test_a_score_added_to_our_own_export_is_a_metric(tmp_path, save):
    write_items(RATED, tmp_path / "r.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    added = read(save("more.jsonl", [line | {"my_metric": 4} for line in lines])).items
    assert [item.metrics["my_metric"] for item in added] == [4, 4]


MTURK = {"system": "Input.system", "context": "Input.context", "reply": "Input.reply"}
MTURK |= {"score": "Answer.score", "rater": "WorkerId"}
TABBED = {"score": "human_average_rating", "reference": "all_references"}


@pytest.mark.parametrize(
    ("name", "columns", "expected", "turns", "references", "left_out"),
    [
        ("tabbed_references.csv", TABBED, [4.5, 1.5], 2, 2, 0),
        ("score_lists.json", None, [4, 4 / 3], 2, 0, 0),
        ("na_rating.json", None, [3.5, 2], 2, 0, 1),
        ("rated_whole_dialogue.json", None, [3.5], 2, 0, 0),
        ("same_rater_repeated.csv", None, [3, 3.5], 0, 0, 2),
        ("mturk_rejected.csv", MTURK, [5, 2, 4], 1, 0, 3),
        ("labelstudio_rating_cell.csv", None, [4.5, 1.5, 3.5], 1, 0, 0),
        ("labelstudio_bookkeeping_as_metrics.csv", None, [4.5, 1.5, 3.5], 1, 0, 0),
    ],
)
def test_the_sample_ratings_are_read_rightly(
    shared, name, columns, expected, turns, references, left_out
):
    parsed = read(shared / "samples/misread" / name, columns=columns)
    first = parsed.items[0]
    assert means(parsed) == pytest.approx(expected)
    assert (len(first.context), len(first.references), first.metrics) == (turns, references, {})
    assert sum(parsed.read_as.left_out.values()) == left_out


def test_the_sample_with_extra_aspects_has_one_metric(shared):
    first = read(shared / "samples/misread/extra_aspects.csv").items[0]
    assert ([*first.ratings], [*first.metrics]) == (["fluency", "empathy", "safety"], ["bleu"])


@pytest.mark.parametrize(
    "fields",
    [
        {"human_scores": {"fluency": [3], "safety": [5]}, "metrics": {"bleu": 0.1}},
        {"scores": {"fluency": 3, "safety": 5, "bleu": 0.1}},
    ],
)
def test_aspects_and_metrics_inside_one_field_stay_apart(save, fields):
    (item,) = read(save("r.jsonl", [{"system": "m", "reply": "Hi."} | fields])).items
    assert (item.ratings, item.metrics) == ({"fluency": (3,), "safety": (5,)}, {"bleu": 0.1})


RATED_CHATS = '{},conversation,overall\nalpha,"A: Tea?\nB: Yes.",4\nbeta,"A: Tea?\nB: Trains.",2\n'


def test_whole_dialogues_rated_for_each_bot_are_ratings(save):
    parsed = read(save("r.csv", RATED_CHATS.format("bot")))
    assert [(item.system, len(item.context)) for item in parsed.items] == [
        ("alpha", 2),
        ("beta", 2),
    ]
    assert means(parsed) == [4, 2]


def test_rated_dialogues_of_no_known_system_are_announced(save):
    parsed = read(path := save("r.csv", RATED_CHATS.format("variant")))
    assert parsed.kind == "dialogues"
    assert "'overall' looks like a rating" in parsed.warnings[0]
    assert means(read(path, columns={"system": "variant", "score": "overall"})) == [4, 2]
    assert not read(path, columns={"meta": "overall"}).warnings


def test_what_a_bot_said_names_no_system(save):
    assert (
        read(save("log.csv", "conversation,user,bot,rating\nc1,Tea?,Yes.,4\n")).kind == "dialogues"
    )


@pytest.mark.parametrize(("score", "warnings"), [(0.83, 1), (27.4, 1), (4, 0)])
def test_a_lone_score_with_fractions_is_announced(save, score, warnings):
    path = save("r.csv", f"system,reply,score\nGRU,Hi.,{score}\n")
    assert ["read as people's" in each for each in read(path).warnings] == [True] * warnings
    assert not read(path, columns={"score": "score"}).warnings
