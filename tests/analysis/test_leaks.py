import json
import zipfile

from coherence.analysis.leaks import Corpus, Fingerprints, overlapping
from coherence.records.items import Dialogue, Turn

TRAIN = ["When does the night train leave?", "At eleven, from platform two."]
BERTH = ["Is there a berth left on it?", "Only the top one, by the door."]
SOUP = ["What is the soup of the day?", "Leek, with a little potato."]


def dialogue(name, texts, group=None):
    return Dialogue(id=name, group=group, turns=[Turn(speaker="A", text=text) for text in texts])


def related_groups(items):
    return Corpus(items).groups


def test_case_spacing_and_punctuation_do_not_hide_a_copy():
    copy = dialogue("copy", ["i don ’ t know 。", "WELL , ask !"])
    assert overlapping([dialogue("a", ["I don't know.", "Well, ask!"])], [copy]) == {"a"}


def test_half_the_turns_make_a_leak_and_fewer_do_not():
    half, less = dialogue("half", TRAIN + BERTH), dialogue("less", [*TRAIN, *BERTH, "Good."])
    assert overlapping([half, less], iter([dialogue("other", TRAIN + SOUP)])) == {"half"}


def test_a_dialogue_that_the_other_dataset_cut_in_pieces_is_found():
    pieces = [dialogue("one", TRAIN), dialogue("two", BERTH)]
    assert overlapping([dialogue("whole", TRAIN + BERTH + SOUP)], pieces) == {"whole"}


def test_turns_of_punctuation_alone_match_nothing():
    dots, marks = dialogue("dots", ["...", ""]), dialogue("marks", ["?!"])
    assert overlapping([dots], [marks]) == set()
    assert related_groups([dots, marks]) == {"dots": "dots", "marks": "marks"}


def test_copies_and_shared_groups_join_up_in_any_order():
    dialogues = [
        dialogue("a", TRAIN + BERTH),
        dialogue("b", TRAIN, group="station"),
        dialogue("c", ["Mind the gap."], group="station"),
        dialogue("d", SOUP),
    ]
    expected = {"a": "station", "b": "station", "c": "station", "d": "d"}
    assert related_groups(dialogues) == related_groups(dialogues[::-1]) == expected


def test_stock_phrases_do_not_chain_dialogues_together():
    stock = ["Thank you.", "Is there anything else I can help you with?"]
    dialogues = [dialogue(str(n), [f"I would like {n} stamps, please.", *stock]) for n in range(40)]
    dialogues.append(dialogue("thanks", ["Thank you.", "Bye."]))
    assert len(set(related_groups(dialogues).values())) == 41


def test_exact_copies_are_joined_however_short_or_many():
    dialogues = [dialogue(str(n), ["Hi.", "Hello."]) for n in range(100)]
    assert set(related_groups(dialogues).values()) == {"0"}


def test_thousands_of_variants_of_one_dialogue_are_joined():
    dialogues = [dialogue(str(n), [*TRAIN, *BERTH, f"Seat {n}."]) for n in range(3000)]
    assert set(related_groups(dialogues).values()) == {"0"}


def test_a_few_long_variants_of_one_dialogue_are_joined():
    variants = [
        dialogue(str(n), [*TRAIN, *BERTH, f"Then I shall take seat {n}."]) for n in range(9)
    ]
    assert set(related_groups(variants).values()) == {"0"}


def test_fingerprints_recognise_a_copy_but_not_a_stock_phrase(tmp_path):
    stock = ["Good morning, how can I help you today?", "Is there anything else I can do?"]
    chats = [dialogue(str(n), [*stock, f"My parcel number {n} has not arrived."]) for n in range(9)]
    Corpus([*chats, dialogue("train", TRAIN + BERTH)]).fingerprints.save(tmp_path / "kept.npz")
    asked = [dialogue("new", [*stock, SOUP[0]]), dialogue("part", BERTH), chats[3]]
    assert Corpus(asked).found_in(Fingerprints.load(tmp_path / "kept.npz")) == {"part", "3"}


def test_350_of_the_studys_test_dialogues_are_in_dailydialog(shared):
    shuffles = shared / "data/shuffles/dialogsum.test.processed-output-permuted.json"
    test = [
        dialogue(str(n), [line.split(":", 1)[1] for line in item["permuted_sentences"]])
        for n, item in enumerate(json.loads(shuffles.read_text(encoding="utf-8")))
    ]
    with zipfile.ZipFile(shared / "data/dailydialog/dialogues_text.zip") as archive:
        name = min((name for name in archive.namelist() if name.endswith("_text.txt")), key=len)
        lines = archive.read(name).decode().strip().split("\n")
    assert len(overlapping(test, (dialogue("", line.split("__eou__")) for line in lines))) == 350
