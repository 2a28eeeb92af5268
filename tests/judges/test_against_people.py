import csv

import numpy as np
import pytest
from scipy import stats

from coherence import Workbench
from coherence.analysis.correlation import correlate
from coherence.analysis.trust import trust_in
from coherence.backends import plugins
from coherence.evaluation import control
from coherence.features.rating import checks, trust_views
from coherence.features.rating.judging import start_judge
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.items import RatedReply
from coherence.views.explorer.examples import open_examples
from tests.features.responses.selection.tiny import turns
from tests.judges.served import starred

SERVED = ("correlate", "stars", "--judge", "openai:critic")
OWN = f"py:{__name__}:Stars"


class Stars:
    scale = (0, 5)

    def __init__(self, sign=1):
        self.sign = sign

    def score(self, replies):
        return [((self.sign * len(one.reply)) % 6, "Counted.") for one in replies]


class Unbounded:
    def score(self, replies):
        return [7.0] * len(replies)


def asked(server):
    return [prompt for prompt in server.answered if prompt.startswith("Dialogue")]


def test_a_judge_is_one_more_metric_and_never_a_rater(server, stars, workspace, cli, tmp_path):
    before = cli("correlate", "stars")
    found = cli(*SERVED, "--out", tmp_path / "scores.csv", "--table", "replies")
    replies = starred()
    rho = stats.spearmanr(
        [len(r.reply) for r in replies], [sum(*r.ratings.values()) for r in replies]
    )
    assert found["by_reply"]["openai:critic"]["spearman"] == pytest.approx(rho.statistic)
    assert found["metrics"]["openai:critic"]["n"] == 2
    assert found["level"] == "reply"
    assert found["summary"].startswith("Over 12 replies, critic (model judge) (rho 0.9")
    assert all(found[key] == before[key] for key in ("ceiling", "ceiling_by_reply"))
    assert list(workspace.datasets.items(stars)) == replies
    with (tmp_path / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert rows["bright-1"]["judge_reason"] == "4. I count 4 stars."


def test_the_explorer_lists_the_furthest_replies_with_the_judges_reasons(
    server, stars, workspace, cli
):
    usual = server.reply
    server.reply = lambda prompt: "1. <b>Dull</b>." if "★★★★★" in prompt else usual(prompt)
    cli(*SERVED)
    choice = {"dataset": str(stars.id), "aspect": "overall", "judge": "openai:critic"}
    examples = open_examples(workspace, "judged", choice)
    rows = examples.table().rows
    assert {row.key for row in rows if row.outcomes[0].errors == ("too-low",)} == {
        "bright-2",
        "bright-5",
    }
    assert rows[0].key in ("bright-2", "bright-5")
    assert "1. &lt;b&gt;Dull" in examples.draw(rows[0].key, {})[0].content


def test_a_capped_judge_resumes_and_pays_for_no_reply_twice(
    server, stars, workspace, cli, monkeypatch
):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "9")
    assert "cap of 9 requests" in cli(*SERVED, fails=2)
    assert len(server.prompts) == 9
    assert not cli("correlate", "stars")["metrics"]
    assert cli(*SERVED)["by_reply"]["openai:critic"]["n"] == 12
    workspace.datasets.add("again", "ratings", starred()[:8], Source())
    assert cli("correlate", "again", *SERVED[2:])["by_reply"]["openai:critic"]["n"] == 8
    assert len(asked(server)) == 12


def test_an_edited_rubric_is_asked_anew_and_the_earlier_one_is_kept(server, stars, cli, tmp_path):
    cli(*SERVED)
    (tmp_path / "rubric.txt").write_text("How shiny is it, from 0 to 9?")
    found = cli(*SERVED, "--rubric", tmp_path / "rubric.txt")
    assert sum("How shiny" in prompt for prompt in asked(server)) == 12
    assert list(found["by_reply"]) == ["openai:critic", "openai:critic, earlier rubric 1"]


def test_replies_that_a_judge_cannot_score_are_counted(server, stars, cli):
    usual = server.reply
    server.reply = lambda prompt: "No idea." if "Question 0" in prompt else usual(prompt)
    found = cli(*SERVED)
    assert found["by_reply"]["openai:critic"]["n"] == 10
    assert found["judges"]["openai:critic"]["failed"] == 2


def test_a_mean_of_judges_puts_each_on_one_scale(server, stars, workspace, cli):
    cli("correlate", "stars", "--judge", spec := f"openai:critic+{OWN}")
    score = checks.check_judges(workspace, stars, None)[spec].column.scores["bright-0"]
    assert score.score == pytest.approx(((3 - 1) / 4 + 3 / 5) / 2)
    assert score.reason == "critic: 3.00. 3. I count 3 stars.\nStars: 3.00. Counted."


def test_an_object_is_asked_again_as_its_state_may_have_changed(stars, monkeypatch):
    monkeypatch.setattr(plugins, "GIVEN", {})
    bench = Workbench()
    up, down = (bench.correlate("stars", judge=Stars(sign)).metrics[OWN] for sign in (1, -1))
    assert up.by_reply.spearman == pytest.approx(-down.by_reply.spearman)
    assert bench.trust("stars", OWN).reason("dim-0") == "Counted."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--judge", "reply-fti"), "Did you mean 'reply-fit'"),
        (("--judge", "reply-fit", "--rubric", "sensible"), "reads no rubric"),
        (("--judge", f"py:{__name__}:Unbounded"), "Declare the judge's scale"),
        (("--judge", "openai:critic", "--rubric", "correct"), "has no reference"),
    ],
)
def test_a_judge_that_cannot_work_is_refused_and_leaves_nothing(
    server, stars, workspace, cli, options, message
):
    assert message in cli("correlate", "stars", *options, fails=2)
    assert not workspace.jobs.all()


def test_no_page_or_worker_loads_a_users_code_and_no_viewer_starts_a_judge(stars, workspace):
    with pytest.raises(InputError, match="only the command line"):
        start_judge(workspace, stars, f"reply-fit+{OWN}")
    with pytest.raises(NotAllowedError):
        start_judge(workspace.acting_as(Actor(name="Vi", role="viewer")), stars, "reply-fit")
    job = control.cancel(workspace, start_judge(workspace, stars, OWN, lane="foreground"))
    with pytest.raises(InputError, match="runs your own code"):
        control.resume(workspace, job)
    workspace.jobs.requeue(job.id, "runs")
    run_job(workspace, job.id)
    assert "only the command line" in workspace.jobs.get(job.id).error


def side_by_side(rows):
    """Each row has two replies, and each rater's outcome for the first."""
    return [
        RatedReply(
            id=f"{k}{side}",
            group=str(k),
            system=side,
            context=turns(f"Question {k}?"),
            reply=text,
            ratings={"overall": tuple(won if side == "A" else 1 - won for won in outcomes)},
            meta={"pair": str(k), "side": side},
        )
        for k, (first, second, outcomes) in enumerate(rows)
        for side, text in (("A", first), ("B", second))
    ]


def test_pairs_are_read_in_both_orders_which_shows_a_bias_for_position(server, workspace, cli):
    clear = [("★★", "★", (1, 1)), ("★", "★★", (0, 0)), ("★★", "★", (1, 0))]
    rows = [*clear, *[("★ a", "★ b", (1, 0.5))] * 9, ("same", "same", (0.5,))]
    pairs = workspace.datasets.add("stars", "ratings", side_by_side(rows), Source())
    found = cli(*SERVED)["trust"]["openai:critic"]
    assert {
        name: figure["value"] for name, figure in found.items() if "length" not in name
    } == pytest.approx(
        {
            "with_people": (1 + 1 + 0.5 + 9 * 0.5) / 12,
            "among_people": 2 / 3,
            "first_shown": (3 * 0.5 + 9 * 0.9) / 12,
            "reversed": 9 / 12,
        }
    )
    assert not any("same" in prompt for prompt in server.prompts)
    check = checks.check_judges(workspace, pairs, None)["openai:critic"]
    summary = trust_views.trust_summary(checks.correlations(workspace, pairs), check)
    assert "It favours the reply that it reads first." in summary


def test_a_dialogue_is_read_whole_by_a_chat_model_and_turn_by_turn_by_others(
    server, workspace, cli
):
    talk = RatedReply(
        id="talk", system="s", context=turns("Hi", "★", "And?", "★★"), ratings={"overall": (3,)}
    )
    talks = workspace.datasets.add("stars", "ratings", [talk], Source())
    server.reply = lambda prompt: "2"
    cli(*SERVED, "--judge", OWN)
    found = checks.check_judges(workspace, talks, None)
    assert [check.column.scores["talk"].score for check in found.values()] == [2, 1.5]
    (prompt,) = asked(server)
    assert "B: ★★\n\nJudge the speaker called B." in prompt


def simulated(rng, contexts=60):
    """Two systems. Both metrics follow quality equally well, and one also follows length."""
    quality, length = rng.normal(size=2 * contexts), rng.integers(1, 9, 2 * contexts)
    return [
        RatedReply(
            id=str(k),
            group=str(k // 2),
            system=str(k % 2),
            reply="word " * length[k],
            ratings={"overall": tuple(quality[k] + rng.normal(size=2))},
            metrics={name: quality[k] + rng.normal() for name in ("fair", "twin")}
            | {"wordy": quality[k] + length[k]},
        )
        for k in range(2 * contexts)
    ]


def test_length_bias_and_the_furthest_replies_are_those_of_the_ranks():
    replies = simulated(np.random.default_rng(0))
    fair, wordy = (trust_in(replies, "overall", name, {}) for name in ("fair", "wordy"))
    assert fair.length.bias.low < 0 < fair.length.bias.high
    lengths, scores = [len(r.reply) for r in replies], [r.metrics["wordy"] for r in replies]
    people = [sum(r.ratings["overall"]) for r in replies]
    own, theirs = (stats.spearmanr(lengths, side).statistic for side in (scores, people))
    assert wordy.length.bias.low > 0
    assert wordy.length.bias.value == pytest.approx(own - theirs)
    gaps = np.abs(stats.rankdata(scores) - stats.rankdata(people))
    assert gaps[int(wordy.replies[0].id)] == gaps.max()


def test_with_two_systems_the_reply_leads_beside_peoples_own_agreement():
    replies = simulated(np.random.default_rng(0), 100)
    found = correlate(replies)
    ratings = np.array([reply.ratings["overall"] for reply in replies])
    both = stats.spearmanr(ratings.ravel(), ratings[:, ::-1].ravel()).statistic
    assert found.ceiling_by_reply.value == pytest.approx(both)
    assert found.summary.startswith("Over 200 replies")
    assert "agrees best with people, and beats wordy;" in found.summary


def test_equally_good_metrics_are_seldom_told_apart_by_reply():
    from coherence.analysis.by_reply import rho_gap
    from coherence.analysis.resampling import Clusters

    rng, contexts = np.random.default_rng(1), Clusters([str(k // 4) for k in range(160)])

    def p_value():
        # Errors are shared within a context, which a test over single replies would overlook.
        quality, *errors = rng.normal(size=(4, 160)) + rng.normal(size=(4, 40)).repeat(4, axis=1)
        return rho_gap(*(quality + error for error in errors), contexts).p

    assert 0.02 <= np.mean([p_value() < 0.05 for _ in range(300)]) <= 0.08
