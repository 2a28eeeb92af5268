"""Layouts that people's own files have, and what the import says about them."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.features.reconstruction.pasted import read_pasted
from coherence.formats import read, read_text, write_items
from coherence.records.errors import ColumnsNeededError, InputError
from coherence.records.items import Dialogue, Turn

TEA = ["Ann: Tea?", "Bob: Yes, please."]
ASKED, ANSWERED = {"speaker": "Ann", "text": "Tea?"}, {"speaker": "Bob", "text": "Yes, please."}


def node(parent, role, text):
    return {"parent": parent, "message": {"author": {"role": role}, "content": {"parts": [text]}}}


@pytest.mark.parametrize(
    ("name", "speakers", "last"),
    [
        ("scene_rows.csv", ["Potter Helper", "Visitor Clerk", "Cook Baker"], "Old yeast."),
        ("unknown_header_dialogue_cell.csv", ["User 1 User 2 User 1 User 2"] * 2, "Here you are."),
        ("keyed_content.json", ["agent_1 agent_1 agent_2", "agent_1 agent_2"], "At nine."),
        ("preference_pairs.json", ["human gpt"], "Old yeast."),
        ("tool_calls.jsonl", ["user assistant"] * 4, "👍🏽"),
        ("numbered_persona.txt", ["A B A B"] * 2, "i mend clocks ."),
        ("reply_tree.jsonl", ["p q p"], "Thanks, I will try it."),
        ("phone_chat_ios.txt", ["Potter Helper Potter Helper"], "Tea?"),
        ("hindi_speakers.txt", ["ग्राहक दुकानदार ग्राहक दुकानदार"], "दस रुपये।"),
        ("messenger_newest_first.json", ["Guest Cook Guest"], "See you there."),
        ("telegram_styled_text.json", ["Gardener Neighbour Gardener"], "Fine by me."),
        ("discord_author_object.json", ["rook rook pawn knight"], "Me too."),
        ("claude_two_chats.json", ["human assistant"] * 2, "The reef knot."),
        ("chatgpt_regenerated.json", ["user assistant"], "Miso, in ten minutes."),
        ("parlai_text_labels.txt", ["A B A B", "A B"], "Only a little."),
        ("headerless_speaker_tab_text.txt", ["USER SYSTEM USER", "USER SYSTEM"], "One, upstairs."),
        ("stray_quotes_swallow_rows.csv", ["1 2", "3 4", "5 6"], "And to you."),
    ],
)
def test_each_sample_gives_its_dialogues_and_survives_export(
    shared, tmp_path, name, speakers, last
):
    parsed = read(shared / "samples/misread" / name)
    assert [" ".join(turn.speaker for turn in item.turns) for item in parsed.items] == speakers
    assert (parsed.items[-1].turns[-1].text, parsed.skipped) == (last, [])
    write_items(parsed.items, tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl").items == parsed.items


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("named.json", [{"uuid": "x", "log": [ASKED, None, ANSWERED]}]),
        ("keyed.json", {"x": {"content": [ASKED, ANSWERED, {"speaker": "Ann", "photo": "a"}]}}),
        ("authors.json", {"messages": [{"author": {"name": "Ann"}, "text": "Tea?"}, ANSWERED]}),
        ("newest.json", {"messages": [ANSWERED | {"ts": "17"}, ASKED | {"ts": 5}]}),
        ("replies.jsonl", [ANSWERED | {"id": 2, "parent": 1}, ASKED | {"id": 1, "parent": None}]),
        (
            "styled.json",
            {
                "messages": [
                    {"type": "service", "date": "2024-01-01", "text": "Ann joined"},
                    ASKED,
                    {"from": "Bob", "text": ["Yes, ", {"type": "bold", "text": "please"}, "."]},
                ]
            },
        ),
        (
            "tree.json",
            {
                "current_node": "b",
                "mapping": {
                    "a": node(None, "Ann", "Tea?"),
                    "b": node("a", "Bob", "Yes, please."),
                    "c": node("a", "Bob", "No."),
                },
            },
        ),
        ("cell.csv", 'topic,Generated\ndrinks,"Ann: Tea?\nBob: Yes, please."'),
        ("times.csv", "time;speaker;text\n2024-01-02;Bob;Yes, please.\n2024-01-01;Ann;Tea?"),
        ("odd.csv", "id;turn;speaker;text\nx;1;Ann;Tea?\nx;N/A;Bob;Yes, please."),
        ("exchange.csv", "id;turn;speaker;text\nx;1;Ann;Tea?\nx;1;Bob;Yes, please."),
        ("duration.csv", "id;speaker;text;time\nx;Ann;Tea?;30\nx;Bob;Yes, please.;12"),
        ("hub.jsonl", [{"turns": {key: [ASKED[key], ANSWERED[key]] for key in ASKED}}]),
        ("pandas.json", {key: {"0": ASKED[key], "1": ANSWERED[key]} for key in ASKED}),
        ("tabs.txt", "Ann\tTea?\nBob\tYes, please.\n"),
        (
            "ios.txt",
            "\u200e[3/2/24, 9:14:05\u202fAM] Ann: Tea?\n[3/2/24, 9:15:10] Bob: Yes, please.",
        ),
        (
            "android.txt",
            "3.2.24, 09:13 - Ann joined\n3.2.24, 09:14 - Ann: Tea?\n"
            "3.2.24, 09:15 - Bob: Yes, please.",
        ),
        ("irc.txt", "[09:14] <Ann> Tea?\n[09:15] <Bob> Yes, please."),
        ("after.txt", "Ann (09:14): Tea?\nBob (09:15): Yes, please."),
        ("bold.txt", "**Ann:** Tea?\n**Bob**: Yes, please."),
    ],
)
def test_each_layout_gives_the_same_turns(save, said, name, content):
    parsed = read(save(name, content))
    assert (said(parsed), parsed.skipped) == ([TEA], [])


CHAT = [("system", "Be brief."), ("user", "Tea?"), ("tool", "Found 2"), ("assistant", "Yes.")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("chat.jsonl", [{"messages": [{"role": who, "content": text} for who, text in CHAT]}]),
        ("pairs.json", [{"turns": CHAT}]),
        ("rows.csv", "id,speaker,text\n" + "\n".join(f"x,{who},{text}" for who, text in CHAT)),
        ("typed.txt", "\n".join(f"{who}: {text}" for who, text in CHAT)),
    ],
)
def test_system_and_tool_messages_are_counted_in_every_format(save, said, name, content):
    parsed = read(path := save(name, content))
    assert said(parsed) == [["user: Tea?", "assistant: Yes."]]
    assert parsed.read_as.left_out == {"system messages": 1, "tool messages": 1}
    assert said(read(path, keep=["system messages"]))[0][0] == "system: Be brief."


def test_an_export_keeps_the_system_messages_that_its_dataset_has(tmp_path):
    item = Dialogue(id="d", turns=tuple(Turn(speaker=who, text=text) for who, text in CHAT))
    write_items([item], tmp_path / "out.jsonl")
    assert read(tmp_path / "out.jsonl").items == [item]


def test_metas_exports_are_unescaped(save, said):
    message = {"sender_name": "Zo\u00c3\u00ab", "timestamp_ms": 1, "content": "caf\u00c3\u00a9"}
    assert said(read(save("meta.json", {"messages": [message]}))) == [["Zoë: café"]]


@pytest.mark.parametrize(
    "pair",
    [
        {"prompt": "Tea?", "chosen": "Yes."},
        {"prompt": "Tea?", "chosen": [["user", "Tea?"], ["assistant", "Yes."]]},
        {"messages": [["user", "Tea?"]], "chosen": {"role": "assistant", "content": "Yes."}},
        {"chosen": "\n\nuser: Tea?\n\nassistant: Yes."},
    ],
)
def test_a_preference_pair_keeps_its_rejected_reply(save, said, pair):
    parsed = read(save("pairs.jsonl", [pair | {"rejected": "No."}]))
    assert said(parsed) == [["user: Tea?", "assistant: Yes."]]
    assert parsed.items[0].meta == {"rejected": "No."}


def test_several_columns_name_a_dialogue_together(save):
    rows = "1,1,1,A,a\n1,1,2,B,b\n2,1,1,A,c\n2,1,2,B,d"
    for header in ("Episode,Scene", "Episode,Dialogue_ID"):
        parsed = read(save("show.csv", f"{header},turn,speaker,text\n{rows}"))
        assert [item.id for item in parsed.items] == ["1/1", "2/1"]
    path = save("own.csv", f"Folge,Szene,turn,speaker,text\n{rows}")
    assert len(read(path, columns={"dialogue_id": ["Folge", "Szene"]}).items) == 2


def test_a_column_that_may_name_dialogues_is_used_or_asked_about(save):
    rows = ",speaker,text\n1,A,a\n1,B,b\n2,A,c\n2,B,d"
    assert len(read(save("id.csv", f"Exchange_ID{rows}")).items) == 2
    with pytest.raises(ColumnsNeededError, match="mood"):
        read(path := save("mood.csv", f"mood{rows}"))
    assert [item.meta for item in read(path, grouping="none").items] == [{"mood": list("1122")}]


def test_speakers_that_differ_only_in_case_are_warned_of():
    assert "nearly the same" in read_text("Ann: a\nBob: b\nANN: c\nBob: d").warnings[0]


def test_the_reading_is_stated_and_can_be_overruled(save):
    path = save("t.csv", "speaker,text,time\nA,café,1\nB,b,2\n\nA,c,3\nB,d,4".encode("cp850"))
    parsed = read(path, encoding="cp850")
    assert (len(parsed.items), parsed.items[0].turns[0].text) == (2, "café")
    assert parsed.read_as.model_dump() == {
        "format": "table",
        "encoding": "cp850",
        "columns": {"speaker": "speaker", "text": "text", "time": "meta"},
        "grouping": "empty-lines",
        "left_out": {},
    }
    assert len(read(path, encoding="cp850", grouping="none").items) == 1
    with pytest.raises(InputError, match=r"t\.csv, line 2: .* not utf-8"):
        read(path, encoding="utf-8")
    with pytest.raises(InputError, match="no text encoding 'rot13'"):
        read(path, encoding="rot13")


def test_a_mapping_reaches_into_nested_records(save, said):
    rows = [
        {"t": 1, "by": {"nick": t["speaker"]}, "b": [{"s": t["text"]}]} for t in (ASKED, ANSWERED)
    ]
    columns = {"dialogue_id": "t", "speaker": "by.nick", "text": "b.0.s"}
    assert said(read(save("nested.jsonl", rows), columns=columns)) == [TEA]


def test_two_columns_that_could_be_the_dialogue_are_asked_about(save):
    with pytest.raises(ColumnsNeededError):
        read(save("two.csv", 'old,new\n"A: a\nB: b","A: c\nB: d"'))


def test_pasted_text_loses_its_times_and_needs_no_speakers(said):
    assert said(read_text("[10:02] Bob: Hi\n[10:03] Ann: Hello")) == [["Bob: Hi", "Ann: Hello"]]
    assert said(read_text("Hi\nHello")) == [["A: Hi", "B: Hello"]]
    assert said(read_text(json.dumps([ASKED, ANSWERED]))) == [TEA]


def test_a_dialogue_to_try_loses_no_line_in_silence():
    assert read_pasted("[10:02] Ann: Tea?\n\n[10:03] Bob: Yes, please.").turns[0] == Turn(**ASKED)
    with pytest.raises(InputError, match="line 1: The line has no speaker"):
        read_pasted("Hi\nA: one\nB: two")


def test_numbered_lines_and_parlai_keep_personas_as_meta(save, said):
    numbered = "1 your persona: i row.\n2 tea ?\tyes .\n"
    keyed = "text:your persona: i row.\\ntea ?\tlabels:yes .\tepisode_done:True\n"
    for text in (numbered, keyed):
        parsed = read(save("talk.txt", text * 2))
        assert said(parsed) == [["A: tea ?", "B: yes ."]] * 2
        assert parsed.items[1].meta == {"your persona": ["i row."]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("saved.csv", "0.0;is it cool;no;a goat\n1.0;is it cool;no;so wait\n"),
        ("douban.txt", "0\tis it cool\tno\ta goat\n1\tis it cool\tno\tso wait\n"),
        (
            "ubuntu.csv",
            "Context,Utterance,Label\n"
            + "".join(
                f"is it cool __eou__ __eot__ no __eou__ __eot__,{r}\n"
                for r in ("a goat,0", "so wait,1.0")
            ),
        ),
    ],
)
def test_labelled_replies_to_one_context_are_a_question(save, name, content):
    (question,) = read(save(name, content)).items
    assert [turn.text for turn in question.context] == ["is it cool", "no"]
    assert (question.gold, question.options) == ("so wait", ("a goat", "so wait"))


def test_squads_unanswerable_question_is_an_abstention(save):
    span = {"text": "nine", "answer_start": 3}
    qas = [{"question": "When?", "answers": [span]}, {"question": "Who?", "answers": []}]
    official = {"data": [{"paragraphs": [{"context": "At nine.", "qas": [*qas, {}]}]}]}
    hub = [
        {
            "context": "At nine.",
            "question": q["question"],
            "answers": {key: [a[key] for a in q["answers"]] for key in span},
        }
        for q in qas
    ]
    for path in (save("squad.json", official), save("hub.jsonl", hub)):
        (item,) = read(path).items
        assert [each.references for each in item.exchanges] == [("nine",), ("CANNOTANSWER",)]


@pytest.mark.parametrize("format", ["jsonl", "csv", "xlsx", "study"])
def test_meta_and_credit_come_back_from_an_export(tmp_path, format):
    meta = {"topic": "tea", "mood": ["glad", "=sad"], "system": "m", "score": "3", "text": "t"}
    item = Dialogue(
        id="0", turns=(Turn(**ASKED), Turn(**ANSWERED)), correct_order=(2, 1), meta=meta
    )
    credit = {"licence": "CC BY 4.0", "citation": "Ann, 2020"}
    write_items([item], tmp_path / f"out.{format}", format, credit)
    parsed = read(tmp_path / f"out.{format}")
    assert (parsed.items, parsed.credit) == ([item], credit)


FURTHER = ["topic", "emotion", "Notes", "label", "name", "value", "summary", "time", "source", "h"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cells")


@given(
    shape=st.sampled_from(["rows", "messages", "cell", "question", "passage"]),
    further=st.lists(st.sampled_from(FURTHER), unique=True, max_size=3),
    speakers=st.lists(
        st.sampled_from(["user", "assistant", "system", "tool"]), min_size=2, max_size=4
    ),
    as_csv=st.booleans(),
)
def test_no_cell_is_dropped_unless_it_is_counted(folder, shape, further, speakers, as_csv):
    cells = []

    def cell():
        cells.append(f"<{len(cells)}>")
        return cells[-1]

    def record(**fields):
        return fields | {name: cell() for name in further}

    if shape == "rows":
        records = [record(dialogue_id="d", speaker=who, text=cell()) for who in speakers]
    elif shape == "messages":
        records = [record(messages=[record(role=who, content=cell()) for who in speakers])]
    elif shape == "cell":
        records = [record(dialogue="\n".join(f"{who}: {cell()}" for who in speakers))]
    elif shape == "question":
        records = [record(context=cell(), gold=cell(), false_1=cell())]
    else:
        qas = [record(question=cell(), answers=[{"text": cell()}])]
        records = [record(paragraphs=[record(context=cell(), qas=qas)])]
    with (path := folder / ("in.csv" if as_csv else "in.jsonl")).open("w", newline="") as file:
        if as_csv:
            rows = [
                [c if isinstance(c, str) else json.dumps(c) for c in r.values()] for r in records
            ]
            csv.writer(file).writerows([list(records[0]), *rows])
        else:
            file.writelines(json.dumps(each) + "\n" for each in records)
    try:
        parsed = read(path)
    except InputError:
        assert {"h", "label"} <= set(further) or not {"user", "assistant"} & set(speakers)
        return
    kept = "".join(item.model_dump_json() for item in parsed.items)
    lost = [each for each in cells if each not in kept]
    cells_in_a_message = 1 + len(further) * (shape != "cell")
    assert len(lost) == sum(parsed.read_as.left_out.values()) * cells_in_a_message
