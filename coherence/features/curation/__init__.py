"""Curating response-selection sets: retrieve replies like GOLD, and have people filter them."""

from pathlib import Path

from coherence.registry import Feature, Screen

FEATURE = Feature(
    position=3,
    jobs={
        "new set": f"{__name__}.jobs:begin",
        "mine": f"{__name__}.jobs:mine",
        "supply": f"{__name__}.jobs:supply",
        "search": f"{__name__}.jobs:search",
        "grow": f"{__name__}.jobs:grow",
        "reorder": f"{__name__}.jobs:reorder",
    },
    warm_up=[f"{__name__}.jobs:load_models"],
    long_jobs=["new set", "mine", "grow"],
    commands=f"{__name__}.commands:COMMANDS",
    lists={"sets": f"{__name__}.commands:list_sets"},
    importers={"judgements": f"{__name__}.published_ratings:import_rated"},
    exporter=f"{__name__}.exports:export",
    datasheet=f"{__name__}.freezing:datasheet_sections",
    sheets=f"{__name__}.batches:BATCHES",
    screens=[
        Screen(
            "curate",
            "fact_check",
            Path(__file__).with_name("screen") / "page.py",
            "Retrieve replies that resemble the true one, and keep those that are wrong.",
            uses={"dialogues": "Curate a set", "utterances": "Use as a repository"},
            first_view="new",
            holds=("set", lambda workspace: workspace.sets.all()),
            use="curate",
        )
    ],
    item_actions=f"{__name__}.review:item_actions",
    next_steps=f"{__name__}.freezing:next_steps",
    routes=f"{__name__}.routes:ROUTES",
    queues=f"{__name__}.screen.judging:queues",
)
