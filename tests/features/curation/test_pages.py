"""A file of judgements is taken up a page of questions at a time, which must change nothing."""

import random

import pytest

from coherence.datasets import rater_sheets
from coherence.features.curation.batches import read_judgements
from coherence.features.curation.judging import reply_code
from coherence.features.curation.rules import with_outcomes
from coherence.formats import write_table
from coherence.records.errors import InputError
from tests.sample import judge, make_set, sheet_at, write_lines

pytestmark = pytest.mark.slow

VERDICTS = ("acceptable", "wrong", "ungrammatical")


@pytest.fixture
def small_pages(monkeypatch):
    def shrink():
        monkeypatch.setattr(rater_sheets, "PAGE_ROWS", 1)
        monkeypatch.setattr("coherence.formats.rows.PIECE_BYTES", 200)

    return shrink


def stored(workspace, curated):
    found = []
    for question in workspace.sets.questions(curated.id):
        assert question == with_outcomes(question, curated.judging)
        keys = {reply.id: reply.key for reply in question.replies}
        log = [(keys[e.candidate_id], e.rater, e.kind, e.verdict) for e in question.judgements]
        found.append((question.state, [(r.outcome, r.wanted) for r in question.replies], log))
    return found


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_shuffled_rows_give_in_pages_what_they_give_whole(
    any_workspace, small_pages, tmp_path, ending
):
    workspace, path, results = any_workspace, tmp_path / f"judged.{ending}", []
    for name in ("whole", "paged"):
        curated, draw = make_set(workspace, name, rule="three-raters"), random.Random(0)
        for position in range(4):
            for verdict in VERDICTS[:2]:
                judge(workspace, curated, position, "c1", verdict)
        rows = [
            {"question": id, "candidate": candidate, "rater": rater}
            | {"verdict": draw.choice((*VERDICTS, ""))}
            for question in workspace.sets.questions(curated.id)
            for reply in question.replies
            for id, candidate in (
                (question.stem.id, reply.key),
                ("", reply_code(curated, reply.id, reply.text)),
            )
            for rater in ("first", "second", "third")
        ]
        draw.shuffle(rows)
        if ending == "csv":
            write_table(list(rows[0]), [list(row.values()) for row in rows], path)
        else:
            write_lines(path, rows)
        counts = [read_judgements(workspace, curated, path) for _ in range(2)]
        results.append((counts, stored(workspace, curated)))
        small_pages()
    assert results[0] == results[1]
    once, again = results[1][0]
    assert all(once)
    assert again == (0, once.added + once.unchanged, once.outdated, once.blank)


def test_the_first_fault_of_the_whole_file_is_named_and_no_page_is_kept(
    any_workspace, small_pages, tmp_path
):
    workspace, curated = any_workspace, make_set(any_workspace)
    judge(workspace, curated, 1, "c1", "acceptable", seconds=1)
    before = stored(workspace, curated)

    def row(position, **cells):
        about = {"question": sheet_at(workspace, curated, position).stem.id, "candidate": "c1"}
        return about | {"context": "", "rater": "first", "verdict": "wrong"} | cells

    faults = [
        (row(1), "line 3: 'first' has given this reply another answer on screen"),
        (row(3, verdict="acceptable"), "line 4: 'first' gives this reply another answer at line 1"),
        (row(2, rater=""), "line 4: 'first' gives"),
        (row(3, candidate="c99"), "line 6: question .* has no candidate 'c99'"),
        (row(0, verdict="maybe"), "line 6"),
        (row(0, question="none"), "line 6"),
        ([], "line 9: Expected an object"),
    ]
    small_pages()
    rows = [row(3), row(0)]
    for faulty, message in faults:
        rows.append(faulty)
        with pytest.raises(InputError, match=message):
            read_judgements(workspace, curated, write_lines(tmp_path / "judged.jsonl", rows))
        assert stored(workspace, curated) == before


def test_a_question_that_awaits_its_candidates_is_not_called_unknown(workspace, tmp_path):
    curated = make_set(workspace)
    stem = sheet_at(workspace, curated).stem.model_copy(update={"id": "late"})
    with workspace.sets.editing(curated.id) as editor:
        editor.add_questions([stem])
    row = {"question": "late", "candidate": "c1", "verdict": "wrong"}
    with pytest.raises(InputError, match="question 'late' has no candidate 'c1'"):
        read_judgements(workspace, curated, write_lines(tmp_path / "judged.jsonl", [row]), "a")


def test_a_name_given_for_one_page_is_no_conflict_with_another(workspace, small_pages, tmp_path):
    curated = make_set(workspace)
    rows = [
        {"question": question.stem.id, "candidate": "c1", "verdict": "wrong", "rater": rater}
        for question, rater in zip(workspace.sets.questions(curated.id), ("a", ""), strict=False)
    ]
    small_pages()
    path = write_lines(tmp_path / "judged.jsonl", rows)
    assert read_judgements(workspace, curated, path, "b").added == 2
    assert [log[0][1] for *_, log in stored(workspace, curated)[:2]] == ["a", "b"]
