import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

from coherence.evaluation.task import task_named
from coherence.records.errors import InputError
from coherence.records.systems import SystemSpec
from tests.training import tiny

pytestmark = pytest.mark.slow


def load(task, folder, **settings):
    found, spec = task_named(task), SystemSpec(text="hf:it", kind="hf", target=str(folder))
    return found.load(spec, found.settings_type(**settings))


def edit(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


def drop_a_weight(file, part):
    weights = load_file(file)
    del weights[next(key for key in weights if part in key)]
    save_file(weights, file, {"format": "pt"})


def adapter(base, folder, head="AutoModelForCausalLM", shape=(), **options):
    import transformers
    from peft import LoraConfig, get_peft_model

    model = getattr(transformers, head).from_pretrained(str(base), **dict(shape))
    adapted = get_peft_model(model, LoraConfig(r=2, init_lora_weights=False, **options))
    adapted.save_pretrained(folder)
    return adapted.eval()


def nli(folder):
    labels = {0: "entailment", 1: "contradiction"}
    return tiny.bert(folder, "BertForSequenceClassification", id2label=labels)


@pytest.mark.parametrize(
    ("task", "make", "part"),
    [
        ("reconstruct", tiny.decoder, "layers.1"),
        ("entail", tiny.bart, "decoder.layers"),
        ("entail", nli, "classifier"),
        ("entail", tiny.bert, "layer.0"),
        ("entail", lambda folder: tiny.bert(folder, "BertForMultipleChoice"), "classifier"),
    ],
)
def test_a_model_that_lacks_a_weight_is_refused(task, make, part, tmp_path):
    drop_a_weight(make(tmp_path) / "model.safetensors", part)
    with pytest.raises(InputError, match="loads only in part"):
        load(task, tmp_path)


def test_weights_of_another_shape_are_refused(tmp_path):
    edit(tiny.decoder(tmp_path) / "config.json", intermediate_size=32)
    with pytest.raises(InputError, match="loads only in part"):
        load("select", tmp_path)


def test_an_adapter_that_lacks_a_weight_is_refused(tmp_path):
    adapter(tiny.decoder(tmp_path / "base"), tmp_path / "adapter")
    drop_a_weight(tmp_path / "adapter" / "adapter_model.safetensors", "lora_B")
    with pytest.raises(InputError, match="do not fit the model under it"):
        load("select", tmp_path / "adapter")


def test_a_classifiers_adapter_classifies_and_scores_no_replies(tmp_path):
    from coherence.backends.tokens import encode
    from coherence.features.entailment.systems.text import transcript

    labels = {"id2label": {0: "entailment", 1: "neutral", 2: "contradiction"}}
    base, folder = tiny.decoder(tmp_path / "base"), tmp_path / "adapter"
    model = adapter(base, folder, "AutoModelForSequenceClassification", labels, task_type="SEQ_CLS")
    model.config.save_pretrained(folder)
    with pytest.raises(InputError, match="not trained to continue"):
        load("select", folder)

    import torch

    entail = task_named("entail")
    case = entail.cases(tiny.claims(), entail.settings_type(), 0, None)[0]
    ids = encode(tiny.tokenizer(framed=False), transcript(case), case.hypothesis)["input_ids"]
    true, _, false = model(torch.tensor([ids])).logits[0].detach()
    (judged,) = load("entail", folder).system([case])
    assert judged.probability == pytest.approx(float((true - false).sigmoid()), abs=1e-4)


def test_an_adapter_is_loaded_onto_the_revision_that_it_names(tmp_path, monkeypatch):
    from transformers import AutoModelForCausalLM

    from coherence.backends.models import load_unshared

    old, new, repository = "a" * 40, "b" * 40, tmp_path / "hub" / "models--lab--base"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    first = tiny.decoder(repository / "snapshots" / old)
    trained = adapter(first, tmp_path / "adapter").merge_and_unload()
    second = shutil.copytree(first, repository / "snapshots" / new)
    AutoModelForCausalLM.from_config(trained.config).save_pretrained(second)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(new)
    named = {"base_model_name_or_path": "lab/base", "revision": old}
    edit(tmp_path / "adapter" / "adapter_config.json", **named)
    loaded = load_unshared(str(tmp_path / "adapter"), "AutoModelForCausalLM")
    assert loaded.model.lm_head.weight.equal(trained.lm_head.weight)
    assert loaded.provenance["base_revision"] == old[:12]


def test_a_trained_adapter_is_refused_once_the_folder_under_it_has_changed(tmp_path):
    from coherence.features.reconstruction.recipes.generative import LoraRecipe
    from coherence.features.reconstruction.recipes.settings import LoraSettings

    base, folder = tiny.decoder(tmp_path / "base"), tmp_path / "adapter"
    LoraRecipe(LoraSettings(model=str(base), precision="float32"), tiny.dialogues(), [], 0).save(
        folder
    )
    load("reconstruct", folder)
    tiny.decoder(base, positions=256)
    with pytest.raises(InputError, match="have changed since the adapter"):
        load("reconstruct", folder)


@pytest.mark.parametrize("task", ["generate", "answer", "reconstruct"])
def test_a_models_own_generation_settings_change_nothing(task, tmp_path):
    from tests.features.interview.scripts import demo_conversations

    folder, found = tiny.decoder(tmp_path, positions=4096), task_named(task)
    settings = {"generate": {"decoding": "sampling"}, "answer": {"answer_tokens": 8}}.get(task, {})
    parsed = found.settings_type(**settings)
    items = demo_conversations() if task == "answer" else tiny.dialogues()
    cases = found.cases(items[:1], parsed, 0, None)

    def outputs():
        return found.predict(load(task, folder, **settings).system, cases, parsed, 0)

    plain = outputs()
    hidden = {"repetition_penalty": 5.0, "min_p": 0.9, "suppress_tokens": list(range(3, 200))}
    edit(folder / "generation_config.json", do_sample=True, top_k=2, **hidden)
    assert outputs() == plain
