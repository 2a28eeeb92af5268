"""A curator's actions: what undoing each one restores, and what a note does and does not do."""

import pytest

from coherence.features.curation import board, editing
from coherence.features.curation.batches import judgement_rows, read_judgements
from coherence.features.curation.exports import export_set
from coherence.features.curation.freezing import ready_questions
from coherence.features.curation.judging import record_judgements
from coherence.features.curation.raters import measure_agreement
from coherence.records.curation import Judgement
from tests.sample import judge, make_ready, make_set, sheet_at, write_lines

pytestmark = pytest.mark.slow


def undo(workspace, curated):
    last = board.last_actions(workspace, curated, "first")[-1]
    said = {"rater": "first", "kind": "undo"}
    undos = [
        (
            code,
            Judgement(token=f"{e.token}-{n}", candidate_id=e.candidate_id, undoes=e.token, **said),
        )
        for n, (code, e) in enumerate(last.entries)
    ]
    record_judgements(workspace, curated, undos)
    return last.position, last.key


def seen(workspace, curated):
    rows = [
        (question.state, [(reply.text, reply.outcome) for reply in question.current])
        for question in workspace.sets.questions(curated.id)
    ]
    return rows, workspace.sets.states(curated.id), list(judgement_rows(workspace, curated))


def test_undo_takes_back_each_kind_of_action_in_turn_and_names_its_row(any_workspace):
    workspace, curated = any_workspace, make_set(any_workspace, limit=2)

    def rule(key, verdict, action, position=0):
        judge(workspace, curated, position, key, verdict, kind="ruling", action=action)

    steps = [
        ((0, "c1"), lambda: rule("c1", "acceptable", "remove")),
        ((0, "c2"), lambda: [rule(f"c{number}", "wrong", "keep") for number in range(2, 7)]),
        ((0, "c2"), lambda: judge(workspace, curated, 0, "c2", kind="note", note="Close.")),
        ((0, "c2"), lambda: editing.edit_reply(workspace, curated, 0, "c2", "No ferry.", "first")),
        (
            (1, "c11"),
            lambda: editing.add_candidate(workspace, curated, 1, "Red.", "written", "first"),
        ),
        ((0, "c1"), lambda: editing.reuse_as_gold(workspace, curated, 0, "c1", "first")),
        ((1, "gold"), lambda: editing.edit_reply(workspace, curated, 1, "gold", "Maybe.", "first")),
        ((0, "c3"), lambda: judge(workspace, curated, 0, "c3", kind="unsure")),
        ((1, "gold2"), lambda: rule("gold2", "wrong", "drop", 1)),
    ]
    before = []
    for _, step in steps:
        before.append(seen(workspace, curated))
        step()
        assert seen(workspace, curated) != before[-1]
    for row, _ in reversed(steps):
        assert undo(workspace, curated) == row
        assert seen(workspace, curated) == before.pop()
    assert board.last_actions(workspace, curated, "first") == []


def test_a_second_gold_that_was_taken_back_can_be_made_again(workspace):
    curated = make_set(workspace, limit=1)
    judge(workspace, curated, 0, "c1", "acceptable", kind="ruling")
    editing.reuse_as_gold(workspace, curated, 0, "c1", "first")
    undo(workspace, curated)
    assert workspace.sets.positions(curated.id) == [0]
    assert editing.reuse_as_gold(workspace, curated, 0, "c1", "first") == 1
    assert workspace.sets.positions(curated.id) == [0, 1]


def test_undoing_an_edit_spares_one_that_somebody_has_built_on(workspace):
    curated = make_set(workspace, limit=1)
    key = editing.edit_reply(workspace, curated, 0, "gold", "Maybe so.", "first")
    editing.edit_reply(workspace, curated, 0, key, "Surely not.", "second")
    undo(workspace, curated)
    assert [r.text for r in sheet_at(workspace, curated).current if r.is_gold] == ["Surely not."]


def test_a_note_decides_nothing_and_outlives_an_edit(workspace, tmp_path):
    curated = make_set(workspace, limit=1, rule="three-raters", full_share=0)
    judge(workspace, curated, 0, "c1", "wrong", "rater", note="Odd tense.")
    judge(workspace, curated, 0, "c1", kind="note", note="Mine.", reasons=("off topic",))
    assert [(r.outcome, r.wanted) for r in sheet_at(workspace, curated).current[1:2]] == [
        ("pending", True)
    ]
    key = editing.edit_reply(workspace, curated, 0, "c1", "The ferry left without us.", "first")
    row = board.board_of(workspace, curated, sheet_at(workspace, curated), "all").replies[1]
    assert (row.remarks[-1].note, [entry.note for entry in row.earlier]) == (
        "Mine.",
        ["Odd tense."],
    )

    for kind in ("note", "ruling"):
        rows = judgement_rows(workspace, curated)
        assert [
            (r["candidate"], r["kind"], r["note"], r["reasons"], r["replaced"]) for r in rows
        ] == [
            (key, kind, "Mine.", "off topic", False),
            ("c1", "rating", "Odd tense.", "", True),
        ]
        export_set(workspace, curated, tmp_path / "said.csv", "judgements")
        assert read_judgements(workspace, curated, tmp_path / "said.csv") == (0, 2, 0, 0)
        judge(workspace, curated, 0, key, "wrong", kind="ruling", action=kind)


def test_the_last_ruling_of_an_older_version_states_its_own_reasons(workspace):
    curated = make_set(workspace, limit=1)
    judge(workspace, curated, 0, "c1", "wrong", kind="ruling", reasons=("off topic",))
    make_ready(workspace, curated, 0)
    judge(workspace, curated, 0, "c2", kind="note", reasons=("wrong tense",))
    (question,) = ready_questions(workspace, curated)
    assert [each.reasons for each in question.candidates] == [(), ("wrong tense",), ()]


def test_a_raters_note_with_no_answer_is_kept(workspace, tmp_path):
    curated = make_set(workspace, limit=1)
    row = {"question": sheet_at(workspace, curated).stem.id, "candidate": "c1", "note": "Whose?"}
    path = write_lines(tmp_path / "filled.jsonl", [row])
    assert [read_judgements(workspace, curated, path, "outside").added for _ in range(2)] == [1, 0]
    assert [(r["kind"], r["note"]) for r in judgement_rows(workspace, curated)] == [
        ("skip", "Whose?")
    ]


def test_the_board_words_the_state_that_the_rule_gives(workspace):
    curated = make_set(workspace, limit=1, rule="three-raters", full_share=0)

    def status():
        question = sheet_at(workspace, curated)
        return question.state, board.board_of(workspace, curated, question, "all").status

    for rater in ("a", "b"):
        judge(workspace, curated, 0, "gold", "acceptable", rater)
    make_ready(workspace, curated, 0)
    assert status() == ("ready", "Ready, with 3 false candidates")
    editing.edit_reply(workspace, curated, 0, "gold", "Maybe so.", "first")
    assert status() == ("open", "Not ready: GOLD needs judging")


def test_actions_and_shown_suggestions_are_counted_for_each_person(workspace):
    curated = make_set(workspace, limit=1)
    judge(workspace, curated, 0, "c1", "acceptable", kind="ruling", action="one", suggested="wrong")
    for key in ("c2", "c3", "c4"):
        judge(workspace, curated, 0, key, "wrong", kind="ruling", action="two")
    (first,) = measure_agreement(workspace.sets.questions(curated.id), curated.judging).raters
    assert (first.judgements, first.actions, first.with_suggestion) == (4, 2, 1)
    assert [row["suggestion_shown"] for row in judgement_rows(workspace, curated)][:2] == [
        True,
        False,
    ]
    with pytest.raises(ValueError, match="only a curator"):
        judge(workspace, curated, 0, "c5", "wrong", suggested="wrong")
