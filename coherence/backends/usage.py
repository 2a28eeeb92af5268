"""What kind of model a name stands for, and how a model that was trained here is to be used."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from coherence.backends import hub
from coherence.backends.models import load_config
from coherence.records.base import Record
from coherence.records.errors import InputError

Family = Literal["decoder", "encoder-decoder", "classifier", "token-classifier", "encoder"]
_FILE = "usage.json"


class Usage(Record):
    """How a model was prompted and loaded in training.

    Saved beside trained weights, so that the folder works wherever it is copied.
    """

    prompt: str | None = None
    precision: str | None = None
    labels: Literal["order", "position"] | None = None
    """For a model that classifies each turn: what its classes mean."""

    def save(self, folder: Path) -> None:
        """Write these settings into a model's folder."""
        (folder / _FILE).write_text(self.model_dump_json(indent=2, exclude_none=True), "utf-8")

    def chosen(self, settings: Record, name: Literal["prompt", "precision"]) -> str:
        """Return the run's value of a setting, or that of training if the run keeps the default."""
        value: str = getattr(settings, name)
        untouched = value == type(settings).model_fields[name].default
        return (getattr(self, name) or value) if untouched else value


def usage_of(name: str) -> Usage:
    """Read the settings that were saved with a trained model. Other models have none."""
    folder = hub.local_folder(name)
    if folder is None or not (folder / _FILE).is_file():
        return Usage()
    try:
        return Usage.model_validate_json((folder / _FILE).read_bytes())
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
