"""What this package adds to Coherence: the task `intruder`, and a system for `reconstruct`."""

from coherence import Feature, System

FEATURE = Feature(
    tasks={"intruder": "coherence_intruder.task:TASK"},
    systems=[
        System(
            name="word-chain",
            task="reconstruct",
            code="coherence_intruder.systems:WordChain",
            description="Follows each turn with the one that shares most words with it.",
        )
    ],
)
