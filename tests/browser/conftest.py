import pytest

from tests.browser.app import Server, chromium, chromium_path, new_page


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None:
        pytest.skip("Chromium is not on PATH; install it, or name it in COHERENCE_CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    opened, errors = new_page(browser), []
    opened.on("pageerror", lambda error: errors.append(str(error)))
    yield opened
    opened.context.close()
    assert not errors


@pytest.fixture
def server(workspace):
    """The app, serving the same workspace as the `workspace` and `cli` fixtures."""
    with Server(workspace.folder) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.browser)
