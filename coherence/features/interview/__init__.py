"""Conversational question answering, and interviews with hints after a wrong answer."""

from pathlib import Path

from coherence.records.resources import MODELS
from coherence.registry import Feature, Screen

FEATURE = Feature(
    position=6,
    tasks={"answer": f"{__name__}.task:ANSWER", "interview": f"{__name__}.task:INTERVIEW"},
    examples=dict.fromkeys(["answer", "interview"], f"{__name__}.views:example"),
    explorers=dict.fromkeys(["answer", "interview"], f"{__name__}.explorer:Conversations"),
    recipes=[
        MODELS / "recipes" / f"{name}.toml" for name in ("bert", "graphflow", "ham", "excord")
    ],
    also_trained_for={"answer": ["interview"]},
    jobs={"ask": f"{__name__}.jobs:run_live_job"},
    run_options=f"{__name__}.commands:AuthorsOptions",
    exporter=f"{__name__}.exports:export",
    screens=[
        Screen(
            "interview",
            "forum",
            Path(__file__).with_name("screen") / "page.py",
            "Question a model about a passage, with hints after a wrong answer.",
            tasks=["answer", "interview"],
            uses={"qa": "Interview a model"},
        )
    ],
)
