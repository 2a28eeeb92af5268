"""Models that answer, give hints and rewrite questions: behind a server, and in this process."""

import hashlib
import re
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from coherence.evaluation import control
from coherence.evaluation.cost import cost_of_runs
from coherence.evaluation.listing import get_run
from coherence.features.interview import jobs
from coherence.features.interview.question_generator import extract_question
from coherence.features.interview.task import INTERVIEW
from coherence.jobs.execution import run_job
from coherence.records.datasets import Source
from tests.backends.server import FAULTS, ModelServer
from tests.features.interview.scripts import PASSAGE, SOLD, WHO, conversation
from tests.training import tiny

pytestmark = pytest.mark.slow

COUNT = 6
BOTH = ("--system", "openai:pupil", "--set", "interviewer=openai:examiner")
HINTS = ("--system", "overlap", "--set", "interviewer=openai:examiner")


def reply(prompt):
    """The first draft of a hint leaks. The pupil knows who at a hint, and never what was sold."""
    if prompt.startswith("Passage"):
        return "Edda Varga" if re.search(r"Clue \d+\?\nAnswer:$", prompt) else "a flood"
    if answer := re.search("The right answer is: (.*)", prompt):
        clue = f'Hint: "Clue {zlib.crc32(prompt.encode())}?"'
        return clue if "gives the answer away" in prompt else f"Is it {answer[1]}?"
    return f"Sure!\nWhat did {'Edda Varga' if 'Edda Varga' in prompt else 'the shop'} sell?"


@pytest.fixture
def server(monkeypatch, workspace):
    dialogues = [
        conversation((f"Who opened shop {n}?", WHO[1]), SOLD, passage=PASSAGE, id=f"d{n}")
        for n in range(COUNT)
    ]
    workspace.datasets.add("shops", "qa", dialogues, Source())
    with ModelServer(reply) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


def transcripts(workspace, run):
    results = workspace.results.all(get_run(workspace, run["run"]).id)
    return [INTERVIEW.unpack(result)[1] for result in results]


def forget_hints(workspace):
    shutil.rmtree(workspace.cache("hints"))


def test_a_models_hints_are_checked_retried_and_counted(cli, server, workspace):
    run = cli("run", "interview", "shops", *BOTH)
    values = {name: figure["value"] for name, figure in run["metrics"].items()}
    assert (values["success_1"], values["success"], values["qpr"]) == (0, 0.5, 2)
    assert (values["hints_retried"], values["hints_replaced"]) == (1, 0)
    hinted = transcripts(workspace, run)[0].rounds[0].attempts[1]
    assert re.fullmatch(r"Clue \d+\?", hinted.question) and hinted.by == "openai:examiner"
    assert [(r.hint.text, r.fault) for r in hinted.rejected] == [("Is it Edda Varga?", "leak")]
    shown = [prompt.replace(PASSAGE, "") for prompt in server.prompts if PASSAGE in prompt]
    assert shown and not any("rye bread" in prompt for prompt in shown)
    assert run["usage"]["prompt_tokens"] == 10 * len(server.answered)


def test_a_model_that_keeps_writing_one_hint_is_given_a_new_start_each_time(cli, server, workspace):
    def stubborn(prompt):
        begun = re.search(r'begin it with "(.*)"', prompt)
        return f"{begun[1] if begun else 'What'} goods?"

    server.reply = stubborn
    run = cli("run", "interview", "shops", *HINTS, "--limit", "1")
    assert run["metrics"]["hints_replaced"]["value"] == 0
    asked = [each.question for each in transcripts(workspace, run)[0].rounds[1].attempts[1:]]
    assert asked == ["What goods?", "Can you tell me goods?", "Which goods?"]


def test_faults_lose_nothing_and_count_nothing_twice(cli, server, workspace):
    clean = cli("run", "interview", "shops", *BOTH)
    asked, faults = sorted(server.answered), []
    forget_hints(workspace)
    server.prompts.clear()
    server.answered.clear()

    def fault(prompt, before):
        """Each dialogue meets its own kind, once in an answer and once in a hint."""
        shop = re.search(r"shop (\d)", prompt)
        kind = (FAULTS[int(shop[1])], prompt.startswith("Passage")) if shop else None
        if kind is None or kind in faults:
            return None
        faults.append(kind)
        return kind[0]

    server.fault = fault
    rough = cli("run", "interview", "shops", *BOTH)
    assert len(faults) == rough["usage"]["retries"] == 2 * len(FAULTS)
    assert (rough["items"], rough["failed"], rough["metrics"]) == (12, 0, clean["metrics"])
    assert transcripts(workspace, rough) == transcripts(workspace, clean)
    assert sorted(server.answered) == asked
    assert rough["usage"]["completion_tokens"] == clean["usage"]["completion_tokens"]


@pytest.fixture
def unbroken(cli, server, workspace):
    """Checks that the newest run ended as an unbroken one does, and paid for the same replies."""
    clean = cli("run", "interview", "shops", *BOTH)
    asked = sorted(server.answered)
    forget_hints(workspace)
    server.prompts.clear()
    server.answered.clear()

    def check():
        run = cli("resume", workspace.jobs.all()[0].name)
        assert (run["status"], run["signature"]) == ("done", clean["signature"])
        assert (run["metrics"], run["baselines"]) == (clean["metrics"], clean["baselines"])
        assert transcripts(workspace, run) == transcripts(workspace, clean)
        assert sorted(server.answered) == asked
        assert run["usage"]["requests"] == len(server.prompts)
        assert run["usage"]["prompt_tokens"] == clean["usage"]["prompt_tokens"]

    return check


def test_a_cancelled_run_asks_no_more_and_keeps_what_was_on_its_way(
    cli, server, workspace, unbroken
):
    everyone = threading.Barrier(COUNT, lambda: workspace.jobs.cancel(2), timeout=30)

    def cancelling(prompt):
        if re.search(r"shop \d\?\nAnswer:$", prompt):
            everyone.wait()
        return reply(prompt)

    server.reply = cancelling
    control.run_now(
        workspace,
        control.specify_run(
            "interview",
            workspace.datasets.get("shops"),
            "openai:pupil",
            {"interviewer": "openai:examiner"},
        ),
    )
    job = workspace.jobs.get(2)
    assert (job.status, len(server.prompts)) == ("cancelled", 2 + COUNT)
    assert job.summary["usage"]["requests"] == 2 + COUNT
    unbroken()


def test_a_cap_below_one_dialogues_needs_advances(cli, server, workspace, monkeypatch, unbroken):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "4")
    cli("run", "interview", "shops", *BOTH, fails=1)
    for sent in (8, 12, 16):
        cli("resume", "run-2", fails=1)
        assert len(server.prompts) == sent
    monkeypatch.delenv("COHERENCE_OPENAI_MAX_REQUESTS")
    unbroken()


def test_a_run_through_an_outage_loses_nothing(cli, server, workspace, unbroken):
    server.fault = lambda prompt, before: "503" if len(server.prompts) > 20 else None
    cli("run", "interview", "shops", *BOTH, fails=1)
    assert workspace.jobs.get(2).failed == 0
    server.fault = lambda prompt, before: None
    unbroken()


def test_a_request_that_fails_for_good_costs_no_other_reply(cli, server, workspace, unbroken):
    def fault(prompt, before):
        return "400" if "shop 3" in prompt and "gives the answer away" in prompt else None

    server.fault = fault
    cli("run", "interview", "shops", *BOTH, fails=1)
    assert (workspace.jobs.get(2).done, workspace.jobs.get(2).failed) == (10, 0)
    server.fault = lambda prompt, before: None
    unbroken()


def test_the_requests_are_counted_beforehand(server, workspace):
    def said(task, system, **settings):
        spec = control.specify_run(task, workspace.datasets.get("shops"), system, settings, limit=1)
        return spec, cost_of_runs(workspace, [spec])

    assert said("interview", "overlap")[1] == ""
    assert "server: 2, besides" in said("answer", "openai:pupil")[1]
    assert "server: up to 2, besides" in said("answer", "overlap", rewriter="openai:editor")[1]
    assert "server: 2 to 16," in said("interview", "openai:pupil", judge="openai:judge")[1]
    worst, cost = said("interview", "openai:pupil", interviewer="openai:examiner")
    assert "server: 2 to 26," in cost and not server.prompts

    def never_right(prompt):
        """Every draft gives the answer away, and no two prompts are the same."""
        return f"x{len(server.prompts)}" + " Edda Varga, rye bread?" * ("right answer" in prompt)

    server.reply, probes = never_right, 2
    assert control.run_now(workspace, worst).usage["requests"] == 26 + probes


def test_the_baselines_ask_no_server(cli, server):
    answers = {"shop": WHO[1], "sell": SOLD[1]}
    server.reply = lambda prompt: next((a for q, a in answers.items() if q in prompt[-40:]), "?")
    run = cli("run", "interview", "shops", *BOTH)
    assert run["metrics"]["success_1"]["value"] == 1
    assert not any("The right answer is" in prompt for prompt in server.prompts)
    assert run["baselines"] == cli("run", "interview", "shops", "--system", "abstain")["baselines"]


def test_reasoning_is_no_answer_or_hint_and_a_refusal_costs_one_question(cli, server, workspace):
    def reasoning(prompt):
        if prompt.endswith("shop 0?\nAnswer:"):
            return {"message": {"refusal": "Not about Edda Varga."}}
        return f"<think>Is it a trick?\nNo.</think>\n{reply(prompt)}"

    server.reply = reasoning
    run = cli("run", "interview", "shops", *BOTH, "--limit", 2)
    values = {name: figure["value"] for name, figure in run["metrics"].items()}
    assert (values["success_1"], values["success"], values["unusable"]) == (0, 0.5, 0.25)


def test_pausing_a_hung_request_frees_the_worker_and_keeps_the_reply(
    server, workspace, monkeypatch
):
    monkeypatch.setenv("COHERENCE_OPENAI_TIMEOUT", "60")
    session = jobs.start_session(workspace, conversation(WHO), "openai:pupil")
    released = threading.Event()

    def asking():
        jobs.request_answer(workspace, session)
        return jobs.get_session(workspace, session.id).job.id

    def hanging(prompt):
        if prompt.startswith("Passage"):
            workspace.jobs.cancel(job)
            released.wait(60)
        return "Edda Varga"

    server.reply, job = hanging, asking()
    with ThreadPoolExecutor() as worker:
        try:
            worker.submit(run_job, workspace, job).result(timeout=20)
        finally:
            released.set()
    run_job(workspace, asking())
    state = jobs.get_session(workspace, session.id).state
    assert (state.transcript.rounds[0].answered_at(), len(server.prompts)) == (1, 2)


def test_hints_do_not_outlive_a_swapped_model(cli, server, workspace):
    def hint_of(model):
        server.extras, server.reply = {"model": model}, lambda prompt: f"What says {model}?"
        run = cli("run", "interview", "shops", "--system", "abstain", *HINTS[2:], "--limit", 1)
        return transcripts(workspace, run)[0].rounds[0].attempts[1].question

    assert (hint_of("may"), hint_of("june")) == ("What says may?", "What says june?")
    server.prompts.clear()
    assert (hint_of("may"), len(server.prompts)) == ("What says may?", 1)


def test_hints_in_the_first_releases_files_replay(cli, server, workspace):
    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    options = ("run", "interview", "shops", *HINTS, "--limit", 2)
    first = transcripts(workspace, cli(*options))
    forget_hints(workspace)
    origin = {"server": f"127.0.0.1:{server.server_port}"}
    folder = workspace.cache("hints") / digest(f"openai:examiner {origin}")
    folder.mkdir()
    for prompt in server.prompts[1:]:
        (folder / f"{digest(prompt)}.txt").write_text(reply(prompt))
    server.fault = lambda prompt, before: "500"
    assert transcripts(workspace, cli(*options)) == first
    server.fault = lambda prompt, before: "500" if "The right answer" in prompt else None
    assert transcripts(workspace, cli(*options)) == first


def test_dialogues_are_held_together_and_as_they_are_alone(cli, server, workspace, monkeypatch):
    everyone = threading.Barrier(COUNT, timeout=30)

    def waiting(prompt):
        if re.search(r"shop \d\?\nAnswer:$", prompt):
            everyone.wait()
        return reply(prompt)

    server.reply = waiting
    monkeypatch.setenv("COHERENCE_OPENAI_TIMEOUT", "60")
    together = cli("run", "interview", "shops", "--system", "openai:pupil")
    server.reply = reply
    monkeypatch.setenv("COHERENCE_OPENAI_CONCURRENCY", "1")
    alone = cli("run", "interview", "shops", "--system", "openai:pupil")
    assert together["failed"] == 0
    assert transcripts(workspace, together) == transcripts(workspace, alone)


def test_a_run_is_replayed_from_cached_hints_without_the_server(cli, server, workspace):
    first = cli("run", "interview", "shops", *HINTS, "--limit", 2)
    server.__exit__()
    again = cli("run", "interview", "shops", *HINTS, "--limit", 2)
    assert transcripts(workspace, again) == transcripts(workspace, first)
    assert again["signature"] == first["signature"]
    forget_hints(workspace)
    assert "cannot be reached" in cli("run", "interview", "shops", *HINTS, fails=2)


def test_a_model_rewrites_a_question_whose_subject_the_history_has_lost(cli, server, workspace):
    options = ("run", "answer", "shops", "--system", "abstain", "--set", "rewriter=openai:editor")
    asked = transcripts(workspace, cli(*options))[0].rounds[1].attempts[0].question
    assert asked == "What did Edda Varga sell?"
    assert not any("rye bread" in prompt for prompt in server.prompts)


def test_a_local_model_gives_hints(cli, server, workspace, tmp_path):
    options = ("run", "interview", "shops", "--system", "abstain", "--limit", 1, "--set", "hints=1")
    model = f"hf:{tiny.plain_decoder(tmp_path / 'model', positions=1024)}"
    run = cli(*options, "--set", f"interviewer={model}")
    assert transcripts(workspace, run)[0].rounds[0].attempts[1].by == model
    assert "interviewer_revision:" in run["signature"] and not server.prompts
    encoder = f"interviewer=hf:{tiny.bert(tmp_path / 'encoder')}"
    assert "cannot write text" in cli(*options, "--set", encoder, fails=2)
    assert "openai:MODEL" in cli(*options, "--set", "interviewer=py:os:system", fails=2)


def test_a_person_is_interviewed_live_by_a_model(server, workspace):
    settings = {"interviewer": "openai:examiner"}
    session = jobs.start_session(workspace, conversation(WHO), jobs.PERSON, settings)
    jobs.give_answer(workspace, session, "a flood")
    run_job(workspace, jobs.get_session(workspace, session.id).job.id)
    session = jobs.get_session(workspace, session.id)
    assert session.state.request.question.startswith("Clue")
    jobs.give_answer(workspace, session, "Edda Varga")
    state = jobs.get_session(workspace, session.id).state
    assert (state.request, state.transcript.rounds[0].answered_at()) == (None, 2)


@pytest.mark.parametrize(
    ("written", "question"),
    [
        ('Sure!\n\n**New question:** "Who was she?"', "Who was she?"),
        ('Who sang "Blue"? It was her.', 'Who sang "Blue"?'),
        ("Think of 1971: what closed?", "Think of 1971: what closed?"),
        ("Look at the start.\nThen answer.", "Look at the start."),
        (" \n", ""),
    ],
)
def test_a_reply_is_cut_down_to_its_question(written, question):
    assert extract_question(written) == question
