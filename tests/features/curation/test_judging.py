from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.features.curation import deck, editing
from coherence.features.curation.judging import (
    change_judging,
    judging_from,
    record_judgements,
    reply_code,
)
from coherence.features.curation.raters import measure_agreement
from coherence.features.curation.rules import is_rated_in_full, outcome_of_votes
from coherence.records.actors import Actor
from coherence.records.curation import VERDICT_LABELS, Judgement, Judging
from coherence.records.errors import InputError, NotAllowedError
from coherence.store.workspace import Workspace
from tests.sample import judge, make_set, sheet_at

pytestmark = pytest.mark.slow


def reply_at(workspace, curated, key, position=0):
    return next(r for r in sheet_at(workspace, curated, position).replies if r.key == key)


def asked(workspace, curated, rater, **options):
    return [card.text for card in deck.next_cards(workspace, curated, rater, 0, **options)]


@given(st.lists(st.sampled_from(list(VERDICT_LABELS)), max_size=5), st.booleans())
def test_an_outcome_is_settled_exactly_when_no_further_rating_could_change_it(votes, is_gold):
    rule, kept = judging_from({"rule": "five-raters"}), "acceptable" if is_gold else "wrong"
    endings = product(VERDICT_LABELS, repeat=5 - len(votes))
    fates = {outcome_of_votes([*votes, *ending], is_gold, rule) == kept for ending in endings}
    now = outcome_of_votes(votes, is_gold, rule)
    assert fates == ({True, False} if now == "pending" else {now == kept})


@pytest.mark.parametrize(
    ("key", "scores", "outcome", "state"),
    [
        ("c1", [3, 4, 5], "acceptable", "open"),
        ("c1", [0, 0, 0], "ungrammatical", "open"),
        ("c1", [0, 0, 3, 3, 1], "wrong", "open"),
        ("c1", [1, 5], "pending", "open"),
        ("gold", [3, 3, 0], "wrong", "dropped"),
        ("gold", [4, 3, 5, 4], "acceptable", "open"),
    ],
)
def test_the_five_raters_rule(workspace, key, scores, outcome, state):
    curated = make_set(workspace, rule="five-raters", full_share=0)
    for number, score in enumerate(scores):
        judge(workspace, curated, 0, key, score, f"rater {number}")
    reply = reply_at(workspace, curated, key)
    assert (reply.outcome, reply.wanted) == (outcome, outcome == "pending")
    assert sheet_at(workspace, curated).state == state


def test_a_tie_between_raters_removes_the_candidate():
    assert outcome_of_votes(["wrong", "acceptable"], False, Judging(ratings=2)) == "acceptable"


def test_a_change_and_an_undo_are_later_entries(any_workspace):
    curated, outcomes = make_set(any_workspace), []
    first = judge(any_workspace, curated, 0, "c1", "wrong")
    second = judge(any_workspace, curated, 0, "c1", "acceptable")
    for undone in (second, first):
        outcomes.append(reply_at(any_workspace, curated, "c1").outcome)
        judge(any_workspace, curated, 0, "c1", kind="undo", undoes=undone.token)
    assert [*outcomes, reply_at(any_workspace, curated, "c1").outcome] == [
        "acceptable",
        "wrong",
        "pending",
    ]
    assert len(sheet_at(any_workspace, curated).judgements) == 4
    assert reply_at(any_workspace, curated, "c1").text in asked(any_workspace, curated, "first")


def test_a_judgement_sent_twice_is_stored_once(workspace):
    curated = make_set(workspace)
    entry, reply = judge(workspace, curated, 0, "c1", "wrong"), reply_at(workspace, curated, "c1")
    assert (
        record_judgements(workspace, curated, [(reply_code(curated, reply.id, reply.text), entry)])
        == 0
    )
    assert len(sheet_at(workspace, curated).judgements) == 1


def test_a_judgement_from_another_workspace_lands_nowhere(workspace, tmp_path):
    elsewhere = Workspace(tmp_path / "elsewhere")
    ours, theirs = make_set(workspace), make_set(elsewhere)
    reply = reply_at(elsewhere, theirs, "c1")
    entry = Judgement(token="t", candidate_id=reply.id, rater="first", verdict="wrong")
    with pytest.raises(InputError):
        record_judgements(workspace, ours, [(reply_code(theirs, reply.id, reply.text), entry)])
    assert sheet_at(workspace, ours).judgements == ()


def test_a_reply_stays_in_other_raters_queues_until_it_is_settled(workspace):
    curated = make_set(workspace, rule="three-raters", full_share=0, limit=1)
    text = reply_at(workspace, curated, "c1").text
    judge(workspace, curated, 0, "c1", "wrong", "first")
    assert text not in asked(workspace, curated, "first")
    assert text in asked(workspace, curated, "second")
    judge(workspace, curated, 0, "c1", "wrong", "second")
    assert text not in asked(workspace, curated, "third")


@pytest.mark.parametrize(("share", "left"), [(0, 0), (1, 11)])
def test_asking_stops_at_enough_false_candidates_except_in_the_full_share(workspace, share, left):
    curated = make_set(workspace, rule="three-raters", full_share=share, limit=1)
    for rater, key in product(("first", "second"), ("gold", "c1", "c2", "c3")):
        judge(workspace, curated, 0, key, "acceptable" if key == "gold" else "wrong", rater)
    assert sheet_at(workspace, curated).state == "ready"
    assert len(asked(workspace, curated, "third")) == left


def test_the_deck_is_blind_and_gold_has_no_place_of_its_own(workspace):
    curated = make_set(workspace, limit=16)
    cards, places, ids = deck.next_cards(workspace, curated, "first", 0), set(), set()
    for question in workspace.sets.questions(curated.id):
        places.add([c.text for c in cards if c.position == question.position].index(question.gold))
        ids.add([reply.is_gold for reply in question.replies].index(True))
    assert len(places) > 2
    assert len(ids) > 2
    assert set(cards[0].model_dump()) == {"code", "position", "context", "speaker", "text"}
    assert asked(workspace, curated, "first") != asked(workspace, curated, "second")


def test_a_skipped_reply_can_be_returned_to(workspace):
    curated = make_set(workspace)
    judge(workspace, curated, 0, "c1", kind="skip")
    text = reply_at(workspace, curated, "c1").text
    assert text not in asked(workspace, curated, "first")[:10]
    assert text in asked(workspace, curated, "first", skipped=True)[:11]


def test_a_ruling_ends_a_disagreement(workspace):
    curated = make_set(workspace, rule="three-raters")
    for rater, verdict in (("first", "wrong"), ("second", "acceptable"), ("third", "acceptable")):
        judge(workspace, curated, 2, "c1", verdict, rater)
    assert workspace.sets.positions(curated.id, disputed=True) == [2]
    judge(workspace, curated, 2, "c1", "wrong", "curator", kind="ruling")
    assert workspace.sets.positions(curated.id, disputed=True) == []
    assert reply_at(workspace, curated, "c1", 2).outcome == "wrong"


def test_excluding_a_rater_deletes_nothing_and_can_be_taken_back(workspace):
    curated = make_set(workspace)
    judge(workspace, curated, 0, "gold", "wrong", "careless", seconds=0.2)
    judging = change_judging(workspace, curated, {"excluded": "careless"})
    assert sheet_at(workspace, curated).state == "open"
    (rater,) = measure_agreement(workspace.sets.questions(curated.id), judging).raters
    assert (rater.excluded, rater.golds_missed, rater.golds_seen, rater.seconds) == (
        True,
        1,
        1,
        0.2,
    )
    change_judging(workspace, curated, {"excluded": ""})
    assert sheet_at(workspace, curated).state == "dropped"


def test_agreement_is_measured_on_the_share_rated_in_full(workspace):
    curated = make_set(workspace, rule="three-raters", full_share=0.5, limit=10)
    for position, rater in product(range(10), ("first", "second")):
        judge(workspace, curated, position, "c1", ("wrong", "acceptable")[position % 2], rater)
    questions = list(workspace.sets.questions(curated.id))
    in_full = sum(is_rated_in_full(question, curated.judging) for question in questions)
    assert 0 < in_full < 10
    assert measure_agreement(questions, curated.judging).metrics["fleiss_kappa"].n == in_full


def test_published_ratings_give_the_reference_agreement(cli, shared):
    cli("import", shared / "data/rs-ratings/human_scores.jsonl", "--name", "sato")
    reply = cli("agreement", "sato")
    expected = {
        "fleiss_kappa": 0.2156,
        "fleiss_kappa_split_at_4": 0.6155,
        "fleiss_kappa_split_at_3": 0.4366,
        "krippendorff_alpha_nominal": 0.2157,
        "krippendorff_alpha_ordinal": 0.4866,
        "krippendorff_alpha": 0.5755,
    }
    assert {name: round(reply["metrics"][name]["value"], 4) for name in expected} == expected
    assert round(reply["metrics"]["fleiss_kappa_without_gold"]["value"], 3) == 0.007
    assert (reply["ratings_needed"], reply["ratings"]) == (15417, 20380)
    assert cli("list", "sets")["sets"][0]["states"] == {"ready": 1019}
    assert "TSV" in cli("freeze", "sato", fails=2)


def test_an_edit_is_a_new_reply_that_is_judged_afresh(workspace):
    curated = make_set(workspace)
    judge(workspace, curated, 0, "c1", "wrong")
    editing.edit_reply(workspace, curated, 0, "c1", "The ferry left without us.", "curator")
    editing.add_candidate(workspace, curated, 0, "Purple, mostly.", "written", "curator")
    question = sheet_at(workspace, curated)
    assert [(r.text, r.origin, r.author, r.outcome) for r in question.current[1:3]] == [
        ("The ferry left without us.", "edited", "curator", "pending"),
        ("Purple, mostly.", "written", "curator", "pending"),
    ]
    assert reply_at(workspace, curated, "c1").outcome == "replaced"
    assert [entry.kind for entry in question.judgements] == ["rating", "added", "added"]
    with pytest.raises(InputError, match="GOLD"):
        editing.add_candidate(workspace, curated, 0, question.gold.upper(), "written", "curator")


def test_an_acceptable_candidate_becomes_a_second_gold_with_the_spare_false_ones(workspace):
    curated = make_set(workspace)
    for number in range(1, 8):
        judge(workspace, curated, 0, f"c{number}", "acceptable" if number == 1 else "wrong")
    first = sheet_at(workspace, curated)
    position = editing.reuse_as_gold(workspace, curated, 0, "c1", "curator")
    second, texts = sheet_at(workspace, curated, position), [reply.text for reply in first.current]
    assert [reply.text for reply in second.current] == [texts[1], *texts[5:8]]
    assert (second.state, second.stem.group) == ("ready", first.stem.group)
    assert editing.reuse_as_gold(workspace, curated, 0, "c1", "curator") == position


def test_a_rater_can_rate_only_and_only_under_their_own_name(workspace):
    curated, rater = make_set(workspace), workspace.acting_as(Actor(name="first", role="rater"))
    judge(rater, curated, 0, "c1", "wrong", "first")
    for fields in ({"rater": "second"}, {"kind": "ruling"}):
        with pytest.raises(NotAllowedError):
            judge(rater, curated, 0, "c2", "wrong", **fields)
    assert len(sheet_at(workspace, curated).judgements) == 1
