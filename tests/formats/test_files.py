import gzip
import zipfile

import pytest

from coherence.formats import limits, read
from coherence.records.errors import InputError, PartNeededError

LINE = '["Tea?", "Yes."]\n'
WESTERN = "Is the café on Brühl Street open? I’ll go."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, WESTERN) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        ("cp1251", "Скажите, пожалуйста, когда отправляется последний поезд в Москву?"),
        ("cp1250", "Przepraszam, o której odjeżdża ostatni pociąg do Łodzi? Dziękuję, już idę."),
        ("cp932", "すみません、東京行きの最終電車は何時に出発しますか。"),
    ],
)
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_text_survives_its_encoding_and_line_ending(save, said, encoding, text, ending):
    table = ending.join(["id;speaker;text", f"x;A;{text}", "x;B;None"])
    assert said(read(save("saved.csv", table.encode(encoding)))) == [[f"A: {text}", "B: None"]]


def test_a_guessed_code_page_is_named_and_can_be_overruled(save):
    guessed = read(path := save("mac.txt", WESTERN.encode("mac_roman")))
    assert f"read as {guessed.read_as.encoding}" in guessed.warnings[0]
    assert read(path, encoding="mac_roman").items[0].text == WESTERN


def test_parts_are_found_in_nested_archives_and_by_other_names(save, zipped):
    inner = {"dialogues_validation.txt": "Hi __eou__", "dialogues_act_validation.txt": "1"}
    files = {"train.jsonl": LINE * 2, "validation.zip": zipped(inner), "README.txt": "About"}
    path = save("all.zip", zipped(files | {"__MACOSX/._train.jsonl": "x"}))
    with pytest.raises(PartNeededError, match="no part 'test'") as error:
        read(path, part="test")
    assert error.value.parts == ("train", "validation")
    assert read(path, part="dev").format == "dailydialog"


def test_sheets_and_json_splits_are_parts(save, workbook):
    rows = [["dialogue"], ["A: Tea?\nB: Yes."]]
    book = save("book.xlsx", workbook(train=[*rows, rows[1]], test=rows))
    splits = save("splits.json", {"train": [["a", "b"], ["c", "d"]], "test": [["e", "f"]]})
    for path in (book, splits):
        with pytest.raises(PartNeededError, match="train, test"):
            read(path)
        assert len(read(path, part="train").items) == 2


def test_a_lone_file_is_not_passed_off_as_another_split(save):
    path = save("chat.test.jsonl", LINE)
    assert len(read(path, part="test").items) == 1
    with pytest.raises(InputError, match="no part 'train'"):
        read(path, part="train")


def test_a_workbook_inside_a_zip_is_read(save, zipped, workbook):
    files = {"book.xlsx": workbook(Data=[["id", "speaker", "text"], ["x", "A", "Hi"]])}
    assert read(save("packed.zip", zipped(files, zipfile.ZIP_STORED))).items[0].id == "x"


def test_reading_an_archive_writes_nothing(save, zipped, tmp_path):
    path = save("inner/odd.zip", zipped({"../outside.jsonl": LINE}))
    assert len(read(path).items) == 1
    assert [each for each in tmp_path.rglob("*") if each.is_file()] == [path]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", " \n", "is empty"),
        ("header.csv", "id,speaker,text\n", "holds no items"),
        ("photo.png", bytes(range(256)) * 4, "not a text file"),
        ("old.xls", b"\xd0\xcf\x11\xe0 and so on", "Save it as XLSX"),
        ("page.json", "<!DOCTYPE html><html>", "a web page"),
        ("cut.zip", b"PK\x03\x04 and no more", "damaged"),
        ("cut.gz", gzip.compress(LINE.encode())[:-9], "damaged"),
        ("twice.csv", "id,speaker,text,Text\nx,A,a,b", "two columns are named 'Text'"),
        ("run.jsonl", [{"id": "x", "order": [2, 1]}], "coherence score"),
        ("deep.json", "[" * 60 + "]" * 60, "more than 50 deep"),
        ("deeper.json", "[" * 100_000, "more than 50 deep"),
        ("long.txt", "Hi\n" + "x" * 100_001, "line 2: a turn has 100,001 characters"),
        ("long.jsonl", [["Hi", "x" * 100_001]], "line 1: a turn has 100,001 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_wrong_file_is_named_with_its_fault(save, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(save(name, content))
    assert name in str(error.value)


def test_a_missing_file_and_an_empty_folder_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no data file"):
        read(tmp_path)


def test_size_limits_apply_before_and_after_unpacking(save, zipped, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5000)
    big = LINE.encode() * 1000
    with pytest.raises(InputError, match="is more than the limit"):
        read(save("big.jsonl", big))
    for name, data in {"big.gz": gzip.compress(big), "big.zip": zipped({"a.jsonl": big})}.items():
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            read(save(name, data))


def test_archives_nest_only_so_deep(save, zipped):
    data = zipped({"chat.jsonl": LINE})
    for _ in range(limits.ARCHIVE_DEPTH):
        data = zipped({"inner.zip": data})
    with pytest.raises(InputError, match="nested more than 3 deep"):
        read(save("nested.zip", data))
