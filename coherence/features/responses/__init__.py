"""Response selection and generation, and the small generators that do both."""

from pathlib import Path

from coherence.records.resources import MODELS
from coherence.registry import Feature, ResultsView, Screen

FEATURE = Feature(
    position=4,
    tasks={
        "select": f"{__name__}.selection.task:TASK",
        "generate": f"{__name__}.generation.task:TASK",
    },
    examples={
        "select": f"{__name__}.selection.views:example",
        "generate": f"{__name__}.generation.views:example",
    },
    explorers={
        "select": f"{__name__}.selection.explorer:Choices",
        "generate": f"{__name__}.generation.explorer:Replies",
    },
    recipes=[
        MODELS / "recipes" / f"{name}.toml" for name in ("gru", "lstm", "transformer", "reply-fit")
    ],
    also_trained_for={"generate": ["select"]},
    importers={"contexts": f"{__name__}.generation.importing:import_outputs"},
    commands=f"{__name__}.commands:COMMANDS",
    screens=[
        Screen(
            "select",
            "checklist",
            Path(__file__).with_name("screen") / "page.py",
            "See which false candidates fool which language model.",
            tasks=["select"],
            uses={"selection": "Score a system"},
            use="curate",
        )
    ],
    results_views=[
        ResultsView(
            "replies",
            "Generated replies",
            f"{__name__}.screen.replies:replies_view",
            task="generate",
            uses={"contexts": "Compare the systems"},
        )
    ],
)
