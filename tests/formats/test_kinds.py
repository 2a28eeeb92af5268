"""Files in the shapes that public datasets and common programs give them."""

import json

import pytest

from coherence.formats import read
from coherence.records.errors import ColumnsNeededError, GroupingNeededError

TEA = ["Ann: Tea?", "Bob: Yes, please.", "Ann: Here."]
TURNS = [dict(zip(("speaker", "text"), turn.split(": "), strict=True)) for turn in TEA]


def lines(pattern):
    return "".join(pattern.format(n=n, **turn) for n, turn in enumerate(TURNS, 1))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("spanish.txt", lines("3/2/24 9:1{n} p. m. - {speaker}: {text}\n")),
        ("media.txt", lines("1/2/24, 9:1{n} - {speaker}: {text}\n1/2/24, 9:20 - Al: <No media>\n")),
        ("headings.txt", lines("{speaker}  0:0{n}\n{text}\n\n")),
        ("meeting.txt", lines("09:14:0{n} From {speaker} to Everyone:\n\t{text}\n")),
        ("today.txt", lines("{speaker} — Today at 10:0{n} AM\n{text}\n")),
        ("copied.txt", lines("{speaker}, [03.02.2024 09:1{n}]\n{text}\n\n")),
        ("dated.txt", lines("2024-01-01 10:00:0{n} {speaker}\n{text}\n\n")),
        ("bracketed.txt", lines("[{speaker}] [오후 3:1{n}] {text}\n")),
        ("month.txt", lines("[Jan 3, 2024 9:1{n} AM] {speaker}: {text}\n")),
        ("zone.txt", lines("2024-01-03T09:1{n}:00+01:00 {speaker}: {text}\n")),
        ("tabs.txt", lines("10:0{n}\t{speaker}\t{text}\n")),
        ("counted.txt", lines("{n}. {speaker}: {text}\n")),
        ("terminal.txt", lines("\x1b[1;32m{speaker}:\x1b[0m {text}\n")),
        ("quoted.csv", 'Ann: Tea?\n"Bob: Yes, please."\nAnn: Here.\n'),
        ("padded.csv", "Ann: Tea?,\nBob: Yes, please.\nAnn: Here.,\n"),
        ("stamped.csv", lines('"[03/02/2024, 09:14:0{n}] {speaker}: {text}"\n')),
        ("headless.csv", lines('{speaker},"{text}"\n') + 'Bob,""\n'),
        ("creators.json", {"log": [{"creator": t["speaker"], "text": t["text"]} for t in TURNS]}),
        (
            "nested.json",
            {
                "value": [
                    {
                        "from": {"user": {"displayName": t["speaker"]}},
                        "body": {"content": t["text"]},
                    }
                    for t in TURNS
                ]
            },
        ),
        (
            "parallel.jsonl",
            [{"dialogue": [t["text"] for t in TURNS], "speakers": ["Ann", "Bob", "Ann"]}],
        ),
        (
            "reddit.jsonl",
            [TURNS[n] | {"id": f"c{n}", "parent_id": f"t1_c{n - 1}"} for n in (2, 0, 1)],
        ),
        (
            "tweets.csv",
            "tweet_id,author_id,text,response_tweet_id,in_response_to_tweet_id\n"
            '2,Bob,"Yes, please.",3,1\n1,Ann,Tea?,2,\n3,Ann,Here.,,2\n',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_one_dialogue_is_read_however_it_was_saved(save, said, name, content):
    assert said(read(save(name, content))) == [TEA]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pretty.json", "".join(json.dumps({"log": TURNS}, indent=1) for _ in "12")),
        (
            "folders.csv",
            "folder,dialogueID,from,text\n"
            + "".join(lines(f'{folder},1.tsv,{{speaker}},"{{text}}"\n') for folder in "34"),
        ),
        ("cells.csv", f'"{lines("{speaker}: {text}" + chr(10))}"\n' * 2),
    ],
    ids=["back to back", "an id in each folder", "a cell for each"],
)
def test_dialogues_stay_apart(save, said, name, content):
    assert said(read(save(name, content))) == [TEA, TEA]


def test_a_bots_log_has_an_exchange_in_each_row(save, said):
    log = "session_id,turn,user_message,bot_response\ns,2,Milk?,No.\ns,1,Tea?,Yes.\n"
    parsed = read(save("log.csv", log))
    assert said(parsed) == [["user: Tea?", "assistant: Yes.", "user: Milk?", "assistant: No."]]
    assert parsed.read_as.columns == {
        "session_id": "dialogue_id",
        "turn": "turn_number",
        "user_message": "text",
        "bot_response": "text",
    }


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("log.json", [{"log": [{"by": "Ann", "text": "Tea?"}] * 2}], "alternate A and B"),
        ("log.csv", "chat_id,by,text\n1,Ann,Tea?\n1,Ann,Now?\n", "alternate A and B"),
        ("labels.csv", "good,I like it.\nbad,Not me.\n" * 2, "read as the speaker"),
        ("film.srt", "1\n00:00:01,000 --> 00:00:02,000\nTea?\n", "no speakers were found"),
    ],
)
def test_a_doubt_about_the_speakers_is_warned_of(save, name, content, warning):
    assert warning in read(save(name, content)).warnings[0]


def test_a_question_says_what_is_unclear_apart_from_the_options(save):
    with pytest.raises(ColumnsNeededError) as columns:
        read(save("script.csv", "character,dialogue\nAnn,Tea?\nBob,Yes.\n"))
    assert columns.value.problem == "the columns 'character', 'dialogue' were not recognised"
    with pytest.raises(GroupingNeededError) as grouping:
        read(save("again.csv", "id,turn,text\n" + "x,1,Tea?\nx,2,Yes.\n" * 2))
    assert grouping.value.header == ("id", "turn", "text")


@pytest.mark.parametrize(
    ("table", "outputs"),
    [
        ("context,response\nTea?,Yes.\n", {"response": {"0": "Yes."}}),
        (
            "variant,context,response\nbase,Tea?,Yes.\ntuned,Tea?,No.\n"
            "base,Now?,No.\ntuned,Now?,Yes.\n",
            {"base": {"0": "Yes.", "1": "No."}, "tuned": {"0": "No.", "1": "Yes."}},
        ),
        (
            "model_a,model_b,prompt,response_a,response_b\nx,y,Tea?,Yes.,No.\ny,x,Now?,Soon.,Later.\n",
            {"x": {"0": "Yes.", "1": "Later."}, "y": {"0": "No.", "1": "Soon."}},
        ),
        (
            "question,contexts,answer,ground_truth\nWhen?,It sails at nine.,At nine.,Nine.\n",
            {"answer": {"0": "At nine."}},
        ),
    ],
    ids=["one system", "any name for the system", "an arena", "retrieved passages"],
)
def test_each_reply_goes_to_its_system(save, table, outputs):
    assert read(save("outputs.csv", table)).outputs == outputs


def test_an_instruction_and_its_input_are_one_turn_after_pairs_of_history(save):
    record = {"history": [["Hi", "Hello"]], "instruction": "Translate.", "input": "Tee"}
    (item,) = read(save("alpaca.json", [record | {"output": "Tea"}])).items
    assert [turn.text for turn in item.context] == ["Hi", "Hello", "Translate.\n\nTee"]


def test_a_comma_parts_ratings_in_a_column_of_lists(save):
    parsed = read(save("r.csv", 'model,reply,ratings\na,Yes.,"3,4"\nb,No.,"1,2,2"\n'))
    assert [item.ratings["overall"] for item in parsed.items] == [(3, 4), (1, 2, 2)]


def test_a_record_for_each_rater_gives_ratings_by_aspect(save):
    rated = {"expert_annotations": [{"fluency": 2}], "turker_annotations": [{"fluency": 4}] * 2}
    (item,) = read(save("r.jsonl", [{"model": "a", "reply": "Yes."} | rated])).items
    assert item.ratings == {"fluency": (2, 4, 4)}


@pytest.mark.parametrize(
    "annotation",
    [
        {"annotator": 7, "lead_time": 3.2, "fluency": 4},
        {"completed_by": 7, "result": [{"from_name": "fluency", "value": {"rating": 4}}]},
    ],
)
def test_an_annotations_bookkeeping_is_no_rating(save, annotation):
    record = {"data": {"model": "a"}, "reply": "Yes.", "annotations": [annotation]}
    (item,) = read(save("r.jsonl", [record]), columns={"system": "data.model"}).items
    assert item.ratings == {"fluency": (4,)}


def test_a_question_about_one_column_keeps_the_roles_of_the_others(save):
    with pytest.raises(ColumnsNeededError) as asked:
        read(save("r.csv", "system,fluency,coherence,bleu\na,4,3.5,0.1\nb,2,2.5,0.2\n"))
    assert asked.value.roles == {"fluency": "score", "bleu": "metric"}


def test_ubuntus_marks_are_not_part_of_a_reply(save):
    table = (
        "Context,Ground Truth Utterance,Distractor_0\nhi __eou__ __eot__,ok __eou__,no __eou__\n"
    )
    (item,) = read(save("test.csv", table)).items
    assert (item.gold, item.candidates[0].text) == ("ok", "no")


def test_the_samples_of_questions_give_their_answers(shared):
    folder = shared / "samples/misread"
    questions = read(folder / "label_context_reply.tsv").items
    assert [(q.gold, len(q.candidates)) for q in questions] == [
        ("about an hour", 1),
        ("at nine", 1),
    ]
    (passage,) = read(folder / "squad2_unanswerable.json").items
    assert [each.references for each in passage.exchanges] == [("at nine",), ("CANNOTANSWER",)]


@pytest.mark.parametrize(
    ("firsts", "turns", "warned"),
    [
        (["Tea?", "My room is number 12"], 4, False),
        (["Why?", "Why?", "And then?"], 6, False),
        (["hi", "thanks"], 2, True),
        (["Ann", "Bob", "Ann"], 3, False),
        (["Speaker 1", "Speaker 2"], 2, False),
    ],
)
def test_pairs_are_exchanges_or_have_speakers_and_a_guess_is_announced(save, firsts, turns, warned):
    parsed = read(save("pairs.jsonl", [{"dialog": [[first, "Yes."] for first in firsts]}]))
    assert (len(parsed.items[0].turns), bool(parsed.warnings)) == (turns, warned)
