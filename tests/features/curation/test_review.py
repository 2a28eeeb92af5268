"""Second raters, second opinions, and questions that are sent back."""

import pytest

from coherence import Workbench
from coherence.features.curation import deck, review
from coherence.features.curation.freezing import freeze, ready_questions
from coherence.features.curation.judging import change_judging
from coherence.features.curation.raters import measure_agreement
from coherence.records.actors import Actor
from coherence.records.errors import InputError
from tests.sample import judge, make_ready, make_set, sheet_at

pytestmark = pytest.mark.slow


def queue(workspace, curated, rater):
    cards = deck.next_cards(workspace, curated, rater, 0)
    keys = {
        (question.position, reply.text): reply.key
        for question in workspace.sets.questions(curated.id)
        for reply in question.replies
    }
    return [(card.position, keys[card.position, card.text]) for card in cards]


def agreement(workspace, curated):
    judging = workspace.sets.get(curated.id).judging
    return measure_agreement(workspace.sets.questions(curated.id), judging)


def test_an_unsure_candidate_goes_first_to_another_rater_who_decides_it(any_workspace):
    workspace, curated = any_workspace, make_set(any_workspace)
    make_ready(workspace, curated, 2)
    judge(workspace, curated, 2, "c4", kind="unsure")
    assert sheet_at(workspace, curated, 2).state == "ready"
    assert queue(workspace, curated, "second")[0] == (2, "c4")
    assert workspace.sets.to_ask(curated.id, "first", 0, 9) == [0, 1, 3]
    assert (2, "c4") not in queue(workspace, curated, "first")
    judge(workspace, curated, 2, "c4", "acceptable", "second")
    assert sheet_at(workspace, curated, 2).current[4].outcome == "acceptable"
    assert workspace.sets.to_ask(curated.id, "third", 0, 9) == [0, 1, 3]


def test_a_question_gets_more_candidates_while_its_last_ones_await_a_second_rater(workspace):
    curated = make_set(workspace, k=3, limit=1)
    make_ready(workspace, curated, 0)
    judge(workspace, curated, 0, "c3", kind="unsure")
    assert sheet_at(workspace, curated).state == "refill"


def test_a_second_opinion_is_blind_changes_no_outcome_and_raises_disagreements(any_workspace):
    workspace, curated = any_workspace, make_set(any_workspace)
    with pytest.raises(InputError, match="no ready question"):
        review.ask_second_opinion(workspace, curated)
    make_ready(workspace, curated, 0, 1, 2, 3)
    for position in range(4):
        judge(workspace, curated, position, "c4", "acceptable", kind="ruling")
    before = ready_questions(workspace, curated)
    assert review.ask_second_opinion(workspace, curated, 3) == 3
    asked = queue(workspace, curated, "second")
    assert (len(asked), queue(workspace, curated, "first")) == (15, [])
    assert review.open_points(workspace, curated) == (0, 0, 15)

    doubted = asked[0][0]
    for position, key in asked:
        fits = key in ("gold", "c4")
        differs = position == doubted and key in ("gold", "c1")
        verdict = "acceptable" if fits != differs else "wrong"
        judge(workspace, curated, position, key, verdict, "second", reasons=("off topic",))
    assert ready_questions(workspace, curated) == before
    assert (queue(workspace, curated, "third"), review.open_points(workspace, curated)) == (
        [],
        (1, 0, 0),
    )
    found = agreement(workspace, curated).second_opinion
    assert (found.questions, found.replies, found.answered) == (3, 15, 15)
    assert [figure.value for figure in found.metrics.values()] == pytest.approx(
        [8 / 9, 2 / 3, 0.7222, 0.7983], abs=1e-4
    )
    assert "rests on 3 dialogues" in found.metrics["fleiss_kappa_without_gold"].note

    judge(workspace, curated, doubted, "c1", "acceptable", kind="ruling")
    assert workspace.sets.positions(curated.id, disputed=True) == [doubted]
    judge(workspace, curated, doubted, "gold", "acceptable", kind="ruling")
    assert workspace.sets.positions(curated.id, disputed=True) == []
    assert agreement(workspace, curated).second_opinion == found
    assert review.ask_second_opinion(workspace, curated) == 1
    change_judging(workspace, curated, {"excluded": "second"})
    assert workspace.sets.referred(curated.id) == 20


def test_a_question_that_is_sent_back_waits_with_its_reasons_until_it_is_mended(any_workspace):
    workspace, curated = any_workspace, make_set(any_workspace)
    make_ready(workspace, curated, 0, 1)
    version, id = freeze(workspace, curated).dataset, sheet_at(workspace, curated, 1).stem.id
    (send,) = review.item_actions(workspace, version, id)
    with pytest.raises(InputError, match="Say what is wrong"):
        send.do(" ")
    for reason in ("The first one fits.", "The first one fits.", "GOLD is dull."):
        send.do(reason)
    assert [(each.question, each.reason) for each in review.sent_back(workspace, curated)] == [
        (id, "The first one fits."),
        (id, "GOLD is dull."),
    ]
    assert "shown=flagged" in review.item_actions(workspace, version, id)[1].link
    assert review.open_points(workspace, curated).sent_back == 1
    assert not freeze(workspace, curated).is_new
    review.resolve(workspace, curated, id)
    assert review.sent_back(workspace, curated) == []
    viewer = workspace.acting_as(Actor(name="guest", role="viewer"))
    assert review.item_actions(viewer, version, id) == []
    assert review.item_actions(workspace, workspace.datasets.get("talks"), id) == []


def test_the_commands_and_python_reach_the_same_queues_and_freezing_names_them(workspace, cli):
    curated, bench = make_set(workspace), Workbench()
    make_ready(workspace, curated, 0, 1)
    first, second = (sheet_at(workspace, curated, position).stem.id for position in (0, 1))
    assert "has no question 'none'" in cli("send-back", "set", "none", "--reason", "Dull.", fails=2)
    assert "not among" in cli("send-back", "set", first, "--mended", fails=2)
    cli("send-back", "set", first, "--reason", "Dull.")
    bench.send_back("set", second, "Odd.")
    assert [each.reason for each in bench.sent_back("set")] == ["Dull.", "Odd."]
    assert cli("second-opinion", "set", "--questions", 1) == {"questions": 1, "awaiting_rater": 4}
    assert bench.second_opinion("set") == 1
    assert cli("agreement", "set")["second_opinion"]["replies"] == 8
    frozen = cli("freeze", "set")
    assert frozen["unsettled"] == {"disputed": 0, "sent_back": 2, "awaiting_rater": 8}
    assert len(frozen["warnings"]) == 2
    bench.mark_mended("set", first)
    assert cli("send-back", "set", second, "--mended") == {"sent_back": []}
