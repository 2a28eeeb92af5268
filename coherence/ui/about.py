"""What a screen says to a reader who is new to it: its purpose, words, metrics and sources."""

from collections.abc import Iterator, Sequence

from coherence.analysis.metric import Metric
from coherence.evaluation.task import task_named
from coherence.views.text import plain

TERMS = {
    "Dataset": "A named list of items of one kind, such as dialogues. It never changes.",
    "System": "What is tested: a model, a rule or your own code.",
    "Baseline": "A system that needs no model. It shows what a score is worth.",
    "Run": "One system on one dataset, with a result for each example.",
    "Job": "Any long work, such as a run, a training or a download.",
    "Signature": "A line that states all that decided a run's results.",
    "Interval": "The range in which the true figure probably lies (95%). n counts the items.",
    "Slice": "The examples that share a value, such as a length or a topic.",
    "Tag": "A word that you attach to an example, to find it again.",
    "Orderer": "The small model that comes with Coherence, and puts turns in order.",
    "Link": "Two turns that follow each other in the original. An order keeps it or breaks it.",
    "Hypothesis": "A statement that may follow from a dialogue.",
    "Condition": "Whether the turns are in their original order, shuffled, or reconstructed.",
    "Context": "The turns before a reply.",
    "GOLD": "The reply that really followed the context.",
    "False candidate": "A reply that is offered beside GOLD, and that people judged wrong there.",
    "Repository": "The utterances from which candidates are retrieved.",
    "Shortcut": "A rule that finds GOLD without understanding, such as picking the longest reply.",
    "Version": "A frozen, numbered copy of a set's ready questions, on which systems are scored.",
    "Loss": "How unlikely a model finds a reply, as a mean or a sum over its tokens.",
    "Round": "A sample of systems' replies or dialogues, for people to rate.",
    "Aspect": "One thing that a round asks, such as fluency.",
    "Judge": "A model that scores a reply in its context.",
    "Pin": "A chart, a table or an example, kept as it was for showing.",
}
"""Each is in the manual's glossary too."""

P_VALUES = (
    "p is how often chance alone would give so large a result; under 0.05, it counts as real. "
    "“Holm” means that p is corrected for the number of tests."
)
CORRELATIONS = (
    "Spearman's rho and Kendall's tau compare two rankings, and Pearson's r the scores themselves: "
    "1 is full agreement, 0 is none, and −1 is the reverse."
)


def about(purpose: str, terms: Sequence[str] = (), task: str = "", source: str = "") -> str:
    """Write a screen's explanation, in Markdown.

    Args:
        terms: The keys of `TERMS` that the screen uses.
        task: The task whose metrics it shows, and whose paper it follows.
        source: A further paper to cite.
    """

    def parts() -> Iterator[str]:
        yield purpose
        yield "\n".join(f"- **{term}.** {TERMS[term]}" for term in terms)
        if task:
            yield "**Metrics**"
            yield metric_list(task_named(task).metrics)
        cited = filter(None, (task and task_named(task).citation, source))
        yield from (f"From: {plain(each)}" for each in cited)

    return "\n\n".join(filter(None, parts()))


def metric_list(metrics: Sequence[Metric]) -> str:
    """Define each metric that has a description, as a list in Markdown."""
    return "\n".join(
        f"- **{plain(each.label)}.** {plain(each.description)}"
        for each in metrics
        if each.description
    )
