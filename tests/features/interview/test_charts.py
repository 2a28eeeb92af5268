import html
import re

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.features.interview import charts
from coherence.features.interview.records import Transcript
from coherence.features.interview.review import outcomes_of
from coherence.features.interview.task import case_of
from coherence.features.interview.views import passage_html, replay_html
from coherence.records.items import Answer
from tests.features.interview.scripts import NO, PRICE, WHERE, WHO, conversation, interview


def test_the_curves_end_at_the_runs_own_figures(workspace, passages):
    run = run_now(workspace, specify_run("interview", passages, "overlap"))
    scores = workspace.results.scores(run.id)
    curve = charts.success_curve(scores, 4, None)
    assert (curve[0], curve[-1]) == (run.metrics["success_1"], run.metrics["success"])
    turns = charts.f1_by_turn(scores)
    pooled = sum(each.value * each.n for each in turns) / sum(each.n for each in turns)
    assert pooled == pytest.approx(run.metrics["f1"].value)
    abstaining = charts.baseline_scores(workspace, run.spec, "abstain")
    by_kind = [charts.success_curve(abstaining, 1, k)[0].value for k in ("span", "unanswerable")]
    assert by_kind == [0, 1]


def test_the_gain_is_success_minus_that_under_each_control(workspace, passages):
    quoted, repeated = (
        run_now(workspace, specify_run("interview", passages, "overlap", {"interviewer": name}))
        for name in ("built-in", "repeat")
    )
    runs = [quoted, repeated]
    found = charts.gains(workspace, runs, quoted)
    expected = quoted.metrics["success"].value - repeated.metrics["success"].value
    assert list(found) == ["repeat"] and found["repeat"].value == pytest.approx(expected)
    assert charts.baseline_gains(workspace, quoted, "overlap")["repeat"] == found["repeat"]
    (missing,) = charts.missing_controls(runs, quoted)
    assert missing.settings["interviewer"] == "mismatched"


def test_the_command_leads_with_the_gain_or_says_how_to_get_it(cli, passages):
    run = ("run", "interview", passages.name, "--system", "overlap", "--limit", 3)
    assert "interviewer=repeat" in cli(*run)["hints"][0]
    again = cli(*run, "--set", "interviewer=repeat")
    hinted = cli(*run, "--set", "interviewer=built-in")
    gain = hinted["metrics"]["success"]["value"] - again["metrics"]["success"]["value"]
    assert "hints" not in again and next(iter(hinted)) == "hints"
    assert hinted["hints"][0].startswith(f"Gain over asking again: {gain:.1%} (")


def test_only_runs_on_the_same_passages_are_ranked_together(workspace, passages):
    runs = [
        run_now(workspace, specify_run(task, passages, "overlap", settings, limit=limit))
        for task, settings, limit in (
            ("interview", {}, 2),
            ("answer", {}, 2),
            ("interview", {"interviewer": "repeat"}, 3),
        )
    ]
    table = charts.ranking_table(runs, runs[0])
    assert [column["overlap"].run for column in table.values()] == [runs[1], runs[0]]
    assert all(column["abstain"].run is None for column in table.values())


def test_the_ranking_has_the_chosen_run_of_a_system_that_ran_twice(workspace, passages):
    older, newer = (
        run_now(workspace, specify_run("interview", passages, "overlap", seed=seed, limit=2))
        for seed in (0, 1)
    )
    (column,) = charts.ranking_table([newer, older], older).values()
    assert column["overlap"].run == older


def test_each_questions_outcomes_are_named():
    questions = [WHO, WHERE, PRICE]
    rounds, _ = interview(questions, NO, "Edda Varga", "x", "y", NO, hints=1)
    assert outcomes_of(case_of(conversation(*questions)), Transcript(rounds=rounds)) == [
        {"span", "abstained", "hinted", "right"},
        {"span", "never"},
        {"unanswerable", "first", "right"},
    ]


def test_overlapping_marks_leave_the_passage_as_it_was_typed():
    passage = "<b>It</b> was $5 & then $6."
    spans = [Answer(text="", start=start, end=end) for start, end in ((1, 12), (8, 20))]
    body = passage_html(passage, spans[0], [("<i>", spans[1])]).partition('dir="auto">')[2]
    assert html.unescape(re.sub("<[^>]+>", "", body)) == passage
    assert body.count("<mark") == 4


def test_a_failed_dialogue_is_shown_with_its_questions_escaped():
    drawn = replay_html(conversation(("<img src=x>?", "<b>")), {"<u>": None}, 0)
    assert "no answer here" in drawn and not re.search("<(img|b>|u>)", drawn)
