"""A served run on the Runs screen."""

from playwright.sync_api import expect

from tests.backends.server import ModelServer
from tests.browser.app import visit
from tests.sample import add_demo_dialogues


def test_a_run_without_answers_shows_its_requests_and_why(
    page, server, workspace, cli, monkeypatch
):
    add_demo_dialogues(workspace, "talks")
    with ModelServer() as models:
        models.fault = lambda prompt, before: "moderation" if models.prompts else None
        for name, value in models.environment.items():
            monkeypatch.setenv(name, value)
        cli("run", "reconstruct", "talks", "--system", "openai:some", "--limit", 2, fails=1)
    visit(page, server, "runs")
    expect(page.get_by_text("3 requests to the model server")).to_be_visible()
    expect(page.get_by_role("cell", name="Your input was flagged")).to_have_count(2)
