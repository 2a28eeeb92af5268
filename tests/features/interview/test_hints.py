import re

import pytest

from coherence.features.interview.batch import run_protocol
from coherence.features.interview.hints import gives_away
from coherence.features.interview.protocol import ProtocolState
from coherence.features.interview.records import Hint, SystemAnswer
from coherence.features.interview.related_words import related_words
from coherence.features.interview.scoring import content_words, judge_answer, references, tokens
from coherence.features.interview.settings import InterviewSettings
from coherence.features.interview.systems.basic import abstain, overlap, parse_answer
from coherence.features.interview.task import INTERVIEW, case_of
from coherence.records.words import words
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
    measured,
)

pytestmark = pytest.mark.slow


def hinted(*drafts, **settings):
    """An interview in which every answer is wrong, and a person offers these drafts."""
    case = case_of(conversation(WHO))
    protocol = ProtocolState(case, InterviewSettings(**settings))

    def miss():
        protocol.send(SystemAnswer(text="a flood"))
        protocol.send(False)

    miss()
    for draft in drafts:
        protocol.send(Hint(text=draft, by="person"))
        if not hasattr(protocol.request, "rejected"):
            miss()
    return protocol.transcript.rounds[0].attempts[1:], INTERVIEW.stats(case, protocol.transcript)


@pytest.mark.parametrize(
    ("hint", "question", "reference", "leaks"),
    [
        ("Was it “London”?", "Where?", "in London", True),
        ("In which city?", "Where?", "in London", False),
        ("Red or blue? Look again.", "Red or blue?", "red", False),
        ("Is the answer no?", "Did she stay?", "no", True),
        ("Think of the flood.", "Why?", "when a flood ruined all the old ovens", False),
    ],
)
def test_a_hint_gives_away_what_could_be_copied_from_it(hint, question, reference, leaks):
    assert gives_away(hint, question, reference) is leaks


def test_a_leak_and_a_repeat_are_retried_and_counted():
    attempts, stats = hinted("Was it Varga?", "Her name?", "her name", "The baker?")
    assert [each.question for each in attempts] == ["Her name?", "The baker?"]
    assert (stats["drafts_leak"], stats["drafts_repeat"], stats["hints_retried"]) == (1, 1, 2)
    assert stats["hints_replaced"] == 0


def test_after_three_bad_drafts_a_neutral_hint_is_given():
    (attempt,), stats = hinted("Edda?", "Varga?", " ")
    assert (attempt.by, attempt.question) == ("fallback", f"Again: {WHO[0]}")
    assert stats["hints_replaced"] == stats["hints"] == 1


def test_the_published_rules_let_a_leak_through():
    (attempt,), _ = hinted("Was it Edda Varga?", preset="published")
    assert attempt.question == "Was it Edda Varga?"


def test_the_built_in_interviewer_blanks_an_answer_that_it_would_have_quoted():
    passage = "Milo saw Rex and Rex saw the postman."
    script = Script(*"wxyz")
    case = case_of(conversation(("Which dog?", "Rex"), passage=passage))
    (transcript,) = run_protocol(script, [case], InterviewSettings(interviewer="built-in"), seed=0)
    assert not any("Rex" in request.question for request in script.shown)
    assert [each.by for each in transcript.rounds[0].attempts[1:]] == ["built-in"] * 3
    assert any(each.rejected for each in transcript.rounds[0].attempts)


def test_one_control_asks_again_and_the_other_borrows_a_hint():
    _, repeated = interview([WHERE], *"wxyz", interviewer="repeat")
    _, own = interview([SOLD, WHO], "x", "rye bread", "Edda Varga", interviewer="built-in")
    _, borrowed = interview([WHO, SOLD], "x", "Edda Varga", "rye bread", interviewer="mismatched")
    assert {request.question for request in repeated} == {WHERE[0]}
    assert borrowed[1].question == own[1].question


@pytest.mark.parametrize("part", [r".+", r'(?<=").+(?=")', r"\S+$"])
def test_repeating_words_of_the_hint_gains_under_two_percent(quac, part):
    def echo(requests):
        found = [
            re.search(part, request.question) if request.place.attempt else None
            for request in requests
        ]
        return [parse_answer(a, f[0] if f else "x") for a, f in zip(requests, found, strict=True)]

    metrics = measured(echo, quac[:40], interviewer="built-in")
    assert metrics["success"] - metrics["success_1"] < 0.02


def test_even_the_best_choice_of_a_hints_new_words_gains_under_two_percent(quac):
    settings = InterviewSettings(interviewer="built-in")
    cases = [case_of(each) for each in quac[:40]]
    transcripts = run_protocol(
        lambda requests: [SystemAnswer(text="x")] * len(requests), cases, settings, seed=0
    )
    won = []
    for case, transcript in zip(cases, transcripts, strict=True):
        for exchange, round_ in zip(case.conversation.exchanges, transcript.rounds, strict=True):
            accepted = references(case.conversation, exchange)
            answer = set(tokens(accepted[0]))
            picks = (" ".join(answer & set(tokens(each.question))) for each in round_.attempts)
            first, *later = (
                judge_answer(case.conversation, p, accepted, settings)[0] for p in picks
            )
            won.append(not first and any(later))
    assert sum(won) / len(won) < 0.02


def test_built_in_hints_show_overlap_where_to_look_better_than_the_controls_do():
    success = {
        name: measured(overlap, demo_conversations(), interviewer=name)["success"]
        for name in ("built-in", "repeat", "mismatched")
    }
    assert success["built-in"] > max(success["repeat"], success["mismatched"])


def clarified(*questions, answers, title="Edda Varga (baker)"):
    """The default interviewer's hints for the last question, after right answers to the others."""
    script = Script(*(each[1] for each in questions[:-1]), *answers)
    case = case_of(conversation(*questions).model_copy(update={"title": title}))
    (transcript,) = run_protocol(script, [case], InterviewSettings(hints=len(answers) - 1), seed=0)
    return [each.question for each in transcript.rounds[-1].attempts[1:]]


@pytest.mark.parametrize(
    ("question", "answer", "hint"),
    [
        (SOLD, NO, "There is an answer. What did Edda Varga sell? Give a few words."),
        (WHERE, "x", 'Look elsewhere. Where was it? We spoke of "Edda Varga". Give a name.'),
        (
            ("When did her shop close?", "1971"),
            "The shop closed in 1971",
            "That says too much. When did Edda Varga's shop close? Give a date.",
        ),
        (
            ("Why did he stop?", "when a flood ruined the ovens"),
            "flood",
            'That is only part of it. Why did he stop? We spoke of "Edda Varga". '
            "Give a whole statement.",
        ),
        (PRICE, "x", f"That is not it. {PRICE[0]}"),
    ],
)
def test_the_default_hint_names_the_fault_the_referent_and_the_kind(question, answer, hint):
    assert clarified(WHO, question, answers=[answer, "x"]) == [hint]


def test_a_later_default_hint_asks_for_the_kind_of_answer_in_other_words():
    hints = clarified(("When was the flood?", "1971"), answers="wxy")
    assert hints[1] == "What is the date for flood?"


def test_later_default_hints_describe_a_long_answer_in_other_words():
    hints = clarified(("Why did it close?", "when a flood ruined the ovens"), answers="wxyz")
    assert hints[1:] == [
        "What is said about tsunami, destroyed?",
        "Tsunami destroyed: what else can you tell me about this?",
    ]


def test_a_related_word_is_no_word_of_the_passage_and_no_form_of_the_answers():
    assert related_words("his children", "") == ["kids"]
    assert related_words("his children", "The kids left.") == ["babies"]
    assert "become" not in related_words("she became ill", "")


def test_names_and_numbers_have_no_related_words():
    assert related_words("Church was the seventh of nine in 1971", "") == []


def test_default_hints_take_no_word_from_around_the_answer(quac):
    for whole in quac[:10]:
        (transcript,) = run_protocol(abstain, [case_of(whole)], InterviewSettings(), seed=0)
        blank = case_of(whole.model_copy(update={"passage": "x" * len(whole.passage)}))
        (unread,) = run_protocol(abstain, [blank], InterviewSettings(), seed=0)
        said, anyway = (
            set(words(" ".join(a.question for round_ in each.rounds for a in round_.attempts)))
            for each in (transcript, unread)
        )
        assert (said - anyway).isdisjoint(content_words(whole.passage))


def test_default_hints_help_overlap_far_less_than_quotations_do(quac):
    found = [measured(overlap, quac[:10], interviewer=name) for name in ("clarify", "built-in")]
    clearer, quoted = (each["success"] - each["success_1"] for each in found)
    assert clearer < quoted / 3
