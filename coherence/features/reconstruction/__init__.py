"""Dialogue reconstruction: shuffled turns, put back in order."""

from pathlib import Path

from coherence.records.resources import MODELS
from coherence.registry import Feature, Screen

FEATURE = Feature(
    position=1,
    tasks={"reconstruct": f"{__name__}.task:TASK"},
    examples={"reconstruct": f"{__name__}.views:example"},
    explorers={"reconstruct": f"{__name__}.explorer:Orders"},
    recipes=[
        MODELS / "recipes" / f"{name}.toml"
        for name in ("orderer", "bert-tokens", "bart-head", "bart-generation", "decoder-lora")
    ],
    screens=[
        Screen(
            "reconstruct",
            "low_priority",
            Path(__file__).with_name("screen") / "page.py",
            "Shuffle dialogues, have systems put them back, and see where they go wrong.",
            tasks=["reconstruct"],
            uses={"dialogues": "Reconstruct", "entailment": "Reconstruct"},
        )
    ],
)
