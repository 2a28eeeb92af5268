import json

import pytest

from coherence.formats import limits, read, reading
from coherence.records.errors import InputError

TURNS = [{"speaker": "AB"[k % 2], "text": f"Turn {k}."} for k in range(2001)]
TOO_MANY = {
    "talk.txt": "\n".join(f"{turn['speaker']}: {turn['text']}" for turn in TURNS),
    "talk.csv": "\n".join(["dialogue_id,text", *(f"1,{turn['text']}" for turn in TURNS)]),
    "talk.jsonl": json.dumps({"turns": TURNS}),
    "context.jsonl": json.dumps({"context": TURNS, "gold": "Yes.", "candidates": ["No."]}),
    "candidates.jsonl": json.dumps({"context": TURNS[:1], "gold": "Yes.", "candidates": TURNS}),
}


@pytest.mark.parametrize("name", TOO_MANY)
def test_an_item_with_too_many_turns_or_candidates_is_refused_with_its_place(save, name):
    with pytest.raises(InputError, match=rf"{name}, .* 2,001 .*the limit is"):
        read(save(name, TOO_MANY[name].encode()))


def test_a_transcript_of_992_mb_is_refused_unread(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(992 * limits.MEGABYTE)
    with pytest.raises(InputError, match="limit of 256 MB"):
        read(tmp_path / "huge.txt")


@pytest.mark.parametrize(("name", "row"), [("many.txt", b"A: a\n"), ("many.jsonl", b"{}\n")])
def test_a_small_file_of_too_many_rows_is_refused(save, name, row):
    with pytest.raises(InputError, match="limit of 2,000,000"):
        read(save(name, row * 2_000_001))


def test_running_out_of_memory_names_the_file_and_the_fix(save, monkeypatch):
    monkeypatch.setattr(reading, "open_document", lambda *_, **__: bytearray(2**60))
    with pytest.raises(InputError, match=r"talk\.txt does not fit in memory\. Split"):
        read(save("talk.txt", b"A: Hello."))
