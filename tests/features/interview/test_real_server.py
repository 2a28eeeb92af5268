"""A real chat model as the interviewer, behind llama.cpp's server."""

import os
import shutil
import subprocess
import time
import urllib.request

import pytest

from coherence.evaluation import control
from coherence.evaluation.cost import cost_of_runs
from coherence.evaluation.listing import get_run
from coherence.features.interview.task import INTERVIEW
from coherence.records.datasets import Source
from tests.browser.app import free_port
from tests.features.interview.scripts import PASSAGE, WHO, conversation

pytestmark = pytest.mark.slow

PROBES = 2
SETTINGS = {"interviewer": "openai:smol", "hints": 1}


class LlamaServer:
    def __init__(self, program, folder):
        from scripts.to_gguf import write_gguf

        model, self.log, port = folder / "smol.gguf", folder / "server.log", free_port()
        write_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", model)
        self.url = f"http://127.0.0.1:{port}"
        options = f"--alias smol --port {port} --threads 1 --parallel 1 --ctx-size 2048".split()
        with self.log.open("wb") as log:
            self.process = subprocess.Popen([program, "-m", model, *options], stderr=log)

    def wait(self):
        for _ in range(600):
            try:
                return urllib.request.urlopen(f"{self.url}/health").close()
            except OSError:
                time.sleep(0.1)
        raise RuntimeError(self.log.read_text())

    @property
    def requests(self):
        """By the server's own log."""
        return self.log.read_text().count("processing task")


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    program = os.environ.get("COHERENCE_TEST_LLAMA") or shutil.which("llama-server")
    if not program:
        pytest.skip("llama.cpp's llama-server is neither on the PATH nor in COHERENCE_TEST_LLAMA")
    server = LlamaServer(program, tmp_path_factory.mktemp("llama"))
    try:
        server.wait()
        yield server
    finally:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def spec(llama, workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{llama.url}/v1")
    monkeypatch.setenv("COHERENCE_OPENAI_CONCURRENCY", "1")
    dialogues = [
        conversation((f"Who opened shop {n}?", WHO[1]), passage=PASSAGE, id=f"d{n}")
        for n in range(3)
    ]
    shops = workspace.datasets.add("shops", "qa", dialogues, Source())
    return control.specify_run("interview", shops, "abstain", SETTINGS)


def hints_of(workspace, run):
    transcripts = (INTERVIEW.unpack(result)[1] for result in workspace.results.all(run.id))
    return [each.rounds[0].attempts[1] for each in transcripts]


def test_a_cancelled_interview_resumes_and_every_request_is_counted(cli, llama, workspace, spec):
    assert "server: up to 9," in cost_of_runs(workspace, [spec])
    before = llama.requests

    def cancel(_message, done, _total):
        if done:
            workspace.jobs.cancel(1)

    stopped = control.run_now(workspace, spec, cancel)
    assert stopped.job.status == "cancelled" and 0 < stopped.job.done < 3
    assert stopped.usage["requests"] == llama.requests - before

    assert cli("resume", stopped.name)["status"] == "done"
    run = get_run(workspace, stopped.name)
    hints = hints_of(workspace, run)
    assert len(hints) == 3 and {hint.by for hint in hints} <= {"openai:smol", "fallback"}
    assert any(hint.by == "openai:smol" and "Edda Varga" not in hint.question for hint in hints)
    drafts = sum(len(hint.rejected) + (hint.by != "fallback") for hint in hints)
    assert run.usage["requests"] == llama.requests - before
    assert run.usage["requests"] <= drafts + 2 * PROBES
    assert run.usage["completion_tokens"] > 0 and "interviewer_weights:" in run.signature

    before = llama.requests
    assert hints_of(workspace, control.run_now(workspace, spec)) == hints
    assert llama.requests - before <= PROBES
