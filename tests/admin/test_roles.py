"""Roles are checked by the functions that act, whatever a screen shows."""

import time

import pytest

from coherence.admin import access, housekeeping
from coherence.admin.housekeeping import back_up
from coherence.datasets import importing, pulling, subsets
from coherence.demo import loading
from coherence.evaluation import control, figures, files
from coherence.evaluation.files import score_predictions
from coherence.evaluation.leaderboard import leaderboards
from coherence.evaluation.marks import change_marks
from coherence.evaluation.topics import start_topics
from coherence.features.curation import (
    batches,
    board,
    deck,
    editing,
    freezing,
    judging,
    mining,
    review,
)
from coherence.features.curation.exports import export_set
from coherence.features.interview import jobs
from coherence.features.reconstruction import marks
from coherence.records.actors import Actor
from coherence.records.errors import NotAllowedError
from coherence.report import exhibits, page, pins
from coherence.views.explorer.exploration import explore
from tests.sample import DEMO_DIALOGUES, judge, make_set, rows_of, sheet_at


@pytest.fixture
def actions(workspace, tmp_path):
    """Each with the roles, besides the owner's, that may do it."""
    curated, out = make_set(workspace), tmp_path / "out.jsonl"
    talks = workspace.datasets.get("talks")
    spec = control.specify_run("reconstruct", talks, "random", limit=3)
    run, key = control.run_now(workspace, spec), workspace.datasets.keys(talks)[0]
    thing, exhibit = (
        housekeeping.entry_named(workspace, "set"),
        exhibits.example(workspace, [run], key),
    )
    return {
        "rater": [
            lambda w: deck.next_cards(w, curated, "guest", 0),
            lambda w: judge(w, curated, 0, "c1", "wrong", "guest"),
        ],
        "viewer": [
            leaderboards,
            pins.pins,
            lambda w: review.sent_back(w, curated),
            lambda w: files.export_dataset(w, talks, out),
            lambda w: files.export_run(w, run, out),
            lambda w: figures.compare(w, run, run),
            lambda w: exhibits.example(w, [run], key),
            lambda w: (found := explore(w, [run])).export(found.rows({}), out),
            lambda w: marks.export_marks(w, talks, out),
            lambda w: page.write_report(w, out.with_suffix(".html")),
        ],
        "": [
            loading.load_demo,
            access.invitations,
            lambda w: judge(w, curated, 0, "c1", "wrong", "someone else"),
            lambda w: judge(w, curated, 0, "c1", "wrong", "guest", kind="ruling"),
            lambda w: board.board_of(w, curated, sheet_at(workspace, curated), "all"),
            lambda w: judge(w, curated, 0, "c1", None, "guest", kind="unsure"),
            lambda w: board.last_actions(w, curated, "guest"),
            lambda w: review.send_back(w, curated, key, "It is dull."),
            lambda w: review.resolve(w, curated, key),
            lambda w: review.ask_second_opinion(w, curated),
            lambda w: export_set(w, curated, out),
            lambda w: export_set(w, curated, out, "judgements"),
            lambda w: batches.read_judgements(w, curated, DEMO_DIALOGUES),
            lambda w: editing.add_candidate(w, curated, 0, "Mine.", "written", "guest"),
            lambda w: judging.change_judging(w, curated, {"ratings": 3}),
            lambda w: freezing.freeze(w, curated),
            lambda w: mining.plan_set(w, "other", talks, [talks], {}),
            lambda w: importing.import_file(w, DEMO_DIALOGUES, "other"),
            lambda w: pulling.start_pull(w, "zhao"),
            lambda w: subsets.save_split(w, talks, 0.1, 0.1),
            lambda w: control.start_run(w, spec),
            lambda w: control.cancel(w, run.job),
            lambda w: control.resume(w, run.job),
            lambda w: score_predictions(w, "reconstruct", talks, DEMO_DIALOGUES),
            lambda w: jobs.start_session(w, "A passage.", "overlap"),
            lambda w: change_marks(w, talks, key, note="A note."),
            lambda w: start_topics(w, talks),
            lambda w: (found := explore(w, [run])).save(found.rows({}), "chosen"),
            lambda w: pins.add_pin(w, exhibit),
            lambda w: access.invite(w, "friend", "viewer"),
            lambda w: back_up(w, out),
            lambda w: housekeeping.rename(w, thing, "other"),
            lambda w: housekeeping.remove(w, thing),
        ],
    }


@pytest.mark.parametrize("role", ["rater", "viewer"])
def test_a_guest_can_do_what_the_role_allows_and_nothing_else(role, workspace, actions):
    guest, before = workspace.acting_as(Actor(name="guest", role=role)), rows_of(workspace)
    for action in (each for allowed in actions.keys() - {role} for each in actions[allowed]):
        with pytest.raises(NotAllowedError):
            action(guest)
    assert rows_of(workspace) == before
    for action in actions[role]:
        action(guest)
    assert (rows_of(workspace) != before) == (role == "rater")


def test_a_token_is_not_stored_and_admits_only_until_it_expires_or_is_revoked(
    any_workspace, monkeypatch
):
    _, token = access.invite(any_workspace, "first", "rater", days=1)
    _, other = access.invite(any_workspace, "second", "viewer", days=3)
    assert token not in repr(rows_of(any_workspace))
    assert access.holder_of(any_workspace, token) == Actor(name="first", role="rater")
    assert access.holder_of(any_workspace, token[:-1]) is None
    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert access.holder_of(any_workspace, token) is None
    assert access.holder_of(any_workspace, other).role == "viewer"
    access.revoke(any_workspace, "second")
    assert access.holder_of(any_workspace, other) is None


def test_the_order_of_codes_does_not_give_gold_away(workspace):
    curated, lowest = make_set(workspace, limit=40), 0
    for sheet in workspace.sets.questions(curated.id):
        codes = {judging.reply_code(curated, r.id, r.text): r for r in sheet.replies}
        assert all(
            judging.reply_id_from_code(curated, code) == reply.id for code, reply in codes.items()
        )
        lowest += codes[min(codes)].is_gold
    assert lowest < 25
