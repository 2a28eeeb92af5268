import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.features.interview.batch import run_protocol
from coherence.features.interview.metrics import interview_stats
from coherence.features.interview.protocol import ALTERNATIVE_QUESTION
from coherence.features.interview.records import Transcript
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.basic import overlap
from coherence.features.interview.task import case_of
from tests.features.interview.scripts import (
    NO,
    PRICE,
    SOLD,
    WHERE,
    WHO,
    Script,
    conversation,
    demo_conversations,
    interview,
)

both_presets = pytest.mark.parametrize("preset", ["standard", "published"])


@both_presets
@pytest.mark.parametrize(
    ("question", "answer"), [(WHO, "edda varga."), (WHO, "Varga"), (PRICE, NO), (PRICE, "unknown")]
)
def test_a_match_an_overlap_or_a_shared_abstention_needs_no_hint(preset, question, answer):
    (round_,), _ = interview([question], answer, preset=preset)
    assert round_.answered_at() == 1
    assert not round_.revealed and not round_.supplied


@both_presets
@pytest.mark.parametrize("misses", [1, 2, 3])
def test_each_miss_brings_a_new_hint_until_the_answer_is_right(preset, misses):
    (round_,), shown = interview([WHO], *["a flood"] * misses, "Edda Varga", preset=preset)
    assert round_.answered_at() == misses + 1
    assert len({request.question for request in shown}) == misses + 1
    assert shown[-1].history == tuple((request.question, "a flood") for request in shown[:-1])


@both_presets
def test_after_four_misses_the_reference_replaces_the_last_answer(preset):
    rounds, shown = interview([WHO, WHERE], "w", "x", "y", "z", "in London", preset=preset)
    assert rounds[0].revealed and rounds[0].answered_at() is None
    assert [answer for _, answer in shown[-1].history] == ["w", "x", "y", "Edda Varga"]
    assert rounds[0].attempts[-1].reply.text == "z"


@both_presets
def test_another_right_answer_is_followed_by_an_uncounted_turn(preset):
    rounds, shown = interview([SOLD, WHERE], "plum cakes", "in London", preset=preset)
    assert rounds[0].supplied and len(rounds[0].attempts) == 1
    assert shown[1].history == ((SOLD[0], "plum cakes"), (ALTERNATIVE_QUESTION, "rye bread"))


@both_presets
def test_reference_history_keeps_neither_hints_nor_uncounted_turns(preset):
    answers = ("a flood", "plum cakes", "x", "in London")
    _, shown = interview([SOLD, WHERE], *answers, history="reference", preset=preset)
    assert shown[1].history == ((SOLD[0], "a flood"),)
    assert shown[3].history == ((SOLD[0], "rye bread"), (WHERE[0], "x"))


def test_only_the_published_rules_pass_paris_for_london():
    (ours,), _ = interview([WHERE], "in Paris", hints=0)
    (theirs,), _ = interview([WHERE], "in Paris", hints=0, preset="published")
    assert (ours.answered_at(), ours.attempts[0].f1) == (None, 0.5)
    assert theirs.answered_at() == 1


def test_only_the_published_rules_fail_a_right_abstention_after_a_hint():
    (ours,), _ = interview([PRICE], "rye", NO)
    (theirs,), _ = interview([PRICE], "rye", NO, preset="published")
    assert ours.answered_at() == 2
    assert theirs.answered_at() is None and theirs.revealed


def test_only_the_published_rules_stop_at_a_wrong_abstention_after_a_hint():
    assert interview([WHO], NO, NO, "Edda Varga")[0][0].answered_at() == 3
    assert len(interview([WHO], NO, NO, preset="published")[0][0].attempts) == 2


def test_the_threshold_and_the_number_of_hints_are_settings():
    (round_,), _ = interview([WHO], "Varga", "Edda", threshold=0.7, hints=1)
    assert round_.revealed
    assert interview([WHO], "Edda Varga", threshold=1)[0][0].answered_at() == 1


def test_acr_counts_wrong_first_abstentions_and_those_that_a_hint_converted():
    questions = [WHO, WHERE, PRICE, SOLD]
    rounds, _ = interview(questions, NO, "Edda Varga", NO, NO, NO, "x", "rye bread", hints=1)
    stats = interview_stats(conversation(*questions), Transcript(rounds=rounds))
    assert (stats["wrong_abstentions"], stats["converted"]) == (2, 1)
    assert (stats["span_at_2"], stats["unanswerable_at_1"], stats["never"]) == (2, 1, 1)


@given(
    st.lists(st.sampled_from(["x", NO, "plum cakes"]), min_size=12, max_size=12),
    st.sampled_from(["predicted", "reference"]),
    st.sampled_from(["standard", "published"]),
    st.sampled_from(["built-in", "repeat"]),
)
def test_an_open_questions_reference_is_never_shown(answers, history, preset, interviewer):
    asked, script = conversation(SOLD, WHERE, WHO), Script(*answers)
    settings = InterviewSettings(history=history, preset=preset, interviewer=interviewer)
    run_protocol(script, [case_of(asked)], settings, seed=0)
    assert {request.place.question for request in script.shown} == {0, 1, 2}
    for request in script.shown:
        hidden = [exchange.answer.text for exchange in asked.exchanges[request.place.question :]]
        assert not any(answer in hidden for _, answer in request.history)
        assert hidden[0] not in request.question


@pytest.mark.parametrize("interviewer", ["built-in", "repeat", "mismatched"])
def test_batching_dialogues_changes_no_transcript(interviewer):
    cases = [case_of(each) for each in demo_conversations()]
    settings = InterviewSettings(interviewer=interviewer)
    alone = [run_protocol(overlap, [case], settings, seed=3)[0] for case in cases]
    assert run_protocol(overlap, cases, settings, seed=3) == alone


@pytest.mark.parametrize(("history", "kept"), [("reference", "Edda Varga"), ("predicted", "x")])
def test_plain_answering_asks_each_question_once(history, kept):
    script = Script("x", "y")
    run_protocol(
        script, [case_of(conversation(WHO, SOLD))], AnswerSettings(history=history), seed=0
    )
    assert [request.history for request in script.shown] == [(), ((WHO[0], kept),)]
