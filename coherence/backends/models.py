"""Load Hugging Face models once per process, ready for inference."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from coherence.backends import devices, hub
from coherence.backends.devices import best_device, for_inference, is_out_of_memory, spreads_models
from coherence.records.base import Record
from coherence.records.errors import InputError

Family = Literal["decoder", "encoder-decoder", "classifier", "token-classifier", "encoder"]
_FILE = "usage.json"
_NO_LIMIT = 1_000_000
_ADAPTER_TASKS = {
    "CAUSAL_LM": "ForCausalLM",
    "SEQ_2_SEQ_LM": "ForSeq2SeqLM",
    "SEQ_CLS": "ForSequenceClassification",
    "TOKEN_CLS": "ForTokenClassification",
    "QUESTION_ANS": "ForQuestionAnswering",
    "FEATURE_EXTRACTION": "",
}
"""An adapter's `task_type`, and the head that it was trained under."""
# Whatever else a checkpoint says of generation would steer it unrecorded, as top_k does.
_KEPT_FOR_GENERATION = (
    "bos_token_id",
    "eos_token_id",
    "pad_token_id",
    "decoder_start_token_id",
    "forced_bos_token_id",
    "use_cache",
)


@dataclass(frozen=True)
class Pretrained:
    """A loaded Hugging Face model with its tokenizer and revision."""

    name: str
    model: Any
    tokenizer: Any
    revision: str
    base_revision: str | None = None
    """Of the model under an adapter."""
    untrained: tuple[str, ...] = ()
    """Weights of a new head, which were drawn at random."""
    precision: str = "float32"

    @property
    def provenance(self) -> dict[str, str]:
        """The revisions and the device, as a run's signature records them."""
        base = {"base_revision": self.base_revision} if self.base_revision else {}
        return {"revision": self.revision, **base, "device": self.model.device.type}

    @property
    def max_tokens(self) -> int:
        """The longest input that the model can read."""
        positions = getattr(self.model.config, "max_position_embeddings", None)
        return int(min(filter(None, (positions, self.tokenizer.model_max_length, _NO_LIMIT))))


def quiet_transformers() -> Any:
    """Import transformers, and silence the reports and bars that would bury our own progress."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@dataclass(frozen=True)
class _Adapter:
    base: str
    revision: str | None
    """Of the base that it was trained on."""
    task_type: str | None


def _adapter(name: str) -> _Adapter | None:
    def read(source: str, local: bool) -> _Adapter | None:
        found = quiet_transformers().utils.find_adapter_config_file(source, local_files_only=local)
        if found is None:
            return None
        said = json.loads(Path(found).read_bytes())
        base = str(said["base_model_name_or_path"])
        return _Adapter(base, said.get("revision"), said.get("task_type"))

    return hub.fetch(name, read)


def revisions(name: str) -> dict[str, str]:
    """Return the revision of a model's files and, for an adapter, of its base model."""
    adapter = _adapter(name)
    base = {"base_revision": hub.revision(adapter.base, adapter.revision)} if adapter else {}
    return {"revision": hub.revision(name), **base}


def folder_hashes(name: str) -> list[str]:
    """Hash the local folders of a model and its base, which can change while a process runs."""
    adapter = _adapter(name)
    names = [name, adapter.base] if adapter else [name]
    return [hub.revision(each) for each in names if Path(each).expanduser().is_dir()]


def load_config(name: str, **options: Any) -> Any:
    """Load a model's configuration. An adapter gets its base model's, with its own head."""
    adapter = _adapter(name)
    # Where an adapter was saved with a configuration, that holds the names of its classes.
    base = None if _has(name, "config.json") else adapter

    def load(source: str, local: bool) -> Any:
        return quiet_transformers().AutoConfig.from_pretrained(
            source,
            revision=base and base.revision,
            local_files_only=local,
            trust_remote_code=False,
            **options,
        )

    config = hub.fetch(base.base if base else name, load)
    if adapter and adapter.task_type in _ADAPTER_TASKS:
        config.architectures = [config.model_type + _ADAPTER_TASKS[adapter.task_type]]
    return config


def _has(name: str, file: str) -> bool:
    folder = hub.local_folder(name)
    return folder is not None and (folder / file).exists()


def _load_tokenizer(at: str | None, source: str, local: bool) -> Any:
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(
        source, revision=at, local_files_only=local, trust_remote_code=False
    )
    # Where its files are missing, transformers makes a tokenizer that knows no word.
    folder, files = hub.local_folder(source, at), tokenizer.vocab_files_names.values()
    if folder and files and not any((folder / f).exists() for f in (*files, "tokenizer.json")):
        raise OSError("its tokenizer's files are missing")
    return tokenizer


def load_unshared(
    name: str,
    head: str,
    precision: str = "float32",
    *,
    new_head: bool = False,
    train_adapter: bool = False,
    spread: bool = False,
    **options: Any,
) -> Pretrained:
    """Load an unshared copy of a model, which may be trained.

    An adapter is loaded onto the model and revision that it names. No code that comes with a model
    is ever run.

    Args:
        name: A folder, or a model's name on the hub.
        head: The name of a transformers class, such as 'AutoModelForCausalLM'.
        precision: A torch dtype's name, or 'nf4' for 4-bit weights.
        new_head: The files may lack the head's weights, but no others.
        train_adapter: Keep an adapter apart from the model's weights, to train it further.
        spread: Divide the layers among all GPUs.
        options: Changes to the model's configuration.
    """
    adapter = _adapter(name)
    base, at = (adapter.base, adapter.revision) if adapter else (name, None)
    if adapter:
        _require_fit(name, adapter, head)
        options = {"config": load_config(name, **options)}
    placement = _precision_options(precision) | ({"device_map": "auto"} if spread else {})

    def load_model(source: str, local: bool) -> Any:
        return getattr(quiet_transformers(), head).from_pretrained(
            source,
            revision=at,
            local_files_only=local,
            trust_remote_code=False,
            output_loading_info=True,
            **placement,
            **options | {"ignore_mismatched_sizes": True},
        )

    model, report = hub.fetch(base, load_model)
    source = (name, None) if _has(name, "tokenizer_config.json") else (base, at)
    tokenizer = hub.fetch(source[0], partial(_load_tokenizer, source[1]))
    missing = missing_weights(report)
    if adapter:
        adapted = hub.fetch(name, lambda source, _: _adapted(model, source, train_adapter))
        replaced = tuple(f"{n}." for n, m in model.named_modules() if hasattr(m, "original_module"))
        missing = [key for key in missing if not key.startswith(replaced)]
    require_all_weights(name, model, missing, new_head=new_head)
    if own := getattr(model, "generation_config", None):
        kept = {key: getattr(own, key) for key in _KEPT_FOR_GENERATION}
        model.generation_config = quiet_transformers().GenerationConfig(**kept)
    if adapter:
        model = adapted if train_adapter or precision == "nf4" else adapted.merge_and_unload()
    if "device_map" not in placement:
        model = model.to(best_device())
    model.eval()
    if precision == "int8":
        from coherence.backends.int8 import round_layers

        round_layers(model, tokenizer)
    elif model.device.type == "cpu" and not devices.processor_has(precision):
        devices.multiply_in_float32(model)
    untrained = tuple(missing)
    return Pretrained(
        name, model, tokenizer, untrained=untrained, precision=precision, **revisions(name)
    )


def _require_fit(name: str, adapter: _Adapter, head: str) -> None:
    if adapter.task_type and head != f"AutoModel{_ADAPTER_TASKS.get(adapter.task_type)}":
        raise InputError(
            f"The adapter '{name}' was trained for {adapter.task_type}, which this task cannot "
            "use. Choose another task, or another adapter."
        )
    # A folder has no history to go back to, so the recipe notes the hash of its files.
    noted = re.fullmatch("[0-9a-f]{12}", adapter.revision or "") and Path(adapter.base).is_dir()
    if noted and hub.revision(adapter.base) != adapter.revision:
        raise InputError(
            f"The files in '{adapter.base}' have changed since the adapter '{name}' was trained on "
            "them. Restore them or train again. If the weights are the same, remove `revision` "
            "from its adapter_config.json."
        )


def _adapted(model: Any, adapter: str, trainable: bool) -> Any:
    from peft import PeftModel

    try:
        adapted = PeftModel.from_pretrained(
            model, adapter, is_trainable=trainable, strict_adapter_check="error"
        )
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise ValueError(f"its weights do not fit the model under it: {error}") from None
    if adapted.active_peft_config.is_prompt_learning:
        raise ValueError("it is a learnt prompt, and only adapters of weights can be used")
    return adapted


def missing_weights(report: Mapping[str, Any]) -> list[str]:
    """List the weights that transformers drew at random, from its report on loading."""
    return sorted({*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])})


def require_all_weights(
    name: str, model: Any, missing: Iterable[str], *, new_head: bool = False
) -> None:
    """Refuse a model whose files lack any weights, apart from those of a `new_head`."""
    headless = model.base_model is model

    def in_head(key: str) -> bool:
        outside = not headless and not key.startswith(f"{model.base_model_prefix}.")
        return outside or "pooler." in key

    # A bare encoder's pooler, which many checkpoints leave out, is never used.
    if lacking := [key for key in missing if not (in_head(key) and (new_head or headless))]:
        raise InputError(
            f"'{name}' loads only in part: {len(lacking):,} of its weights, such as {lacking[0]}, "
            "are missing or of another shape, and would be random. Choose a model that was trained "
            "for this task, or restore its files."
        )


def load_pretrained(name: str, head: str, precision: str = "float32") -> Pretrained:
    """Load a model for inference, or reuse the loaded one if its files have not changed.

    Args:
        name: A folder, or a model's name on the hub.
        head: The name of a transformers class, such as 'AutoModelForCausalLM'.
        precision: A torch dtype's name, or 'nf4' for 4-bit weights.
    """
    return _load_shared(name, head, precision, *folder_hashes(name))


@lru_cache(maxsize=2)
def _load_shared(name: str, head: str, precision: str, *_hashes: str) -> Pretrained:
    pretrained = load_unshared(name, head, precision, spread=spreads_models())
    for_inference(pretrained.model)
    return pretrained


def noted_precision(precision: str) -> dict[str, str]:
    """Return what a cache's key says of a precision. Caches that name none are of float32."""
    return {} if precision == "float32" else {"precision": precision}


def _precision_options(precision: str) -> dict[str, Any]:
    import torch

    if precision == "int8":
        from coherence.backends.int8 import require_available

        require_available()
        return {"dtype": torch.float32}
    if precision != "nf4":
        return {"dtype": getattr(torch, precision)}
    transformers = quiet_transformers()
    if not (best_device().startswith("cuda") and transformers.utils.is_bitsandbytes_available()):
        raise InputError(
            "4-bit loading needs a CUDA GPU and the bitsandbytes package. Install it with "
            "`pip install bitsandbytes` on such a machine, or set precision=float32."
        )
    quantisation = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=torch.bfloat16
    )
    return {"quantization_config": quantisation, "device_map": {"": torch.cuda.current_device()}}


class TrainedWith(Record):
    """How a model was prompted and loaded in training.

    Saved beside trained weights, so that the folder works wherever it is copied.
    """

    prompt: str | None = None
    precision: str | None = None
    labels: Literal["order", "position", "both-ends"] | None = None
    """For a model that classifies each turn: what its classes mean."""
    pooled: bool | None = None
    """For such a model: all of a turn's tokens are classified, and their logits are averaged."""
    turn_words: int | None = None
    """For a model that orders turns: the most words that it reads of each."""
    numbers_last: bool | None = None
    """For such a model: each turn's number stands after its text."""

    def save(self, folder: Path) -> None:
        """Write these settings into a model's folder."""
        (folder / _FILE).write_text(self.model_dump_json(indent=2, exclude_none=True), "utf-8")

    def chosen(self, settings: Record, name: Literal["prompt", "precision"]) -> str:
        """Return the run's value of a setting, or that of training if the run keeps the default."""
        value: str = getattr(settings, name)
        untouched = value == type(settings).model_fields[name].default
        return (getattr(self, name) or value) if untouched else value


def trained_with(name: str) -> TrainedWith:
    """Read the settings that were saved with a trained model. Other models have none."""
    folder = hub.local_folder(name)
    if folder is None or not (folder / _FILE).is_file():
        return TrainedWith()
    try:
        return TrainedWith.model_validate_json((folder / _FILE).read_bytes())
    except ValidationError:
        raise InputError(f"{folder / _FILE} is damaged. Restore it, or train again.") from None


def family_of(name: str) -> Family:
    """Tell a model's kind of architecture from its configuration."""
    config = load_config(name)
    architecture = (config.architectures or [""])[0]
    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    if architecture.endswith("ForTokenClassification"):
        return "token-classifier"
    if config.is_encoder_decoder:
        return "encoder-decoder"
    writes = architecture.endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))
    return "decoder" if writes else "encoder"
