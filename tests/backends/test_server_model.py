"""Every task through a model server."""

import json
import re
import threading
import time
from email.utils import formatdate

import pytest

from coherence.backends.metering import Meter
from coherence.evaluation.listing import as_run
from coherence.records.datasets import Source
from coherence.records.items import Candidate, Claim, Dialogue, Question, Turn
from coherence.records.texts import redacted
from tests.backends.server import FAULTS, ModelServer

pytestmark = pytest.mark.slow

SYSTEM = ("--system", "openai:some-model")
COUNT = 12


def in_order(prompt):
    steps = re.findall(r"(\d+)\) \w+: Step (\d)", prompt)
    return str([int(place) for place, _ in sorted(steps, key=lambda pair: pair[1])])


@pytest.fixture
def server(monkeypatch, workspace):
    talks = [
        Dialogue(
            id=f"d{n}",
            turns=[Turn(speaker="AB"[k % 2], text=f"Step {k} of talk {n}.") for k in range(4)],
        )
        for n in range(COUNT)
    ]
    workspace.datasets.add("talks", "dialogues", talks, Source())
    with ModelServer(in_order) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def question(workspace):
    asked = Question(
        id="q",
        context=[Turn(speaker="A", text="Tea?")],
        gold="Go on",
        candidates=[Candidate(id="c", text="Preposterous")],
    )
    workspace.datasets.add("asked", "selection", [asked], Source())


@pytest.fixture
def claims(workspace):
    turns = [Turn(speaker="A", text="It rains.")]
    some = [
        Claim(id=word, turns=turns, hypothesis=f"It is {word}.", label=word == "wet")
        for word in ("wet", "dry")
    ]
    workspace.datasets.add("claims", "entailment", some, Source())


def exported(cli, run, tmp_path):
    cli("export", run["run"], "--out", tmp_path / "run.jsonl")
    return [json.loads(line) for line in (tmp_path / "run.jsonl").read_text().splitlines()]


def test_every_kind_of_fault_is_retried_and_each_item_counts_once(cli, server):
    def fault(prompt, before):
        talk = re.search(r"talk (\d+)", prompt)
        return FAULTS[int(talk[1]) % len(FAULTS)] if talk and not before else None

    server.fault = fault
    run = cli("run", "reconstruct", "talks", *SYSTEM)
    assert (run["items"], run["failed"], run["metrics"]["exact"]["value"]) == (COUNT, 0, 1)
    assert len(server.answered) == len(set(server.answered)) == COUNT + 1
    assert run["usage"] == {
        "requests": 2 * COUNT + 1,
        "retries": COUNT,
        "prompt_tokens": 10 * (COUNT + 1),
        "completion_tokens": 2 * (COUNT + 1),
    }


def stopped(cli, workspace, *arguments):
    """The run, which must have ended unfinished."""
    cli("run", *arguments, fails=1)
    return as_run(workspace.jobs.all()[0])


@pytest.mark.parametrize("fault", ["500", "400", "moderation"])
def test_unanswered_items_are_not_scored_and_a_resume_asks_only_for_them(
    cli, server, workspace, fault
):
    server.fault = lambda prompt, before: fault if re.search(r"talk [3-9]\.", prompt) else None
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    assert (run.job.status, run.job.done, run.job.failed) == ("failed", 5, 0)
    assert (run.metrics["exact"].value, run.metrics["exact"].n) == (1, 5)
    assert "7 of 12 items got no answer" in run.job.error
    assert list(run.job.summary["unanswered"]) == [f"d{n}" for n in range(3, 10)]
    server.fault = lambda prompt, before: None
    resumed = cli("resume", run.name)
    assert (resumed["status"], resumed["metrics"]["exact"]["n"]) == ("done", COUNT)
    assert len(server.answered) == len(set(server.answered)) == COUNT + 1
    assert resumed["usage"]["requests"] == len(server.prompts)
    assert not workspace.jobs.get(run.id).summary["unanswered"]
    assert not list(workspace.cache("replies").iterdir())


def test_a_withheld_reply_leaves_one_item_unanswered(cli, server, workspace):
    withheld = {"message": {"content": "[1, "}, "finish_reason": "content_filter"}
    server.reply = lambda prompt: withheld if "talk 3." in prompt else in_order(prompt)
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    assert (run.job.done, run.metrics["exact"].value, len(server.prompts)) == (11, 1, COUNT + 1)


@pytest.mark.parametrize("fault", ["quota", "402"])
def test_a_spent_quota_stops_a_run_at_once(cli, server, workspace, monkeypatch, fault):
    monkeypatch.setenv("COHERENCE_OPENAI_CONCURRENCY", "1")
    server.fault = lambda prompt, before: fault if len(server.prompts) > 3 else None
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    assert (len(server.prompts), run.job.done, run.job.failed) == (5, 3, 0)
    assert "quota is used up" in run.job.error


def test_a_server_that_fails_every_request_stops_a_run(cli, server, workspace, monkeypatch):
    monkeypatch.setattr("coherence.backends.server_requests._OUTAGE", 3)
    monkeypatch.setenv("COHERENCE_OPENAI_CONCURRENCY", "1")
    server.fault = lambda prompt, before: "503" if "talk" in prompt else None
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    assert (len(server.prompts), run.job.done) == (1 + 3 * 6, 0)


def test_the_cap_stops_a_run_with_its_answers_saved(cli, server, workspace, monkeypatch):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "8")
    cli("run", "reconstruct", "talks", *SYSTEM, fails=1)
    (job,) = workspace.jobs.all()
    assert (len(server.prompts), job.done, job.failed) == (8, 7, 0)
    assert "cap of 8 requests" in job.error
    resumed = cli("resume", job.name)
    assert (resumed["done"], resumed["metrics"]["exact"]["value"]) == (COUNT, 1)
    assert sum("talk" in prompt for prompt in server.prompts) == COUNT


def test_requests_are_in_flight_together(cli, server):
    everyone = threading.Barrier(COUNT, timeout=1.9)

    def reply(prompt):
        if "talk" in prompt:
            everyone.wait()
        return in_order(prompt)

    server.reply = reply
    assert cli("run", "reconstruct", "talks", *SYSTEM)["failed"] == 0


@pytest.mark.parametrize("as_date", [False, True])
def test_the_wait_is_the_one_that_the_server_asks_for(cli, server, monkeypatch, as_date):
    waits = []
    monkeypatch.setattr(Meter, "sleep", lambda meter, seconds: waits.append(seconds))
    server.retry_after = formatdate(time.time() + 300, usegmt=True) if as_date else "300"
    server.fault = lambda prompt, before: None if server.prompts else "429"
    assert cli("run", "reconstruct", "talks", *SYSTEM)["status"] == "done"
    assert [wait for wait in waits if wait] == [pytest.approx(300, abs=30)]


@pytest.mark.parametrize(("status", "fix"), [("401", "OPENAI_API_KEY"), ("404", "model's name")])
def test_a_wrong_key_or_model_is_refused_at_once(cli, server, workspace, status, fix):
    server.fault = lambda prompt, before: status
    message = cli("run", "reconstruct", "talks", *SYSTEM, fails=2)
    assert fix in message
    assert "0451" not in message
    assert (len(server.prompts), workspace.jobs.all()) == (1, [])


def test_a_key_that_the_server_quotes_is_stored_nowhere(cli, server, workspace):
    server.fault = lambda prompt, before: "400" if "talk 3." in prompt else None
    assert "[key]" in stopped(cli, workspace, "reconstruct", "talks", *SYSTEM).job.error
    files = [path for path in workspace.folder.rglob("*") if path.is_file()]
    assert files
    assert not any(b"made-up-for" in path.read_bytes() for path in files)


def test_a_placeholder_for_a_key_is_not_blanked(cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    server.refuse = lambda body: "Try pulling llama3 with ollama."
    said = cli("run", "reconstruct", "talks", *SYSTEM, fails=2)
    assert "Try pulling llama3 with ollama." in redacted(said)


def test_a_missing_server_and_a_wrong_limit_say_what_to_set(cli, server, monkeypatch):
    server.__exit__()
    assert "cannot be reached" in cli("run", "reconstruct", "talks", *SYSTEM, fails=2)
    monkeypatch.setenv("COHERENCE_OPENAI_TIMEOUT", "soon")
    assert "COHERENCE_OPENAI_TIMEOUT" in cli("run", "reconstruct", "talks", *SYSTEM, fails=2)
    for name in server.environment:
        monkeypatch.delenv(name)
    assert "Set OPENAI_BASE_URL" in cli("run", "reconstruct", "talks", *SYSTEM, fails=2)


def test_a_server_that_takes_only_the_newer_length_field_writes_replies(cli, server, tmp_path):
    server.length_field, server.reply = "max_completion_tokens", lambda prompt: "B: Quite so."
    run = cli("run", "generate", "talks", *SYSTEM)
    assert {row["reply"] for row in exported(cli, run, tmp_path)} == {"Quite so."}


def test_an_answer_that_follows_the_order_of_the_labels_counts_as_a_flip(cli, server, claims):
    server.reply = lambda prompt: "True." if "True or False" in prompt else "false"
    metrics = cli("run", "entail", "claims", *SYSTEM)["metrics"]
    assert (metrics["accuracy"]["value"], metrics["label_flips"]["value"]) == (0.5, 1)


def test_selection_sums_the_replys_tokens_alone(cli, server, question, tmp_path):
    run = cli("run", "select", "asked", *SYSTEM)
    (row,) = exported(cli, run, tmp_path)
    assert (row["loglikelihoods"], row["token_counts"]) == ([-4, -12], [2, 1])


def test_selection_is_refused_where_the_prompt_is_not_echoed(cli, server, question):
    server.echoes = False
    assert "log-probabilities" in cli("run", "select", "asked", *SYSTEM, fails=2)
    assert len(server.prompts) == 1


@pytest.mark.parametrize("status", ["400", "500"])
def test_selection_is_refused_where_a_list_of_prompts_is(cli, server, question, workspace, status):
    server.fault = lambda prompt, before: status if "\n" in prompt else None
    assert "a list of prompts" in cli("run", "select", "asked", *SYSTEM, fails=2)
    assert not any("Tea?" in prompt for prompt in server.prompts)
    assert workspace.jobs.all() == []


def test_a_negated_label_is_read_for_what_it_says(cli, server, claims):
    server.reply = lambda prompt: "That is not true." if "dry" in prompt else "It isn't false."
    assert cli("run", "entail", "claims", *SYSTEM)["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("choice", "why"),
    [
        ({"message": {"content": None, "refusal": "True to my rules, I decline."}}, "refused"),
        ({"message": {"content": "It would be true for"}, "finish_reason": "length"}, "cut off"),
        ({"message": {"content": "<think>Perhaps true"}, "finish_reason": "length"}, "reasoned"),
        ({"message": {"reasoning_content": "True"}, "finish_reason": "length"}, "reasoned"),
        ({"message": {"content": ""}, "finish_reason": "stop"}, "neither"),
    ],
)
def test_a_reply_without_an_answer_is_unusable_and_paid_for_once(cli, server, claims, choice, why):
    server.reply = lambda prompt: choice if "wet" in prompt else "False"
    run = cli("resume", cli("run", "entail", "claims", *SYSTEM)["run"])
    assert (run["status"], run["failed"], run["metrics"]["accuracy"]["value"]) == ("done", 1, 0.5)
    assert why in run["failures"][0]["error"]
    assert len(server.prompts) == len(set(server.prompts))


@pytest.mark.parametrize(
    "message",
    [
        lambda answer: {"content": f"<think>Maybe [1, 1, 1, 1].</think>\n\n{answer}"},
        lambda answer: {"content": f"Maybe [1, 1, 1, 1].\n</think>\n{answer}"},
        lambda answer: {"content": answer, "reasoning_content": "Maybe [1, 1, 1, 1]."},
    ],
)
def test_a_model_has_room_to_reason_and_only_its_answer_is_scored(cli, server, tmp_path, message):
    server.reply = lambda prompt: {"message": message(in_order(prompt))}
    run = cli("run", "reconstruct", "talks", *SYSTEM, "--limit", 2)
    assert run["metrics"]["exact"]["value"] == 1
    assert "Maybe" in exported(cli, run, tmp_path)[0]["raw"]
    assert server.bodies[-1]["max_tokens"] > 4096 and "reasoning_tokens:4096" in run["signature"]
    server.reply = lambda prompt: {"message": message("Quite so.")}
    run = cli("run", "generate", "talks", *SYSTEM, "--limit", 2)
    assert {row["reply"] for row in exported(cli, run, tmp_path)} == {"Quite so."}


def test_reasoning_that_is_cut_off_before_its_only_tag_is_no_reply(cli, server):
    cut = {"message": {"content": "Step 3 is next, or"}, "finish_reason": "length"}
    server.reply = lambda prompt: cut if "talk 1." in prompt else "Hm.</think>Quite so."
    (failure,) = cli("run", "generate", "talks", *SYSTEM, "--limit", 2)["failures"]
    assert "COHERENCE_OPENAI_REASONING_TOKENS" in failure["error"]


def test_a_servers_fault_that_was_stored_as_a_failure_is_asked_again(
    cli, server, workspace, monkeypatch
):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "8")
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    fault = {"error": "The server at localhost answered 500.", "output": None, "stats": {}}
    failure = next(workspace.results.all(run.id)).model_copy(update=fault)
    workspace.jobs.requeue(run.id, "foreground")
    workspace.jobs.report(run.id, workspace.jobs.claim(run.id), [failure], failed=1)
    workspace.jobs.cancel(run.id)
    resumed = cli("resume", run.name)
    assert (resumed["done"], resumed["failed"], resumed["failures"]) == (COUNT, 0, [])


@pytest.mark.parametrize(
    ("words", "window", "extras"),
    [(300, 128, {}), (900, 1024, {"system_fingerprint": "fp_ollama"})],
)
def test_a_prompt_that_the_server_cuts_is_unanswered_until_it_fits(
    cli, server, workspace, words, window, extras
):
    talks = [
        Dialogue(
            id=f"d{n}", turns=[Turn(speaker="A", text="la " * n), Turn(speaker="B", text="Yes.")]
        )
        for n in (3, words)
    ]
    workspace.datasets.add("songs", "dialogues", talks, Source())
    server.extras, server.reply = extras, lambda prompt: "No."
    server.count = lambda prompt: min(len(prompt.split()) * 4 // 3, window)
    run = stopped(cli, workspace, "generate", "songs", *SYSTEM)
    assert run.job.done == 1 and f"read only {window:,} tokens" in run.job.error
    server.count, server.reply = lambda prompt: len(prompt.split()) * 4 // 3, lambda prompt: "Yes."
    assert cli("resume", run.name)["done"] == 2
    assert workspace.results.find(run.id, f"d{words}").output["text"] == "Yes."


def test_a_server_that_answers_for_any_name_is_held_to_the_model_that_it_has(
    cli, server, workspace, monkeypatch
):
    loaded = {"id": "/models/Tiny-1B-Q4.gguf", "owned_by": "llamacpp", "meta": {"size": 7}}
    server.models, server.extras = [loaded], {"model": "tiny-1b"}
    options = ("reconstruct", "talks", "--system")
    assert "has only '/models/Tiny-1B" in cli("run", *options, "openai:llama-70b", fails=2)
    assert not server.prompts
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "8")
    run = stopped(cli, workspace, *options, "openai:tiny-1b")
    assert "served:/models/Tiny-1B-Q4.gguf" in run.signature
    server.models = [loaded | {"meta": {"size": 8}}]
    cli("resume", run.name, fails=1)
    assert "has changed" in workspace.jobs.get(run.id).error
    server.models = [loaded | {"created": 2}]
    assert cli("resume", run.name)["done"] == COUNT


def test_a_run_stops_when_another_model_begins_to_answer(cli, server, workspace, monkeypatch):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "8")
    server.extras = {"model": "some-model-may"}
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM)
    assert "served:some-model-may" in run.signature
    server.extras = {"model": "some-model-june"}
    for _ in range(2):
        cli("resume", run.name, fails=1)
        job = workspace.jobs.get(run.id)
        assert job.done == 7 and "some-model-june" in job.error


NEUTRAL = {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}


@pytest.mark.parametrize(
    ("unknown", "said"),
    [
        ([], ""),
        (["repeat_penalty", "min_p"], "Unknown parameter: '{}'."),
        (list(NEUTRAL), "Extra inputs are not permitted"),
    ],
)
def test_every_sampling_setting_that_the_server_takes_is_sent_and_signed(
    cli, server, unknown, said
):
    server.refuse = lambda body: next((said.format(n) for n in unknown if n in body), None)
    sampling = ("--set", "decoding=sampling", "--set", "top_p=0.9", "--limit", 2)
    run = cli("run", "generate", "talks", *SYSTEM, *sampling)
    expected = {name: value for name, value in NEUTRAL.items() if name not in unknown}
    expected |= {"temperature": 1, "top_p": 0.9, "frequency_penalty": 0, "presence_penalty": 0}
    assert server.bodies[-1].items() >= expected.items()
    assert all(f"|{name}:{value}|" in run["signature"] for name, value in expected.items())
    assert not any(name in run["signature"] for name in unknown)


def test_a_temperature_that_the_server_refuses_is_not_claimed(cli, server):
    server.refuse = lambda body: "'temperature' is not supported" * ("temperature" in body)
    options = ("run", "generate", "talks", *SYSTEM, "--limit", 2)
    assert "|temperature:server's|" in cli(*options)["signature"]
    assert "not supported" in cli(*options, "--set", "decoding=sampling", fails=2)


def test_a_cap_smaller_than_the_negotiation_advances_at_each_resume(
    cli, server, workspace, monkeypatch
):
    monkeypatch.setenv("COHERENCE_OPENAI_MAX_REQUESTS", "1")
    server.length_field = "max_completion_tokens"
    server.refuse = lambda body: next((f"No {n}." for n in ("top_k", "min_p") if n in body), None)
    run = stopped(cli, workspace, "reconstruct", "talks", *SYSTEM, "--limit", 1)
    for _ in range(3):
        cli("resume", run.name, fails=1)
    assert cli("resume", run.name)["status"] == "done"
    assert len(server.bodies) == len({json.dumps(body) for body in server.bodies}) == 5
    assert "repeat_penalty" in server.bodies[-1]
