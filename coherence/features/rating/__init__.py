"""People's ratings of generated replies, and metrics checked against them."""

from pathlib import Path

from coherence.registry import Feature, ResultsView, Screen

FEATURE = Feature(
    position=5,
    jobs={
        "similarity": f"{__name__}.jobs:measure",
        "judge": f"{__name__}.judging:judge_ratings",
        "judge-unrated": f"{__name__}.fewer_ratings:judge_unrated",
    },
    long_jobs=["judge", "judge-unrated"],
    commands=f"{__name__}.commands:COMMANDS",
    lists={"rounds": f"{__name__}.commands:list_rounds"},
    datasheet=f"{__name__}.methods:datasheet_sections",
    sheets=f"{__name__}.sheets:SHEETS",
    screens=[
        Screen(
            "rate",
            "star",
            Path(__file__).with_name("screen") / "page.py",
            "Have people rate or compare your systems' replies, or whole dialogues, blind.",
            uses={"contexts": "Have them rated"},
            first_view="new",
            holds=("round", lambda workspace: workspace.rounds.all()),
            use="show",
        )
    ],
    results_views=[
        ResultsView(
            "people",
            "Metrics against people",
            f"{__name__}.screen.correlations:metrics_against_people",
            uses={"ratings": "Check metrics against people"},
        ),
        ResultsView("judge", "Trust in a judge", f"{__name__}.screen.trust:judge_against_people"),
    ],
    example_sources={"judged": f"{__name__}.examples:JudgedReplies"},
    next_steps=f"{__name__}.results:next_steps",
    routes=f"{__name__}.routes:ROUTES",
    queues=f"{__name__}.screen.round:queues",
)
