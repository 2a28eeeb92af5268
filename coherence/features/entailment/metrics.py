"""Defines accuracy, label-order bias, and Storks and Chai's coherence over spans of turns."""

from coherence.analysis.metric import ratio
from coherence.features.entailment.records import EntailCase, EntailOutput
from coherence.records.jobs import Stats

METRICS = (
    ratio("accuracy", "Accuracy", "right", "items", description="Hypotheses judged rightly."),
    ratio(
        "label_flips",
        "Label-order flips",
        "flipped",
        "asked_twice",
        description="Answers that change when the prompt lists the labels the other way round.",
        higher_is_better=False,
    ),
    ratio(
        "strict_coherence",
        "Strict coherence",
        "strict",
        "spanned",
        description="Items in which every span of consecutive turns is judged rightly.",
    ),
    ratio(
        "lenient_coherence",
        "Lenient coherence",
        "lenient",
        "spanned",
        description="The share of spans judged rightly, and 0 where the whole dialogue is not.",
    ),
    ratio(
        "repaired",
        "Repaired orders",
        "repaired",
        "reconstructed",
        description="Reconstructions that dropped or repeated turns, and had to be completed.",
        higher_is_better=False,
    ),
)


def answer_stats(case: EntailCase, output: EntailOutput | None) -> Stats:
    """Return the counts of one item from which every metric is computed."""
    right = output is not None and output.label == case.label
    given = {(start, end): label for start, end, label in output.spans} if output else {}
    runs = [given.get(run) == case.truth_of(*run) for run in case.spans]
    return {
        "items": 1,
        "right": int(right),
        "true": int(case.label),
        "said_true": int(output is not None and output.label),
        "asked_twice": int(output is not None and output.flipped is not None),
        "flipped": int(output is not None and bool(output.flipped)),
        "spanned": int(case.with_spans),
        "strict": int(right and case.with_spans and all(runs)),
        "lenient": sum(runs) / len(runs) if right and runs else 0,
        "reconstructed": int(case.reconstructed),
        "repaired": int(case.repaired),
    }
