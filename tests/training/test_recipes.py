from functools import partial

import pytest

from coherence.evaluation.control import run_now, specify_run
from coherence.records.errors import InputError
from coherence.records.resources import MODELS
from coherence.training.control import outcome_of, specify_training, train_now
from coherence.training.recipes import list_recipes, recipe_named, starting_point
from tests.training import tiny

pytestmark = pytest.mark.slow

MEMORISE = {"reshuffle": False, "freeze_embeddings": False, "learning_rate": 1e-2, "epochs": 40}
LORA = {
    "max_tokens": None,
    "reshuffle": False,
    "learning_rate": 1e-2,
    "epochs": 70,
    "modules": "q_proj k_proj v_proj o_proj up_proj down_proj",
}
CHOICE = {"learning_rate": 1e-2, "epochs": 80, "freeze_embeddings": False}
CLASSES = dict(enumerate(("contradiction", "entailment", "neutral")))
NLI = partial(tiny.bert, kind="BertForSequenceClassification", id2label=CLASSES)
LEARNERS = [
    ("bert-tokens", tiny.bert, MEMORISE | {"labels": "order", "pooled": False}),
    ("bert-tokens", tiny.bert, MEMORISE | {"labels": "position", "assignment_loss": 0.5}),
    ("bert-tokens", tiny.bert, MEMORISE | {"rank": 8, "turn_words": 2}),
    ("bart-head", tiny.bart, MEMORISE | {"labels": "position", "pooled": False}),
    ("bart-head", tiny.bart, MEMORISE | {"rank": 8}),
    ("bart-generation", tiny.bart, MEMORISE | {"epochs": 70}),
    ("decoder-lora", tiny.decoder, LORA),
    ("bert-choice", tiny.bert, CHOICE),
    ("bert-choice", NLI, CHOICE),
]


@pytest.mark.parametrize(("name", "model", "changes"), LEARNERS, ids=[row[0] for row in LEARNERS])
def test_a_tiny_model_learns_a_few_examples_and_predicts_the_same_after_loading(
    name, model, changes, tmp_path, monkeypatch
):
    from coherence.records.systems import SystemSpec
    from coherence.training.loop import KEPT, Loop

    # The trained model and the loaded one are to round alike.
    monkeypatch.setattr("coherence.backends.devices._has_wide_instructions", lambda: False)
    info = recipe_named(name)
    start = {"model": str(model(tmp_path / "start")), "batch_size": 4, "keep": "last"}
    settings = info.settings("small", start | changes)
    items = tiny.claims()
    recipe = info.implementation()(settings, items, items, 0)
    check = recipe.validation
    headline = check.task.metrics[0].name
    recipe.model.eval()
    assert recipe.validate()[headline].value < 1

    recipe.validate = dict
    Loop(recipe, settings, 0, tmp_path).run(lambda step: None)
    assert check.measure(recipe.system)[headline].value == 1

    defaults = check.task.settings_type()
    spec = SystemSpec(text="hf:kept", kind="hf", target=str(tmp_path / KEPT))
    loaded = check.task.load(spec, defaults).system
    before, after = (
        check.task.predict(s, check.cases, defaults, 0) for s in (recipe.system, loaded)
    )
    assert after == before


def test_every_preset_is_valid_and_every_system_of_the_study_has_the_papers():
    assert list_recipes()
    for recipe in list_recipes():
        is_ours = recipe.name in ("orderer", "reply-fit")
        assert {"small", "shipped" if is_ours else "paper"} <= set(recipe.presets)
        for preset in recipe.presets:
            assert recipe.settings(preset).epochs > 0
        assert all(f.title and f.description for f in recipe.settings_type.model_fields.values())


def test_a_trained_system_is_run_by_its_name_with_the_prompt_it_learnt(workspace, cli, tmp_path):
    tiny.add(workspace, "few", tiny.dialogues())
    model = tiny.decoder(tmp_path / "start")
    reply = cli(
        *("train", "decoder-lora", "--data", "few", "--name", "mine"),
        *("--set", f"model={model}", "--set", "prompt=Sort: {dialogue}", "--set", "max_items=none"),
    )
    assert (reply["name"], reply["system"], reply["items"]) == ("mine", "mine", 4)
    run = run_now(workspace, specify_run("reconstruct", workspace.datasets.get("few"), "mine"))
    assert run.provenance["prompt"] == "Sort: {dialogue}"
    assert "Sort: 1) " in workspace.results.find(run.id, "d0").output["prompt"]


def test_a_system_reads_turns_in_the_form_that_it_learnt(workspace, tmp_path):
    data = tiny.add(workspace, "few", tiny.dialogues())
    form = {"prompt": "{dialogue}", "turn_words": 2, "numbers_last": True, "epochs": 0}
    settings = {"model": str(tiny.decoder(tmp_path / "start"))} | form
    train_now(workspace, specify_training("decoder-lora", data, "mine", settings=settings))
    run = run_now(workspace, specify_run("reconstruct", data, "mine"))
    read = workspace.results.find(run.id, "d0").output["prompt"]
    assert "A: how … you 1\nA: hello there 2\nB: good morning 3" in read


@pytest.mark.parametrize(
    ("name", "model", "changes"),
    [
        ("bert-tokens", tiny.bert, {"rank": 4}),
        ("bart-head", tiny.bart, {"rank": 4}),
        ("bart-generation", tiny.bart, {"rank": 4}),
        ("decoder-lora", tiny.decoder, {"max_tokens": None}),
        ("bert-choice", tiny.bert, {"rank": 4}),
    ],
)
def test_an_adapter_is_saved_without_its_base_and_can_be_trained_further(
    name, model, changes, workspace, tmp_path
):
    from safetensors.torch import load_file

    def trained(called, start, epochs):
        settings = changes | {"model": str(start), "epochs": epochs, "holdout": 0}
        train_now(workspace, specify_training(name, data, called, settings=settings))
        files = workspace.systems.folder(called).glob("*.safetensors")
        return {file.name: {k: v.tolist() for k, v in load_file(file).items()} for file in files}

    data = tiny.add(workspace, "few-train", tiny.claims())
    first = trained("first", model(tmp_path / "start"), 1)
    assert "adapter_model.safetensors" in first
    assert "model.safetensors" not in first
    assert trained("same", workspace.systems.folder("first"), 0) == first
    assert trained("further", workspace.systems.folder("first"), 1) != first
    run = run_now(workspace, specify_run(recipe_named(name).task, data, "further"))
    assert (run.job.status, workspace.results.failures(run.id)) == ("done", [])


def test_balanced_scores_give_each_turn_one_place_and_each_place_one_turn():
    import torch

    from coherence.features.reconstruction.recipes.classifiers import balanced

    both_want_the_first = torch.tensor([[2.0, 0.0, 9.0], [1.0, 0.0, 9.0]])
    chances = balanced(both_want_the_first).exp()
    assert [*chances.sum(0), *chances.sum(1)] == pytest.approx([1] * 4, abs=1e-3)
    assert chances.argmax(1).tolist() == [0, 1]


def test_a_folder_comes_before_a_shipped_system_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert starting_point("bert") == str(MODELS / "bert")
    (tmp_path / "bert").mkdir()
    assert starting_point("bert") == "bert"


def test_a_training_that_does_not_beat_the_baselines_says_so(workspace, cli, tmp_path):
    tiny.add(workspace, "few", tiny.dialogues())
    reply = cli(
        *("train", "bert-tokens", "--data", "few", "--name", "mine", "--set", "epochs=0"),
        *("--set", f"model={tiny.bert(tmp_path / 'start')}", "--set", "holdout=0.5"),
    )
    assert reply["validation"]["exact"]["value"] == 0
    assert "is no better than that of the baseline" in reply["warnings"][-1]


def test_dialogues_too_long_to_train_on_are_counted_and_not_cut(workspace, tmp_path):
    data = tiny.add(workspace, "few", tiny.dialogues())
    settings = {"model": str(tiny.bert(tmp_path / "start")), "places": 3}
    job = train_now(workspace, specify_training("bert-tokens", data, "mine", settings=settings))
    (trial,) = outcome_of(job).trials
    assert (trial.items, trial.skipped) == (3, 1)
    assert "'d2': The dialogue needs 4 turns" in trial.skipped_example


@pytest.mark.parametrize(
    ("recipe", "model", "changes", "says"),
    [
        ("decoder-lora", tiny.bert, {}, "is no decoder"),
        ("decoder-lora", tiny.decoder, {"modules": "nowhere"}, "Set modules to some of: .*q_proj"),
        ("bart-head", tiny.bert, {}, "is no encoder-decoder"),
        ("bert-tokens", tiny.bert, {"max_tokens": 3}, "No item can be trained on"),
    ],
)
def test_a_training_that_cannot_work_says_why_and_leaves_nothing(
    recipe, model, changes, says, workspace, tmp_path
):
    data = tiny.add(workspace, "few", tiny.dialogues())
    settings = {"model": str(model(tmp_path / "start"))} | changes
    with pytest.raises(InputError, match=says):
        train_now(workspace, specify_training(recipe, data, "mine", settings=settings))
    assert workspace.jobs.all() == workspace.systems.all() == []


def test_the_orderer_trains_through_the_shared_loop_and_runs_by_its_name(workspace, tmp_path):
    data = tiny.add(workspace, "few", tiny.dialogues())
    shape = {"model": str(tiny.bert(tmp_path / "start")), "encoder_layers": "1", "width": 32}
    plain = {"windows": 0, "spoken": 0, "dropout": 0, "epochs": 25, "learning_rate": 3e-3}
    train_now(workspace, specify_training("orderer", data, "mine", settings=shape | plain))
    assert run_now(workspace, specify_run("reconstruct", data, "mine")).metrics["exact"].value == 1
