import pytest

from coherence import Workbench
from coherence.evaluation import control
from coherence.evaluation.leaderboard import metric_named
from coherence.features.interview import jobs, views
from coherence.features.interview.task import INTERVIEW
from coherence.jobs.execution import run_job
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from coherence.records.items import Context
from tests.features.interview.scripts import PRICE, SOLD, WHERE, WHO, conversation
from tests.features.responses.selection.tiny import turns
from tests.sample import write_lines

PROMPTS = [Context(id=str(k), context=turns("★" * k)) for k in range(1, 6)]


@pytest.fixture
def prompts(workspace):
    return workspace.datasets.add("prompts", "contexts", PROMPTS, Source())


class Fussy:
    def reply(self, context):
        return context[0].text if len(context[0].text) < 5 else None


def test_a_judge_leads_a_run_without_references_and_a_failed_item_scores_lowest(server, prompts):
    usual, bench = server.reply, Workbench()
    server.reply = lambda prompt: "Hm." if "B: ★\n" in prompt else usual(prompt)
    run = bench.run("generate", "prompts", Fussy(), judge="openai:critic")
    assert run.metrics["judge"].value == pytest.approx((2 + 3 + 4 + 1) / 4)
    assert run.metrics["unjudged"].value == pytest.approx(1 / 4)
    assert metric_named("generate", None, [run]).label == "Model judge's score"
    assert run.label == "Fussy (model judge=critic)"
    assert "|judge_rubric:#" in run.signature
    assert bench.outputs(run).judge_reason[1] == "2. I count 2 stars."
    assert sum(prompt.startswith("Dialogue") for prompt in server.prompts) == 4


def test_runs_are_compared_only_under_one_judge_and_rubric(server, prompts, tmp_path):
    bench = Workbench()
    file = write_lines(tmp_path / "ones", [{"id": one.id, "reply": "★"} for one in PROMPTS])
    ones = bench.score("generate", "prompts", file, judge="openai:critic")
    assert ones.usage["requests"] == len(server.prompts) == 2 + len(PROMPTS)
    same, other = (
        bench.run("generate", "prompts", "echo", judge="openai:critic", rubric=rubric)
        for rubric in (None, "Shiny, from 0 to 9?")
    )
    assert bench.compare(same, ones)["judge"].value == pytest.approx(2)
    assert "another rubric" in bench.compare(same, other)["judge"].note


def test_a_run_whose_judge_is_capped_resumes(server, prompts, cli, monkeypatch):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "5")
    command = ("run", "generate", "prompts", "--system", "echo", "--set", "judge=openai:critic")
    assert "cap of 5" in cli(*command, fails=1)
    assert cli("resume", "run-1")["metrics"]["judge"]["value"] == 3
    assert sum(prompt.startswith("Dialogue") for prompt in server.prompts) == 5


@pytest.mark.slow
def test_reply_fit_also_judges_the_baselines(prompts):
    run = Workbench().run("generate", "prompts", "echo", judge="reply-fit")
    assert 0 < run.metrics["judge"].value < 1
    assert run.baselines["echo"]["judge"] == run.metrics["judge"]


def test_no_page_starts_a_run_whose_judge_is_a_users_code(workspace, prompts):
    spec = control.specify_run("generate", prompts, "echo", {"judge": "py:os:getcwd"})
    with pytest.raises(InputError, match="only the command line"):
        control.start_run(workspace, spec)


ANSWERS = {
    WHO[0]: WHO[1],
    WHERE[0]: "the English capital",
    SOLD[0]: "no rye bread",
    PRICE[0]: "two",
}


def pupil_and_judge(prompt):
    if prompt.startswith("Dialogue"):
        return "Yes, that is London." if "capital" in prompt else "No."
    return next((a for q, a in ANSWERS.items() if prompt.endswith(f"{q}\nAnswer:")), "six")


@pytest.fixture
def bakery(workspace, server):
    server.reply = pupil_and_judge
    asked = conversation(WHO, WHERE, SOLD, PRICE)
    workspace.datasets.add("bakery", "qa", [asked], Source())
    return asked


def test_a_judge_decides_the_doubtful_verdicts_of_a_run_and_of_a_live_interview(bakery, workspace):
    settings = {"judge": "openai:critic", "hints": 0}
    run = Workbench().run("interview", "bakery", "openai:pupil", **settings)
    _, transcript = INTERVIEW.unpack(next(workspace.results.all(run.id)))
    found = [(each.right, bool(each.reply.judge)) for each in transcript.attempts().values()]
    assert found == [(True, False), (True, True), (False, True), (False, False)]
    assert run.metrics["judge_verdicts"].value == 2 / 4
    assert "Right · by a model judge" in views.replay_html(bakery, {"pupil": transcript}, 0)

    session = jobs.start_session(workspace, bakery, "openai:pupil", settings)
    jobs.request_answer(workspace, session, play=True)
    run_job(workspace, jobs.get_session(workspace, session.id).job.id)
    assert jobs.get_session(workspace, session.id).state.transcript == transcript


def test_a_judge_that_reads_no_references_decides_no_verdict(bakery):
    with pytest.raises(InputError, match="does not read the references"):
        Workbench().run("interview", "bakery", "overlap", judge="openai:critic", rubric="sensible")
