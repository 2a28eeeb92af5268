import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence.evaluation.figures import measure
from coherence.features.entailment.records import EntailOutput, EntailSettings, build_cases
from coherence.features.entailment.systems.loading import load_model
from coherence.features.entailment.systems.prompted import PromptedClassifier
from coherence.features.entailment.systems.text import transcript
from coherence.features.entailment.task import TASK
from coherence.records.errors import InputError
from coherence.records.items import Claim
from coherence.records.jobs import Score
from coherence.records.orders import shown_turns
from tests.training import tiny

pytestmark = pytest.mark.slow

MARKED = Claim(
    id="m",
    turns=tiny.turns("hello", "tea", "please"),
    correct_order=(2, 1, 3),
    hypothesis="tea please",
    label=True,
    evidence=(1, 2),
    annotated=True,
)
NLI = {"id2label": {0: "neutral", 1: "CONTRADICTION", 2: "ENTAILMENT"}}


def cases_of(workspace, reply):
    return [TASK.unpack(r)[0] for r in workspace.results.all(int(reply["run"].split("-")[1]))]


def test_majority_is_right_on_sixty_percent_of_the_studys_items(shared, cli):
    cli("import", shared / "data/shuffles/sled-dataset-permuted.json", "--name", "study")
    reply = cli("run", "entail", "study", "--system", "majority")
    assert (reply["items"], reply["metrics"]["accuracy"]["value"]) == (350, 0.6)
    assert [name for name, m in reply["metrics"].items() if m["value"] is not None] == ["accuracy"]


def test_majority_says_false_where_most_items_are(workspace, cli):
    tiny.add(workspace, "few", tiny.claims()[1:])
    reply = cli("run", "entail", "few", "--system", "majority")
    assert reply["metrics"]["accuracy"]["value"] == pytest.approx(2 / 3)


def test_the_shuffled_condition_uses_the_datasets_own_shuffle():
    cases = build_cases(tiny.claims(), EntailSettings(condition="shuffled"), 0)
    for case, claim in zip(cases, tiny.claims(), strict=True):
        assert case.turns == shown_turns(claim.turns, claim.correct_order)


def test_reconstructed_orders_are_followed_and_broken_ones_completed(workspace, cli, tmp_path):
    tiny.add(workspace, "few", tiny.claims())
    orders = {"d0": [2, 3, 1], "d1": [1, 2, 3], "d2": [3, 3, 9, 4]}
    file = tmp_path / "orders.jsonl"
    file.write_text("\n".join(json.dumps({"id": k, "order": v}) for k, v in orders.items()))
    run = cli("score", "reconstruct", "few", "--predictions", file, "--set", "tags=hidden")["run"]
    settings = ("--set", "condition=reconstructed", "--set", f"orders={run}")
    reply = cli("run", "entail", "few", "--system", "majority", *settings)
    cases = cases_of(workspace, reply)
    assert [case.positions for case in cases] == [(0, 1, 2), (1, 2, 0), (3, 0, 2, 1), (0, 2, 1)]
    assert cases[0].turns == tiny.claims()[0].turns
    assert reply["metrics"]["repaired"]["value"] == 0.5


def test_orders_of_other_dialogues_are_refused_even_under_the_same_id(workspace, cli):
    tiny.add(workspace, "few", tiny.claims())
    tiny.add(workspace, "other", [MARKED.model_copy(update={"id": "d0"})])
    run = cli("run", "reconstruct", "few", "--system", "random")["run"]
    command = ("run", "entail", "other", "--system", "majority", "--set", "condition=reconstructed")
    assert "did not reconstruct" in cli(*command, "--set", f"orders={run}", fails=2)
    assert "--set orders=" in cli(*command, fails=2)


class Reader:
    def entails(self, turns, hypothesis):
        return set(hypothesis.split()) <= {turn.text for turn in turns}


class Hasty:
    def entails(self, turns, hypothesis):
        return 0.9 if any(turn.text == "tea" for turn in turns) else 0.1


@pytest.mark.parametrize(
    ("system", "condition", "strict", "lenient"),
    [
        (f"py:{__name__}:Reader", "original", 1, 1),
        (f"py:{__name__}:Reader", "shuffled", 1, 1),
        (f"py:{__name__}:Hasty", "original", 0, 4 / 6),
        ("majority", "original", 0, 2 / 6),
    ],
)
def test_coherence_scores_every_run_of_turns(system, condition, strict, lenient, workspace, cli):
    tiny.add(workspace, "few", [MARKED, tiny.claims()[0]])
    settings = ("--set", "spans=true", "--set", f"condition={condition}")
    metrics = cli("run", "entail", "few", "--system", system, *settings)["metrics"]
    assert metrics["strict_coherence"]["value"] == strict
    assert metrics["lenient_coherence"]["value"] == pytest.approx(lenient)


def test_lenient_coherence_is_zero_when_the_whole_dialogue_is_misjudged():
    (case,) = build_cases([MARKED], EntailSettings(spans=True), 0)
    output = EntailOutput(label=False, spans=tuple((*run, False) for run in case.spans))
    assert TASK.stats(case, output)["lenient"] == TASK.stats(case, None)["lenient"] == 0


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=12), st.randoms())
def test_metrics_do_not_depend_on_the_order_of_items(answers, rng):
    (case,) = build_cases([MARKED], EntailSettings(spans=True), 0)
    stats = [
        TASK.stats(case, EntailOutput(label=label, flipped=flipped)) for label, flipped in answers
    ]
    scores = [
        Score(position=k, key=str(k), cluster=str(k // 2), stats=s) for k, s in enumerate(stats)
    ]
    assert measure(TASK, rng.sample(scores, len(scores))) == measure(TASK, scores)


def test_an_export_scores_as_its_run_did(workspace, cli, tmp_path):
    tiny.add(workspace, "few", [MARKED, *tiny.claims()])
    run = cli("run", "entail", "few", "--system", f"py:{__name__}:Hasty", "--set", "spans=true")
    file = tmp_path / "labels.jsonl"
    cli("export", run["run"], "--out", file)
    command = ("score", "entail", "few", "--predictions", file, "--set", "spans=true")
    assert cli(*command)["metrics"] == run["metrics"]
    file.write_text('{"id": "m", "label": "perhaps"}')
    assert "must be true or false" in cli(*command, fails=2)


def test_speakers_are_named_as_the_hypothesis_names_them():
    plain, named = (
        build_cases([MARKED.model_copy(update={"hypothesis": text})], EntailSettings(), 0)[0]
        for text in ("B wants tea", "SpeakerB wants tea")
    )
    assert transcript(plain) == "A: hello\nB: tea\nA: please"
    assert transcript(named) == "SpeakerA: hello\nSpeakerB: tea\nSpeakerA: please"


def test_a_model_that_says_whichever_label_is_listed_first_is_seen_to_flip(tmp_path):
    from coherence.backends.generation import TextGenerator

    class FirstListed(TextGenerator):
        def likelihoods(self, prompts, answers):
            return [[0, -2] if "True or False" in p.text else [-1, 0] for p in prompts]

    generator = FirstListed.load(str(tiny.decoder(tmp_path)), "decoder")
    cases = build_cases([MARKED], EntailSettings(), 0)
    (both,) = PromptedClassifier(generator, EntailSettings().prompt)(cases)
    assert (both.label, both.flipped) == (True, True)
    assert both.probability == pytest.approx((0.8808 + 0.2689) / 2, abs=1e-4)
    assert PromptedClassifier(generator, "{dialogue} {hypothesis}")(cases)[0].flipped is None


def test_an_nli_model_says_true_when_entailment_beats_contradiction_but_not_neutral(tmp_path):
    import torch
    from transformers import AutoModelForSequenceClassification

    tiny.bert(tmp_path, "BertForSequenceClassification", **NLI)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    model.classifier.bias.data = torch.tensor([20.0, 0.0, 10.0])
    model.save_pretrained(tmp_path / "biased")
    tiny.tokenizer(framed=True).save_pretrained(tmp_path / "biased")
    (found,) = load_model(str(tmp_path / "biased"), EntailSettings()).system(
        build_cases([MARKED], EntailSettings(), 0)
    )
    assert found.label
    assert found.raw.startswith("neutral 100.0%")
    strict = load_model(str(tmp_path / "biased"), EntailSettings(rule="argmax")).system
    assert not strict(build_cases([MARKED], EntailSettings(), 0))[0].label


def test_a_classifier_of_something_else_is_refused(tmp_path):
    with pytest.raises(InputError, match="is no NLI model"):
        load_model(str(tiny.bert(tmp_path, "BertForSequenceClassification")), EntailSettings())


@pytest.mark.parametrize(
    ("model", "flips"),
    [
        (tiny.decoder, True),
        (tiny.bart, True),
        (tiny.bert, False),
        (lambda folder: tiny.bert(folder, "BertForSequenceClassification", **NLI), False),
    ],
    ids=["decoder", "bart", "untrained multiple choice", "nli"],
)
def test_each_kind_of_model_answers_the_same_again_and_reports_what_is_too_long(
    model, flips, workspace, cli, tmp_path
):
    long = MARKED.model_copy(update={"turns": tiny.turns("tea " * 1100, "a", "b")})
    tiny.add(workspace, "few", [*tiny.claims(), long])
    system = f"hf:{model(tmp_path / 'model')}"
    reply, _ = (cli("run", "entail", "few", "--system", system) for _ in range(2))
    assert ["Nothing was cut" in failure["error"] for failure in reply["failures"]] == [True]
    assert (reply["metrics"]["label_flips"]["value"] is not None) == flips
    assert list(workspace.results.all(1)) == list(workspace.results.all(2))
