"""A viewer is offered only what a viewer can do."""

import re

import pytest
from streamlit.testing.v1 import AppTest

from coherence import Workbench
from coherence.records.actors import Actor
from coherence.ui import screens, session, url_state
from tests.sample import make_ready, make_set

READING = re.compile(r"Previous|Next|Leaderboard|Show.*|See .*|Start presenting|Inspect .*")
ADVICE = re.compile(r"[Pp]ress \*\*|Open \*\*|\*\*Run a system")


@pytest.fixture(autouse=True)
def as_viewer(monkeypatch):
    monkeypatch.setattr(session, "actor_of", lambda cookies: Actor(name="guest", role="viewer"))
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)


def drawn(screen, state=None, **address):
    app = AppTest.from_file(str(screens.all_screens()[screen].script), default_timeout=60)
    app.query_params.update(address)
    for key, value in (state or {}).items():
        app.session_state[key] = value
    app.run()
    assert not app.exception, (screen, address, app.exception[0].stack_trace)
    assert not app.error, (screen, address, app.error[0].value)
    return app


def every_view():
    """First at the address of the owner's forms, as from a link that the owner sent."""
    tabs, view = {}, url_state.view

    def noted(options, parameter="view", **settings):
        tabs[parameter] = list(options)
        return view(options, parameter, **settings)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(url_state, "view", noted)
        for screen in screens.all_screens().keys() - {"workspace"}:
            tabs.clear()
            yield screen, drawn(screen, view="new")
            for name in tabs.get("view", ()):
                yield f"{screen}?view={name}", drawn(screen, view=name)


def offers_to_act():
    found = set()
    for place, app in every_view():
        for button in app.button:
            # On Data, these lead to the screens that show a dataset's results.
            is_link = place == "data" and button.label in uses_of_data()
            if not (is_link or READING.fullmatch(button.label)):
                found.add((place, button.label))
        found |= {(place, each.value) for each in app.info if ADVICE.search(each.value)}
    return found


def uses_of_data():
    places = (*screens.all_screens().values(), *screens.results_views())
    reading = (each for each in places if not getattr(each, "first_view", None))
    return {label for each in reading for label in each.uses.values()}


def test_no_view_offers_a_change_before_or_after_there_are_results(workspace):
    bench = Workbench()
    demo = {dataset.kind: dataset.name for dataset in bench.demo_data()}
    assert offers_to_act() == set()

    make_ready(workspace, make_set(workspace), 0, 1)
    frozen = bench.freeze("set")
    bench.pin(bench.run("reconstruct", demo["dialogues"], "turn-taking", limit=3))
    bench.run("entail", demo["entailment"], "majority", limit=3)
    bench.run("interview", demo["qa"], "overlap", limit=1)
    bench.run("select", frozen.name, "overlap")
    assert offers_to_act() == set()


def test_a_click_on_a_baseline_that_has_no_run_keeps_the_results_on_screen(workspace):
    bench = Workbench()
    bench.demo_data()
    run = bench.run("reconstruct", "demo-dialogues", "turn-taking", limit=3)
    app = drawn("results", {"results-clicked-run": f"{run.id}:random"})
    assert [button.label for button in app.button] == ["Leaderboard"]
    assert "until the owner runs it" in app.toast[0].value
    assert len(workspace.jobs.all("run")) == 1
