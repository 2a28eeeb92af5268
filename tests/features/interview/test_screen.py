import re

import pytest
from streamlit.testing.v1 import AppTest

from coherence.evaluation import control
from coherence.evaluation.listing import list_runs
from coherence.features.interview import jobs
from coherence.features.interview.explorer import Conversations
from coherence.features.interview.review import overruled
from coherence.features.interview.task import INTERVIEW
from coherence.records.actors import Actor
from coherence.records.texts import LONGEST
from coherence.ui import screens, session
from tests.features.interview.scripts import PASSAGE

pytestmark = pytest.mark.slow

LIVE = "coherence.features.interview.screen.live"


@pytest.fixture
def drawn(workspace, monkeypatch):
    monkeypatch.setattr(session, "actor_of", lambda cookies: Actor(name="owner", role="owner"))
    monkeypatch.setattr(f"{LIVE}.expect_live_work", lambda: None)

    def draw(**address):
        app = AppTest.from_file(str(screens.all_screens()["interview"].script), default_timeout=120)
        app.query_params.update(address)
        assert not app.run().exception, app.exception[0].stack_trace
        return app

    return draw


def labelled(widgets, label):
    return next(each for each in widgets if each.label == label)


def interviewed(workspace, passages, system, **settings):
    return control.run_now(workspace, control.specify_run("interview", passages, system, settings))


def test_a_reader_is_offered_first_and_a_paid_one_shows_its_requests(drawn, passages, monkeypatch):
    app = drawn(view="live")
    offered = labelled(app.selectbox, "System")
    assert offered.value == offered.options[0] and offered.value not in INTERVIEW.baselines
    assert not any("Requests" in each.value for each in app.caption)
    monkeypatch.setattr(f"{LIVE}.pick_system", lambda *_, **__: "openai:pupil")
    assert any("model server: 7 to 28," in each.value for each in drawn(view="live").caption)


def test_a_cancelled_run_stays_on_screen_and_is_resumed(drawn, workspace, passages):
    shown = interviewed(workspace, passages, "abstain")
    run = control.start_run(workspace, control.specify_run("interview", passages, "overlap"))
    control.cancel(workspace, run.job)
    labelled(drawn(view="replay", runs=str(shown.id)).button, "Resume").click().run()
    assert workspace.jobs.get(run.id).status == "queued"


def test_results_lead_with_the_gain_and_name_their_measures_in_words(drawn, workspace, passages):
    run = interviewed(workspace, passages, "abstain")
    labelled(drawn(view="charts").button, "Run the controls").click().run()
    for queued in list_runs(workspace, "interview")[:2]:
        control.resume_now(workspace, queued.job)
    tables = "".join(each.proto.body for each in drawn(view="charts").get("html"))
    assert "Gain over asking again" in tables and "overlap (baseline)" in tables
    lines = [each.value for each in drawn(view="replay", runs=str(run.id)).markdown]
    (gain,) = (line for line in lines if line.startswith("**Gain over asking again:** 0.0%"))
    assert " for abstain, n = " in gain
    tables = "".join(each.proto.body for each in drawn(view="charts", chart="measures").get("html"))
    assert "Never answered" in tables and not re.search("QPR|PFR|ACR", tables)


def test_a_question_that_is_too_long_stays_in_its_field(drawn, workspace):
    live, text = jobs.start_session(workspace, PASSAGE, "overlap"), "?" * (LONGEST["question"] + 1)
    app = drawn(view="live", session=live.id).chat_input[0].set_value(text).run()
    assert "Shorten the text" in app.error[0].value and app.chat_input[0].proto.value == text


def test_either_of_two_systems_is_overruled_by_its_name(workspace, passages):
    runs = [interviewed(workspace, passages, system) for system in ("abstain", "overlap")]
    actions = Conversations(workspace, runs, {}).actions("orrin-light", {})
    next(each for each in actions if each.group == "Overrule overlap").do("")
    assert [list(overruled(workspace, run)) for run in runs] == [[], ["orrin-light"]]
