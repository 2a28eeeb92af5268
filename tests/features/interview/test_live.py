import json

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.files import export_any, score_predictions
from coherence.evaluation.listing import get_run
from coherence.features.interview import jobs
from coherence.features.interview.live_steps import AnswerStep, HintStep, VerdictStep
from coherence.features.interview.records import AttemptIndex, Hint, HintRequest, SystemAnswer
from coherence.features.interview.review import overrule_run, replay_of, success_after_overruling
from coherence.features.interview.task import INTERVIEW
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from tests.features.interview.scripts import PASSAGE, PRICE, SOLD, WHO, conversation


@pytest.fixture
def act(workspace):
    """Do something to a session, let the worker finish, and read the session afresh."""

    def call(action, session, *arguments, **options):
        action(workspace, session, *arguments, **options)
        for job_id, _ in workspace.jobs.waiting():
            run_job(workspace, job_id)
        return jobs.get_session(workspace, session.id)

    return call


@pytest.fixture
def missed(workspace, act):
    """A session whose first answer was wrong."""
    started = jobs.start_session(workspace, conversation(WHO, PRICE), "abstain")
    return act(jobs.request_answer, started)


def attempts(session):
    return [each for round_ in session.state.transcript.rounds for each in round_.attempts]


def test_playing_live_gives_the_transcript_of_a_batch_run(workspace, passages, act):
    run = run_now(workspace, specify_run("interview", passages, "overlap", limit=1))
    case, transcript = INTERVIEW.unpack(next(workspace.results.all(run.id)))
    started = jobs.start_session(workspace, case.conversation, "overlap")
    ended = act(jobs.request_answer, started, play=True)
    assert (ended.state.transcript, ended.state.request) == (transcript, None)


def test_the_page_only_queues_the_question(workspace):
    started = jobs.start_session(workspace, conversation(WHO), "overlap")
    jobs.request_answer(workspace, started)
    jobs.request_answer(workspace, started)
    assert [lane for _, lane in workspace.jobs.waiting()] == ["live"]
    assert not attempts(jobs.get_session(workspace, started.id))


def test_a_persons_hint_is_checked_like_any_other(missed, act):
    refused = act(jobs.give_hint, missed, "Was it Edda Varga?")
    assert [each.fault for each in refused.state.request.rejected] == ["leak"]
    assert len(attempts(refused)) == 1
    last = attempts(act(jobs.give_hint, refused, "What was her name?"))[-1]
    assert (last.question, last.by, len(last.rejected)) == ("What was her name?", "person", 1)


@pytest.mark.parametrize("text", [None, "What was her name?"])
def test_a_hint_sent_twice_from_one_screen_counts_once(missed, act, text):
    once = act(jobs.give_hint, missed, text)
    assert act(jobs.give_hint, missed, text).state == once.state


def test_overruling_the_latest_verdict_steers_the_interview_and_can_be_undone(missed, act):
    ruled = act(jobs.overrule, missed, AttemptIndex(0, 0))
    round_ = ruled.state.transcript.rounds[0]
    assert ruled.state.request.place == AttemptIndex(1, 0)
    assert (round_.answered_at(), round_.answered_at(overruling=True)) == (None, 1)
    assert act(jobs.overrule, ruled, AttemptIndex(0, 0), False).state == missed.state


def test_overruling_after_a_rejected_hint_ends_the_question_for_good(missed, act):
    refused = act(jobs.give_hint, missed, "Was it Edda Varga?")
    ruled = act(jobs.overrule, refused, AttemptIndex(0, 0))
    assert ruled.state.request.place == AttemptIndex(1, 0)
    ended = act(jobs.request_answer, ruled)
    assert (len(attempts(ended)), ended.state.request) == (2, None)


def test_a_stored_session_that_went_on_in_spite_of_a_ruling_keeps_its_attempts(workspace):
    first, second, wrong = AttemptIndex(0, 0), AttemptIndex(0, 1), SystemAnswer(text="a flood")
    steps = [
        AnswerStep(place=first, reply=wrong),
        HintStep(place=second, draft=0, hint=Hint(text="Edda Varga?", by="person")),
        VerdictStep(place=first, overruled=True),
        HintStep(place=second, draft=1, hint=Hint(text="Her name?", by="person")),
        AnswerStep(place=second, reply=wrong),
    ]
    session = jobs.start_session(workspace, conversation(WHO), "abstain", steps=steps)
    assert [each.overruled for each in attempts(session)] == [True, False]


def test_overruling_an_earlier_verdict_loses_nothing_that_followed(missed, act):
    ended = act(jobs.request_answer, missed, play=True)
    ruled = act(jobs.overrule, ended, AttemptIndex(0, 0))
    assert [each.overruled for each in attempts(ruled)] == [True, False, False, False, False]
    assert ruled.state.request is None


def test_a_person_takes_over_a_run_at_any_question(workspace, passages):
    settings = {"interviewer": "mismatched"}
    run = run_now(workspace, specify_run("interview", passages, "abstain", settings, limit=1))
    state = jobs.take_over(workspace, run, "orrin-light", 2).state
    before = replay_of(workspace, run, "orrin-light").transcript
    assert state.transcript.rounds[:2] == before.rounds[:2]
    assert isinstance(state.request, HintRequest) and state.request.place == AttemptIndex(2, 1)


def test_overruling_a_run_keeps_both_figures(workspace, passages):
    run = run_now(workspace, specify_run("interview", passages, "abstain"))
    assert success_after_overruling(workspace, run) is None
    overrule_run(workspace, run, "orrin-light", AttemptIndex(0, 1))
    gain = success_after_overruling(workspace, run).value - run.metrics["success"].value
    assert gain == pytest.approx(1 / run.job.total)
    assert get_run(workspace, run.id).metrics == run.metrics


@pytest.fixture
def ruled_run(workspace):
    """A run that abstains, in which a person has called question 1's second attempt right."""
    dataset = workspace.datasets.add("shop", "qa", [conversation(WHO, SOLD)], Source())
    run = run_now(workspace, specify_run("interview", dataset, "abstain"))
    overrule_run(workspace, run, "bakery", AttemptIndex(0, 1))
    return run


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("question", "due"), [(0, (1, 0)), (1, (1, 1))])
def test_a_ruling_holds_in_a_run_that_is_taken_over(workspace, ruled_run, tmp_path, question, due):
    session = jobs.take_over(workspace, ruled_run, "bakery", question)
    assert session.state.request.place == due
    jobs.write_session(session, tmp_path / "live.jsonl")
    assert rows_in(tmp_path / "live.jsonl")[0]["answered_at"] == 2


@pytest.mark.parametrize(("format", "name"), [("jsonl", "run.jsonl"), ("qa-log", "run.txt")])
def test_a_ruling_holds_in_an_export_and_its_score(workspace, ruled_run, tmp_path, format, name):
    export_any(workspace, ruled_run, tmp_path / name, format)
    if format == "jsonl":
        assert [row["answered_at"] for row in rows_in(tmp_path / name)] == [2, None]
    dataset = workspace.datasets.get("shop")
    scored = score_predictions(workspace, "interview", dataset, tmp_path / name).metrics
    assert (scored["success"].value, scored["qpr"].value) == (0.5, 2)


def test_a_free_transcript_names_its_system_and_holds_its_passage(workspace, act, tmp_path):
    session = act(jobs.ask_freely, jobs.start_session(workspace, PASSAGE, "overlap"), "Any bread?")
    jobs.write_session(session, tmp_path / "live.jsonl")
    (row,) = rows_in(tmp_path / "live.jsonl")
    assert (row["system"], row["passage"], row["question"]) == ("overlap", PASSAGE, "Any bread?")


@pytest.mark.parametrize("free", [True, False])
def test_text_that_the_system_refuses_can_be_taken_back(workspace, missed, act, monkeypatch, free):
    def refuse(*_):
        raise InputError("Shorten the question.")

    session = jobs.start_session(workspace, PASSAGE, "abstain") if free else missed
    send = jobs.ask_freely if free else jobs.give_hint
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "load_answerer", refuse)
        refused = act(send, session, "Far too long?")
    assert refused.job.error == "Shorten the question."
    assert refused.unanswered_text == "Far too long?"
    withdrawn = act(jobs.withdraw, refused)
    assert (withdrawn.state, withdrawn.job) == (session.state, None)
    assert attempts(act(send, withdrawn, "Short?"))[-1].question == "Short?"


def test_a_pasted_passage_is_asked_about_freely(workspace, act):
    session = jobs.start_session(workspace, PASSAGE, "overlap")
    for question in ("Any rye bread?", "Why was the shop closed?"):
        session = act(jobs.ask_freely, session, question)
    assert [each.reply.text[:8] for each in attempts(session)] == ["She sold", "The shop"]


def test_a_model_that_cannot_load_is_reported_and_the_session_kept(workspace, act, tmp_path):
    started = jobs.start_session(workspace, conversation(WHO), f"hf:{tmp_path}")
    failed = act(jobs.request_answer, started)
    assert "cannot be loaded" in failed.job.error and failed.state == started.state


def test_a_page_cannot_name_code_and_a_viewer_cannot_interview(workspace):
    with pytest.raises(InputError, match="only the command line"):
        jobs.start_session(workspace, PASSAGE, "py:own:answerer")
    viewer = workspace.acting_as(Actor(name="guest", role="viewer"))
    with pytest.raises(NotAllowedError):
        jobs.start_session(viewer, PASSAGE, "overlap")
