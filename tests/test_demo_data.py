import re
from pathlib import Path

import pytest

from coherence.analysis.leaks import Corpus
from coherence.records.items import Claim, Conversation, Dialogue, Question

DEMO = Path(__file__).parents[1] / "data" / "demo"


def load(name, kind):
    lines = (DEMO / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [kind.model_validate_json(line) for line in lines]


DIALOGUES = load("dialogues", Dialogue)
CLAIMS = load("hypotheses", Claim)
PASSAGES = load("passages", Conversation)
QUESTIONS = load("questions", Question)
TURNS = {dialogue.id: dialogue.turns for dialogue in DIALOGUES}


def is_run_of(part, whole):
    return any(whole[start : start + len(part)] == part for start in range(len(whole)))


def words(text):
    return set(re.findall(r"[a-z]+", text.lower()))


@pytest.mark.parametrize(
    ("items", "least"), [(DIALOGUES, 72), (CLAIMS, 36), (PASSAGES, 8), (QUESTIONS, 24)]
)
def test_each_file_has_enough_items_with_their_own_ids(items, least):
    assert len({item.id for item in items}) == len(items) >= least


def test_the_readme_gives_the_true_counts_and_says_who_wrote_the_data():
    readme = (DEMO / "README.md").read_text(encoding="utf-8")
    assert "model-written and model-labelled" in readme
    assert f"{len(DIALOGUES)} dialogues" in readme
    assert f"{len(CLAIMS)} hypotheses, {sum(claim.label for claim in CLAIMS)} true" in readme
    assert f"{len(PASSAGES)} passages" in readme
    assert f"{len(QUESTIONS)} questions" in readme


def test_dialogues_vary_in_length_and_open_with_a():
    lengths = {len(turns) for turns in TURNS.values()}
    assert (min(lengths), max(lengths)) == (4, 20)
    assert len(lengths) >= 8
    assert {turns[0].speaker for turns in TURNS.values()} == {"A"}


def test_no_dialogue_is_a_copy_of_another():
    assert len(set(Corpus(DIALOGUES).groups.values())) == len(DIALOGUES)


def test_a_little_over_half_the_hypotheses_are_true():
    assert 0.5 < sum(claim.label for claim in CLAIMS) / len(CLAIMS) < 0.6


def test_hypotheses_quote_their_dialogue_and_true_ones_have_evidence():
    for claim in CLAIMS:
        assert is_run_of(claim.turns, TURNS[claim.group]), claim.id
        assert claim.annotated
        assert (claim.evidence is not None) == claim.label, claim.id
        if claim.evidence:
            assert 0 <= claim.evidence[0] <= claim.evidence[1] < len(claim.turns), claim.id


def test_offsets_mark_the_answer_and_abstentions_have_none():
    for conversation in PASSAGES:
        for exchange in conversation.exchanges:
            answer = exchange.answer
            assert answer.text in exchange.references
            if answer.text == conversation.abstention:
                assert (answer.start, answer.end) == (None, None)
            else:
                assert conversation.passage[answer.start : answer.end] == answer.text


def test_conversations_follow_quac_and_have_every_kind_of_question():
    for conversation in PASSAGES:
        ids = [exchange.id for exchange in conversation.exchanges]
        assert ids == [f"{conversation.id}_q#{turn}" for turn in range(len(ids))]
        assert 6 <= len(ids) <= 7
        assert 150 <= len(conversation.passage.split()) <= 220
        assert any(one.answer.text == "CANNOTANSWER" for one in conversation.exchanges)
    assert {one.yesno for passage in PASSAGES for one in passage.exchanges} == {"y", "n", "x"}


def test_questions_have_three_false_candidates_that_share_words_with_gold():
    for question in QUESTIONS:
        assert len(question.context) == 3
        assert is_run_of(question.context, TURNS[question.group])
        assert len(set(question.options)) == 4
        for candidate in question.candidates:
            assert candidate.origin == "written"
            assert words(candidate.text) & words(question.gold), candidate.id
