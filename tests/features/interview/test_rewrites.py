"""Auto-Rewrite: which questions count as invalid, and what is asked in their place."""

import pytest

from coherence.features.interview import rewrites
from coherence.features.interview.batch import run_protocol
from coherence.features.interview.settings import AnswerSettings
from coherence.features.interview.task import ANSWER, case_of
from coherence.records.systems import SystemSpec
from tests.features.interview.scripts import NO, SOLD, WHO, Script, conversation


@pytest.mark.parametrize(
    ("question", "rewrite", "resolved"),
    [
        ("Did it sell?", "Did Night Train sell well in 1970?", "Did Night Train sell?"),
        ("Who was his aunt?", "Who was Tom Ek's aunt?", "Who was Tom Ek's aunt?"),
        ("Did he sell it?", "Did Tom sell the mill?", "Did Tom sell the mill?"),
        ("Was the album new?", "Was the album Blue new?", "Was the album Blue new?"),
        ("Was that song new?", "Was Blue new?", "Was Blue new?"),
        ("Who led the Owls?", "Who led the Owls of Leeds?", "Who led the Owls?"),
        ("What else?", "Besides the mill, what else?", "What else?"),
        ("Was it new?", "Was this new?", "Was it new?"),
        ("", "Was Blue new?", ""),
    ],
)
def test_only_mentions_that_are_no_names_are_resolved(question, rewrite, resolved):
    assert rewrites.with_mentions_resolved(question, rewrite) == resolved


@pytest.mark.parametrize(
    ("by_own_answers", "invalid"),
    [
        ("Did Tom Ek sell the old mill?", False),
        ("Did Ek sell a mill in Leeds?", False),
        ("Did Tom Ek sell the farm?", True),
        ("Did Tom Ek sell it?", True),
        ("Did the mill sell Tom Ek?", True),
    ],
)
def test_a_question_is_invalid_when_one_mention_resolves_to_unrelated_things(
    by_own_answers, invalid
):
    meant = "Did Tom Ek sell the old mill?"
    assert rewrites.is_invalid("Did he sell it?", meant, by_own_answers) == invalid


def by_last_answer(prompts):
    """A rewriter to which 'she' is whatever was last answered."""
    return [f"What did {each.split('Answer: ')[-1].splitlines()[0]} sell then?" for each in prompts]


@pytest.mark.parametrize(
    ("first", "settings", "known", "asked"),
    [
        ("a flood", {"rewriter": "built-in"}, None, "What did Edda Varga sell?"),
        (NO, {"rewriter": "built-in"}, None, "What did Edda Varga sell?"),
        ("Varga", {"rewriter": "built-in"}, None, SOLD[0]),
        (
            "Varga",
            {"rewriter": "built-in", "replace": "always"},
            None,
            "What did Edda Varga sell then?",
        ),
        ("a flood", {"rewrites": "canard"}, "Edda sold what?", "Edda sold what?"),
        ("Varga", {"rewrites": "canard"}, "Edda sold what?", SOLD[0]),
        ("a flood", {"rewrites": "canard"}, None, SOLD[0]),
        (
            "Varga",
            {"rewrites": "canard", "replace": "always"},
            "Edda sold what?",
            "Edda sold what?",
        ),
    ],
)
def test_a_question_is_replaced_when_the_history_has_lost_its_subject(
    first, settings, known, asked
):
    case = case_of(conversation(WHO, SOLD))
    case = case.model_copy(update={"rewrites": {"bakery_q#1": known} if known else {}})
    script, chosen = Script(first, "y"), AnswerSettings(history="predicted", **settings)
    (transcript,) = run_protocol(script, [case], chosen, 0, by_last_answer)
    assert script.shown[1].question == asked
    assert ANSWER.stats(case, transcript).get("rewritten", 0) == (asked != SOLD[0])


@pytest.mark.slow
def test_the_built_in_rewriter_mends_a_question_after_an_abstention():
    settings = AnswerSettings(rewriter="built-in")
    system = ANSWER.load(SystemSpec(text="abstain", kind="builtin", target="abstain"), settings)
    (transcript,) = ANSWER.predict(system.system, [case_of(conversation(WHO, SOLD))], settings, 0)
    assert transcript.rounds[1].attempts[0].question == "What did Edda Varga sell?"
