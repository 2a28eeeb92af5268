import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.datasets.editing import editable, edited, renamed
from coherence.records.errors import InputError
from coherence.records.items import Candidate, Claim, Question, Utterance
from tests.features.interview.scripts import NO, PASSAGE, SOLD, WHO, conversation
from tests.sample import dialogue

TALK = dialogue("d", "Tea?", "Please.", "Milk?", "No.", correct_order=(2, 1, 4, 3))
CLAIM = Claim(**dict(TALK), hypothesis="B wants tea", label=True, evidence=(0, 1), annotated=True)


@given(st.permutations(range(4)))
def test_evidence_follows_its_turns_and_is_dropped_once_they_part(order):
    if list(order) == sorted(order):
        return
    found = edited(CLAIM, {"turns": [CLAIM.turns[k] for k in order]})
    places = sorted(order.index(k) for k in (0, 1))
    together = places[1] - places[0] == 1
    assert (found.evidence, found.annotated) == (tuple(places) if together else None, together)
    assert found.correct_order == CLAIM.correct_order


def test_a_reworded_turn_stays_evidence_and_a_removed_one_or_a_new_label_does_not():
    assert edited(CLAIM, {"turns": [("A", "Some tea?"), *CLAIM.turns[1:]]}).evidence == (0, 1)
    shorter = edited(CLAIM, {"turns": CLAIM.turns[1:]})
    assert (shorter.evidence, shorter.correct_order) == (None, None)
    assert edited(CLAIM, {"label": False}).evidence is None


def test_only_an_unchanged_candidate_keeps_its_origin_and_raters_reasons():
    false = [Candidate(id=k, text=k, origin="bm25", reasons=("off topic",)) for k in "ab"]
    question = Question(id="q", context=TALK.turns, gold="Here.", candidates=false, gold_position=2)
    assert edited(question, {"candidates": ["b", "new a"]}).candidates == (
        false[1],
        Candidate(id="edit-1", text="new a", origin="edited"),
    )
    assert edited(question, {"candidates": ["b"]}).options == ("b", "Here.")
    assert edited(question, {"candidates": ["a", "b", "c"]}).candidates[2].origin == "written"


def test_answers_keep_their_references_and_are_found_again_in_a_changed_passage():
    questions = [("Who was the baker?", WHO[1]), SOLD[:2], ("When?", "1971"), ("Why?", NO)]
    before = conversation(WHO, SOLD)
    longer = edited(before, {"passage": f"Long ago. {PASSAGE}"})
    assert [each.answer.start for each in longer.exchanges] == [
        each.answer.start + 10 for each in before.exchanges
    ]
    found = edited(before, {"questions": questions})
    assert found.exchanges[1] == before.exchanges[1]
    assert PASSAGE[found.exchanges[2].answer.start :].startswith("1971")
    assert found.exchanges[3].answer.start is None
    assert len({each.id for each in found.exchanges}) == 4
    assert [each.id for each in renamed(found, "x").exchanges] == [f"x_q#{k}" for k in range(4)]


@pytest.mark.parametrize(
    ("item", "changes", "message"),
    [
        (CLAIM, editable(CLAIM), "Nothing was changed"),
        (CLAIM, {"hypotesis": "x"}, "hypothesis"),
        (CLAIM, {"hypothesis": " "}, "hypothesis is empty"),
        (CLAIM, {"hypothesis": "x" * 5001}, "limit is 5,000"),
        (CLAIM, {"label": "no"}, "true or false"),
        (CLAIM, {"turns": "A: Hi"}, "as a list, each with its speaker and text"),
        (CLAIM, {"turns": [{"text": "Hi"}]}, "as a list"),
        (CLAIM, {"turns": []}, "Give 1 to 200"),
        (CLAIM, {"turns": [("A", "")]}, "text of entry 1 in the turns is empty"),
        (Utterance(id="u", text="Hi"), {"text": "Ho"}, "cannot be edited"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(item, changes, message):
    with pytest.raises(InputError, match=message):
        edited(item, changes)
