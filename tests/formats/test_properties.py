"""Whatever a file holds, reading gives items that can be exported, or a message that names it."""

import copy
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.formats import read, read_predictions, read_rows, write_items, write_table
from coherence.records.errors import InputError
from coherence.records.items import Dialogue, Turn

pytestmark = pytest.mark.slow

TURNS = [{"speaker": "A", "text": "Tea?"}, {"speaker": "B", "text": "Yes."}]
SPAN = {"text": "Tea", "answer_start": 0}
ANSWER = {"input_text": "Tea", "turn_id": 1, "span_start": 0, "span_end": 3}
RECORDS = [
    {"id": "d", "turns": TURNS, "correct_order": [2, 1]},
    {"messages": [{"role": "user", "content": [{"text": "Tea?"}]}]},
    {"turns": TURNS, "hypothesis": "h", "label": 1, "conflict_pair": [0, 1], "dialog_source": "s"},
    {"dialog_speaker_list": ["A"], "dialog_text_list": ["Tea?"], "h": "h", "entailment": True},
    {
        "permuted_sentences": ["1) B: b", "2) A: a"],
        "correct_order": [2, 1],
        "original": ["A: a", "B: b"],
    },
    {"context": TURNS, "gold": "g", "candidates": [{"id": "c", "text": "t"}], "gold_position": 1},
    {"article": "m : tea ?", "options": ["f : yes", "f : no"], "answers": "A"},
    {"context": ["a"], "positive_responses": ["b"], "random_negative_responses": ["c"]},
    {
        "paragraphs": [
            {"context": "Tea", "qas": [{"question": "q", "answers": [SPAN], "yesno": "x"}]}
        ]
    },
    {
        "story": "Tea",
        "questions": ["q"],
        "answers": [ANSWER],
        "additional_answers": {"0": [ANSWER]},
    },
    {
        "style": "coqa",
        "passage": "p",
        "exchanges": [{"id": "e", "question": "q", "answer": {"text": "a"}, "references": ["a"]}],
    },
    {"QuAC_dialog_id": "C", "Question_no": 1, "Question": "q", "Rewrite": "r"},
    {"model": "m", "context": "a\nb", "reference": ["r"], "annotations": {"overall": [4]}},
    {"context": "a", "responses": [{"model": "m", "response": "r", "Overall": [4]}]},
    {"system": "m", "score": 3, "context": "a", "bleu": 0.1},
    {"dialogue_id": "d", "turn": 1, "speaker": "A", "text": "Tea?"},
    {"qid": ["a"], "best_span_str": ["b"]},
    {"id": "a", "order": [2, 1]},
    [[5, 5], [1, 2]],
]
WORDS = ["id", "text", "speaker", "dialogue", "turn", "system", "score", "gold", "label", "order"]
PIECES = [*WORDS, *',;\t\n\n\r"[]{}:1 é', "A: ", "__eou__", "#Person1#:", "//", "```", "\ufeff"]

texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
    max_leaves=4,
)
AWKWARD = [*PIECES, *"=+-@'_\x00\x1a\x85\u2028👋", "_x000D_", "_x005F", "x000A_", "None"]
cells = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join).map(str.strip).filter(bool)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def faults(path):
    """What went wrong, other than a message that names the file."""
    found = []
    for reader in (read, read_predictions, lambda path: read_rows(path, ["id"])):
        try:
            result = reader(path)
        except InputError as error:
            found += [] if path.name in str(error) else [str(error)]
        else:
            items = getattr(result, "items", None)
            if isinstance(items, list):
                ids = {item.id for item in items if item.model_dump_json()}
                found += [] if len(ids) == len(items) > 0 else ["ids repeat, or there are none"]
    return found


def slots(value):
    """Every (container, key) inside a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: str(next(iter(record))))
def test_a_wrong_value_anywhere_in_a_record_gives_only_clear_errors(folder, record):
    path = folder / "changed.jsonl"
    for index in range(len(slots(record))):
        for wrong in (None, "x", -1, [], [[]], {"text": []}):
            container, key = slots(changed := copy.deepcopy(record))[index]
            container[key] = wrong
            path.write_text(f"{json.dumps(record)}\n{json.dumps(changed)}\n")
            assert faults(path) == []


@given(value=values)
def test_any_json_gives_only_clear_errors(folder, value):
    (path := folder / "any.json").write_text(json.dumps(value))
    assert faults(path) == []


@given(text=texts, suffix=st.sampled_from([".csv", ".txt", ".jsonl"]))
def test_any_text_gives_only_clear_errors(folder, text, suffix):
    (path := folder / f"any{suffix}").write_bytes(text.encode())
    assert faults(path) == []


@pytest.fixture(scope="module")
def intact(zipped, workbook):
    table = b"id,speaker,text\nx,A,Tea?\n"
    book = workbook(Data=[["id", "speaker", "text"], ["x", "A", "Tea?"]])
    return [table, gzip.compress(table, mtime=0), zipped({"a.csv": table}), book]


@given(which=st.integers(0, 3), at=st.floats(0, 1), noise=st.binary(min_size=1, max_size=4))
def test_damaged_bytes_give_only_clear_errors(folder, intact, which, at, noise):
    data = bytearray(intact[which])
    start = int(at * len(data))
    data[start : start + len(noise)] = noise
    (path := folder / "damaged").write_bytes(data)
    assert faults(path) == []


@given(said=st.lists(cells, min_size=1, max_size=3), format=st.sampled_from(["jsonl", "csv"]))
def test_any_turn_survives_export(folder, said, format):
    item = Dialogue(id="d", turns=tuple(Turn(speaker="A", text=text) for text in said))
    write_items([item], folder / f"out.{format}", format)
    assert read(folder / f"out.{format}").items == [item]


@given(row=st.lists(cells | texts.map(str.strip), min_size=2, max_size=2))
def test_any_cell_survives_a_table(folder, row):
    write_table(["key", "a", "b"], [["k", *row]], folder / "out.csv")
    assert read_rows(folder / "out.csv", ["a", "b"])[0][1] == {"key": "k", "a": row[0], "b": row[1]}
