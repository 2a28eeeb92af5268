import pytest

from coherence.formats import read_predictions, read_rows
from coherence.records.errors import InputError

NEEDED = ["question_id", "verdict"]
ROW = {"question_id": "q1", "verdict": "wrong"}


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", [{"questionId": "q1", "Verdict": " wrong"}], "line 1"),
        ("a.json", {"judgements": [ROW]}, "item 1"),
        ("a.csv", "Round one;\n;\nQuestion ID ;VERDICT\nq1;wrong\n", "line 4"),
        ("a.txt", "questionid\tverdict\r\nq1\twrong".encode("utf-16"), "line 2"),
    ],
)
def test_rows_come_with_their_place_and_plain_keys(save, name, content, place):
    assert read_rows(save(name, content), NEEDED) == [(place, ROW)]


def test_every_sheet_with_the_columns_is_read(save, workbook):
    book = workbook(Guide=[["Fill it in"]], Ann=[NEEDED, ["q1", "wrong"]], Bo=[NEEDED, [2]])
    assert read_rows(save("filled.xlsx", book), NEEDED) == [
        ("sheet Ann, row 2", ROW),
        ("sheet Bo, row 2", {"question_id": "2", "verdict": ""}),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question_id,rater\nq1,Ann\n", "line 1: there is no column 'verdict'"),
        ("a.csv", "question_id,verdict\nq1,wrong,really\n", "line 2: The row has 3 cells"),
        ("a.jsonl", [ROW, {"question_id": "q2"}], "line 2: 'verdict' is missing"),
    ],
)
def test_no_row_is_dropped(save, name, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(save(name, content), NEEDED)


def test_a_run_export_keeps_its_other_keys_and_its_failed_items(save):
    rows = [{"id": 7, "order": ["2", 1.0], "raw": "2 1"}, {"id": "b", "error": "Timed out"}]
    assert read_predictions(save("run.jsonl", rows)) == {
        "7": {"order": [2, 1], "raw": "2 1"},
        "b": {"error": "Timed out"},
    }


def test_predictions_without_ids_are_numbered_from_zero(save):
    path = save("run.json", [{"label": True}, {"label": False}])
    assert read_predictions(path) == {"0": {"label": True}, "1": {"label": False}}


def test_quac_and_coqa_predictions_are_keyed_by_question(save):
    quac = save("quac.json", {"qid": ["a_q#0", "a_q#1"], "best_span_str": ["Mira", ""]})
    coqa = save("coqa.json", [{"id": "a", "turn_id": 1, "answer": "Mira"}])
    assert read_predictions(quac) == {"a_q#0": {"answer": "Mira"}, "a_q#1": {"answer": ""}}
    assert read_predictions(coqa) == {"a_q#1": {"answer": "Mira"}}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "a", "reply": "Hi"}] * 2, "line 2: 'a' already has a prediction, at line 1"),
        ([{"id": "a", "turns": ["Hi"]}], "holds no predictions"),
        ([{"qid": ["a", "b"], "best_span_str": ["x"]}], "2 ids in 'qid', but 1"),
    ],
)
def test_doubtful_predictions_are_refused(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_predictions(save("run.jsonl", rows))


def rows_or_fault(path):
    try:
        return read_rows(path, NEEDED)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    ("name", "head", "row", "tail"),
    [
        ("a.jsonl", "\ufeff", '{"question_id": "q#", "Verdict": "é 😀"}\r\n\n', ""),
        ("a.jsonl", "", '{"question_id": "q#", "verdict": 1}\n', '{"question_id": '),
        ("a.jsonl", "```json\n", '{"question_id": "q#", "verdict": 1}\n', "```"),
        ("a.json", "[\n", '{"question_id": "q#", "verdict": 1},\n', "{}]"),
        ("a.csv", "Round one\nquestion_id;verdict\n", 'q#;"one\r\n\r\n""two"";\nthree"\n\n', "z;"),
        ("a.csv", '"question_id",verdict\n', 'q#,"stray\n', ""),
        ("a.csv", "question_id,verdict\n", "q#,wrong\n", "\n" * 900 + "z,wrong,really"),
        ("a.csv", "question_id,verdict\n", "q#,wrong\n", "z,caf\udce9 cr\udce8me\n"),
    ],
)
def test_a_file_read_in_pieces_gives_what_it_gives_whole(save, monkeypatch, name, head, row, tail):
    text = head + "".join(row.replace("#", str(k)) for k in range(200)) + tail
    path = save(name, text.encode(errors="surrogateescape"))
    whole = rows_or_fault(path)
    assert len(whole) >= 200 if isinstance(whole, list) else "Correct it" in whole
    for size in (150, 333):
        monkeypatch.setattr("coherence.formats.rows.PIECE_BYTES", size)
        assert rows_or_fault(path) == whole
