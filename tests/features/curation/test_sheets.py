"""A set's batches and a round's sheets follow the same rules, so most tests run on both."""

import csv
from dataclasses import dataclass
from typing import Any

import pytest

from coherence.features.curation import judging
from coherence.features.curation.rules import judgements_by_reply
from coherence.features.rating import deck
from coherence.records.curation import Judgement
from coherence.records.rounds import Rating
from tests.features.rating.conftest import replies  # noqa: F401
from tests.sample import make_set, sheet_at, write_lines

pytestmark = pytest.mark.slow


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def fill(path, *answers, column="score", **cells):
    rows = read_csv(path)
    for row, answer in zip(rows, answers, strict=False):
        row.update({column: answer} | cells)
    write_csv(path, rows)
    return rows


@dataclass
class Work:
    """A set or a round, in which `first` gives scores."""

    path: Any
    write: tuple
    read: tuple
    export: tuple
    on_screen: Any
    scores: Any


@pytest.fixture(params=["set", "round"])
def work(request, workspace, cli, tmp_path):
    path = tmp_path / "sheet.csv"
    if request.param == "set":
        curated = make_set(workspace, rule="five-raters", limit=1)

        def on_screen(row, **said):
            code = row["candidate"]
            entry = Judgement(
                candidate_id=judging.reply_id_from_code(curated, code), rater="first", **said
            )
            judging.record_judgements(workspace, curated, [(code, entry)])

        def scores():
            found = judgements_by_reply(sheet_at(workspace, curated)).values()
            return sorted((e.rater, e.score) for each in found for e in each.counted)

        export = ("export", "set", "--format", "judgements", "--out")
        commands = ("export", "set", "--out"), ("judge", "set", "--file"), export
    else:
        cli("round", *request.getfixturevalue("replies"), "--name", "round")
        rated = workspace.rounds.get("round")

        def on_screen(row, **said):
            deck.record_ratings(workspace, rated, [Rating(code=row["code"], rater="first", **said)])

        def scores():
            return sorted(
                (e.rater, e.score) for e in deck.current_ratings(workspace.rounds.log(rated.id))
            )

        write = ("rate", "round", "--rater", "first", "--out")
        commands = write, ("rate", "round", "--file"), ("rate", "round", "--log")
    cli(*commands[0], path)
    return Work(path, *commands, on_screen, scores)


def test_a_sheet_read_again_reverts_no_correction(work, cli):
    rows = fill(work.path, 1, rater="first")
    cli(*work.read, work.path)
    work.on_screen(rows[0], token="changed", score=5, seconds=1)
    fill(work.path, 1, 2, rater="first", note="Filled further")
    reply = cli(*work.read, work.path)
    assert work.scores() == [("first", 2), ("first", 5)]
    assert (reply["added"], reply["outdated"]) == (1, 1)


def test_an_edited_row_is_a_change_of_mind_which_an_older_copy_leaves_alone(work, cli):
    for answer, stands in ((1, 1), (4, 4), (1, 4)):
        fill(work.path, answer, rater="first")
        cli(*work.read, work.path)
        assert work.scores() == [("first", stands)]


def test_an_exported_judgement_can_be_changed_back(work, cli, tmp_path):
    rows, log = read_csv(work.path), tmp_path / "log.csv"
    work.on_screen(rows[0], token="one", score=1, seconds=1)
    work.on_screen(rows[0], token="two", score=5, seconds=1)
    cli(*work.export, log)
    fill(log, 1, 1)
    assert cli(*work.read, log)["added"] == 1
    assert work.scores() == [("first", 1)]


def test_a_conflict_is_refused_by_name_and_nothing_is_added(work, cli):
    rows = fill(work.path, 1, 2, rater="first")
    message = cli(*work.read, work.path, "--rater", "second", fails=2)
    assert "names 'first', but was given as the work of 'second'" in message
    write_csv(work.path, [*rows, rows[0] | {"score": 3}])
    assert "'first' gives this reply another answer" in cli(*work.read, work.path, fails=2)
    write_csv(work.path, rows)
    work.on_screen(rows[1], token="meanwhile", score=5, seconds=1)
    assert "'first' has given this reply another answer" in cli(*work.read, work.path, fails=2)
    assert work.scores() == [("first", 5)]


@pytest.mark.parametrize("answer", [2, "not yet sure"])
def test_no_output_replaces_a_sheet_until_it_has_been_read_in(work, cli, answer):
    cli(*work.write, work.path)
    fill(work.path, answer, rater="")
    before = work.path.read_bytes()
    for command in (work.write, work.export):
        assert "have not been read in" in cli(*command, work.path, fails=2)
    assert work.path.read_bytes() == before
    fill(work.path, 2, rater="")
    cli(*work.read, work.path, "--rater", "first")
    cli(*work.write, work.path)
    assert not any(row["score"] for row in read_csv(work.path))


def test_a_note_over_the_limit_is_refused_with_its_place(work, cli):
    fill(work.path, 1, rater="first", note="x" * 10_001)
    assert "line 2: There are 10,001 characters" in cli(*work.read, work.path, fails=2)
    assert work.scores() == []


def test_digits_in_a_batch_mean_what_the_keys_mean(cli, workspace, tmp_path):
    curated, path = make_set(workspace, limit=1), tmp_path / "batch.csv"
    cli("export", "set", "--out", path)
    fill(path, 4, column="verdict")
    assert "'4' is no verdict" in cli("judge", "set", "--file", path, "--rater", "a", fails=2)
    fill(path, 1, 2, 3, column="verdict")
    cli("judge", "set", "--file", path, "--rater", "a")
    # A batch keeps the scale that it was written on, and any other file has the set's.
    cli("rule", "set", "--set", "scale=scores")
    cli("judge", "set", "--file", path, "--rater", "b")
    row = {"question": sheet_at(workspace, curated).stem.id, "candidate": "c1", "verdict": 1}
    cli("judge", "set", "--file", write_lines(tmp_path / "own.jsonl", [row]), "--rater", "c")
    said = [entry.verdict or entry.score for entry in sheet_at(workspace, curated).judgements]
    assert said == [*["acceptable", "wrong", "ungrammatical"] * 2, 1]
