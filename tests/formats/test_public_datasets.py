import json
import zipfile
from functools import cache

import pytest

from coherence.formats import read, read_predictions, write_items
from coherence.records.errors import InputError, PartNeededError
from coherence.records.orders import shown_turns

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def public(shared):
    return cache(lambda name, part=None: read(shared / "data" / name, part=part))


@pytest.mark.parametrize(
    ("name", "format", "kind", "count"),
    [
        ("canard/dev.json", "canard", "rewrites", 3430),
        ("convent/ConvEnt_dev_resplit.json", "convent", "entailment", 110),
        ("convent/ConvEnt_test_annotation_merged2.json", "convent", "entailment", 172),
        ("cqa/coqa_dev_news.json", "quac", "qa", 100),
        ("cqa/quac_train_0.01.json", "quac", "qa", 115),
        ("dailydialog++/dev.json", "dailydialog++", "selection", 1028),
        ("dailydialog/test.zip", "dailydialog", "dialogues", 1000),
        ("dialogsum/dialogsum.test.jsonl", "dialogsum", "dialogues", 500),
        ("mutual/mutual_dev.zip", "mutual", "selection", 886),
        ("ratings/dailydialog-gupta_eval.json", "rated-replies", "ratings", 500),
        ("ratings/dailydialog-zhao_eval.json", "rated-replies", "ratings", 900),
        ("ratings/tc_usr_data.json", "usr", "ratings", 360),
        ("rs-ratings", "human-scores", "judgements", 1019),
        ("shuffles/dialogsum.test.processed-output-permuted.json", "study", "dialogues", 478),
        ("shuffles/sled-dataset-permuted.json", "study", "entailment", 350),
        ("shuffles/sled-finetune.json", "study", "entailment", 100),
    ],
)
def test_a_public_dataset_is_read_whole_and_survives_export(
    public, tmp_path, name, format, kind, count
):
    parsed = public(name)
    assert (parsed.format, parsed.kind, parsed.skipped) == (format, kind, [])
    assert len({item.id for item in parsed.items}) == count
    write_items(parsed.items[:150], tmp_path / "export.jsonl")
    again = read(tmp_path / "export.jsonl")
    assert (again.kind, again.items) == (kind, parsed.items[:150])


def test_the_dialogsum_zip_lists_its_splits(public):
    with pytest.raises(PartNeededError, match="train, dev, test") as error:
        public("dialogsum/DialogSum_Data.zip")
    assert error.value.parts == ("train", "dev", "test")


def test_dialogsum_train_is_read_despite_its_untidy_tags(public):
    parsed = public("dialogsum/DialogSum_Data.zip", "train")
    turns = {item.id: item.turns for item in parsed.items}
    assert (len(turns), parsed.skipped) == (12460, [])
    everything = [turn for each in turns.values() for turn in each]
    assert all(turn.text and "#person" not in turn.text.lower() for turn in everything)
    assert {turn.speaker for turn in everything} <= set("ABCDEFG")
    assert {turn.speaker for turn in turns["train_39"]} == {"A", "B", "C"}
    assert any("empty turn" in warning and "line 768" in warning for warning in parsed.warnings)


def test_the_study_shuffles_can_be_shown_again_exactly(public, shared, tmp_path):
    name = "shuffles/sled-dataset-permuted.json"
    published = json.loads((shared / "data" / name).read_text())
    claims = public(name).items
    for claim, source in zip(claims, published, strict=True):
        shown = enumerate(shown_turns(claim.turns, claim.correct_order), 1)
        lines = [f"{place}) {turn.speaker}: {turn.text}" for place, turn in shown]
        assert lines == [line.strip() for line in source["permuted_sentences"]]
    assert sum(claim.label for claim in claims) == 210
    write_items(claims, tmp_path / "study.json", "study")
    assert read(tmp_path / "study.json").items == claims


def test_convent_keeps_its_sources_and_evidence(public):
    claims = public("convent/ConvEnt_test_annotation_merged2.json").items
    assert all(claim.annotated and claim.group.startswith("SW") for claim in claims)
    assert all((claim.evidence is not None) == claim.label for claim in claims)
    assert not any(claim.annotated for claim in public("convent/ConvEnt_dev_resplit.json").items)


def test_mutual_gives_back_its_articles_and_options_in_natural_order(public, shared):
    parsed = public("mutual/mutual_dev.zip")
    assert [question.id for question in parsed.items] == [f"dev_{n}" for n in range(1, 887)]
    with zipfile.ZipFile(shared / "data/mutual/mutual_dev.zip") as archive:
        for question in parsed.items:
            source = json.loads(archive.read(f"dev/{question.id}.txt"))
            article = " ".join(f"{turn.speaker} : {turn.text}" for turn in question.context)
            assert (article, list(question.options)) == (source["article"], source["options"])
            assert "ABCD"[question.gold_position] == source["answers"]
    assert "dev_376" in parsed.warnings[0]


def test_dailydialog_plus_plus_names_the_origin_of_each_candidate(public):
    question = public("dailydialog++/dev.json").items[0]
    assert [each.origin for each in question.candidates] == ["adversarial"] * 5 + ["random"] * 5
    assert len(question.references) == 4


def test_zhao_marks_only_the_reference_system(public):
    replies = public("ratings/dailydialog-zhao_eval.json").items
    assert {reply.system for reply in replies if reply.is_reference} == {"ground-truth"}
    assert len({reply.group for reply in replies}) == 100


def test_usr_systems_take_the_original_reply_as_their_reference(public):
    truth, *others = public("ratings/tc_usr_data.json").items[:6]
    assert truth.is_reference
    assert {(o.references, o.group, o.is_reference) for o in others} == {
        ((truth.reply,), truth.group, False)
    }
    assert len(truth.ratings["maintains_context"]) == 3


def test_canard_ids_name_the_same_questions_in_quac(public):
    conversations = public("cqa/quac_train_0.05.json").items
    asked = {each.id: each.question for item in conversations for each in item.exchanges}
    rewrites = [item for item in public("canard/dev.json").items if item.id in asked]
    assert len({item.group for item in rewrites}) == 32
    assert all(asked[item.id] == item.question for item in rewrites)


def test_quac_offsets_mark_the_answer_and_predictions_find_their_questions(public, shared):
    conversations = public("cqa/coqa_dev_news.json").items
    for item in conversations:
        assert not item.passage.endswith("CANNOTANSWER")
        for answer in (exchange.answer for exchange in item.exchanges):
            marked = None if answer.start is None else item.passage[answer.start : answer.end]
            assert answer.text == (marked or "CANNOTANSWER")
    predictions = read_predictions(shared / "data/cqa/predictions_coqa_dev_news.json")
    assert set(predictions) == {each.id for item in conversations for each in item.exchanges}


def test_every_saved_form_of_the_sample_gives_the_same_dialogues(shared):
    def texts(path):
        return [[turn.text for turn in item.turns] for item in read(path).items]

    folder = shared / "samples/same-dialogues"
    clean = texts(folder / "clean.jsonl")
    assert list(map(len, clean)) == [4, 5, 3]
    assert [path.name for path in folder.iterdir() if texts(path) != clean] == []


def test_the_selection_sample_keeps_its_quotes_and_warns_of_the_repeated_gold(shared):
    parsed = read(shared / "samples/selection.tsv")
    assert len(parsed.items) == 3
    assert parsed.items[1].context[0].text.startswith('"Dune"')
    assert parsed.items[1].candidates[1].text.startswith('"Two')
    assert ["line 3" in warning for warning in parsed.warnings] == [True]


def test_the_coqa_sample_lines_up_with_its_predictions(shared):
    (conversation,) = read(shared / "samples/coqa.json").items
    predictions = read_predictions(shared / "samples/coqa-predictions.json")
    assert [each.id in predictions for each in conversation.exchanges] == [True] * 5 + [False]
    assert conversation.exchanges[2].references == ("five", "five", "5", "five hives")
    assert conversation.exchanges[4].answer.start is None


@pytest.mark.parametrize(
    "name", ["samples/coqa-predictions.json", "data/cqa/predictions_coqa_dev_news.json"]
)
def test_predictions_offered_as_a_dataset_are_sent_to_score(shared, name):
    with pytest.raises(InputError, match="coherence score"):
        read(shared / name)
