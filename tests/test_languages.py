"""Text in any script is split, scored, compared and named by one definition of a word."""

import hashlib
import json
import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.tokenizers import DefaultTokenizer
from sacrebleu.metrics import BLEU

from coherence.analysis.leaks import Corpus, Fingerprints
from coherence.analysis.overlap import reply_stats
from coherence.backends.embeddings import ENGLISH_MODEL, MULTILINGUAL_MODEL, embedding_model_for
from coherence.features.curation.board import mark_shared_words
from coherence.features.curation.text import is_near_copy
from coherence.features.interview.hints import gives_away
from coherence.features.interview.scoring import tokens
from coherence.features.rating.jobs import start_similarity
from coherence.records.datasets import Source
from coherence.records.items import Dialogue, RatedReply, Turn
from coherence.records.words import WORD, pieces, spaced, word_count, words

pytestmark = pytest.mark.slow

ASCII = st.text(st.characters(max_codepoint=127))
# A sentence, one that shares some of its words, and an unrelated, shorter one.
SENTENCES = {
    "thai": ("เรือออกตอนสามทุ่ม", "เรือออกกี่โมง", "ได้ผล"),
    "japanese": ("船は九時に出ます。", "船は何時に出ますか？", "いいえ"),
    "korean": ("배는 아홉 시에 떠나요.", "배는 몇 시에 떠나요?", "아니요"),
    "arabic": ("يغادر القارب في التاسعة، مساءً", "متى يغادر القارب؟", "لا"),
    "hindi": ("नाव नौ बजे जाती है।", "नाव कब जाती है?", "नहीं"),
    "mixed": ("我的iPhone坏了😭", "你的iPhone呢？", "ok"),
    "emoji": ("🎉🎂🎁", "🎉🎂?", "😭"),
}


def dialogue(key, *texts):
    turns = [Turn(speaker="AB"[k % 2], text=text) for k, text in enumerate(texts)]
    return Dialogue(id=key, turns=turns)


def write_lines(path, rows):
    path.write_text("\n".join(json.dumps(row) for row in rows))
    return path


def values(run, *names):
    return [run["metrics"][name]["value"] for name in names]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("मुझे दाल दो।", "मुझे दाल दो"),
        ("สวัสดี ๑๒", "ส วั ส ดี ๑๒"),
        ("iPhone15を買う、ｶﾞｽ", "iphone15 を 買 う ガ ス"),
        (unicodedata.normalize("NFD", "안녕, Việt!"), "안녕 việt"),
        ("مَرْحَبًا، می\u200cخواهم", "مَرْحَبًا میخواهم"),
        ("İyi Straße™", "iyi strasse"),
        ("ok👍🏽❤️🇹🇭🇯🇵👩\u200d🚀", "ok 👍🏽 ❤ 🇹🇭 🇯🇵 👩\u200d🚀"),
        ("… — ?!", ""),
    ],
)
def test_a_word_keeps_its_marks_and_is_one_character_where_there_are_no_spaces(text, expected):
    assert words(text) == expected.split()


@given(ASCII)
def test_ascii_text_has_the_words_of_rouge_score(text):
    assert words(text) == WORD.findall(text.lower()) == DefaultTokenizer().tokenize(text)


@given(st.text())
def test_any_text_is_cut_without_loss_and_into_no_empty_word(text):
    assert "".join(pieces(text)).strip() == text.strip()
    assert all(words(text))
    assert "".join(mark_shared_words(text, words(text))) == text


def test_english_typography_reaches_the_official_scorers_unchanged():
    text = "beyoncé's “tour” – £5, 1990–95…"
    assert spaced(text) == spaced(text, punctuation=False) == text


def test_a_loose_or_curly_apostrophe_is_the_same_contraction():
    plain, written = "I'm sure it isn't", "I ’ m sure it isn ’ t"
    assert reply_stats("I’m sure it isn’t", [written]) == reply_stats(plain, [plain])
    assert reply_stats(plain, [written]) == reply_stats(plain, [plain])
    assert tokens(written) == tokens(plain)
    assert word_count(written) == 4


def test_chinese_gets_the_bleu_counts_of_sacrebleus_zh():
    reply, reference = "他说：“船9点开，用iPhone买票。”", "她说，船10点开……用iPhone买！"
    theirs = BLEU(tokenize="zh", max_ngram_order=2).corpus_score([reply], [[reference]])
    ours = reply_stats(reply, [reference])
    assert [ours["unigram_matches"], ours["bigram_matches"]] == theirs.counts
    assert [ours["unigrams"], ours["reference_length"]] == [theirs.sys_len, theirs.ref_len]


@pytest.mark.parametrize("language", SENTENCES)
def test_scores_and_copies_tell_same_from_close_from_unrelated(language):
    sentence, close, unrelated = SENTENCES[language]
    same, some, none = (reply_stats(text, [sentence]) for text in SENTENCES[language])
    assert same["rouge_l"] == 1 > some["rouge_l"] > none["rouge_l"] == 0
    for name in ("unigram_matches", "meteor"):
        assert same[name] > some[name] > none[name] == 0
    assert tokens(f"«{sentence}»。") == tuple(words(sentence))
    assert is_near_copy(sentence, f"{sentence} !") and not is_near_copy(sentence, unrelated)
    assert gives_away(f"Is it「{sentence}」?", "When?", sentence)
    assert not gives_away(unrelated, close, sentence)


def test_baselines_count_words_in_every_script(cli, tmp_path):
    rows = [
        {
            "id": language,
            "context": [{"speaker": "A", "text": close}],
            "gold": sentence,
            "candidates": [{"text": unrelated}],
        }
        for language, (sentence, close, unrelated) in SENTENCES.items()
    ]
    cli("import", write_lines(tmp_path / "q.jsonl", rows), "--name", "q")
    for system, accuracy in {"overlap": 1, "longest": 1, "shortest": 0}.items():
        run = cli("run", "select", "q", "--system", system)
        assert values(run, "accuracy") == [accuracy]
        assert "|tokenizer:words-1|" in run["signature"]


def test_an_interview_quotes_a_few_characters_of_an_unspaced_passage(cli, workspace, tmp_path):
    story = "今天的天气非常不好。末班船晚上九点从北码头出发。票价是十元。"
    answer = {"turn_id": 1, "input_text": "九点", "span_start": 10, "span_end": 23}
    passage = {
        "id": "z",
        "story": story,
        "questions": [{"turn_id": 1, "input_text": "末班船何时出发？"}],
        "answers": [answer | {"span_text": story[10:23]}],
    }
    (tmp_path / "z.json").write_text(json.dumps({"data": [passage]}))
    cli("import", tmp_path / "z.json", "--name", "z")
    run = cli("run", "interview", "z", "--system", "overlap", "--set", "interviewer=built-in")
    cli("export", run["run"], "--out", tmp_path / "out.jsonl")
    said = str(json.loads((tmp_path / "out.jsonl").read_text("utf-8")))
    assert "'末班船晚上九点从北码头出发。'" in said
    assert 'What follows "好。末班船晚上"?' in said


def test_texts_that_differ_in_marks_or_emoji_are_no_leak(tmp_path):
    trained = [dialogue("a", "मुझे दाल दो", "हाँ"), dialogue("b", "Guess!", "🎉")]
    others = [dialogue("c", "मुझे दिल दो", "हूँ"), dialogue("d", "Guess!", "😭")]
    Corpus(trained).fingerprints.save(tmp_path / "new.npz")
    assert Corpus(trained + others).found_in(Fingerprints.load(tmp_path / "new.npz")) == {"a", "b"}


def test_fingerprints_that_the_first_release_stored_still_match(tmp_path):
    def stored(text):
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=5).digest())

    long = "नाव रात नौ बजे उत्तरी घाट से जाती है"
    turns = [re.sub(r"\W", "", text) for text in (long, "ดีมาก")]
    held = sorted(map(stored, [*turns, "=" + " ".join(turns), "=guess"]))
    np.savez(tmp_path / "old.npz", held=np.diff([0, *held]), stock=np.diff([0]))
    later = dialogue("later", "मुझे दाल दो")
    (Fingerprints.load(tmp_path / "old.npz") | Corpus([later]).fingerprints).save(
        tmp_path / "both.npz"
    )
    items = [
        dialogue("whole", "Guess!", "🎉"),
        dialogue("part", long, "🎉", "😭", "🎂"),
        later,
        dialogue("other", "मुझे दिल दो"),
    ]
    found = Corpus(items).found_in(Fingerprints.load(tmp_path / "both.npz"))
    assert found == {"whole", "part", "later"}


@pytest.mark.parametrize("name", ["हिंदी संवाद", "บทสนทนาที่ดี", "گفت\u200cوگو", "対話データ"])
def test_speakers_datasets_and_raters_have_names_in_any_script(cli, workspace, tmp_path, name):
    file = tmp_path / f"{name}.txt"
    file.write_text(f"{name}: one\nB: two\n{name}: three\nB: four", "utf-8")
    assert workspace.free_name(file.stem) == name.replace(" ", "-")
    cli("import", file, "--name", f"{name} 2")
    (item,) = workspace.datasets.items(workspace.datasets.get(f"{name} 2"))
    assert [turn.speaker for turn in item.turns] == [name, "B"] * 2
    cli("invite", name)
    assert cli("list", "invitations")["invitations"][0]["name"] == name


@pytest.mark.parametrize(
    "text", [*(each[0] for each in SENTENCES.values()), "Tôi muốn ăn phở", "¿Dónde está?"]
)
def test_text_that_the_english_model_cannot_read_gets_the_multilingual_one(text):
    english = ["I ’ m off to the café by the north pier.", "It’s £5 – “cheap”."] * 100
    assert embedding_model_for(english, [text]) == MULTILINGUAL_MODEL
    assert embedding_model_for([*english, text]) == ENGLISH_MODEL


def test_unrelated_thai_sentences_are_far_apart_by_default(cli, workspace, tmp_path):
    boat, paraphrase, bread = "เรือลำสุดท้ายออกตอนสามทุ่ม", "เรือจะออกจากท่าคืนนี้", "ขนมปังไม่ขึ้นเพราะยีสต์เก่า"
    talk = dialogue("t", "สวัสดี", "ครับ", "กี่โมง", boat).model_dump(mode="json")
    cli("import", write_lines(tmp_path / "t.jsonl", [talk]), "--name", "t")
    replies = write_lines(tmp_path / "r.jsonl", [{"id": "t", "reply": bread}])
    auto = ("--set", "embedding_model=auto")
    scored = cli("score", "generate", "t", "--predictions", replies, *auto)
    for run in (scored, cli("run", "generate", "t", "--system", "echo", *auto)):
        assert values(run, "similarity")[0] < 0.6
        assert f"|embedding_model:{MULTILINGUAL_MODEL}|" in run["signature"]
    (tmp_path / "lines.txt").write_text(f"{bread}\n{paraphrase}", "utf-8")
    cli("import", tmp_path / "lines.txt", "--name", "lines", "--format", "utterances")
    cli("mine", "t", "--repository", "lines", "--name", "set", "--k", 1)
    curated = workspace.sets.get("set")
    (question,) = workspace.sets.questions(curated.id, [0])
    assert curated.mining.model == MULTILINGUAL_MODEL
    assert {reply.text for reply in question.replies} == {boat, paraphrase}


@pytest.fixture
def sample(shared, cli):
    """Import a sample file under its own stem. Gives the folder."""
    folder = shared / "samples/misread"

    def imported(*files):
        for file in files:
            cli("import", folder / file, "--name", file.partition(".")[0])
        return folder

    return imported


def test_the_hindi_sample_has_two_speakers(sample, workspace):
    sample("hindi_speakers.txt")
    (item,) = workspace.datasets.items(workspace.datasets.get("hindi_speakers"))
    assert [turn.speaker for turn in item.turns] == ["ग्राहक", "दुकानदार"] * 2


@pytest.mark.parametrize(
    ("name", "key", "count"), [("hi", "candidates", 4), ("emoji", "questions", 2)]
)
def test_the_samples_are_mined_whole(sample, cli, name, key, count):
    sample(f"{name}_dialogues.jsonl", f"{name}_repository.txt")
    options = ("--repository", f"{name}_repository", "--name", "set", "--set", "method=bm25")
    assert cli("mine", f"{name}_dialogues", *options)[key] == count


@pytest.mark.parametrize(
    ("task", "data", "outputs", "expected"),
    [
        (
            "generate",
            "zh_dialogues.jsonl",
            "zh_replies_close.jsonl",
            {"bleu1": 0.917, "bleu2": 0.89},
        ),
        ("answer", "zh_coqa.json", "zh_answers.json", {"f1": 0.9, "em": 0.5}),
        (
            "generate",
            "rouge_cyrillic_dialogues.jsonl",
            "rouge_cyrillic_replies.jsonl",
            {"rouge_l": 1},
        ),
    ],
)
def test_the_samples_get_their_scores(sample, cli, task, data, outputs, expected):
    run = cli("score", task, data.partition(".")[0], "--predictions", sample(data) / outputs)
    assert values(run, *expected) == pytest.approx(list(expected.values()), abs=5e-4)
    assert "|tokenizer:words-1|" in run["signature"]


@pytest.mark.parametrize(("system", "accuracy"), [("longest", 1), ("overlap", 1), ("shortest", 0)])
def test_the_chinese_sample_is_answered_by_length_and_overlap(sample, cli, system, accuracy):
    sample("zh_questions.jsonl")
    assert values(cli("run", "select", "zh_questions", "--system", system), "accuracy") == [
        accuracy
    ]


@pytest.mark.parametrize(("text", "model"), [("Yes.", ENGLISH_MODEL), ("ได้ผล", MULTILINGUAL_MODEL)])
def test_rated_replies_are_embedded_by_a_model_that_reads_them(workspace, text, model):
    rated = RatedReply(
        id="r", group="c", system="s", reply=text, references=(text,), ratings={"fit": (3,)}
    )
    dataset = workspace.datasets.add("rated", "ratings", [rated], Source())
    assert start_similarity(workspace, dataset).spec["model"] == model
