import math
from itertools import permutations

import pytest

from coherence import Explanation, Workbench
from coherence.evaluation import why
from coherence.features.interview.batch import run_protocol
from coherence.features.interview.settings import AnswerSettings, InterviewSettings
from coherence.features.interview.systems.basic import overlap
from coherence.features.interview.task import case_of
from coherence.features.interview.why import requests_behind
from coherence.features.reconstruction.records import (
    Ordering,
    ReconstructSettings,
    shuffle_dialogues,
)
from coherence.features.reconstruction.systems.loading import load_model
from coherence.features.reconstruction.why import explain_order
from coherence.jobs.execution import run_job
from coherence.records.actors import Actor
from coherence.records.datasets import Source
from coherence.records.errors import InputError, NotAllowedError
from coherence.records.items import Candidate, Claim, Question
from coherence.views.explanations import explanation_html
from tests.features.interview.scripts import demo_conversations
from tests.sample import MARKUP, dialogue
from tests.training import tiny

TALK = dialogue("d", "Tea?", "Please.", MARKUP[1], correct_order=(2, 3, 1))
(CASE,) = shuffle_dialogues([TALK], ReconstructSettings(), 0)


@pytest.fixture
def bench(workspace):
    claim = Claim(**dict(TALK), hypothesis="B wants tea", label=True, evidence=(1, 1))
    workspace.datasets.add("claims", "entailment", [claim], Source())
    return Workbench()


class Prefers:
    """Scores one order highest, and at each step the lowest place."""

    def __init__(self, order):
        self.best = order

    def step_scores(self, turns, order):
        return [{place: -math.log(place) for place in order[k:]} for k in range(len(order))]

    def order_scores(self, turns, orders):
        return [float(order == self.best) for order in orders]


@pytest.mark.parametrize(
    ("best", "given", "error"),
    [
        ((2, 3, 1), (1, 2, 3), "search"),
        ((1, 2, 3), (1, 2, 3), "model"),
        ((3, 2, 1), (1, 2, 3), "tie"),
        ((2, 3, 1), (2, 3, 1), None),
        ((2, 3, 1), (2, 2), None),
    ],
)
def test_the_score_of_the_true_order_tells_a_search_error_from_a_models(best, given, error):
    assert explain_order(Prefers(best), CASE, Ordering(order=given)).values["error"] == error


def test_each_step_has_its_confidence_and_runner_up_and_text_stays_text():
    found = explain_order(Prefers(()), CASE, Ordering(order=(1, 2, 3)))
    assert [row["Confidence"] for row in found.rows] == pytest.approx([6 / 11, 3 / 5, 1])
    assert [row["Runner-up"] for row in found.rows] == ["1. Tea?", "2. Please.", None]
    assert [row["Link"] for row in found.rows] == [False, False, True]
    assert "<img" not in explanation_html(found)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["decoder", "bart"])
def test_a_prompted_models_scores_equal_the_likelihoods_of_its_lists(kind, tmp_path):
    system = load_model(str(getattr(tiny, kind)(tmp_path)), ReconstructSettings()).system
    orders = list(permutations((1, 2, 3)))
    lists = [str(list(order)) for order in orders]
    (plain,) = system.generator.likelihoods([system.prompt(CASE.shown)], lists)
    assert system.order_scores(CASE.shown, orders) == pytest.approx(plain, abs=1e-3)
    steps = system.step_scores(CASE.shown, orders[3])
    total = sum(step[place] for step, place in zip(steps, orders[3], strict=True))
    assert total == pytest.approx(plain[3], abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["order", "position", "both-ends"])
def test_a_constrained_classifier_makes_no_search_error(labels, tmp_path):
    from coherence.backends.models import TrainedWith
    from coherence.features.reconstruction.systems.classifiers import TurnClassifier

    folder = str(tiny.bert(tmp_path, "BertForTokenClassification", num_labels=6))
    system = TurnClassifier.load(folder, TrainedWith(labels=labels), "float32", constrained=True)
    (output,) = system([CASE], 0)
    best = max(system.order_scores(CASE.shown, list(permutations((1, 2, 3)))))
    assert explain_order(system, CASE, output).values["score"] == pytest.approx(best)


@pytest.mark.slow
def test_a_choice_is_explained_by_its_stored_losses_with_gold_first(bench, workspace, tmp_path):
    false = [Candidate(id="c", text="who called")]
    question = Question(
        id="q", context=TALK.turns, gold="tea please", candidates=false, gold_position=1
    )
    workspace.datasets.add("questions", "selection", [question], Source())
    run = bench.run("select", "questions", f"hf:{tiny.decoder(tmp_path / 'model')}")
    rows = bench.why(run, "q").rows
    tokens, losses = zip(*rows[0]["Loss of each token"], strict=True)
    assert "".join(tokens) == " tea please"
    assert sum(losses) == pytest.approx(-bench.outputs(run)["loglikelihoods"][0][1], abs=1e-2)
    assert workspace.jobs.all("why") == []


@pytest.mark.slow
def test_the_worker_explains_the_orderer_once_and_a_viewer_may_read_that(bench, workspace):
    run = bench.run("reconstruct", "claims", "orderer")
    viewer = workspace.acting_as(Actor(name="v", role="viewer"))
    with pytest.raises(NotAllowedError):
        why.ask_why(viewer, [run], "d")
    for _ in range(2):
        why.ask_why(workspace, [run], "d")
    (job,) = workspace.jobs.all("why")
    run_job(workspace, job.id)
    found = why.find_explanation(viewer, run, "d")
    assert found == bench.why(run, "d")
    assert bench.get_run(run) == run
    first, second, last = found.rows
    assert first["Confidence"] + first["Its chance"] <= 1 + 1e-6
    assert (second["Confidence"] + second["Its chance"], last["Confidence"]) == pytest.approx(
        (1, 1)
    )
    is_right = run.metrics["exact"].value == 1
    assert (found.values["score"] == found.values["true_score"]) == is_right

    summary = run.job.summary | {"provenance": {"revision": "another"}}
    workspace.jobs.retitle(run.job, run.job.title, summary)
    with pytest.raises(InputError, match="The model has changed"):
        bench.what_if([run], "d", turns=TALK.turns[:2])


class Polite:
    def entails(self, turns, hypothesis):
        return 0.9 if any(turn.text == "Please." for turn in turns) else 0.2


@pytest.mark.parametrize("condition", ["original", "shuffled"])
def test_leaving_out_each_turn_finds_the_one_that_a_classifier_relies_on(bench, condition):
    found = bench.why(bench.run("entail", "claims", Polite(), condition=condition), "d")
    assert found.values == {"turn": 2, "effect": pytest.approx(0.7), "in_evidence": True}
    assert [(row["Turn"], row["Answer without it"]) for row in found.rows if row["Evidence"]] == [
        ("2. B: Please.", "false, flipped")
    ]
    assert sorted(row["Effect"] for row in found.rows) == pytest.approx([0, 0, 0.7])


class Silent:
    def order(self, turns):
        return [1, 2, 3]


class Talkative(Silent):
    def explain(self, case, output):
        return Explanation(summary=f"I kept all {len(case.shown)}.")


def test_a_system_that_cannot_say_why_says_so_and_a_users_own_may(bench, workspace, cli, tmp_path):
    baseline = bench.run("reconstruct", "claims", "random")
    bench.export(baseline, tmp_path / "orders.jsonl")
    from_file = bench.score("reconstruct", "claims", tmp_path / "orders.jsonl")
    assert "is a baseline" in cli("why", baseline.name, "--item", "d")["summary"]
    assert "came from a file" in bench.why(from_file, "d").summary
    assert workspace.jobs.all("why") == []
    assert not bench.why(bench.run("reconstruct", "claims", Silent()), "d").available

    own = bench.run("reconstruct", "claims", Talkative())
    why.ask_why(workspace, [own], "d")
    run_job(workspace, workspace.jobs.all("why")[0].id)
    assert "the app does not run" in why.find_explanation(workspace, own, "d").error
    assert bench.why(own, "d").summary == "I kept all 3."
    assert "no item 'x'" in cli("why", own.name, "--item", "x", fails=2)


@pytest.mark.parametrize(
    "settings",
    [
        AnswerSettings(),
        InterviewSettings(),
        InterviewSettings(interviewer="repeat"),
        InterviewSettings(preset="published"),
    ],
)
def test_a_reader_is_asked_why_about_exactly_what_it_was_shown(settings):
    for case in map(case_of, demo_conversations()[:3]):
        shown = []

        def answerer(requests, shown=shown):
            shown.extend(requests)
            return overlap(requests)

        (transcript,) = run_protocol(answerer, [case], settings, 0)
        assert list(requests_behind(case, transcript, settings)) == shown
