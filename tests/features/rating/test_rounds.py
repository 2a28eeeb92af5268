import csv

import pytest

from coherence.features.rating import deck
from coherence.features.rating.results import round_progress
from coherence.formats import write_table
from coherence.records.errors import InputError
from coherence.records.rounds import Rating
from tests.sample import read_lines, write_lines

pytestmark = pytest.mark.slow


def filled(cli, path, rater):
    """Scripted ratings: a point for each word."""
    cli("rate", "first", "--out", path, "--rater", rater)
    with path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    scores = [row | {"score": len(row["reply"].split())} for row in rows]
    return write_lines(path.with_suffix(".jsonl"), scores)


def test_a_sheet_is_blind_and_its_scores_rank_the_systems(cli, replies, tmp_path):
    assert cli("round", *replies, "--name", "first")["replies"] == 30
    assert "Rate on the Rate screen" in cli("ratings", "first", fails=2)
    sheets = [filled(cli, tmp_path / f"{rater}.csv", rater) for rater in ("a", "b")]
    assert "words-" not in sheets[0].read_text()
    assert [cli("rate", "first", "--file", s)["added"] for s in (*sheets, sheets[0])] == [30, 30, 0]
    found = cli("correlate", cli("ratings", "first")["name"])
    assert found["systems"] == 5
    assert found["metrics"]["rouge_l"]["spearman"] == pytest.approx(1)
    assert found["ceiling"]["value"] == pytest.approx(1)


def test_one_bad_score_adds_none_of_the_file(cli, replies, workspace, tmp_path):
    cli("round", *replies, "--name", "first")
    first, second = deck.queue(workspace, workspace.rounds.get("first"), "a")[:2]
    rows = [{"code": first, "rater": "a", "score": 3}, {"code": second, "rater": "a", "score": 9}]
    file = write_lines(tmp_path / "bad.jsonl", rows)
    assert "line 2: '9' is no score" in cli("rate", "first", "--file", file, fails=2)
    assert cli("rate", "first")["raters"] == []


def test_raters_have_queues_of_their_own_and_a_change_is_a_later_entry(cli, replies, workspace):
    cli("round", *replies, "--name", "first")
    rated = workspace.rounds.get("first")
    mine, theirs = (deck.queue(workspace, rated, rater) for rater in "ab")
    assert mine != theirs
    entries = [
        Rating(token="token-one", code=mine[0], rater="a", score=1),
        Rating(token="token-two", code=mine[0], rater="a", score=5),
    ]
    assert [deck.record_ratings(workspace, rated, entries) for _ in range(2)] == [2, 0]
    assert round_progress(workspace, rated).raters[0].mean == 5
    assert (deck.queue(workspace, rated, "a"), deck.queue(workspace, rated, "b")) == (
        mine[1:],
        theirs,
    )
    undo = Rating(token="token-three", code=mine[0], rater="a", kind="undo", undoes="token-two")
    deck.record_ratings(workspace, rated, [undo])
    assert round_progress(workspace, rated).raters[0].mean == 1
    with pytest.raises(InputError, match="is no reply"):
        deck.record_ratings(
            workspace, rated, [Rating(token="token-four", code="c0", rater="a", score=1)]
        )


def test_no_output_replaces_the_sheet_that_is_being_read(cli, replies, tmp_path):
    cli("round", *replies, "--name", "first")
    rows = read_lines(filled(cli, sheet := tmp_path / "a.csv", "a"))
    write_table(list(rows[0]), (list(row.values()) for row in rows), sheet)
    (link := tmp_path / "link.csv").symlink_to(sheet)
    before = sheet.read_bytes()
    for outputs in (["--log", sheet], ["--out", link, "--rater", "b"]):
        assert "also uses" in cli("rate", "first", "--file", sheet, *outputs, fails=2)
    assert (sheet.read_bytes(), cli("rate", "first")["raters"]) == (before, [])


def test_saved_ratings_never_take_the_number_of_removed_ones(cli, replies, tmp_path):
    cli("round", *replies, "--name", "first")
    cli("rate", "first", "--file", filled(cli, tmp_path / "a.csv", "a"))
    cli("remove", cli("ratings", "first")["name"])
    cli("rate", "first", "--file", filled(cli, tmp_path / "b.csv", "b"))
    assert cli("ratings", "first")["name"] == "first-v2"
