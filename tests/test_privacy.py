"""What is written for other people names no rater, host, folder or key."""

import zipfile
from pathlib import Path

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.store.schema import results
from tests.backends.server import ModelServer
from tests.release.test_release import unpack
from tests.sample import add_demo_dialogues, judge, make_ready, make_set


@pytest.fixture(autouse=True)
def in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text(name):
    return Path(name).read_text("utf-8")


def test_a_datasheet_gives_raters_pseudonyms_unless_asked(cli, workspace):
    curated = make_set(workspace)
    make_ready(workspace, curated, 0)
    judge(workspace, curated, 1, "c1", "wrong", "Ada: 9 judgements [x]")
    cli("freeze", "set")
    cli("export", "set-v1", "--out", "plain.jsonl")
    cli("export", "set", "--out", "task.zip", "--format", "lm-eval")
    with zipfile.ZipFile("task.zip") as task:
        (inside,) = (task.read(n).decode() for n in task.namelist() if n.endswith(".md"))
    assert inside == text("plain.datasheet.md")
    assert "## Raters\n\n- Rater 1: 3 judgements.\n- Rater 2: 1 judgements.\n\n" in inside
    assert "Ada" not in inside

    cli("export", "set-v1", "--out", "named.jsonl", "--name-raters")
    assert "- first: 3 judgements." in text("named.datasheet.md")


def test_a_version_that_the_release_froze_gets_pseudonyms_and_keeps_its_hash(cli):
    unpack("workspace")
    unpack("files")
    cli("export", "daily-v1", "--out", "now.jsonl")
    then = text("files/daily-v1.datasheet.md")
    assert text("now.datasheet.md") == then.replace("- second: 36", "- Rater 1: 36") != then


def test_a_report_of_the_releases_workspace_has_no_host_and_only_the_pinned_transcript(cli):
    unpack("workspace")
    cli("report", "--out", "pins.html")
    cli("report", "--out", "all.html", "--all")
    assert "interviewer:openai:tutor" in text("all.html")
    assert "models.invalid" not in text("all.html")
    transcript = 'class="co-pair"'
    assert text("all.html").count(transcript) == text("pins.html").count(transcript) == 1


def test_no_file_for_others_names_the_server_its_key_or_a_folder(cli, workspace, monkeypatch):
    talks = add_demo_dialogues(workspace)
    system = f"openai:{Path.home()}/private-folder/small"
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        run = run_now(workspace, specify_run("generate", talks, system, limit=4))
    host = f"127.0.0.1:{server.server_port}"
    assert host in run.signature
    # Earlier versions saved a server's refusal as an item's failure.
    error = f"The server at {host} answered 400 (no file {Path.home()}/private-folder/weights)."
    with workspace.database.write() as connection:
        first = results.update().where(results.c.position == 0)
        connection.execute(first.values(output=None, error=error))
    cli("pin", run.name, "--item", workspace.results.failures(run.id)[0].key)
    cli("report", "--out", "report.html", "--all")
    cli("export", run.name, "--out", "run.jsonl")
    assert "answered 400" in text("run.jsonl")
    for name in ("table.csv", "table.tex"):
        cli("leaderboard", "generate", "talks", "--out", name)
    assert "small" in text("table.csv")
    for name in ("report.html", "run.jsonl", "table.csv", "table.tex"):
        for private in (host, "private-folder", server.environment["OPENAI_API_KEY"]):
            assert private not in text(name), name


@pytest.mark.parametrize(
    ("written", "shared"),
    [
        ("system:hf:/data/ada/small|server:vllm|seed:0", "system:hf:…/small|server:[host]|seed:0"),
        ("served:C:\\Users\\ada\\small.gguf|top_p:1.0", "served:…/small.gguf|top_p:1.0"),
        ("system:hf:distilbert/distilgpt2|version:0.1.0", None),
        ("The server at gpu7:80 said gpu7 is full.", "The server at [host] said [host] is full."),
        ("No route to 10.0.0.7:8000 or https://a.lab/v1", "No route to [host] or [host]"),
        ("Password made-up-word is wrong in '~/x/a.py'", "Password [secret] is wrong in '…/a.py'"),
        ("3 of 4 and/or 1 / 2 failed", None),
    ],
)
def test_redaction_takes_out_the_private_parts_only(monkeypatch, written, shared):
    from coherence.records.texts import redacted

    monkeypatch.setenv("COHERENCE_DATABASE_URL", "postgresql://ada:made-up-word@db.invalid/lab")
    assert redacted(written) == (shared or written)
