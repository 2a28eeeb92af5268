"""Entailment under reordering: does a hypothesis follow, whatever the order of the turns?"""

from pathlib import Path

from coherence.records.resources import MODELS
from coherence.registry import Feature, Screen

FEATURE = Feature(
    position=2,
    tasks={"entail": f"{__name__}.task:TASK"},
    examples={"entail": f"{__name__}.views:example"},
    explorers={"entail": f"{__name__}.explorer:Judgements"},
    recipes=[MODELS / "recipes" / "bert-choice.toml"],
    screens=[
        Screen(
            "entail",
            "rule",
            Path(__file__).with_name("screen") / "page.py",
            "Ask whether a hypothesis follows from the original, shuffled and restored order.",
            tasks=["entail"],
            uses={"entailment": "Test entailment"},
        )
    ],
)
