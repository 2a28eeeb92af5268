import datetime
import gzip

import pytest

from coherence.formats import read
from coherence.records.errors import ColumnsNeededError, InputError

TEA = [["A: Tea?", "B: Yes, please."]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lists.jsonl", [["Tea?", "Yes, please."]]),
        ("tagged.json", [["A: Tea?", "B: Yes, please."]]),
        ("pairs.json", [{"turns": [["A", "Tea?"], ["B", "Yes, please."]]}]),
        ("one.json", {"messages": [["A", "Tea?"], ["B", "Yes, please."]]}),
        ("rated.csv", "id;speaker;text;model;score\nx;A;Tea?;m;3\nx;B;Yes, please.;m;4"),
        ("wrapped.json", {"data": [{"dialog": ["Tea? ", " Yes, please."], "act": [2, 1]}]}),
        ("keyed.json", {"tea": {"utterances": ["Tea?", "Yes, please."]}}),
        ("literal.jsonl", "{'fname': 'x', 'dialogue': '#Person1#:Tea? #Person2#: Yes, please.'}"),
        ("fenced.json", '```json\n[["Tea?",\n"Yes, please."]]\n```\n'),
        ("hub.csv", 'id,dialogue,summary,topic\nx,"#Person1#: Tea?\n#Person2#: Yes, please.",s,t'),
        ("text.csv", 'id,text\nx,"A: Tea?\nB: Yes, please."'),
        ("daily.txt", "Tea? __eou__ Yes, please. __eou__\n"),
        ("spaced.txt", "A: Tea?\n\nB: Yes, please.\n"),
        ("pipes.txt", "Speaker|Utterance\nA|Tea?\nB|Yes, please."),
        ("index.csv", ',Dialogue ID,Turn,Speaker,Text\n0,x,10,B,"Yes, please."\n1,x,9,A,Tea?'),
        ("merged.csv", "dialogue;speaker;text\nx;A;Tea?\n;B;Yes, please."),
        ("codes.csv", "dialogue_id;turn_id;text\nx;zz;Tea?\nx;aa;Yes, please."),
        ("two-headers.csv", "Dialogue;;Content\nid;speaker;text\nx;A;Tea?\nx;B;Yes, please."),
        ("padded.csv", 'id , speaker , text\nx , A , "Tea?" \nx , B , "Yes, please." \n'),
    ],
)
def test_each_layout_gives_the_same_dialogue(save, said, name, content):
    parsed = read(save(name, content))
    assert (said(parsed), parsed.skipped) == (TEA, [])


def test_chat_roles_stay_and_the_system_prompt_is_left_out(save, said):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Tea?"}]},
        {"role": "assistant", "content": "Yes."},
    ]
    parsed = read(save("chat.jsonl", [{"messages": messages}]))
    assert said(parsed) == [["user: Tea?", "assistant: Yes."]]
    assert parsed.read_as.left_out == {"system messages": 1}


def test_sharegpt_is_read(save, said):
    turns = [{"from": "human", "value": "Tea?"}, {"from": "gpt", "value": "Yes."}]
    parsed = read(save("share.json", [{"id": "s1", "conversations": turns}]))
    assert (parsed.items[0].id, said(parsed)) == ("s1", [["human: Tea?", "gpt: Yes."]])


def test_a_speaker_called_system_stays_outside_chat_logs(save, said):
    turns = [{"speaker": "user", "text": "A taxi."}, {"speaker": "system", "text": "Where to?"}]
    assert said(read(save("woz.jsonl", [{"turns": turns}]))) == [
        ["user: A taxi.", "system: Where to?"]
    ]


def test_a_colon_in_a_continued_line_makes_no_speaker(save, said):
    parsed = read(
        save(
            "typed.txt", "Pilot study\nAnn: Keys?\nDr. Lee: Gone.\nNote to self: a hook.\nAnn: Oh."
        )
    )
    assert said(parsed) == [["Ann: Keys?", "Dr. Lee: Gone.\nNote to self: a hook.", "Ann: Oh."]]
    assert [skipped.place for skipped in parsed.skipped] == ["line 1"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_plain_lines_are_utterances(save, pack):
    lines = ["[laughs] Well, chat, whatever.", "None", "Time: 23:15", '"Quoted', "text"]
    parsed = read(save("lines.txt.gz", pack("\n\n".join(lines).encode())))
    assert parsed.kind == "utterances"
    assert [(item.id, item.text) for item in parsed.items] == list(zip("01234", lines, strict=True))


def test_prose_with_as_many_commas_on_each_line_is_no_table(save):
    assert read(save("prose.txt", "Well, I think, yes.\n" * 10)).kind == "utterances"


def test_speakers_may_be_numbers_but_a_time_is_none(save, said):
    assert said(read(save("typed.txt", "1: When?\n2: At\n9:15"))) == [["1: When?", "2: At\n9:15"]]


@pytest.mark.parametrize(
    "table", ["id,text,label\n1,Hi,kind\n", "Dialogue;\nWer;Was\nA;Hi\nB;Oh\n"]
)
def test_a_known_word_alone_does_not_settle_the_columns(save, table):
    with pytest.raises(ColumnsNeededError):
        read(save("table.csv", table))


def test_a_named_format_overrules_detection(save):
    path = save("lines.txt", "A: one\nB: two\n")
    assert [item.text for item in read(path, format="utterances").items] == ["A: one", "B: two"]
    with pytest.raises(InputError, match="not in the format 'quac'"):
        read(path, format="quac")
    with pytest.raises(InputError, match="Did you mean 'coqa'"):
        read(path, format="cocqa")


def test_a_damaged_line_is_reported_and_later_items_keep_their_numbers(save):
    parsed = read(save("chat.jsonl", '["a", "b"\n["c", "d"]\n\n{"turns": []}\n["e", "f"]\n'))
    assert [item.id for item in parsed.items] == ["1", "3"]
    assert [skipped.place for skipped in parsed.skipped] == ["line 1", "line 4"]


def test_a_json_list_that_was_cut_short_is_refused_whole(save):
    with pytest.raises(InputError, match=r"cut\.json, line 4: not valid JSON"):
        read(save("cut.json", '[\n{"dialog": ["a", "b"]},\n{"dialog": ["c", "d"]},\n{"dia'))


def test_repeated_ids_get_a_suffix_and_a_warning(save):
    parsed = read(
        save("same.jsonl", [{"id": id, "turns": ["Hi"]} for id in ("a", "a~2", "a", "a")])
    )
    assert [item.id for item in parsed.items] == ["a", "a~2", "a~3", "a~4"]
    assert "line 3; line 4" in parsed.warnings[0]


def test_half_an_emoji_becomes_a_character_that_can_be_stored(save):
    (item,) = read(save("cut.jsonl", r'["Hi \ud83d", "\ud83d\udc4b"]')).items
    assert [turn.text for turn in item.turns] == ["Hi \ufffd", "👋"]


def test_a_stray_quotation_mark_swallows_no_rows(save, said):
    parsed = read(save("quote.csv", 'id,speaker,text\nx,A,"Dune is on\nx,B,"Good, thanks"\n'))
    assert said(parsed) == [['A: "Dune is on', "B: Good, thanks"]]
    assert "line 2" in parsed.warnings[0]


def test_rows_that_do_not_fit_are_reported_by_line(save):
    table = 'id,speaker,text\nx,A,"Two\nlines"\nx,B,Yes, please\nid,speaker,text\nx,A,\n'
    assert [each.place for each in read(save("bad.csv", table)).skipped] == [
        f"line {number}" for number in (4, 5, 6)
    ]


def test_turn_numbers_that_begin_again_within_a_dialogue_are_asked_about(save):
    with pytest.raises(InputError, match=r"line 4: the turn numbers of dialogue 'x' begin again"):
        read(save("twice.csv", "id,turn,text\nx,1,Tea?\nx,2,Yes\nx,1,Milk?\nx,2,No\n"))


def test_ids_that_differ_only_in_case_are_warned_of(save):
    parsed = read(save("case.csv", "id,speaker,text\ntea,A,Tea?\nTEA,B,Yes\n"))
    assert "'tea', 'TEA'" in parsed.warnings[0]


def test_unknown_columns_are_offered_for_mapping(save, said):
    path = save("de.csv", "Studie;;;\nNr.;Wer;Was;Art\n1;A;Tea?;chat\n1;B;Yes, please.;chat\n")
    with pytest.raises(ColumnsNeededError, match=r"de\.csv, line 2") as error:
        read(path)
    assert error.value.header == ("Nr.", "Wer", "Was", "Art")
    assert error.value.rows[0] == ("1", "A", "Tea?", "chat")
    assert said(read(path, columns={"dialogue_id": "Nr.", "speaker": "wer", "text": "Was"})) == TEA
    with pytest.raises(ColumnsNeededError, match="no column 'Wo'"):
        read(path, columns={"dialogue_id": "Wo", "text": "Was"})


def test_a_column_that_might_name_the_dialogue_is_not_ignored(save):
    with pytest.raises(ColumnsNeededError):
        read(save("turns.csv", "Gespräch,speaker,text\n1,A,Tea?\n2,A,Coffee?\n"))


def test_mapped_json_keys_give_hypotheses(save):
    path = save("own.jsonl", [{"talk": "A: Tea?\nB: No.", "says": "B wants tea", "ok": "no"}])
    columns = {"whole dialogue": "talk", "hypothesis": "says", "label": "ok"}
    (claim,) = read(path, columns=columns).items
    assert (len(claim.turns), claim.hypothesis, claim.label) == (2, "B wants tea", False)


def test_the_hub_export_of_convent_is_read_from_csv(save, said):
    table = (
        "id,type,dialog_num_list,dialog_speaker_list,dialog_text_list,h,entailment,dialog_source\n"
        "7,fact,\"[1, 2]\",\"['A', 'B']\",\"['Tea?', 'Yes, please.']\",B wants tea,True,SW1\n"
    )
    parsed = read(save("convent.csv", table))
    assert (said(parsed), parsed.items[0].group, parsed.items[0].label) == (TEA, "SW1", True)


def test_cells_that_excel_converted_read_as_they_were_typed(save, workbook, said):
    rows = [["Pilot"], [], ["ID", "Speaker", "Text"], [1, "A", datetime.time(23, 15)], [1, "B", 42]]
    parsed = read(save("book.xlsx", workbook(Notes=[["Ask Ann", "soon"]], Data=rows)))
    assert (parsed.items[0].id, said(parsed)) == ("1", [["A: 23:15", "B: 42"]])


def test_parquet_is_read(tmp_path, said):
    import pyarrow.parquet

    table = pyarrow.table({"dialog": [["Tea?", "Yes, please."]]})
    pyarrow.parquet.write_table(table, tmp_path / "hub.parquet")
    assert said(read(tmp_path / "hub.parquet")) == TEA
