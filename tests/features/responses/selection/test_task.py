import json

import pytest

from coherence import formats
from coherence.evaluation.control import run_now, specify_run
from coherence.evaluation.files import run_rows, score_predictions
from coherence.evaluation.leaderboard import rank_runs
from coherence.features.responses.selection.metrics import ACCURACY
from coherence.features.responses.selection.results import question_results
from coherence.records.datasets import Source
from coherence.records.errors import InputError
from tests.features.responses.selection.tiny import question, tiny_model

pytestmark = pytest.mark.slow

QUESTIONS = [
    question("1", "The seat is free.", "No.", "I like boats very much indeed.", gold_position=2),
    question("2", "Yes.", "Yes.", "Is this seat free?", context=["Tea?"]),
    question("3", "Go ahead.", "", "It was warm there last May.", gold_position=1),
]


class First:
    def losses(self, context, candidates):
        return range(len(candidates))


class Short:
    def losses(self, context, candidates):
        return [1.0] if context[0].text == "Tea?" else [len(text) for text in candidates]


@pytest.fixture
def select(workspace):
    def run(system, questions=QUESTIONS, limit=None, **settings):
        dataset = workspace.datasets.add(workspace.free_name("q"), "selection", questions, Source())
        return run_now(workspace, specify_run("select", dataset, system, settings, limit=limit))

    return run


def credits(workspace, run):
    return [score.stats["credit"] for score in workspace.results.scores(run.id)]


@pytest.mark.parametrize(
    ("system", "expected"),
    [
        ("random", [1 / 3, 1 / 3, 1 / 3]),
        ("overlap", [1, 1 / 3, 1 / 3]),
        ("longest", [0, 0, 0]),
        ("shortest", [0, 1 / 2, 0]),
    ],
)
def test_a_tie_among_k_that_include_gold_earns_one_kth(workspace, select, system, expected):
    run = select(system)
    assert credits(workspace, run) == pytest.approx(expected)
    assert run.baselines["random"]["accuracy"].value == pytest.approx(1 / 3)
    assert run.metrics["perplexity"].value is None


def test_golds_position_never_helps(select):
    questions = [question(str(k), "a", "b", "c", "d", context=[str(k)]) for k in range(200)]
    accuracy = select(f"py:{__name__}:First", questions).metrics["accuracy"]
    assert accuracy.low < 0.25 < accuracy.high


def test_a_wrong_number_of_losses_fails_only_that_question(workspace, select):
    run = select(f"py:{__name__}:Short")
    (failure,) = workspace.results.failures(run.id)
    assert (failure.key, failure.stats["credit"], run.job.done) == ("2", 0, 3)
    assert "2 finite numbers" in failure.error


def test_questions_are_resampled_by_group_and_otherwise_by_context(workspace, select):
    grouped = question("4", "a", "b", group="g")
    scores = workspace.results.scores(select("random", [*QUESTIONS, grouped]).id)
    first, second, third, fourth = (score.cluster for score in scores)
    assert first == third != second
    assert fourth == "g"


def test_hiding_the_context_hides_it_from_models_and_baselines(workspace, select, tiny):
    run = select(f"hf:{tiny('gpt2')}", context=False)
    assert {row["context"] for row in run_rows(workspace, run)} == {"A:"}
    assert run.baselines["overlap"]["accuracy"].value == run.baselines["random"]["accuracy"].value


def test_an_origin_keeps_its_candidates_in_the_files_order(workspace, select):
    hard, easy = {"origin": "adversarial"}, {"origin": "random"}
    questions = [
        question("1", "gold", ("a", easy), ("b", hard), ("c", hard), gold_position=2),
        question("2", "gold", ("a", easy)),
    ]
    attempts = question_results(workspace, select("random", questions, origin="adversarial"))
    assert [one.case.question.options for one in attempts.values()] == [("b", "gold", "c")]
    with pytest.raises(InputError, match="Did you mean 'adversarial'"):
        select("random", questions, origin="adversary")


def test_questions_without_false_candidates_are_refused(select):
    with pytest.raises(InputError, match="no false candidates"):
        select("random", [question("1", "gold")])


def test_a_questions_losses_do_not_depend_on_its_batch(workspace, select, tiny):
    system = f"hf:{tiny('gpt2')}"
    together = list(run_rows(workspace, select(system)))
    alone = [next(run_rows(workspace, select(system, [one]))) for one in QUESTIONS]
    assert alone == together


def test_an_export_has_the_exact_strings_and_scores_again_alike(workspace, select, tiny, tmp_path):
    run = select(f"hf:{tiny('gpt2')}")
    rows = list(run_rows(workspace, run))
    assert "scoring:shared-context" in run.signature
    assert rows[0]["context"] == "A: Is this seat free?\nB:"
    assert rows[0]["continuations"] == [f" {text}" for text in QUESTIONS[0].options]
    assert rows[2]["continuations"][0] == "</s>"
    options = question_results(workspace, run)["1"].losses.options
    assert rows[0]["loglikelihoods"] == pytest.approx(
        [-sum(option.token_losses) for option in options], abs=1e-2
    )
    formats.write_jsonl(rows, tmp_path / "run.jsonl")
    dataset = workspace.datasets.get(run.spec.dataset_id)
    again = score_predictions(workspace, "select", dataset, tmp_path / "run.jsonl")
    assert again.metrics == run.metrics


@pytest.fixture
def score(workspace, tmp_path):
    dataset = workspace.datasets.add("scored", "selection", QUESTIONS, Source())

    def scored(**row):
        (tmp_path / "p.jsonl").write_text(json.dumps(row))
        return score_predictions(workspace, "select", dataset, tmp_path / "p.jsonl")

    return scored


def test_one_run_gives_accuracy_by_mean_and_by_sum(workspace, score):
    run = score(id="1", loglikelihoods=[-4, -30, -10], token_counts=[1, 6, 5])
    stats = workspace.results.scores(run.id)[0].stats
    assert (stats["credit"], stats["credit_sum"]) == (1, 0)


def test_scores_without_token_counts_are_ranked_only_by_summed_loss(workspace, score, select):
    outside, inside = score(id="1", loglikelihoods=[-30, -30, -1]), select("longest")
    assert outside.metrics["accuracy_sum"].value == pytest.approx(1 / 3)
    assert outside.metrics["accuracy"].value is None
    assert "token_counts" in outside.metrics["accuracy"].note
    assert rank_runs([outside, inside], ACCURACY["mean"])[-1].run == outside


def test_chance_is_exact_and_has_no_interval(select):
    run = select("random")
    for figure in (run.metrics["accuracy"], run.baselines["random"]["accuracy_sum"]):
        assert (figure.value, figure.low, figure.high) == (pytest.approx(1 / 3), None, None)
        assert figure.note.startswith("Exact")


@pytest.mark.parametrize("system", ["random", "overlap"])
def test_a_system_without_tokens_scores_again_alike(workspace, select, tmp_path, system):
    run = select(system)
    formats.write_jsonl(run_rows(workspace, run), tmp_path / "run.jsonl")
    dataset = workspace.datasets.get(run.spec.dataset_id)
    assert (
        score_predictions(workspace, "select", dataset, tmp_path / "run.jsonl").metrics
        == run.metrics
    )


def test_gold_that_is_also_a_false_candidate_earns_at_most_half(workspace, score):
    assert credits(workspace, score(id="2", loglikelihoods=[-1, -2, -3]))[1] == 0.5


@pytest.mark.parametrize("given", [[-1, -2], [-1, None, -2], "abc", [-1, -2, "nan"]])
def test_malformed_loglikelihoods_are_refused_with_their_place(score, given):
    with pytest.raises(InputError, match=r"item '1'.*3 finite numbers"):
        score(id="1", loglikelihoods=given)


def test_cut_contexts_are_counted(select, tmp_path):
    system = f"hf:{tiny_model(tmp_path, 'gpt2')}"
    long = question("long", "Yes.", "No.", context=["Is it far?"] * 80)
    assert select(system, [long, *QUESTIONS]).metrics["truncated"].value == 1 / 4
    assert select(system).metrics["truncated"].value is None


def test_a_reply_that_spells_the_end_of_text_is_not_scored_as_silence(workspace, select, tmp_path):
    run = select(f"hf:{tiny_model(tmp_path, 'gpt2')}", [question("1", "a</s>", "a")])
    spelt, _ = workspace.results.find(run.id, "1").output["options"]
    assert "</s>" not in spelt["tokens"]
    assert "".join(spelt["tokens"]).replace(" ", "") == "a</s>"
